"""Generated Java against m2cgen's, in one JVM with its default settings."""

import subprocess
from pathlib import Path

import m2cgen
import numpy as np
from peers import for_m2cgen

import rulec

ENTRANTS = """
final class Entrants {
    static final %(kind)s[] BATCH = new %(kind)s[%(rows)d];

    static void run(int entrant, double[][] rows, double[] all, double[] out) {
        if (entrant == 0) {
            for (int r = 0; r < rows.length; r++) out[r] = Model.predict(rows[r]);
        } else if (entrant == 1) {
            Model.predictBatch(all, BATCH);
            for (int r = 0; r < rows.length; r++) out[r] = BATCH[r];
        } else {
            for (int r = 0; r < rows.length; r++) out[r] = Peer.score(rows[r])%(first)s;
        }
    }
}
"""


def measure(cell, model, cache, folder):
    """Nothing, where m2cgen cannot export the model."""
    if not (cache / "Peer.class").exists():
        try:
            source = m2cgen.export_to_java(for_m2cgen(cell.model), class_name="Peer")
            (cache / "Peer.java").write_text(source)
            subprocess.run(
                ["javac", "-J-Xss64m", "Peer.java"], cwd=cache, check=True, capture_output=True
            )
        except (NotImplementedError, ValueError, subprocess.CalledProcessError):
            return {}
    rulec.compile(model, "java", name="model").write(folder)
    kind, first = ("int", "[0]") if model.classes else ("double", "")
    (folder / "Entrants.java").write_text(
        ENTRANTS % {"kind": kind, "rows": len(cell.rows), "first": first}
    )
    cell.rows.tofile(folder / "rows.bin")
    np.ravel(cell.model.predict(cell.rows)).astype(float).tofile(folder / "truth.bin")
    sources = ["Model.java", "Entrants.java", Path(__file__).with_name("Race.java")]
    subprocess.run(["javac", "-cp", cache, "-d", ".", *sources], cwd=folder, check=True)
    printed = subprocess.check_output(["java", "-cp", f".:{cache}", "Race"], cwd=folder)
    row, batch, peer, allocated = (int(each) / len(cell.rows) for each in printed.split())
    if allocated:
        raise SystemExit(f"rulec's Java allocates {allocated} bytes a row")
    return {"Java row": (row, "m2cgen", peer), "Java batch": (batch, "m2cgen", peer)}
