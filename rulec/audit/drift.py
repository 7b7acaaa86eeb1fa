"""How rows differ from those of training: in the spread of the score, and rule by rule."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.audit.outline import Outline
from rulec.evaluate.bands import bands_of, rows_in, scores_of
from rulec.evaluate.tallies import Tally
from rulec.ir import Bands
from rulec.passes.flatten import Flags, Floats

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
    """Its term of an index over the rules."""
    moved: list[str]
    """Which of its coverage and its bad rate differ by more than chance would explain."""


class Band(NamedTuple):
    low: float
    high: float
    trained_share: float
    share: float
    psi: float
    """Its part of the index."""


class Drift(NamedTuple):
    psi: float
    """The population stability index of the score."""
    by_chance: float
    """What the index would be, on average, were nothing different."""
    rules: list[RuleDrift]
    """Empty unless the model is one tree that counts its training rows."""
    bands: list[Band]
    baseline: str
    """`training`, or `population` where the model keeps nothing of it to compare with."""

    @property
    def verdict(self) -> str:
        return next(name for least, name in _SHIFTS if self.psi - self.by_chance >= least)


def measure_drift(outline: Outline, where: Flags, population: Floats | None) -> Drift | None:
    """None if there are no rows to compare with. `population` stands in for those of training."""
    audited = outline.audited
    scores = scores_of(audited.answers, audited.output)[where & audited.answers.valid]
    bands, baseline = _in_training(outline), "training"
    if bands is None and population is not None:
        bands, baseline = _in_population(outline, population, scores), "population"
    if bands is None or not len(scores):
        return None
    totals, ends = (sum(bands.rows), len(scores)), pairwise([-math.inf, *bands.edges, math.inf])
    found = [
        Band(low, high, old / totals[0], new / totals[1], _term(old, new, totals))
        for (low, high), old, new in zip(
            ends, bands.rows, rows_in(bands.edges, scores).tolist(), strict=True
        )
    ]
    occupied = sum(each.trained_share + each.share > 0 for each in found)
    by_chance = (occupied - 1) * (1 / totals[0] + 1 / totals[1])
    rules = list(_by_rule(outline, where))
    return Drift(sum(each.psi for each in found), by_chance, rules, found, baseline)


def _in_training(outline: Outline) -> Bands | None:
    """The counts in one tree's leaves tell it. Those of several trees do not."""
    audited = outline.audited
    if audited.model.training and audited.model.training.bands:
        return audited.model.training.bands
    if not (outline.decides and outline.trained):
        return None
    evaluator = audited.subject.evaluator
    rows = np.array([leaf.stats.rows if leaf.stats else 0 for leaf in evaluator.flat.leaves])
    return bands_of(scores_of(evaluator.leaf_answers(), audited.output), rows, audited.output)


def _in_population(outline: Outline, population: Floats, now: Floats) -> Bands | None:
    """The scores of `now` count for nothing, but may get bands of their own."""
    output, answers = outline.audited.output, outline.audited.subject.evaluator.answers(population)
    if not len(then := scores_of(answers, output)[answers.valid]):
        return None
    return bands_of(np.append(then, now), np.repeat([1, 0], [len(then), len(now)]), output)


def _term(old: int, new: int, totals: tuple[int, int]) -> float:
    """A band without rows counts as having half of one, or its logarithm would be infinite."""
    was, now = max(old, 0.5) / totals[0], max(new, 0.5) / totals[1]
    return (now - was) * math.log(now / was) if old or new else 0.0


def _by_rule(outline: Outline, where: Flags) -> Iterator[RuleDrift]:
    if not (outline.decides and (before := outline.trained)):
        return
    after = outline.counted(where)
    totals = before[0].rows, after[0].rows
    for leaf, at in zip(outline.evaluator.flat.leaves, outline.nodes.of_leaf, strict=True):
        old, new = before[at], after[at]
        shares = Tally(0, totals[0], old.rows), Tally(0, totals[1], new.rows)
        moved = ["coverage"] if _differ(*shares) else []
        if outline.audited.output.classes and _differ(old, new):
            moved.append(outline.audited.rate_name)
        was, now, index = (
            old.rows / totals[0],
            new.rows / totals[1],
            _term(old.rows, new.rows, totals),
        )
        yield RuleDrift(leaf.id or "", was, now, old.mean, new.mean, index, moved)


def _differ(one: Tally, other: Tally) -> bool:
    """The test of two proportions."""
    if one.mean is None or other.mean is None:
        return False
    pooled = (one.total + other.total) / (one.labelled + other.labelled)
    error = math.sqrt(pooled * (1 - pooled) * (1 / one.labelled + 1 / other.labelled))
    return abs(one.mean - other.mean) > _STANDARD_ERRORS * error
