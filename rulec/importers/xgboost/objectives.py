"""XGBoost's objectives, which compute in float32, and its wrapper's labels."""

from collections.abc import Sequence

import numpy as np

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.floats import c_function
from rulec.importers.links import binary, largest, narrow, regression, softmax
from rulec.ir import Expr, Output, call

CLASSIFYING = ("binary:logistic", "binary:hinge", "multi:softprob", "multi:softmax")
_LOGISTIC = ("binary:logistic", "reg:logistic", "binary:logitraw")
_LOGARITHMIC = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
_RAW = """binary:logitraw rank:map rank:ndcg rank:pairwise reg:absoluteerror reg:linear
reg:pseudohubererror reg:quantileerror reg:squarederror reg:squaredlogerror""".split()


def margin(objective: str, base: float) -> float:
    """The saved `base_score` is on the scale of the output, and sums start from its link."""
    one, value = np.float32(1), np.float32(base)
    if objective in _LOGISTIC and objective not in _RAW:
        value = np.clip(value, np.float32(1e-6), one - np.float32(1e-6))
        return -c_function("logf")(float(one / value - one))
    return c_function("logf")(float(value)) if objective in _LOGARITHMIC else float(value)


def make_outputs(
    objective: str, scores: Sequence[Expr], classifies: bool, into: Assembly
) -> tuple[Output, ...]:
    if objective.startswith("multi:") and objective in CLASSIFYING:
        chances = softmax(scores, into, single=True)
        if classifies:
            return (largest(scores, chances, range(len(scores))),)
        return regression(chances if objective == "multi:softprob" else [call("argmax", *scores)])
    values = [into.let("value", _transformed(objective, score, into)) for score in scores]
    if not classifies:
        return regression(scores if objective in _RAW else values)
    if objective in _RAW:  # The wrapper cuts the raw score at 0.5, and calls it a probability.
        return tuple(Output("y", call("if", call(">", each, 0.5), 1, 0), (0, 1)) for each in scores)
    return tuple(binary(call(">", each, 0.5), each, (0, 1), into, single=True) for each in values)


def _transformed(objective: str, score: Expr, into: Assembly) -> Expr:
    if objective in _RAW:
        return score
    if objective in _LOGARITHMIC:
        return narrow(call("exp", score))
    if objective in _LOGISTIC:
        power = into.let("power", narrow(call("exp", call("min", -score, float(np.float32(88.7))))))
        return narrow(1 / into.let("divisor", narrow(power + 1)))
    if objective == "binary:hinge":
        return call("if", call(">", score, 0), 1, 0)
    raise RulecError(f"rulec does not know the XGBoost objective {objective!r}; train with another")
