"""Integer inputs: `q` stands for the double `q / scale`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulec.ir import Categories, Feature, Numbers, Region
from rulec.passes.flatten import Floats, Ints

EXACT = 2**53
"""Wider integers are not all doubles, so no grid goes past this."""

Run = tuple[int, int]


@dataclass(frozen=True)
class Grid:
    scales: tuple[float, ...]
    bits: int
    signed: bool
    reserves_missing: bool

    @property
    def limits(self) -> Run:
        """The ends of the integer type."""
        low = -(1 << self.bits - 1) if self.signed else 0
        return low, low + (1 << self.bits) - 1

    @property
    def missing(self) -> int | None:
        return self.limits[not self.signed] if self.reserves_missing else None

    @property
    def present(self) -> Run:
        """The least and greatest integer that is a value."""
        low, high = self.limits
        return low + (low == self.missing), high - (high == self.missing)

    def floor(self, index: int, value: float) -> int:
        """The greatest `q` with `q / scale <= value`; one below `present` if there is none."""
        scale, (low, high) = self.scales[index], self.present
        if value >= high / scale:
            return high
        if value < low / scale:
            return low - 1
        q = math.floor(value * scale)
        while q / scale > value:
            q -= 1
        while (q + 1) / scale <= value:
            q += 1
        return q

    def category_values(self, feature: Feature) -> list[int]:
        """The integer of each category: itself if it is one, else its code."""
        numbers, (low, high) = feature.category_numbers, self.present
        if all(number.is_integer() and low <= number < high for number in numbers):
            return [int(number) for number in numbers]
        return list(range(len(numbers)))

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

    def _number_runs(self, index: int, region: Numbers) -> list[Run]:
        ends = [
            (self.floor(index, math.nextafter(low, -math.inf)) + 1, self.floor(index, high))
            for low, high in region.spans
        ]
        return [(first, last) for first, last in ends if first <= last]

    def restrict(self, index: int, region: Region) -> Region:
        """Shrink each span until both its ends are on the grid."""
        if isinstance(region, Categories):
            return region
        scale = self.scales[index]
        spans = [(first / scale, last / scale) for first, last in self._number_runs(index, region)]
        return Numbers(tuple(spans), region.missing)

    def snap(self, rows: Floats, features: Sequence[Feature]) -> Floats:
        """Encoded rows, moved to the nearest that the grid has."""
        snapped = rows.copy()
        for index, feature in enumerate(features):
            if feature.categories is None:
                snapped[:, index] = self._nearest(index, rows[:, index]) / self.scales[index]
            if self.missing is None:
                snapped[np.isnan(rows[:, index]), index] = 0
        return snapped

    def integers(self, index: int, column: Floats) -> Ints:
        """The nearest integers to a numeric input's values."""
        absent = np.isnan(column)
        nearest = self._nearest(index, np.where(absent, 0.0, column)).astype(np.int64)
        return np.where(absent, self.missing or 0, nearest)

    def _nearest(self, index: int, column: Floats) -> Floats:
        low, high = self.present
        with np.errstate(over="ignore"):
            nearest: Floats = np.rint(column * self.scales[index])
        return nearest.clip(max(low, -EXACT // 8), min(high, EXACT // 8))
