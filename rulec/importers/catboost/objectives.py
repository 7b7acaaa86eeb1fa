"""CatBoost's losses, and what each of its estimators makes of the raw score."""

import json
import math
from collections.abc import Sequence
from typing import Any

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.catboost.categories import Document
from rulec.importers.links import binary, largest, regression, sigmoid, softmax
from rulec.ir import Expr, Label, Output, call
from rulec.ir.model import as_labels

_BINARY = ("Logloss", "CrossEntropy", "Focal", "MultiLogloss", "MultiCrossEntropy")
CLASSIFYING = (*_BINARY, "MultiClass", "MultiClassOneVsAll")


def trained_loss(document: Document) -> str:
    """A sum of models has no training parameters, so its regressor applies no link."""
    return str(document["model_info"].get("params", {}).get("loss_function", {}).get("type", ""))


def loss_of(document: Document) -> str:
    """A sum of models keeps their loss, if they have the same, under a key of its own."""
    if noted := document["model_info"].get("loss_function"):
        return str(_parsed(noted)["type"])
    return trained_loss(document)


def saved_classes(document: Document, width: int) -> Sequence[Label]:
    """The classes, from each place where CatBoost looks for them, in its order.

    A regressor has none. With a loss of the user's own they are only among the
    training parameters.
    """
    info = document["model_info"]
    if noted := _parsed(info.get("class_params") or info.get("multiclass_params") or {}):
        names = noted.get("class_names") or range(noted.get("classes_count", 0))
        names = names or list(map(int, noted.get("class_to_label", ())))
    else:
        names = info.get("params", {}).get("data_processing_options", {}).get("class_names")
    if not names:
        return range(max(width, 2)) if loss_of(document) in CLASSIFYING else ()
    return as_labels(map(float, names) if noted.get("class_label_type") == "Float" else names)


def _parsed(entry: Any) -> Document:
    document: Document = json.loads(entry) if isinstance(entry, str) else entry
    return document


def classification(
    document: Document, scores: Sequence[Expr], classes: Sequence[Label], into: Assembly
) -> tuple[Output, ...]:
    loss = loss_of(document)
    if loss in _BINARY or (loss not in CLASSIFYING and len(scores) == 1):
        chance = float(document["model_info"].get("binclass_probability_threshold", 0.5))
        cut = -math.log(1 / chance - 1) if 0 < chance < 1 else math.copysign(1e300, chance - 0.5)
        labels = classes if len(scores) == 1 else (0, 1)
        return tuple(binary(call(">", s, cut + 0.0), sigmoid(s), labels, into) for s in scores)
    if len(classes) != len(scores):
        raise RulecError(
            f"it has {len(classes)} classes, and was trained on rows of only {len(scores)}; "
            "train without the others in classes_count or class_names"
        )
    apart = loss == "MultiClassOneVsAll"
    chances = list(map(sigmoid, scores)) if apart else softmax(scores, into)
    return (largest(scores, chances, classes),)


def regression_outputs(document: Document, scores: Sequence[Expr]) -> tuple[Output, ...]:
    loss = trained_loss(document)
    if loss == "RMSEWithUncertainty":
        return regression([scores[0], call("exp", 2 * scores[1])])
    return regression(
        [call("exp", s) for s in scores] if loss in ("Poisson", "Tweedie") else scores
    )
