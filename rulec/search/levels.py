"""Symmetric trees, such as CatBoost's: every node of a level has the same test."""

from functools import cached_property

import numpy as np

from rulec.passes.flatten import Flat, Ints
from rulec.search.groups import Groups, even_lanes
from rulec.search.heaps import Heaps

_MOST_LEVELS, _MOST_LANES = 12, 4


class Levels:
    """Each of a tree's distinct tests gives one bit of a place, and a table has each place's leaf.

    That holds for any tree with few distinct tests, so also after unreachable branches are gone.
    The tests read slots as those of `RankWalks` do.
    """

    kind = "levels"

    def __init__(self, flat: Flat, heaps: Heaps) -> None:
        self.flat, self.heaps, ranking = flat, heaps, heaps.ranking
        self.groups = Groups.of(flat, even_lanes(int(np.diff(flat.first_tree).max()), _MOST_LANES))
        firsts = np.array([column.first for column in ranking.columns])[ranking.column]
        plain = 2 * (firsts + ranking.limit) + flat.missing_left
        same = np.where(flat.region < 0, plain, 2 * ranking.ranks + flat.region)
        keys = flat.tree_of_test * (2 * ranking.ranks + len(flat.regions)) + same
        _, self.tests, self._level_of = np.unique(keys, return_index=True, return_inverse=True)
        """One of each tree's distinct tests, tree after tree."""
        tree = flat.tree_of_test[self.tests]
        self.first = np.searchsorted(tree, np.arange(len(flat.root) + 1))
        self.bit = np.arange(len(tree)) - self.first[tree]
        self.depth = int(np.diff(self.first).max())

    @cached_property
    def is_possible(self) -> bool:
        """And worth it: the places are not many more than the leaves."""
        if self.depth > _MOST_LEVELS or 2 * len(self.tests) >= len(self.flat.cut):
            return False
        return bool(self.first_place[-1] <= 4 * len(self.flat.leaves))

    @property
    def cost(self) -> float:
        if not self.is_possible or self.flat.regions:
            return np.inf
        finding = self.groups.trees.size * (self.depth + 2.0)
        return self.heaps.cost + 2 * len(self.heaps.columns) + finding

    @cached_property
    def first_place(self) -> Ints:
        """By tree, with the total at the end."""
        return np.cumsum([0, *1 << np.diff(self.first)])

    @cached_property
    def leaf_of(self) -> Ints:
        """For each place of each tree. The last is the leaf of a lane with no tree."""
        flat, bit_of = self.flat, self.bit[self._level_of]
        tree = np.repeat(np.arange(len(flat.root)), np.diff(self.first_place))
        place, link = np.arange(len(tree)) - self.first_place[tree], flat.root[tree]
        while (inner := link >= 0).any():
            test = link[inner]
            link[inner] = np.where(
                place[inner] >> bit_of[test] & 1, flat.right[test], flat.left[test]
            )
        return np.append(~link, len(flat.leaves))

    @cached_property
    def pairs(self) -> Ints:
        """For each lane of each group, `depth` pairs of slot and limit, the highest bit's first.

        A tree with fewer levels starts with tests of the slot that is always zero.
        """
        flat, ranking, tests = self.flat, self.heaps.ranking, self.tests
        columns = len(ranking.columns)
        pairs = np.tile([2 * columns, 0], (len(flat.root) + 1, self.depth, 1))
        slots = flat.missing_left[tests] * columns + ranking.column[tests]
        pairs[flat.tree_of_test[tests], ~self.bit] = np.column_stack([slots, ranking.limit[tests]])
        return np.asarray(pairs[self.groups.trees].reshape(-1, 2))
