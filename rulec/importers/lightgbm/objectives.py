"""LightGBM's objectives, by their `ConvertOutput`, and its scikit-learn wrapper's labels."""

import math
from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.importers.links import Formulas, above_cut, sigmoid
from rulec.ir import Expr, Label, Output, call

_RAW = {
    "regression",
    "regression_l1",
    "huber",
    "fair",
    "quantile",
    "mape",
    "lambdarank",
    "rank_xendcg",
    "custom",
}
_LOGARITHMIC = {"poisson", "gamma", "tweedie"}
CLASSIFYING = {"binary", "multiclass", "multiclassova"}


def make_outputs(
    objective: str, scores: Sequence[Expr], classes: tuple[Label, ...], formulas: Formulas
) -> tuple[Output, ...]:
    """`objective` is the header's line, such as `binary sigmoid:1`. No classes: a regressor."""
    name, *words = objective.split()
    settings = {key: value for key, _, value in (each.partition(":") for each in words)}
    slope = float(settings.get("sigmoid", 1))
    values = _converted(name, "sqrt" in settings, slope, scores, formulas)
    if not classes:
        return tuple(Output(f"y{k}" if k else "y", value) for k, value in enumerate(values))
    if name not in {*CLASSIFYING, "cross_entropy"}:
        raise RulecError(
            f"LGBMClassifier with the objective {name!r} gives no probabilities; "
            "load its booster_ to compile the raw output"
        )
    if len(scores) > 1:
        return (
            Output(
                "y",
                call("argmax", *(scores if name == "multiclass" else values)),
                classes,
                tuple(values),
            ),
        )
    chance = formulas.let("chance", values[0])
    if len(classes) == 1:
        return (Output("y", 0.0, classes),)

    def is_first(score: float) -> bool:
        second = 1 / (1 + math.exp(min(-slope * score, 700)))
        return second <= 1 - second

    return (Output("y", above_cut(scores[0], is_first), classes, (1 - chance, chance)),)


def _converted(
    name: str, squared: bool, slope: float, scores: Sequence[Expr], formulas: Formulas
) -> list[Expr]:
    if name in _RAW:
        return [s * call("max", s, -s) if squared else s for s in scores]
    if name in _LOGARITHMIC:
        return [call("exp", score) for score in scores]
    if name in ("binary", "multiclassova", "cross_entropy"):
        return [sigmoid(score if slope == 1 else slope * score) for score in scores]
    if name == "multiclass":
        return formulas.softmax(scores)
    if name == "cross_entropy_lambda":
        return [formulas.log1p("odds", call("exp", scores[0]))]
    raise RulecError(f"rulec does not know the LightGBM objective {name!r}; train with another")
