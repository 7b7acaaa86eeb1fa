import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;

/** Times the three methods of Entrants in turns, after warm-up, and checks rulec's answers. */
public final class Race {
    static double[] load(String name) throws IOException {
        final ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(Paths.get(name)));
        final double[] values = new double[bytes.capacity() / 8];
        bytes.order(ByteOrder.nativeOrder()).asDoubleBuffer().get(values);
        return values;
    }

    public static void main(String[] arguments) throws IOException {
        final double[] all = load("rows.bin"), truth = load("truth.bin");
        final double[] out = new double[truth.length];
        final int width = all.length / truth.length;
        final double[][] rows = new double[truth.length][];
        Arrays.setAll(rows, r -> Arrays.copyOfRange(all, r * width, (r + 1) * width));
        final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        final long thread = Thread.currentThread().getId(), end = System.nanoTime() + 3_000_000_000L;
        final long[] best = {Long.MAX_VALUE, Long.MAX_VALUE, Long.MAX_VALUE}, bytes = best.clone();
        for (int turn = 0; turn < 6 || System.nanoTime() < end; turn++) {
            for (int entrant = 0; entrant < 3; entrant++) {
                Arrays.fill(out, Double.NaN);
                final long before = threads.getThreadAllocatedBytes(thread), start = System.nanoTime();
                Entrants.run(entrant, rows, all, out);
                best[entrant] = Math.min(best[entrant], System.nanoTime() - start);
                bytes[entrant] = Math.min(bytes[entrant], threads.getThreadAllocatedBytes(thread) - before);
                if (entrant < 2 && !Arrays.equals(out, truth)) {
                    throw new AssertionError("rulec's Java differs from the library");
                }
            }
        }
        System.out.println(best[0] + " " + best[1] + " " + best[2] + " " + Math.max(bytes[0], bytes[1]));
    }
}
