"""One row through the `python` and `javascript` targets, and through m2cgen's code."""

import json
import runpy
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import lightgbm
import m2cgen
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import rulec

RACE = """
import { predict } from "./model.mjs";
import { score } from "./peer.mjs";
const rows = ROWS, best = [Infinity, Infinity];
for (let turn = 0; turn < 100; turn++) {
  [predict, score].forEach((call, place) => {
    const start = performance.now();
    globalThis.kept = rows.map((row) => call(row));
    best[place] = Math.min(best[place], performance.now() - start);
  });
}
console.log(best.map((each) => (1000 * each) / rows.length).join(" "));
"""
MODELS = {
    "a tree of depth 8": DecisionTreeRegressor(max_depth=8, random_state=0),
    "a forest of 30, depth 8": RandomForestRegressor(30, max_depth=8, random_state=0),
    "100 boosted trees": lightgbm.LGBMRegressor(verbose=-1),
}


def in_python(model, rows, folder):
    rulec.compile(model, "python").write(folder)
    (folder / "peer.py").write_text(m2cgen.export_to_python(model))
    calls = (
        runpy.run_path(str(folder / f"{name}.py"))[f]
        for name, f in (("model", "predict"), ("peer", "score"))
    )
    return [
        1e6 * min(timeit.repeat(lambda f=f: [*map(f, rows)], number=1, repeat=15)) / len(rows)
        for f in calls
    ]


def in_node(model, rows, folder):
    rulec.compile(model, "javascript").write(folder)
    (folder / "peer.mjs").write_text("export " + m2cgen.export_to_javascript(model))
    (folder / "race.mjs").write_text(RACE.replace("ROWS", json.dumps(rows)))
    return list(map(float, subprocess.check_output(["node", "race.mjs"], cwd=folder).split()))


def main():
    sys.setrecursionlimit(20_000)  # m2cgen recurses over the trees.
    x, y = make_friedman1(21_000, 10, noise=1, random_state=0)
    print("| model | Python, µs | m2cgen | JavaScript, µs | m2cgen |\n|---|--:|--:|--:|--:|")
    for title, model in MODELS.items():
        model.fit(x[1000:], y[1000:])
        with tempfile.TemporaryDirectory() as scratch:
            times = [
                t
                for race in (in_python, in_node)
                for t in race(model, x[:1000].tolist(), Path(scratch))
            ]
        print(f"| {title} | {' | '.join(f'{each:.2f}' for each in times)} |")


if __name__ == "__main__":
    main()
