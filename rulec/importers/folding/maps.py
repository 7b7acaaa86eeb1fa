"""What one step does to one column. `pull` gives the inputs whose outputs lie in each set."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rulec.errors import RulecError
from rulec.importers.floats import narrow_neighbours, rounding_to, through_cast
from rulec.importers.folding.dtypes import Reliance, rounded
from rulec.ir import Numbers
from rulec.ir.dtypes import DOUBLE, FLOATS
from rulec.ir.region import above, below, holds
from rulec.passes.bisection import last_true, neighbours
from rulec.passes.flatten import Floats

MISSING = Numbers((), missing=True)
PRESENT = ~MISSING
FINITE = Numbers(((above(-math.inf), below(math.inf)),), missing=True)
"""What scikit-learn's transformers take."""
_MOST_STEPS = 4096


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
class Fill:
    """As `Replace`, with a value that is rounded to the column's type.

    That seldom matters, since a tree has to split between the two roundings. So `pull` tells
    `reliance` of each type whose rounding goes another way.
    """

    these: Numbers
    value: float
    reliance: Reliance

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        own = rounded(self.value, self.reliance.typing.as_float)
        for dtype in FLOATS:
            other = rounded(self.value, dtype)
            if math.isfinite(other) and any((own in each) != (other in each) for each in sets):
                self.reliance.dtypes.discard(dtype)
        return Replace(self.these, own).pull(sets)


@dataclass(frozen=True)
class Rounded:
    """To the nearest value of a narrow NumPy type. Half-way between integers is rounded down."""

    dtype: str

    def apply(self, values: Floats) -> Floats:
        if self.dtype in FLOATS:
            return values.astype(self.dtype).astype(np.float64)
        return np.floor(values) + (values > np.floor(values) + 0.5)

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        cuts = _cuts(sets)
        moved = through_cast(cuts, self.dtype) if self.dtype in FLOATS else np.floor(cuts) + 0.5
        return _with_cuts(sets, dict(zip(cuts.tolist(), moved.tolist(), strict=True)))


@dataclass(frozen=True)
class Rising:
    """A function that never falls, and keeps a missing value. Outside its range it is level."""

    name: str
    function: Callable[[Floats], Floats]
    low: float
    high: float
    dtype: str = DOUBLE
    """The type that the function casts its input to, and computes in."""

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        cuts = _cuts(sets)
        least, most = self.function(np.array([self.low, self.high])) if len(cuts) else (0, 0)
        found, strays = np.full(len(cuts), np.inf), {}
        if (inner := (least <= cuts) & (cuts < most)).any():
            limits = cuts[inner]
            start = np.full(len(limits), self.low)
            found[inner] = last_true(lambda x: self.function(x) <= limits, start, self.high)
            strays = self._strays(found[inner], limits, 16 if self.dtype == DOUBLE else 64)
        ends = [None if cut < least else x for cut, x in zip(cuts, found.tolist(), strict=True)]
        pulled = _with_cuts(sets, dict(zip(cuts.tolist(), ends, strict=True)))
        for place, wanted in enumerate(sets if strays else ()):
            for x, y in (each for cut in wanted.cuts() for each in strays.get(cut, ())):
                alike = rounding_to(x, self.dtype)
                pulled[place] = pulled[place] | alike if y in wanted else pulled[place] & ~alike
        return pulled

    def _strays(
        self, found: Floats, limits: Floats, steps: int
    ) -> dict[float, list[tuple[float, float]]]:
        """For each limit, the inputs that are on the wrong side of its cut, with their outputs.

        Rounding can make a function that calls pow or log step back. A narrow type has so few
        values that those can be listed. The search widens until they are all well inside it.
        """
        if self.dtype == DOUBLE:
            near = neighbours(found, steps).clip(self.low, self.high)
        else:
            near = narrow_neighbours(found, steps, self.dtype).clip(self.low, self.high)
        outputs = self.function(near.ravel()).reshape(near.shape)
        wrong = (outputs <= limits[:, None]) != (near <= found[:, None])
        if wrong.any() and (self.dtype == DOUBLE or steps > _MOST_STEPS):
            raise RulecError(
                f"{self.name} is out of order in its last bits at a threshold, so no threshold on "
                "the raw column is exact; trees do not need this step, so refit without it"
            )
        strays = {
            float(limits[row]): list(
                zip(near[row, at].tolist(), outputs[row, at].tolist(), strict=True)
            )
            for row, at in enumerate(wrong)
            if at.any()
        }
        is_far = np.abs(np.arange(-steps, steps + 1)) > steps // 4
        if (again := wrong[:, is_far].any(axis=1)).any():
            strays |= self._strays(found[again], limits[again], 4 * steps)
        return strays


def _cuts(sets: Sequence[Numbers]) -> Floats:
    return np.unique(np.array([cut for each in sets for cut in each.cuts()], dtype=np.float64))


def _with_cuts(sets: Sequence[Numbers], moved: Mapping[float, float | None]) -> list[Numbers]:
    """`moved` has, for each cut, the last input whose output is at most that; or None."""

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
