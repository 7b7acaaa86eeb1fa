"""The note that a model keeps of its training."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from rulec.evaluate.rows import decode
from rulec.evaluate.tallies import labels_checksum
from rulec.formats.notation import Notation
from rulec.ir import Feature, Model, Output, Training
from rulec.passes.flatten import Flags, Floats
from rulec.trainers.outcomes import per_class
from rulec.trainers.settings import DECIDING

_KEPT_ELSEWHERE = DECIDING | {"derived", "monotonic_cst", "random_state"}


def describe(
    algorithm: str, parameters: Mapping[str, Any], output: Output, labels: Any
) -> Training:
    """`labels` are numbers, or the positions of classes."""
    settings = {name: each for name, each in parameters.items() if name not in _KEPT_ELSEWHERE}
    costs = parameters.get("costs")
    return Training(
        algorithm,
        to_jsonable_python(settings, fallback=lambda each: np.asarray(each).tolist()),
        labels_checksum(labels),
        costs=tuple(per_class(costs, output.classes).tolist()) if costs else (),
    )


def split_checksum(model: Model, rows: Floats, labels: Any, held: Flags) -> int:
    """It tells the training file, in its order, and which of its rows were held out.

    Numbers count as float32, since two readers of one file may differ in a double's last digit.
    """
    used = sorted(set(range(len(model.features))) - model.unused_features)
    table = np.nan_to_num(np.column_stack([rows[:, used], labels, held]), nan=-1e38)
    return zlib.crc32((table.clip(-1e38, 1e38) + 0.0).astype("<f4").tobytes())


def parameters_of(model: Model) -> dict[str, Any]:
    """What grows trees like the model's on other rows. Its cut-off and calibration are left out."""
    assert model.training
    (output,), found = model.outputs, {**model.training.settings, "random_state": 0}
    found.pop("unseen", None)  # A fold may lack a category that other rows have.
    if model.derived:
        found["derived"] = {name: Notation().formula(value) for name, value in model.derived}
    if output.directions:
        found["monotonic_cst"] = output.directions
    if output.class_weights:
        found["class_weight"] = dict(zip(output.classes, output.class_weights, strict=True))
    return found


def frame_of(rows: Floats, features: Sequence[Feature]) -> pd.DataFrame:
    """Encoded rows as a trainer takes them, so that it finds the same features."""
    rows, kinds = rows.copy(), {}
    for index, feature in enumerate(features):
        if feature.categories:
            rows[rows[:, index] == feature.unseen_code, index] = np.nan
            known = pd.Series(feature.categories, dtype=object if feature.is_text else float)
            kinds[feature.name] = pd.CategoricalDtype(known)
    return decode(rows, features).astype(kinds)
