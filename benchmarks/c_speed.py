"""Generated C against lleaves and LightGBM, on one thread, side by side.

Each timed run is checked against LightGBM: rulec bit for bit, and lleaves to 1e-9.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
from pathlib import Path

import lightgbm
import lleaves
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

import rulec
from rulec.runners.c import find_compiler

ROUNDS = 15
ROW_BY_ROW = """
#include "model.h"
void row_by_row(const double *x, size_t rows, double *out) {
    for (size_t r = 0; r < rows; r++) out[r] = model_predict(x + r * MODEL_FEATURE_COUNT);
}
"""


def data_sets(folder):
    yield "friedman", *make_friedman1(40_000, 10, noise=1, random_state=0)
    if folder:
        casp = pd.read_csv(folder / "casp.csv")
        yield "casp", casp.drop(columns="RMSD").to_numpy(), casp["RMSD"].to_numpy()


def compiled(booster, folder):
    """The batch entry point, and the one-row entry point called in a loop."""
    rulec.compile(booster, "c", name="model").write(folder)
    (folder / "loop.c").write_text(ROW_BY_ROW)
    command = [*find_compiler(), "-O2", "-shared", "-fPIC", "model.c", "loop.c", "-o", "model.so"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "model.so"))

    def caller(function):
        def predict(rows):
            out = np.empty(len(rows))
            function(rows.ctypes, ctypes.c_size_t(len(rows)), out.ctypes)
            return out

        return predict

    return caller(library.model_predict_batch), caller(library.row_by_row)


def contenders(booster, folder):
    booster.save_model(folder / "model.txt")
    peer = lleaves.Model(model_file=str(folder / "model.txt"))
    peer.compile()
    batch, one_row = compiled(booster, folder)
    return {
        "LightGBM": lambda rows: booster.predict(rows, num_threads=1),
        "lleaves": lambda rows: peer.predict(rows, n_jobs=1),
        "rulec, batch": batch,
        "rulec, one row per call": one_row,
    }


def race(evaluators, rows):
    """Each evaluator's best time in ns per row as they take turns, and its rows that differ."""
    truth = evaluators["LightGBM"](rows)
    best, unequal = dict.fromkeys(evaluators, np.inf), {}
    for _ in range(ROUNDS):
        for name, predict in evaluators.items():
            start = time.perf_counter()
            answers = predict(rows)
            best[name] = min(best[name], (time.perf_counter() - start) * 1e9 / len(rows))
            unequal[name] = int((answers != truth).sum())
            if np.abs(answers - truth).max() > (1e-9 if name == "lleaves" else 0):
                raise SystemExit(f"{name} differs from LightGBM")
    return best, unequal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a folder that holds casp.csv")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--leaves", type=int, default=31)
    options = parser.parse_args()
    print("| data | evaluator | ns per row | against lleaves | rows not bit-equal |")
    print("|---|---|--:|--:|--:|")
    for name, x, y in data_sets(options.data):
        fitted = lightgbm.LGBMRegressor(
            n_estimators=options.trees, num_leaves=options.leaves, verbose=-1
        ).fit(x[::2], y[::2])
        with tempfile.TemporaryDirectory() as folder:
            times, unequal = race(
                contenders(fitted.booster_, Path(folder)), np.ascontiguousarray(x[1::2])
            )
        for evaluator, each in times.items():
            ratio = times["lleaves"] / each
            print(f"| {name} | {evaluator} | {each:,.0f} | {ratio:.2f}x | {unequal[evaluator]:,} |")


if __name__ == "__main__":
    main()
