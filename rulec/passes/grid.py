"""Integer inputs: each integer `q` stands for one double."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.ir import Categories, Feature, Numbers, Region
from rulec.ir.region import below
from rulec.passes.flatten import Floats, Ints

EXACT = 2**53
"""Wider integers are not all doubles, so no row is put on the grid past this."""
_FLOAT32_INFINITY = 0x7F800000

Run = tuple[int, int]


def float32_bits(keys: Ints) -> NDArray[np.uint32]:
    """The float32 that each integer of a grid of floats stands for. The least is a NaN."""
    return np.where(keys < 0, 2**31 - keys.clip(min=1 - 2**31), keys).astype(np.uint32)


@dataclass(frozen=True)
class Axis:
    """`q` stands for `q * gain / scale + offset`, worked out in doubles from the left."""

    scale: float = 1.0
    gain: float = 1.0
    offset: float = 0.0

    def value(self, q: Any) -> Any:
        return q * self.gain / self.scale + self.offset

    def floor(self, bound: float) -> int:
        """The greatest `q` that stands for at most `bound`, where the gain is positive."""
        grid = Grid((self,), 64, signed=True, reserves_missing=False)
        return grid.present[0] + grid.count(0, bound) - 1

    def steps(self, value: Any) -> Any:
        """About the `q` that stands for `value`, not yet rounded."""
        return (value - self.offset) * self.scale / self.gain


@dataclass(frozen=True)
class Grid:
    axes: tuple[Axis, ...]
    bits: int
    signed: bool
    reserves_missing: bool
    floats: bool = False
    """Whether `q` counts the float32 values in order, from zero. The axes then play no part."""

    @property
    def type_name(self) -> str:
        return "float32" if self.floats else f"{'' if self.signed else 'u'}int{self.bits}"

    @cached_property
    def limits(self) -> Run:
        """The ends of the integer type."""
        low = -(1 << self.bits - 1) if self.signed else 0
        return low, low + (1 << self.bits) - 1

    @cached_property
    def missing(self) -> int | None:
        return self.limits[not self.signed] if self.reserves_missing else None

    @cached_property
    def present(self) -> Run:
        """The least and greatest integer that is not `missing`."""
        low, high = self.limits
        return low + (low == self.missing), high - (high == self.missing)

    def value(self, index: int, q: Any) -> Any:
        """What an integer, or each of an array, stands for."""
        if not self.floats:
            return self.axes[index].value(q)
        size = np.minimum(np.abs(q), _FLOAT32_INFINITY).astype(np.uint32).view(np.float32)
        return np.where(np.less(q, 0), -size, size).astype(np.float64)[()]

    def nearest(self, index: int, values: Floats) -> Ints:
        """The nearest integers, as far as the type reaches. None of `values` is missing."""
        with np.errstate(over="ignore"):
            if self.floats:
                size = np.abs(values).astype(np.float32).view(np.int32).astype(np.int64)
                return np.where(values < 0, -size, size)
            steps = np.rint(self.axes[index].steps(values))
        low, high = self.present
        return np.asarray(steps.clip(max(low, -EXACT // 8), min(high, EXACT // 8)), dtype=np.int64)

    def category_values(self, feature: Feature) -> list[int]:
        """The integer of each category: that of its number if the grid has one, else its code's."""
        numbers, (low, high) = np.array(feature.category_numbers), self.present
        if self.floats:
            is_held = self.value(0, self.nearest(0, numbers)) == numbers
        else:
            is_held = (numbers % 1 == 0) & (low <= numbers) & (numbers < high)
        chosen = numbers if is_held.all() else np.arange(len(numbers), dtype=np.float64)
        return list(map(int, self.nearest(0, chosen) if self.floats else chosen))

    def runs(self, index: int, feature: Feature, region: Region) -> list[Run]:
        """The runs of integers that stand for a member of `region`, `missing` among them."""
        if isinstance(region, Numbers):
            runs = self._number_runs(index, region)
        else:
            values, (low, high) = self.category_values(feature), self.present
            runs = [(values[code],) * 2 for code in region.codes - {feature.unseen_code}]
            if feature.unseen_code in region.codes:
                gaps = zip([low - 1, *values], [*values, high + 1], strict=True)
                runs += [(last + 1, first - 1) for last, first in gaps if first - last > 1]
        if region.missing and self.missing is not None:
            runs.append((self.missing, self.missing))
        joined: list[Run] = []
        for first, last in sorted(runs):
            touches = joined and first == joined[-1][1] + 1
            joined.append((joined.pop()[0] if touches else first, last))
        return joined

    def restrict(self, index: int, region: Region) -> Region:
        """Shrink each span until both its ends are on the grid."""
        missing = region.missing and self.reserves_missing
        if isinstance(region, Categories):
            return Categories(region.codes, missing)
        ends = (
            [float(self.value(index, q)) for q in run] for run in self._number_runs(index, region)
        )
        return Numbers(tuple((min(each), max(each)) for each in ends), missing)

    def snap(self, rows: Floats, features: Sequence[Feature]) -> Floats:
        """Encoded rows, moved to the nearest that the grid has."""
        absent = np.isnan(rows)
        snapped = np.where(absent, 0.0, rows)
        for index, feature in enumerate(features):
            if feature.categories is None:
                snapped[:, index] = self.value(index, self.nearest(index, snapped[:, index]))
        return np.where(absent & self.reserves_missing, np.nan, snapped)

    def integers(self, index: int, column: Floats) -> Ints:
        """The nearest integers to a numeric input's values, some of which may be missing."""
        absent = np.isnan(column)
        return np.where(absent, self.missing or 0, self.nearest(index, np.where(absent, 0, column)))

    def _number_runs(self, index: int, region: Numbers) -> list[Run]:
        (low, high), runs = self.present, []
        for least, most in region.spans:
            start = 0 if least == -math.inf else self.count(index, below(least))
            stop = self.count(index, most)
            if start < stop and self.axes[index].gain > 0:
                runs.append((low + start, low + stop - 1))
            elif start < stop:
                runs.append((high - stop + 1, high - start))
        return runs

    def count(self, index: int, bound: float) -> int:
        """How many of the integers stand for at most `bound`."""
        axis, (low, high) = self.axes[index], self.present
        if bound == math.inf:
            return high - low + 1
        first, step = (low, 1) if axis.gain > 0 else (high, -1)
        near = self.nearest(index, np.array([bound]))[0] if self.floats else axis.steps(bound)
        guess = step * (round(min(max(float(near), -(2.0**64)), 2.0**64)) - first)
        # The answer is in `least..most`. Three tries about the guess nearly always find it.
        least, most, tries = 0, high - low + 1, [guess + 1, guess - 1, guess]
        while least < most:
            place = min(max(tries.pop(), least), most - 1) if tries else (least + most) // 2
            if self.value(index, first + step * place) <= bound:
                least = place + 1
            else:
                most = place
        return least
