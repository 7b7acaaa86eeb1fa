"""CalibratedClassifierCV: each fold's probabilities, averaged, and then the first largest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
import sklearn
from sklearn.utils.fixes import parse_version

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.links import largest, narrow, numpy_sum, softmax
from rulec.importers.sklearn.wrappers import joined_scores
from rulec.ir import Expr, Label, Name, call
from rulec.ir.model import as_labels

_ARMS = 8
_BY_LOGITS = parse_version(sklearn.__version__).release >= (1, 10)
"""Earlier releases calibrate raw scores if there are any, and else plain probabilities."""
_BY_WEIGHTS = parse_version(scipy.__version__).release >= (1, 18)
"""Whether SciPy draws a line by weighing its two ends, and not by its slope."""


def calibrated(estimator: Any, table: Table, into: Assembly) -> Head:
    classes, folds = as_labels(estimator.classes_), estimator.calibrated_classifiers_
    heads = [into.convert(fold.estimator, table) for fold in folds]
    by_fold = [_fold(fold, head, classes, into) for fold, head in zip(folds, heads, strict=True)]
    means = [
        into.let("calibrated", call("+", *each) / len(folds) if len(folds) > 1 else each[0])
        for each in zip(*by_fold, strict=True)
    ]
    return Head((largest(means, means, classes),), *joined_scores(heads))


def _fold(fold: Any, head: Head, classes: Sequence[Label], into: Assembly) -> list[Expr]:
    (output,) = head.outputs
    by_score = hasattr(fold.estimator, "decision_function") and not _BY_LOGITS
    given = list(head.scores if by_score else output.probabilities)
    given = [into.let("response", each) for each in (given[-1:] if len(classes) == 2 else given)]
    if _BY_LOGITS and fold.method != "isotonic":
        given = _logits(given, fold.method, head.single, into)
        by_score = True
    if fold.method == "temperature":
        return _temperature(fold.calibrators[0], given, by_score, head.single, into)
    if fold.method not in ("sigmoid", "isotonic"):
        raise RulecError(f"rulec does not know the method {fold.method!r}; use sigmoid or isotonic")
    curve = _sigmoid if fold.method == "sigmoid" else _isotonic
    pairs = zip(fold.calibrators, given, strict=True)
    chances = [into.let("chance", curve(each, x, head.single, into)) for each, x in pairs]
    if len(classes) == 2:
        return [1 - chances[0], chances[0]]
    total, by_class = (
        into.let("total", numpy_sum(chances)),
        dict(zip(output.classes, chances, strict=True)),
    )
    shares = [by_class[each] / total if each in by_class else 0.0 for each in classes]
    return [call("if", call("==", total, 0), 1 / len(classes), share) for share in shares]


def _logits(chances: Sequence[Expr], method: str, single: bool, into: Assembly) -> list[Expr]:
    """A softmax ignores a shift, so for a temperature plain logarithms serve."""
    least = float(np.finfo(np.float32 if single else np.float64).eps)
    kept = [into.let("kept", call("min", call("max", p, least), 1 - least)) for p in chances]
    if method == "temperature":
        odds = [narrow(1 - kept[0], single), *kept] if len(kept) == 1 else [*kept]
    else:
        odds = [narrow(p / narrow(1 - p, single), single) for p in kept]
    return [into.let("odds", narrow(call("log", each), single)) for each in odds]


def _sigmoid(calibrator: Any, x: Expr, single: bool, into: Assembly) -> Expr:
    single = single and (calibrator.a_ * np.zeros(1, dtype=np.float32)).dtype == np.float32
    slope, offset = np.array([calibrator.a_, calibrator.b_], "f4" if single else "f8").tolist()
    return narrow(1 / (1 + call("exp", narrow(narrow(slope * x, single) + offset, single))), single)


def _isotonic(calibrator: Any, x: Expr, _: bool, into: Assembly) -> Expr:
    """Straight lines between knots. SciPy draws them one way in float32, and NumPy in float64."""
    knots, heights = calibrator.X_thresholds_, calibrator.y_thresholds_
    if len(knots) == 1:
        return float(heights[0])
    single = knots.dtype == np.float32
    x = into.let("clipped", call("min", call("max", narrow(x, single), knots[0]), knots[-1]))
    slopes = np.append(np.diff(heights) / np.diff(knots), 0)
    count = len(knots) - single  # In float32 a knot belongs to the line on its left.

    def looked_up(name: str, values: Any) -> Name:
        ends = zip(knots[1:count].tolist(), values[: count - 1].tolist(), strict=True)
        return into.let(
            name, _piecewise(x, "<=" if single else "<", list(ends), float(values[count - 1]))
        )

    if single and _BY_WEIGHTS:
        start, end = looked_up("knot", knots), looked_up("knot", knots[1:])
        width = into.let("width", narrow(end - start))
        upper = narrow(narrow(narrow(x - start) / width) * looked_up("height", heights[1:]))
        lower = narrow(narrow(narrow(end - x) / width) * looked_up("height", heights))
        return narrow(upper + lower)
    run = into.let("run", narrow(x - looked_up("knot", knots), single))
    rise = into.let("rise", narrow(looked_up("slope", slopes) * run, single))
    return narrow(rise + looked_up("height", heights), single)


def _piecewise(x: Expr, op: str, pieces: Sequence[tuple[float, Expr]], last: Expr) -> Expr:
    """The value of the first piece whose end `x` is before, else `last`: a search a few wide."""
    following = [*(value for _, value in pieces[1:]), last]
    pieces = [piece for piece, after in zip(pieces, following, strict=False) if piece[1] != after]
    if len(pieces) > _ARMS:
        size = len(pieces) // _ARMS + 1
        *groups, rest = [pieces[at : at + size] for at in range(0, len(pieces) + 1, size)]
        pieces = [(each[-1][0], _piecewise(x, op, each[:-1], each[-1][1])) for each in groups]
        last = _piecewise(x, op, rest, last)
    arms = [part for end, value in pieces for part in (call(op, x, end), value)]
    return call("if", *arms, last) if arms else last


def _temperature(
    calibrator: Any, given: Sequence[Expr], by_score: bool, single: bool, into: Assembly
) -> list[Expr]:
    if len(given) == 1:
        given = [-given[0] if by_score else narrow(1 - given[0], single), given[0]]
    logits = given if by_score else [call("log", each + 1e-12) for each in given]
    return softmax([narrow(float(calibrator.beta_) * each, single) for each in logits], into)
