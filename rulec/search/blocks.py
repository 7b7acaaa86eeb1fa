"""Blocks: every test of a tree is put to many rows at once, as bytes side by side."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulec.passes.flatten import PLAIN, Flat, Ints
from rulec.search.groups import Groups, even_lanes
from rulec.search.heaps import Heaps
from rulec.search.levels import Levels

_MOST_SLOTS, _MOST_LEAVES, _MOST_LANES, _MAP_BUDGET = 512, 256, 8, 1 << 20
_PAGE = 255
"""The cuts that one byte can tell apart."""


class Tests(NamedTuple):
    """A row whose place is `at`, and whose slot is above `limit`, moves `ahead`."""

    slot: Ints
    limit: Ints
    at: Ints
    ahead: Ints
    first: Ints
    """By tree, with the total at the end."""
    leaf_of: Ints
    """For each place of each tree, its leaf. The last is the leaf of a lane with no tree."""
    first_place: Ints


class Blocks:
    """A row starts at a tree's first leaf, and each test at which it goes right moves it on.

    A test reads a slot: a byte that a map gives for the row's rank in some column. There is a slot
    for each page of a column's cuts and each way for a missing value, and one for each set.

    In a symmetric tree each level has one test, which moves a row wherever it is.
    """

    def __init__(self, flat: Flat, heaps: Heaps) -> None:
        self.flat, self.heaps, ranking = flat, heaps, heaps.ranking
        self.groups = Groups.of(flat, even_lanes(int(np.diff(flat.first_tree).max()), _MOST_LANES))
        self.levels, plain = Levels(flat, heaps), flat.region == PLAIN
        page = np.where(plain, 2 * (ranking.limit // _PAGE) + flat.missing_left, ~flat.region)
        low, span = -len(flat.regions), len(flat.regions) + 2 * ranking.ranks
        keys, self._slot = np.unique(ranking.column * span + page - low, return_inverse=True)
        self.slot_column, self._slot_page = keys // span, keys % span + low
        self._limit = np.where(plain, ranking.limit % _PAGE, 0)
        self.first_entry = np.cumsum([0, *(ranking.columns[at].ranks for at in self.slot_column)])
        """Where each slot's map starts, with the total at the end."""

    @cached_property
    def is_possible(self) -> bool:
        fits = 0 < len(self.slot_column) <= _MOST_SLOTS and self.first_entry[-1] <= _MAP_BUDGET
        return bool(fits and np.diff(self.flat.first_leaf).max() <= _MOST_LEAVES)

    def cost(self, vector_bytes: int) -> float:
        if not self.is_possible:
            return np.inf
        tests = 1.0 * len(self.levels.tests) if self.is_symmetric else 1.5 * len(self.flat.cut)
        finding = self.heaps.cost + 1.2 * len(self.slot_column) + tests / vector_bytes
        return float(finding + 0.8 * self.groups.trees.size)

    @cached_property
    def maps(self) -> Ints:
        ranking, maps = self.heaps.ranking, []
        for number, page in zip(self.slot_column, self._slot_page, strict=True):
            if page < 0:
                maps.append(ranking.goes_right[~page].astype(np.int64))
            else:
                ranks = np.arange(ranking.columns[number].ranks - 1) - page // 2 * _PAGE
                maps.append(np.append(ranks.clip(0, _PAGE), 0 if page % 2 else _PAGE))
        return np.concatenate(maps)

    @property
    def is_symmetric(self) -> bool:
        return self.levels.is_possible and 1 << self.levels.depth <= _MOST_LEAVES

    @cached_property
    def tests(self) -> Tests:
        flat, levels = self.flat, self.levels
        if self.is_symmetric:
            tests = (
                self._slot[levels.tests],
                self._limit[levels.tests],
                0 * levels.bit,
                1 << levels.bit,
            )
            return Tests(*tests, levels.first, levels.leaf_of, levels.first_place)
        at = flat.leftmost_leaf - flat.first_leaf[flat.tree_of_test]
        tests = self._slot, self._limit, at, flat.subtree_tests[:, 0] + 1
        return Tests(*tests, flat.first_test, np.arange(len(flat.leaves) + 1), flat.first_leaf)
