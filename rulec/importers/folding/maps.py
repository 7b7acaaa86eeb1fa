"""What one step does to one column. `pull` gives the inputs whose outputs lie in each set."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rulec.errors import RulecError
from rulec.ir import Numbers
from rulec.ir.region import above, below, holds
from rulec.passes.bisection import last_true, neighbours
from rulec.passes.flatten import Floats

MISSING = Numbers((), missing=True)
PRESENT = ~MISSING
FINITE = Numbers(((above(-math.inf), below(math.inf)),), missing=True)
"""What scikit-learn's transformers take."""


class Map(Protocol):
    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]: ...


def pull_through(maps: Sequence[Map], sets: Sequence[Numbers]) -> list[Numbers]:
    for each in reversed(maps):
        sets = each.pull(sets)
    return list(sets)


def points(values: Sequence[float]) -> Numbers:
    """The set of `values`, of which NaN means missing."""
    spans = tuple((value, value) for value in values if not math.isnan(value))
    return Numbers(()) | Numbers(spans, missing=len(spans) < len(values))


def at_most(cut: float, *, missing: bool) -> Numbers:
    return Numbers(((-math.inf, cut),), missing)


@dataclass(frozen=True)
class Replace:
    """The members of `these` become `value`, and the rest stay."""

    these: Numbers
    value: float

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        others = ~self.these
        return [each | self.these if self.value in each else each & others for each in sets]


@dataclass(frozen=True)
class Unstored:
    """A sparse matrix leaves out zeros, so `later` maps never see them, and they end up missing."""

    later: Sequence[Map]

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        zero, pulled = points([0.0]), zip(sets, pull_through(self.later, sets), strict=True)
        return [each | zero if wanted.missing else each & ~zero for wanted, each in pulled]


@dataclass(frozen=True)
class Steps:
    """A value for each range between `cuts`, and last one for missing."""

    cuts: Floats
    values: Floats

    @staticmethod
    def of_table(table: Mapping[float, float], unseen: float, missing: float) -> "Steps":
        keys = np.array(sorted(table), dtype=np.float64)
        values = np.full(2 * len(keys) + 2, unseen, dtype=np.float64)
        values[1:-1:2], values[-1] = [table[key] for key in keys.tolist()], missing
        return Steps(np.column_stack([np.nextafter(keys, -np.inf), keys]).ravel(), values)

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        return list(map(self._pull, sets))

    def _pull(self, wanted: Numbers) -> Numbers:
        lows, highs = np.r_[-np.inf, np.nextafter(self.cuts, np.inf)], np.r_[self.cuts, np.inf]
        inside, real = holds(wanted, self.values), lows <= highs
        edges = np.flatnonzero(np.diff(inside[:-1][real], prepend=False, append=False))
        spans = zip(
            lows[real][edges[::2]].tolist(), highs[real][edges[1::2] - 1].tolist(), strict=True
        )
        return Numbers(tuple(spans), bool(inside[-1]))


@dataclass(frozen=True)
class Rising:
    """A function that never falls, and keeps a missing value. Outside its range it is level."""

    name: str
    function: Callable[[Floats], Floats]
    low: float
    high: float

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        cuts = np.unique([cut for each in sets for cut in each.cuts()])
        moved = dict(zip(cuts.tolist(), self._inverse(cuts), strict=True))

        def pulled(wanted: Numbers) -> Numbers:
            ends = [
                (
                    moved[below(low)] if low > -math.inf else None,
                    moved[high] if high < math.inf else math.inf,
                )
                for low, high in wanted.spans
            ]
            spans = [
                (-math.inf if before is None else above(before), last)
                for before, last in ends
                if last is not None and before != last
            ]
            return Numbers((), wanted.missing) | Numbers(tuple(spans))

        return list(map(pulled, sets))

    def _inverse(self, cuts: Floats) -> list[float | None]:
        """For each cut, the last input whose output is at most the cut; None if there is none."""
        least, most = self.function(np.array([self.low, self.high])) if len(cuts) else (0, 0)
        found = np.full(len(cuts), np.inf)
        if (inner := (least <= cuts) & (cuts < most)).any():
            limits = cuts[inner]
            start = np.full(len(limits), self.low)
            found[inner] = last_true(lambda x: self.function(x) <= limits, start, self.high)
            self._check_order(found[inner], limits)
        return [None if cut < least else x for cut, x in zip(cuts, found.tolist(), strict=True)]

    def _check_order(self, found: Floats, limits: Floats) -> None:
        """Rounding can make a function that calls pow or log step back."""
        near = neighbours(found, 16).clip(self.low, self.high)
        left = self.function(near.ravel()).reshape(near.shape) <= limits[:, None]
        if (left != (near <= found[:, None])).any():
            raise RulecError(
                f"{self.name} is out of order in its last bits at a threshold, so no threshold on "
                "the raw column is exact; trees do not need this step, so refit without it"
            )
