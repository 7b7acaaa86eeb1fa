"""Leaf masks. The idea is QuickScorer's (Lucchese and others, SIGIR 2015)."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.passes.flatten import PLAIN, Flags, Flat, Ints
from rulec.search.groups import NO_TREE, Groups
from rulec.search.heaps import Heaps
from rulec.search.ranks import Column

BUDGET = 6 << 20
"""The most bytes of tables. Past this they leave the cache, and the source gets slow to build."""
_LINE_BYTES = range(16, 129, 16)
_MOST_LANES, _MOST_BITS = 64, 256


class MaskTables(NamedTuple):
    words: NDArray[Any]
    """A line for each group, column and stretch of ranks: each tree's mask, lowest word first."""
    line_of: Ints
    """By rank, counted across the columns, and then by group: the line, from the group's first."""
    first_line: Ints

    @property
    def barred(self) -> NDArray[Any]:
        """The words inverted. Most are then zero, which is short to write and quick to compile."""
        return ~self.words


class Masks:
    """For each rank of each column, the leaves of each tree that are still possible.

    A row ANDs one line of masks per column, and the lowest bit left is its leaf. Ranks that a
    group's trees do not tell apart share a line, so the tables grow only as the tests do.
    """

    kind = "masks"

    def __init__(self, flat: Flat, heaps: Heaps) -> None:
        self.flat, self.heaps = flat, heaps
        self.bits = max(8, _power_of_two(int(np.diff(flat.first_leaf).max())))
        """In each mask."""
        self.word_bits = min(self.bits, 32)
        widths = [each for each in _LINE_BYTES if 0 < 8 * each // self.bits <= _MOST_LANES]
        whole = [each for each in widths if 8 * each % self.bits == 0]
        self.line_bytes = min(whole, key=self._cost, default=self.bits // 8)
        self.groups = Groups.of(flat, 8 * self.line_bytes // self.bits)
        is_usable = self.bits <= _MOST_BITS and len(flat.root) > 1
        self.cost = self._cost(self.line_bytes) if is_usable else np.inf

    def _cost(self, line_bytes: int) -> float:
        ranking, lanes = self.heaps.ranking, 8 * line_bytes // self.bits
        groups = int((-(-np.diff(self.flat.first_tree) // lanes)).sum())
        lines = len(self.flat.cut) + 2 * len(ranking.columns) * groups
        lines += sum(map(len, ranking.goes_right))
        size = min(lines, ranking.ranks * groups) * line_bytes + 2 * ranking.ranks * groups
        line = 1 + line_bytes / 32 * (1 + size / 2**22)
        lane = 1.3 * max(self.bits / 48, 1)
        cost = self.heaps.cost + groups * (len(ranking.columns) * line + lanes * lane)
        return cost if size <= BUDGET else np.inf

    @property
    def first_leaf(self) -> Ints:
        """For each group and lane."""
        return np.asarray(self.flat.first_leaf[self.groups.trees])

    @cached_property
    def tables(self) -> MaskTables:
        flat, ranking, lanes = self.flat, self.heaps.ranking, self.groups.lanes
        line_of = np.zeros((ranking.ranks, len(self.groups.trees)), dtype=np.int64)
        lines, first_line, count = [], [], 0
        for group, trees in enumerate(self.groups.trees):
            first_line.append(count)
            lines.append(np.full((1, lanes, self.bits // 8), 255, dtype=np.uint8))
            count += 1
            tests = np.arange(
                flat.first_test[trees[0]], flat.first_test[trees[trees != NO_TREE][-1] + 1]
            )
            for number in np.unique(ranking.column[tests]).tolist():
                column, own = ranking.columns[number], tests[ranking.column[tests] == number]
                starts, goes_right = self._stretches(column, own)
                lane, first = np.unique(flat.tree_of_test[own] - trees[0], return_index=True)
                kept = np.where(goes_right[:, :, None], self._not_left[own, None], np.uint8(255))
                lines.append(np.full((len(starts), lanes, self.bits // 8), 255, dtype=np.uint8))
                lines[-1][:, lane] = np.bitwise_and.reduceat(kept, first).swapaxes(0, 1)
                stretch = np.searchsorted(starts, np.arange(column.ranks), "right") - 1
                line_of[column.first :][: column.ranks, group] = count - first_line[-1] + stretch
                count += len(starts)
        words = np.concatenate(lines).reshape(count, -1).view(f"<u{self.word_bits // 8}")
        return MaskTables(words, line_of, np.array(first_line))

    def _stretches(self, column: Column, tests: Ints) -> tuple[Ints, Flags]:
        """The ranks at which some of `tests` changes its way, and by test its way from there on."""
        ranking = self.heaps.ranking
        if (self.flat.region[tests] == PLAIN).all():
            starts = np.unique([0, *(ranking.limit[tests] + 1), column.ranks - 1])
        else:
            starts = np.arange(column.ranks)
        return starts, ranking.sides(self.flat, tests, starts)

    @cached_property
    def _not_left(self) -> NDArray[np.uint8]:
        """For each test, the mask without the leaves on its left."""
        flat, leaves = self.flat, np.arange(self.bits)
        first = (flat.leftmost_leaf - flat.first_leaf[flat.tree_of_test])[:, None]
        on_left = (first <= leaves) & (leaves <= first + flat.subtree_tests[:, :1])
        return np.packbits(~on_left, axis=1, bitorder="little")


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
