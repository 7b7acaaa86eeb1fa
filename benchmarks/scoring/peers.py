"""The other ways to run a model. Each gives raw scores or probabilities, on one thread."""

import copy
import ctypes
import subprocess
import sys
import time

import lleaves
import m2cgen
import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
import tl2cgen
import treelite
import ydf
from onnxmltools.convert.common.data_types import FloatTensorType

sys.setrecursionlimit(100_000)  # m2cgen recurses on a sum of trees.

ROW_BY_ROW = ("lleaves", "tl2cgen", "m2cgen")
"""These score one row at a time whatever they are given, so their rate is that of one row."""


def library_of(model):
    return type(model).__module__.split(".")[0]


def raw_scores(model):
    """The source library's own."""
    return {
        "lightgbm": lambda rows: model.booster_.predict(rows, raw_score=True, num_threads=1),
        "xgboost": lambda rows: model.predict(rows, output_margin=True),
        "catboost": lambda rows: model.predict(rows, "RawFormulaVal", thread_count=1),
        "sklearn": getattr(model, "predict_proba", model.predict),
    }[library_of(model)]


def shared_library(folder, name, sources, flags):
    subprocess.run(
        ["gcc", *flags, "-shared", "-fPIC", *sources, "-lm", "-o", name], cwd=folder, check=True
    )


def caller(path, function, width, dtype=float):
    """A function of rows, from one in C that takes rows, their number and room for the results."""
    compiled = getattr(ctypes.CDLL(str(path)), function)

    def predict(rows):
        out = np.empty((len(rows), width), dtype)
        compiled(rows.ctypes, ctypes.c_size_t(len(rows)), out.ctypes)
        return out

    return predict


def _lleaves(cell, folder):
    cell.model.booster_.save_model(folder / "model.txt")
    peer = lleaves.Model(model_file=str(folder / "model.txt"))
    is_new, start = not (folder / "lleaves.o").exists(), time.perf_counter()
    peer.compile(cache=str(folder / "lleaves.o"), raw_score=True)
    if is_new:
        (folder / "lleaves.seconds").write_text(str(time.perf_counter() - start))
    return lambda rows: peer.predict(rows, n_jobs=1)


def _tl2cgen(cell, folder):
    if not (folder / "tl2cgen.so").exists():
        model = {
            "lightgbm": lambda: treelite.frontend.from_lightgbm(cell.model.booster_),
            "xgboost": lambda: treelite.frontend.from_xgboost(cell.model.get_booster()),
            "sklearn": lambda: treelite.sklearn.import_model(cell.model),
        }[library_of(cell.model)]()
        settings = {"parallel_comp": 16, "quantize": 1}
        tl2cgen.export_lib(model, "gcc", folder / "tl2cgen.so", settings, nthread=1)
    peer, matrices = tl2cgen.Predictor(folder / "tl2cgen.so", nthread=1), {}

    def predict(rows):
        """Its matrix is made once, outside the best time."""
        if id(rows) not in matrices:
            matrices[id(rows)] = tl2cgen.DMatrix(rows.astype(peer.threshold_type))
        return peer.predict(matrices[id(rows)], pred_margin=True)

    return predict


def for_m2cgen(model):
    """It reads XGBoost's base score from a parameter, which is unset when that is estimated."""
    if library_of(model) != "xgboost":
        return model
    model = copy.deepcopy(model)
    model.base_score, model.num_parallel_tree = float(model.intercept_[0]), 1
    return model


def _m2cgen(cell, folder):
    width, columns = len(getattr(cell.model, "classes_", [0])), cell.rows.shape[1]
    if not (folder / "m2cgen.so").exists():
        row = f"x + r * {columns}"
        call = f"score({row}, out + r * {width})" if width > 1 else f"out[r] = score({row})"
        loop = (
            f"void all(double *x, long n, double *out) {{ for (long r = 0; r < n; r++) {call}; }}"
        )
        (folder / "m2cgen.c").write_text(f"{m2cgen.export_to_c(for_m2cgen(cell.model))}\n{loop}\n")
        shared_library(folder, "m2cgen.so", ["m2cgen.c"], ["-O2", "-w"])
    return caller(folder / "m2cgen.so", "all", width)


def session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(graph, options)


def _onnx_runtime(cell, folder):
    model, path = cell.model, folder / "usual.onnx"
    if not path.exists():
        types = [("input", FloatTensorType([None, cell.rows.shape[1]]))]
        if library_of(model) == "catboost":
            model.save_model(path, format="onnx")
        else:
            options = {"zipmap": False} if hasattr(model, "classes_") else None
            graph = {
                "lightgbm": lambda: onnxmltools.convert_lightgbm(
                    model, initial_types=types, zipmap=False
                ),
                "xgboost": lambda: onnxmltools.convert_xgboost(model, initial_types=types),
                "sklearn": lambda: skl2onnx.to_onnx(
                    model, np.float32(cell.rows[:1]), options=options
                ),
            }[library_of(model)]()
            path.write_bytes(graph.SerializeToString())
    peer = session(path.read_bytes())
    return lambda rows: peer.run(None, {peer.get_inputs()[0].name: np.float32(rows)})[-1]


def _ydf(cell, _):
    peer = ydf.from_sklearn(cell.model)
    return lambda rows: peer.predict({"features": np.float32(rows)}, num_threads=1)


_PEERS = {
    "lleaves": (_lleaves, ["lightgbm"]),
    "tl2cgen": (_tl2cgen, ["lightgbm", "xgboost", "sklearn"]),
    "m2cgen": (_m2cgen, ["lightgbm", "xgboost", "sklearn"]),
    "ONNX Runtime": (_onnx_runtime, ["lightgbm", "xgboost", "sklearn", "catboost"]),
    "YDF": (_ydf, ["sklearn"]),
}


def peers(cell, folder):
    """Those that take this model. What they build is kept in `folder`."""
    found = {"library": raw_scores(cell.model)}
    for name, (build, libraries) in _PEERS.items():
        if library_of(cell.model) in libraries:
            try:
                (predict := build(cell, folder))(cell.rows)
                found[name] = predict
            except Exception as error:
                print(f"{cell.title}: {name} failed: {error!r:.200}", file=sys.stderr)
    return found
