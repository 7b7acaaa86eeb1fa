"""The results as a table and a chart. A figure is rulec's time, the best peer, and its time."""

import sys

import matplotlib as mpl
from matplotlib.figure import Figure

COLUMNS = ["C batch", "C batch, native", "C row", "Java row", "Java batch"]
COLUMNS += ["Python batch", "Python row", "ONNX", "build"]


def _ratio(result, column):
    ours, _, theirs = result["figures"][column]
    return theirs / ours


def progress(result):
    cells = (
        f"{column} {ours:,.0f} ns, {theirs / ours:.2f}x {peer}"
        for column, (ours, peer, theirs) in result["figures"].items()
    )
    print(f"{result['title']}: {'; '.join(cells)}", file=sys.stderr, flush=True)


def table(results):
    columns = [c for c in COLUMNS if any(c in each["figures"] for each in results)]
    lines = [["model", "best peer, ns a row", *columns], ["---", "---", *["--:"] * len(columns)]]
    for each in results:
        _, peer, time = each["figures"].get("C batch", (0, "", 0))
        ratios = [f"{_ratio(each, c):.1f}" if c in each["figures"] else "" for c in columns]
        lines.append([each["title"], f"{peer} {time:,.0f}" if peer else "", *ratios])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(results, path):
    panels = {"C": COLUMNS[:3], "Java": COLUMNS[3:5], "Python": COLUMNS[5:7]}
    figure = Figure(figsize=(11, 0.32 * len(results) + 1.7), layout="constrained")
    for axes, (title, columns) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for column, marker in zip(columns, "oDs", strict=False):
            places = [at for at, each in enumerate(results) if column in each["figures"]]
            ratios = [_ratio(results[at], column) for at in places]
            axes.plot(ratios, places, marker, markersize=5, label=column)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(title=title, xscale="log", xlabel="times as fast as the best peer")
        ticks = [
            each
            for each in (0.3, 1, 3, 10, 30, 100, 300)
            if axes.get_xlim()[0] <= each <= axes.get_xlim()[1]
        ]
        axes.set_xticks(ticks, [f"{each:g}" for each in ticks])
        axes.xaxis.set_minor_formatter("")
        axes.grid(color="0.9")
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.11), ncols=3, frameon=False, fontsize=8
        )
    axes.set_yticks(range(len(results)), [each["title"] for each in results])
    axes.invert_yaxis()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rulec"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
