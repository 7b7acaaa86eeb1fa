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
    column: Ints
    """For each test."""
    limit: Ints
    """For each plain test, the last rank that goes left."""
    goes_right: list[Flags]
    """For each of `Flat.regions`, by rank."""

    @property
    def ranks(self) -> int:
        return sum(column.ranks for column in self.columns)

    @property
    def cuts(self) -> list[float]:
        """All columns' cuts, padded so that a column's start at its `first`."""
        return [cut for column in self.columns for cut in (*column.cuts.tolist(), 0.0, 0.0)]


def rank(flat: Flat, inputs: Sequence[Feature]) -> Ranking:
    extra: dict[int, list[float]] = {}
    for index, region in flat.regions:
        extra.setdefault(index, []).extend(region.cuts() if isinstance(region, Numbers) else ())
    tested, column_of = np.unique(flat.input, return_inverse=True)
    by_column = np.split(np.argsort(column_of), np.cumsum(np.bincount(column_of)))
    columns: dict[int, Column] = {}
    limit, first = np.zeros_like(flat.input), 0
    # A model without a split still gets a column, since C has no empty arrays.
    for index, tests in zip(tested.tolist() or [0], by_column, strict=False):
        plain, feature = tests[flat.region[tests] == PLAIN], inputs[index]
        cuts = np.unique([*flat.cut[plain], *extra.get(index, ()), *feature.category_numbers])
        limit[plain] = np.searchsorted(cuts, flat.cut[plain])
        columns[index] = Column(index, cuts, feature.categories is not None, first)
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
    return Ranking(list(columns.values()), column_of, limit, goes_right)
