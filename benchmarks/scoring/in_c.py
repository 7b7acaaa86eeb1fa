"""Generated C against every peer; and the time to get it."""

import os
import subprocess
import sys
import timeit

import numpy as np
from peers import ROW_BY_ROW, caller, library_of, peers, raw_scores, shared_library
from timing import Judge, race

import rulec

LOOPS = """
#include "model.h"
void one_by_one(const double *x, size_t rows, %s *out) {
    for (size_t r = 0; r < rows; r++) out[r] = model_predict(x + r * MODEL_FEATURE_COUNT);
}
void all_scores(const double *x, size_t rows, double *out) {
    for (size_t r = 0; r < rows; r++)
        model_scores(x + r * MODEL_FEATURE_COUNT, out + r * MODEL_SCORE_COUNT);
}
"""


def measure(cell, model, cache, folder):
    judge = Judge(cell.model, cell.rows)
    kind, dtype = ("int", np.int32) if judge.is_classifier else ("double", float)
    rulec.compile(model, "c", name="model").write(folder)
    (folder / "loops.c").write_text(LOOPS % kind)
    shared_library(folder, "plain.so", ["model.c", "loops.c"], ["-O2"])
    shared_library(folder, "native.so", ["model.c"], ["-O3", "-march=native"])
    scores = caller(folder / "plain.so", "all_scores", len(model.ir.scores))(cell.rows)
    if not np.array_equal(scores.ravel(), raw_scores(cell.model)(cell.rows).ravel()):
        raise SystemExit("rulec's raw scores differ from the library's")

    theirs = peers(cell, cache)
    ours = {
        "rulec batch": caller(folder / "plain.so", "model_predict_batch", 1, dtype),
        "rulec native": caller(folder / "native.so", "model_predict_batch", 1, dtype),
        "rulec row": caller(folder / "plain.so", "one_by_one", 1, dtype),
    }
    times = race(theirs | ours, cell.rows, judge)
    best = min(theirs, key=times.get)
    by_row = min(set(theirs) & set(ROW_BY_ROW), key=times.get, default=None)
    figures = {
        "C batch": (times["rulec batch"], best, times[best]),
        "C batch, native": (times["rulec native"], best, times[best]),
    }
    if by_row:
        figures["C row"] = times["rulec row"], by_row, times[by_row]
    if library_of(cell.model) == "lightgbm":
        lleaves = float((cache / "lleaves.seconds").read_text())
        figures["build"] = (
            _build_seconds(cache / "model.txt", folder) * 1e9,
            "lleaves",
            lleaves * 1e9,
        )
    return figures, times, judge.misses


def _build_seconds(path, folder):
    """The command and then the C compiler, from a library's file to an object file. Best of 3."""
    command = [sys.executable, "-m", "rulec", "compile", path, "-t", "c", "-o", folder]
    as_installed = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}

    def build():
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=as_installed)
        subprocess.run(["gcc", "-O2", "-c", "model.c"], cwd=folder / "c", check=True)

    return min(timeit.repeat(build, number=1, repeat=3))
