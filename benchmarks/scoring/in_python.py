"""`model.predict` against the library's own, and rulec's ONNX against the usual converter's."""

import numpy as np
from peers import library_of, session
from timing import Judge, race

import rulec

MANY_ROWS, SINGLE_ROWS = 100_000, 60


def _predict(fitted):
    if library_of(fitted) == "catboost":
        return lambda rows: fitted.predict(rows, thread_count=1)
    return fitted.predict


def measure(cell, model):
    entrants = {"rulec": model.predict, "library": _predict(cell.model)}
    many = np.resize(cell.rows, (MANY_ROWS, cell.rows.shape[1]))
    batch = race(entrants, many, Judge(cell.model, many))

    def one_by_one(predict):
        return lambda rows: np.concatenate([predict(rows[at : at + 1]) for at in range(len(rows))])

    few = cell.rows[:SINGLE_ROWS]
    single = race({k: one_by_one(v) for k, v in entrants.items()}, few, Judge(cell.model, few))
    return {
        "Python batch": (batch["rulec"], "library", batch["library"]),
        "Python row": (single["rulec"], "library", single["library"]),
    }


def measure_onnx(cell, model, cache):
    if not (cache / "usual.onnx").exists():
        return {}
    ours = session(rulec.compile(model, "onnx", name="model")["model.onnx"])
    usual, rows = session((cache / "usual.onnx").read_bytes()), cell.rows[:5000]
    name = usual.get_inputs()[0].name
    entrants = {
        "rulec": lambda rows: ours.run(["prediction"], {"input": rows})[0],
        "usual": lambda rows: usual.run(None, {name: np.float32(rows)})[-1],
    }
    times = race(entrants, rows, Judge(cell.model, rows))
    return {"ONNX": (times["rulec"], "usual converter", times["usual"])}
