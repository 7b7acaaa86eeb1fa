"""Blocks: every test of a tree is put to many rows at once, as bytes side by side."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulec.passes.flatten import PLAIN, Flat, Ints
from rulec.search.groups import Groups, even_lanes
from rulec.search.heaps import Heaps

MOST_SLOTS = 512
_MOST_LEAVES, _MOST_LANES, _MAP_BUDGET = 256, 8, 1 << 20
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
        plain = flat.region == PLAIN
        page = np.where(plain, 2 * (ranking.limit // _PAGE) + flat.missing_left, ~flat.region)
        low, span = -len(flat.regions), len(flat.regions) + 2 * ranking.ranks
        keys, self._slot = np.unique(ranking.column * span + page - low, return_inverse=True)
        self.slot_column, self._slot_page = keys // span, keys % span + low
        self._limit = np.where(plain, ranking.limit % _PAGE, 0)
        self.first_entry = np.cumsum([0, *(ranking.columns[at].ranks for at in self.slot_column)])
        """Where each slot's map starts, with the total at the end."""

    @cached_property
    def is_possible(self) -> bool:
        fits = 0 < len(self.slot_column) <= MOST_SLOTS and self.first_entry[-1] <= _MAP_BUDGET
        return bool(fits and np.diff(self.flat.first_leaf).max() <= _MOST_LEAVES)

    def cost(self, vector_bytes: int) -> float:
        if not self.is_possible:
            return np.inf
        tests = 1.0 * len(self._levels) if self.is_symmetric else 1.5 * len(self.flat.cut)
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

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether each tree has so few distinct tests that its leaves can be listed by them."""
        counts = np.bincount(self.flat.tree_of_test[self._levels], minlength=len(self.flat.root))
        is_small = counts.max() <= 8 and (1 << counts).sum() <= 4 * len(self.flat.leaves)
        return bool(is_small and 2 * len(self._levels) < len(self.flat.cut))

    @cached_property
    def tests(self) -> Tests:
        flat = self.flat
        if not self.is_symmetric:
            at = flat.leftmost_leaf - flat.first_leaf[flat.tree_of_test]
            ahead, leaves = flat.subtree_tests[:, 0] + 1, np.arange(len(flat.leaves) + 1)
            return Tests(
                self._slot, self._limit, at, ahead, flat.first_test, leaves, flat.first_leaf
            )
        levels, tree = self._levels, flat.tree_of_test[self._levels]
        first = np.searchsorted(tree, np.arange(len(flat.root) + 1))
        bit, first_place = (
            np.arange(len(levels)) - first[tree],
            np.cumsum([0, *1 << np.diff(first)]),
        )
        owner = np.repeat(np.arange(len(flat.root)), np.diff(first_place))
        place, link = np.arange(first_place[-1]) - first_place[owner], flat.root[owner]
        bit_of = bit[np.searchsorted(self._keys[levels], self._keys)]
        while (inner := link >= 0).any():
            test = link[inner]
            link[inner] = np.where(
                place[inner] >> bit_of[test] & 1, flat.right[test], flat.left[test]
            )
        leaves = np.append(~link, len(flat.leaves))
        return Tests(
            self._slot[levels], self._limit[levels], 0 * bit, 1 << bit, first, leaves, first_place
        )

    @cached_property
    def _keys(self) -> Ints:
        """Equal for the same test in the same tree, and in order of tree."""
        return (self.flat.tree_of_test * MOST_SLOTS + self._slot) * _PAGE + self._limit

    @cached_property
    def _levels(self) -> Ints:
        """One of each tree's distinct tests."""
        return np.asarray(np.unique(self._keys, return_index=True)[1])
