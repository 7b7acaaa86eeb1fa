"""Checks an ONNX file and runs it in ONNX Runtime."""

from __future__ import annotations

from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate import Answers
from rulec.evaluate.answers import positions
from rulec.optional import require
from rulec.runners.runner import Run

_BATCH = 4096


def run(job: Run) -> Answers:
    onnx, runtime = require("onnx"), require("onnxruntime")
    (path,) = job.paths
    try:
        onnx.checker.check_model(path, full_check=True)
        session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
        starts = range(0, len(job.frame), _BATCH)
        batches = [session.run(None, _feed(job, job.frame.iloc[s : s + _BATCH])) for s in starts]
    except Exception as error:  # These libraries' errors have no common base.
        raise RulecError(f"ONNX refused {path.name}: {str(error).splitlines()[0]}") from None
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, map(np.concatenate, zip(*batches, strict=True)), strict=True))
    valid, classes = outputs["valid"], job.manifest.signature.classes
    predictions = [
        np.where(valid, positions(column, labels) if labels else column, np.nan)
        for labels, column in zip(classes, outputs.values(), strict=False)
    ]
    rules = np.where(valid, outputs["rule_id"], np.array(None)) if "rule_id" in outputs else None
    return Answers(
        np.column_stack(predictions), outputs.get("probabilities"), outputs.get("scores"), rules
    )


def _feed(job: Run, frame: pd.DataFrame) -> dict[str, Any]:
    ports, text = job.manifest.details["inputs"], job.manifest.signature.text_features
    if not text:
        return {ports[0]: np.ascontiguousarray(frame.to_numpy(dtype=np.float64))}
    return {
        port: (column.fillna("") if name in text else column).to_numpy().reshape(-1, 1)
        for port, (name, column) in zip(ports, frame.items(), strict=True)
    }
