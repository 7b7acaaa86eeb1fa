"""How the rows that reach each rule differ from those that it was trained on."""

import math
from typing import NamedTuple

import numpy as np

from rulec.audit.outline import Outline
from rulec.evaluate.tallies import Tally
from rulec.passes.flatten import Flags

_STANDARD_ERRORS = 3
_SHIFTS = ((0.25, "a large shift"), (0.1, "a moderate shift"), (-math.inf, "stable"))
"""The usual reading of the index in credit scoring."""


class RuleDrift(NamedTuple):
    rule: str
    trained_share: float
    share: float
    trained_rate: float | None
    rate: float | None
    psi: float
    """Its part of the population stability index."""
    moved: list[str]
    """Which of its coverage and its bad rate differ by more than chance would explain."""


class Drift(NamedTuple):
    psi: float
    by_chance: float
    """What the index would be, on average, were nothing different."""
    rules: list[RuleDrift]

    @property
    def verdict(self) -> str:
        return next(name for least, name in _SHIFTS if self.psi - self.by_chance >= least)


def measure_drift(outline: Outline, where: Flags) -> Drift | None:
    """None if the model does not count its training rows."""
    before, after = outline.trained, outline.counted(where)
    if not before or not after[0].rows:
        return None
    totals, rules = (before[0].rows, after[0].rows), []
    for number, (leaf, at) in enumerate(
        zip(outline.evaluator.flat.leaves, outline.nodes.of_leaf, strict=True)
    ):
        old, new = before[at], after[at]
        # A rule without rows counts as having half of one, or its logarithm would be infinite.
        was, now = (
            max(each.rows, 0.5) / total for each, total in zip((old, new), totals, strict=True)
        )
        shares = Tally(0, totals[0], old.rows), Tally(0, totals[1], new.rows)
        moved = ["coverage"] if _differ(*shares) else []
        if outline.audited.output.classes and _differ(old, new):
            moved.append(outline.audited.rate_name)
        name = leaf.id or "" if outline.decides else f"leaf {number + 1}"
        index = (now - was) * math.log(now / was) if old.rows or new.rows else 0.0
        rules.append(
            RuleDrift(
                name, old.rows / totals[0], new.rows / totals[1], old.mean, new.mean, index, moved
            )
        )
    by_chance = (len(rules) - 1) * (1 / totals[0] + 1 / totals[1])
    return Drift(float(np.sum([each.psi for each in rules])), by_chance, rules)


def _differ(one: Tally, other: Tally) -> bool:
    """The test of two proportions."""
    if one.mean is None or other.mean is None:
        return False
    pooled = (one.total + other.total) / (one.labelled + other.labelled)
    error = math.sqrt(pooled * (1 - pooled) * (1 / one.labelled + 1 / other.labelled))
    return abs(one.mean - other.mean) > _STANDARD_ERRORS * error
