"""XGBoost's objectives, which compute in float32, and its wrapper's labels."""

from collections.abc import Iterable, Sequence

import numpy as np

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.floats import c_function
from rulec.importers.links import binary, largest, log1p, narrow, regression, softmax
from rulec.ir import Expr, Output, call

CLASSIFYING = ("binary:logistic", "binary:hinge", "multi:softprob", "multi:softmax")
_LOGISTIC = ("binary:logistic", "reg:logistic", "binary:logitraw")
_LOGARITHMIC = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
_RAW = """binary:logitraw rank:map rank:ndcg rank:pairwise reg:absoluteerror reg:linear
reg:pseudohubererror reg:quantileerror reg:squarederror reg:squaredlogerror""".split()
_EXPECTILES = "reg:expectileerror"
_LEAST_GAP = np.float32(1e-6)
"""What XGBoost keeps between one expectile and the next."""


def starting_margins(objective: str, bases: Iterable[float]) -> list[float]:
    """The saved `base_score` is on the scale of the output, and sums start from its link."""
    if objective != _EXPECTILES:
        return [_margin(objective, each) for each in bases]
    singles = np.array(bases, dtype=np.float32)
    gaps = np.maximum(np.diff(singles) - _LEAST_GAP, _LEAST_GAP).tolist()
    logf, expm1f = c_function("logf"), c_function("expm1f")
    return [float(singles[0]), *(gap + logf(-expm1f(-gap)) for gap in gaps)]


def _margin(objective: str, base: float) -> float:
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
    if objective == _EXPECTILES and not classifies:
        return regression(_expectiles(scores, into))
    values = [into.let("value", _transformed(objective, score, into)) for score in scores]
    if not classifies:
        return regression(scores if objective in _RAW else values)
    if objective in _RAW:  # The wrapper cuts the raw score at 0.5, and calls it a probability.
        return tuple(Output("y", call("if", call(">", each, 0.5), 1, 0), (0, 1)) for each in scores)
    return tuple(binary(call(">", each, 0.5), each, (0, 1), into, single=True) for each in values)


def _expectiles(scores: Sequence[Expr], into: Assembly) -> list[Expr]:
    """The first score is the lowest expectile. Each other, through softplus, is a gap."""
    values = [scores[0]]
    for score in scores[1:]:
        power = narrow(call("exp", call("min", score, -score)))
        tail = into.let("tail", narrow(into.let("tail", log1p(power, into))))
        softplus = into.let("softplus", narrow(call("max", score, 0) + tail))
        gap = into.let("gap", narrow(softplus + float(_LEAST_GAP)))
        values.append(into.let("expectile", narrow(gap + values[-1])))
    return values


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
