"""Finding a row's ranks: several columns are searched in step, so that none waits for another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rulec.passes.flatten import Floats
from rulec.search.groups import even_lanes
from rulec.search.memory import fetching_cost
from rulec.search.ranks import Column, Ranking

_MOST_LANES = 10
"""With more, x86-64 runs out of registers."""


@dataclass(frozen=True)
class Heaps:
    """For each group of columns, one array in which the children of `i` are `2 i` and `2 i + 1`.

    A lane starts at `lanes + lane`, and goes right unless the cut there is at least its value.
    Infinite cuts fill up each column, so a missing value alone gets past them all. A category has
    a cut on either side: an odd count of cuts passed is a known category, and an even one is not.
    """

    ranking: Ranking

    @cached_property
    def lanes(self) -> int:
        return even_lanes(len(self.ranking.columns), _MOST_LANES)

    @cached_property
    def columns(self) -> list[Column]:
        """With the last repeated, to fill up its group."""
        columns = self.ranking.columns
        return [*columns, *[columns[-1]] * (-len(columns) % self.lanes)]

    @cached_property
    def depths(self) -> list[int]:
        """By group."""
        depths = [(len(_bounds(column)) + 1).bit_length() for column in self.columns]
        return [max(depths[at : at + self.lanes]) for at in range(0, len(depths), self.lanes)]

    @cached_property
    def first(self) -> list[int]:
        """Where each group's array starts in `cuts`."""
        return list(map(int, np.cumsum([0, *(self.lanes << each for each in self.depths[:-1])])))

    @cached_property
    def cuts(self) -> Floats:
        parts = []
        for group, depth in enumerate(self.depths):
            ordered = np.full((self.lanes, 1 << depth), np.inf)
            for row, column in zip(ordered, self.columns[group * self.lanes :], strict=False):
                row[: len(_bounds(column))] = _bounds(column)
            strides = (1 << depth - level for level in range(depth))
            parts += [np.zeros(self.lanes), *(ordered[:, n // 2 - 1 :: n].ravel() for n in strides)]
        return np.concatenate(parts)

    @property
    def keys(self) -> NDArray[np.uint64]:
        """The cuts as unsigned integers in the same order, which compare faster."""
        bits = (self.cuts + 0.0).view(np.uint64)
        return np.where(bits >> np.uint64(63), ~bits, bits | np.uint64(1 << 63))

    @property
    def signed_keys(self) -> NDArray[np.int64]:
        return (self.keys ^ np.uint64(1 << 63)).view(np.int64)

    @cached_property
    def cost(self) -> float:
        fetching = fetching_cost(np.array([column.input for column in self.columns]))
        return fetching + sum(
            max(self.lanes * (0.8 * depth + 4.5), 5.0 * depth) for depth in self.depths
        )


def _bounds(column: Column) -> Floats:
    if not column.is_category:
        return column.cuts
    return np.column_stack([np.nextafter(column.cuts, -np.inf), column.cuts]).ravel()
