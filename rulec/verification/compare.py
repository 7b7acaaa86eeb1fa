"""What counts as agreeing. The bounds here are the ones in docs/promise.md."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulec.artifact import FixedPoint
from rulec.evaluate import Answers
from rulec.ir import Call, Expr, Model
from rulec.ir.formula import INEXACT, operations
from rulec.passes.flatten import Flags, Floats

AFTER_EXP = 1e-14
AFTER_FLOAT32_EXP = 1e-6
_UNDERFLOW = 1e-37


class Comparison(NamedTuple):
    wrong: dict[str, Flags]
    """For each kind of answer, the rows where it differs."""
    near_ties: Flags

    @property
    def mismatches(self) -> Flags:
        return np.asarray(np.any(list(self.wrong.values()), axis=0))


def compare(
    model: Model, truth: Answers, got: Answers, fixed: FixedPoint | None = None
) -> Comparison:
    def differ(expected: Floats, found: Floats, slack: Floats | float) -> Flags:
        if found.shape != expected.shape:
            return np.ones(len(expected), dtype=np.bool_)
        with np.errstate(invalid="ignore"):
            same = (expected == found) | (np.abs(expected - found) <= slack)
        return np.asarray(~(same | (np.isnan(expected) & np.isnan(found))).all(axis=1))

    value_unit, chance_unit, score_unit = (
        [1 / fixed.value_scale, 1 / fixed.probability_scale, 1 / fixed.score_scale]
        if fixed
        else [0.0] * 3
    )
    wrong: dict[str, Flags] = {}
    ties = _near_ties(model, truth, got)
    slack: Floats | float = 0.0
    if not model.is_classifier:
        size = np.abs(np.nan_to_num(truth.predictions))
        slack = value_unit + _bound(model, model.predictions) * (size + _UNDERFLOW)
    for entry, found in {"prediction": got.predictions, **got.echoes}.items():
        wrong[entry] = differ(truth.predictions, found, slack) & ~ties
    if truth.probabilities is not None and got.probabilities is not None:
        slack = chance_unit + _bound(model, model.probabilities)
        wrong["probabilities"] = differ(truth.probabilities, got.probabilities, slack)
    if truth.scores is not None and got.scores is not None:
        wrong["scores"] = differ(truth.scores, got.scores, score_unit)
    if truth.rules is not None and got.rules is not None:
        wrong["rule"] = truth.rules != got.rules
    return Comparison(wrong, ties)


def _bound(model: Model, results: Sequence[Expr]) -> float:
    used = operations(model.formulas, results)
    if not used & INEXACT:
        return 0.0
    return AFTER_FLOAT32_EXP if "float32" in used else AFTER_EXP


def _near_ties(model: Model, truth: Answers, got: Answers) -> Flags:
    """The rows where an argmax chose another class whose probability, after exp, is as large."""
    output, *others = model.outputs
    bound, chances = _bound(model, output.probabilities), truth.probabilities
    by_argmax = isinstance(output.value, Call) and output.value.op == "argmax"
    if others or chances is None or not (bound and by_argmax):
        return np.zeros(len(truth.predictions), dtype=np.bool_)
    chosen = got.predictions[:, :1] == np.arange(len(output.classes))
    close = chances >= chances.max(axis=1, keepdims=True) - 2 * bound
    return np.asarray((chosen & close).any(axis=1) & (got.predictions != truth.predictions)[:, 0])
