"""What counts as agreeing."""

from typing import NamedTuple

import numpy as np

from rulec.artifact import UNDECIDED, FixedPoint
from rulec.evaluate import Answers
from rulec.passes.flatten import Flags, Floats
from rulec.verification.bounds import Bounds


class Comparison(NamedTuple):
    wrong: dict[str, Flags]
    """For each kind of answer, the rows where it differs."""
    near_ties: Flags
    undecided: Flags

    @property
    def mismatches(self) -> Flags:
        return np.asarray(np.any(list(self.wrong.values()), axis=0))


def compare(truth: Answers, got: Answers, bounds: Bounds, fixed: FixedPoint | None) -> Comparison:
    value_unit = chance_unit = score_unit = 0.0
    if fixed:
        value_unit = 0.0 if bounds.model.is_classifier else 1 / fixed.value_scale
        chance_unit, score_unit = 1 / fixed.probability_scale, 1 / fixed.score_scale
    ties = bounds.near_ties(got.predictions)
    undecided = np.zeros_like(ties)
    if fixed and fixed.undecided_within is not None:
        undecided = (got.predictions == UNDECIDED) & (bounds.lead <= fixed.undecided_within)[
            :, None
        ]
        undecided &= truth.valid[:, None]
    expected = np.where(ties | undecided, got.predictions, truth.predictions)
    wrong = {
        entry: _differ(expected, found, value_unit + bounds.values)
        for entry, found in {"prediction": got.predictions, **got.echoes}.items()
    }
    if truth.probabilities is not None and got.probabilities is not None:
        slack = chance_unit + bounds.probabilities
        wrong["probabilities"] = _differ(truth.probabilities, got.probabilities, slack)
    if truth.scores is not None and got.scores is not None:
        wrong["scores"] = _differ(truth.scores, got.scores, score_unit)
    if truth.rules is not None and got.rules is not None:
        wrong["rule"] = truth.rules != got.rules
    if truth.reasons is not None and got.reasons is not None:
        wrong["reasons"] = (truth.reasons != got.reasons).any(axis=1)
    return Comparison(wrong, np.asarray(ties.any(axis=1)), np.asarray(undecided.any(axis=1)))


def _differ(expected: Floats, found: Floats, slack: Floats | float) -> Flags:
    if found.shape != expected.shape:
        return np.ones(len(expected), dtype=np.bool_)
    with np.errstate(invalid="ignore"):
        same = (expected == found) | (np.abs(expected - found) <= slack)
    return np.asarray(~(same | (np.isnan(expected) & np.isnan(found))).all(axis=1))
