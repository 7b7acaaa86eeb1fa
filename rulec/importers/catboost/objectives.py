"""CatBoost's losses, and what each of its estimators makes of the raw score."""

import math
from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.catboost.categories import Document
from rulec.importers.links import binary, largest, regression, sigmoid, softmax
from rulec.ir import Expr, Label, Output, call

_BINARY = ("Logloss", "CrossEntropy", "Focal", "MultiLogloss", "MultiCrossEntropy")
CLASSIFYING = (*_BINARY, "MultiClass", "MultiClassOneVsAll")


def loss_of(document: Document) -> str:
    loss = document["model_info"].get("params", {}).get("loss_function", {})
    return str(loss.get("type", ""))


def saved_classes(document: Document, width: int) -> Sequence[Label]:
    if loss_of(document) not in CLASSIFYING:
        return ()
    names = document["model_info"].get("class_params", {}).get("class_names")
    return names or range(max(width, 2))


def classification(
    document: Document, scores: Sequence[Expr], classes: Sequence[Label], into: Assembly
) -> tuple[Output, ...]:
    loss = loss_of(document)
    if loss in _BINARY or (loss not in CLASSIFYING and len(scores) == 1):
        chance = float(document["model_info"].get("binclass_probability_threshold", 0.5))
        cut = -math.log(1 / chance - 1) if 0 < chance < 1 else math.copysign(1e300, chance - 0.5)
        labels = classes if len(scores) == 1 else (0, 1)
        return tuple(binary(call(">", s, cut + 0.0), sigmoid(s), labels, into) for s in scores)
    if loss not in CLASSIFYING or len(classes) != len(scores):
        raise RulecError(
            f"rulec does not know the classes of the loss {loss!r}; train with another"
        )
    chances = softmax(scores, into) if loss == "MultiClass" else list(map(sigmoid, scores))
    return (largest(scores, chances, classes),)


def regression_outputs(document: Document, scores: Sequence[Expr]) -> tuple[Output, ...]:
    loss = loss_of(document)
    if loss == "RMSEWithUncertainty":
        return regression([scores[0], call("exp", 2 * scores[1])])
    return regression(
        [call("exp", s) for s in scores] if loss in ("Poisson", "Tweedie") else scores
    )
