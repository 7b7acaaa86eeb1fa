"""The values worth trying for each input, and rows of them that lie in given boxes."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from rulec.evaluate import Evaluator
from rulec.ir import Box, Categories, Numbers, Region
from rulec.ir.region import Span, above, holds
from rulec.passes.flatten import PLAIN, Flags, Floats, Ints
from rulec.passes.paths import Restrict, cuts_by_input, unrestricted

_HUGE = 1e30
"""A number this large is no typical value, and arithmetic on it might overflow."""


class Space:
    """The rows that a target can be given. A row has a value for every input, derived ones too."""

    def __init__(self, evaluator: Evaluator, restrict: Restrict = unrestricted) -> None:
        self.evaluator, self.model = evaluator, evaluator.model
        self.restrict: Restrict = restrict if restrict is unrestricted else cache(restrict)
        self.typical = [self._typical(index) for index in range(len(self.model.inputs))]
        """A row that every library accepts: each input's middle cut, or its first category."""

    def row_in(self, box: Box) -> list[float]:
        """The typical row, moved just far enough to lie in `box`."""
        row = self.typical.copy()
        for index, region in box.items():
            row[index] = nearest(region, row[index])
        return row

    def ends(self, index: int, span: Span) -> list[float]:
        """A span's two ends. For an infinite one, a value well inside it stands in."""
        low, high = span
        if low == -math.inf and high == math.inf:
            return [self.typical[index]] * 2
        return [
            low if low > -math.inf else high - _stride(high),
            high if high < math.inf else low + _stride(low),
        ]

    @cached_property
    def cells(self) -> list[Floats]:
        """For each input, the ends of each range of values that no split divides, a row each.

        An input cut at 3 and 8 has four cells: up to 3, from 3 to 8, above 8, and missing.
        """
        cuts, found = cuts_by_input(self.model), []
        for index, feature in enumerate(self.model.inputs):
            domain = self.restrict(index, feature.domain)
            if index not in self.model.used_inputs:
                ends = [[self.typical[index]] * 2]
            elif isinstance(domain, Categories):
                ends = [[float(code)] * 2 for code in sorted(domain.codes)]
            else:
                highs = sorted({*cuts.get(index, ()), math.inf})
                spans = zip([-math.inf, *map(above, highs)], highs, strict=False)
                parts = (self.restrict(index, Numbers((span,))) for span in spans)
                ends = [self.ends(index, span) for part in parts for span in part.spans]
            if domain.missing and index in self.model.used_inputs:
                ends.append([math.nan] * 2)
            found.append(np.array(ends))
        return found

    def random_rows(self, count: int, random: np.random.Generator) -> Floats:
        """Rows in which each of an input's cells is as likely as any other."""
        return np.column_stack([random.choice(each.ravel(), count) for each in self.cells])

    def inputs_of(self, rows: Floats) -> Floats:
        """The same rows, with the derived inputs that their features really give."""
        return self.evaluator.inputs(rows[:, : len(self.model.features)])

    def _typical(self, index: int) -> float:
        flat, feature = self.evaluator.flat, self.model.inputs[index]
        if feature.categories is not None:
            return 0.0
        cuts = np.sort(flat.cut[(flat.input == index) & (flat.region == PLAIN)])
        known = cuts[np.abs(cuts) < _HUGE].tolist() or [*(feature.range or [1.0])]
        middle = known[len(known) // 2]
        lower = self.restrict(index, Numbers(((-math.inf, middle),)))
        return nearest(lower or self.restrict(index, Numbers(((middle, math.inf),))), middle)


class Boxes:
    """A list of boxes, laid out so that many rows can each be tested against one of them."""

    def __init__(self, boxes: Sequence[Box], inputs: int) -> None:
        numbers: dict[Region, int] = {}
        self._numbers = np.full((len(boxes), inputs), -1, dtype=np.int32)
        for place, box in enumerate(boxes):
            for index, region in box.items():
                self._numbers[place, index] = numbers.setdefault(region, len(numbers))
        self._regions = list(numbers)

    def bounded(self, which: Ints) -> Flags:
        """For each of some boxes, the inputs that it has a condition on."""
        return np.asarray(self._numbers[which] >= 0)

    def allow(self, which: Ints, index: int, values: Floats) -> Flags:
        """Whether each of some boxes allows its value for one input."""
        allowed = np.ones(len(which), dtype=np.bool_)
        for region, places in self.grouped(which, index):
            if region is not None:
                allowed[places] = holds(region, values[places])
        return allowed

    def allow_rows(self, which: Ints, rows: Floats) -> Flags:
        """The same for each value of each row."""
        return np.column_stack([self.allow(which, *column) for column in enumerate(rows.T)])

    def grouped(self, which: Ints, index: int) -> Iterator[tuple[Region | None, Ints]]:
        """Each condition on one input, or None, with the places in `which` that have it."""
        order = np.argsort(numbers := self._numbers[which, index], kind="stable")
        distinct, starts = np.unique(numbers[order], return_index=True)
        for number, places in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            yield self._regions[number] if number >= 0 else None, places


def nearest(region: Region, near: float) -> float:
    """The member of `region` nearest to `near`; missing only if it has no other."""
    if isinstance(region, Categories):
        return float(min(region.codes, default=math.nan))
    if len(region.spans) == 1:
        ((low, high),) = region.spans
        return low if near < low else high if near > high else near
    members = (min(max(near, low), high) for low, high in region.spans)
    return min(members, key=lambda value: abs(value - near), default=math.nan)


def only(like: Region, value: float) -> Region:
    """The region of one value, of the same kind as `like`."""
    missing = math.isnan(value)
    if isinstance(like, Numbers):
        return Numbers(() if missing else ((value, value),), missing)
    return Categories(frozenset(() if missing else [int(value)]), missing)


def _stride(value: float) -> float:
    return max(1.0, abs(value)) if abs(value) < _HUGE else 0.0
