"""How long the largest jobs take: building a huge forest, verifying, streaming, and `--help`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import rulec
from rulec.artifact import Manifest
from rulec.runners import Run, find_runner

RULEC = [sys.executable, "-m", "rulec"]
TARGETS = ["rules", "sql", "c", "c-fixed", "java", "onnx"]


def timed(title, command, folder, turns=1):
    """The best wall time, and the peak memory. A child's own count would include this process's."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    measured, times = ["/usr/bin/time", "-f", "%M", "-o", "peak", *command], []
    for _ in range(turns):
        start = time.perf_counter()
        subprocess.run(measured, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    print(
        f"| {title} | {min(times):.2f} | {int((folder / 'peak').read_text()) / 1024:,.0f} |",
        flush=True,
    )


def huge_forest(folder):
    x, y = make_friedman1(20_000, 10, noise=1, random_state=0)
    forest = RandomForestRegressor(40, random_state=0).fit(x, y)
    model, nodes = rulec.load(forest), sum(each.tree_.node_count for each in forest.estimators_)
    for target in ("c", "java"):
        start = time.perf_counter()
        rulec.compile(model, target, name="model").write(folder)
        print(f"| compiling {nodes:,} nodes to {target} | {time.perf_counter() - start:.2f} | |")
    timed("gcc on that", ["gcc", "-c", "model.c"], folder)
    timed("gcc -O2 on that", ["gcc", "-O2", "-c", "model.c"], folder)
    timed("javac on that", ["javac", "Model.java"], folder)
    return model, forest, x[:2000]


def main():
    print("| job | seconds | peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        timed("`rulec --help`", [*RULEC, "--help"], folder, turns=5)
        x, y = make_friedman1(100_000, 10, noise=1, random_state=0)
        booster = lightgbm.LGBMRegressor(verbose=-1).fit(x, y).booster_
        booster.save_model(folder / "boosted.txt")
        targets = [part for each in TARGETS for part in ("-t", each)]
        subprocess.run(
            [*RULEC, "compile", "boosted.txt", *targets, "-o", "six"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        timed(
            "`rulec verify`, 100 trees in six targets",
            [*RULEC, "verify", "boosted.txt", "six"],
            folder,
        )

        header, body = pd.DataFrame(x.round(6)).add_prefix("x").to_csv(index=False).split("\n", 1)
        for copies in (3, 30):
            (folder / "rows.csv").write_text(f"{header}\n{body * copies}")
            title = (
                f"`rulec predict`, {copies * len(x):,} rows in {copies * len(body) / 1e6:.0f} MB"
            )
            timed(title, [*RULEC, "predict", "boosted.txt", "rows.csv"], folder)

        (folder / "huge").mkdir()
        model, forest, rows = huge_forest(folder / "huge")
        assert_exact(model, forest, rows, folder / "huge")


def assert_exact(model, forest, rows, folder):
    """On some rows only: probes of every split would be millions."""
    for path in folder.glob("*.rulec.json"):
        manifest, frame = Manifest.read(path), pd.DataFrame(rows, columns=model.feature_names)
        with tempfile.TemporaryDirectory() as scratch:
            got = find_runner(manifest.target)(Run(manifest, folder, frame, Path(scratch)))
        np.testing.assert_array_equal(got.predictions[:, 0], forest.predict(rows))


if __name__ == "__main__":
    main()
