"""Ranks: each tested input is searched for once per row, so that every test is on a small integer.

A number's rank is how many of its input's cuts are below it. A category's rank is its code, and
the next rank means unseen. The last rank means missing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulec.ir import Feature, Numbers
from rulec.passes.flatten import PLAIN, Flags, Flat, Floats, Ints


@dataclass(frozen=True)
class Column:
    input: int
    cuts: Floats
    is_category: bool
    first: int
    """The ranks of the columns before this one, counted."""

    @property
    def ranks(self) -> int:
        return len(self.cuts) + 2


@dataclass(frozen=True)
class Ranking:
    columns: list[Column]
    """Those with the most cuts first, so that neighbours take as long to search."""
    column: Ints
    """For each test."""
    limit: Ints
    """For each plain test, the last rank that goes left."""
    goes_right: list[Flags]
    """For each of `Flat.regions`, by rank."""

    @property
    def ranks(self) -> int:
        return sum(column.ranks for column in self.columns)

    def sides(self, flat: Flat, tests: Ints, ranks: Ints) -> Flags:
        """Whether each of some tests of one column sends each of some ranks right."""
        is_missing = ranks == self.columns[self.column[tests[0]]].ranks - 1
        right = np.where(
            is_missing, ~flat.missing_left[tests, None], ranks > self.limit[tests, None]
        )
        for row in np.flatnonzero(flat.region[tests] != PLAIN):
            right[row] = self.goes_right[flat.region[tests[row]]][ranks]
        return right


def rank(flat: Flat, inputs: Sequence[Feature]) -> Ranking:
    extra: dict[int, list[float]] = {}
    for index, region in flat.regions:
        extra.setdefault(index, []).extend(region.cuts() if isinstance(region, Numbers) else ())
    tested, column_of = np.unique(flat.input, return_inverse=True)
    by_column = np.split(np.argsort(column_of), np.cumsum(np.bincount(column_of)))
    cuts, limit = {}, np.zeros_like(flat.input)
    # A model without a split still gets a column, since C has no empty arrays.
    for index, tests in zip(tested.tolist() or [0], by_column, strict=False):
        plain, others = tests[flat.region[tests] == PLAIN], inputs[index].category_numbers
        cuts[index] = np.unique(np.concatenate([flat.cut[plain], extra.get(index, ()), others]))
        limit[plain] = np.searchsorted(cuts[index], flat.cut[plain])
    columns: dict[int, Column] = {}
    first, number = 0, np.zeros(len(inputs), dtype=np.int64)
    for index in sorted(cuts, key=lambda index: -len(cuts[index]).bit_length()):
        number[index] = len(columns)
        columns[index] = Column(index, cuts[index], inputs[index].categories is not None, first)
        first += columns[index].ranks

    goes_right = []
    for index, region in flat.regions:
        column = columns[index]
        samples = np.arange(column.ranks - 1) if column.is_category else np.r_[column.cuts, np.inf]
        sides = np.ones(column.ranks, dtype=np.bool_)
        for low, high in region.spans:
            sides[np.searchsorted(samples, low) : np.searchsorted(samples, high, "right")] = False
        sides[-1] = not region.missing
        goes_right.append(sides)
    return Ranking(list(columns.values()), number[flat.input], limit, goes_right)
