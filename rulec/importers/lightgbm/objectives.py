"""LightGBM's objectives, by their `ConvertOutput`, and its scikit-learn wrapper's labels."""

from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.links import binary, largest, log1p, regression, sigmoid, softmax
from rulec.ir import Expr, Label, Output, call

CLASSIFYING = ("binary", "multiclass", "multiclassova")
_RAW = "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom".split()
_LOGARITHMIC = ("poisson", "gamma", "tweedie")


def make_outputs(
    objective: str, scores: Sequence[Expr], classes: tuple[Label, ...], into: Assembly
) -> tuple[Output, ...]:
    """`objective` is the header's line, such as `binary sigmoid:1`. No classes: a regressor."""
    name, *words = objective.split()
    settings = {key: value for key, _, value in (each.partition(":") for each in words)}
    values = _converted(name, "sqrt" in settings, float(settings.get("sigmoid", 1)), scores, into)
    if not classes:
        return regression(values)
    if name not in (*CLASSIFYING, "cross_entropy"):
        raise RulecError(
            f"with the objective {name!r} it gives no probabilities; "
            "load its booster_ to compile the raw output"
        )
    if len(classes) == 1:
        return (Output("y", 0.0, classes),)
    if len(scores) > 1:
        return (largest(scores if name == "multiclass" else values, values, classes),)
    chance = into.let("chance", values[0])
    return (binary(call(">", chance, 1 - chance), chance, classes, into),)


def _converted(
    name: str, squared: bool, slope: float, scores: Sequence[Expr], into: Assembly
) -> list[Expr]:
    if name in _RAW:
        return [s * call("max", s, -s) if squared else s for s in scores]
    if name in _LOGARITHMIC:
        return [call("exp", score) for score in scores]
    if name in ("binary", "multiclassova", "cross_entropy"):
        return [sigmoid(score if slope == 1 else slope * score) for score in scores]
    if name == "multiclass":
        return softmax(scores, into)
    if name == "cross_entropy_lambda":
        return [log1p(call("exp", scores[0]), into)]
    raise RulecError(f"rulec does not know the LightGBM objective {name!r}; train with another")
