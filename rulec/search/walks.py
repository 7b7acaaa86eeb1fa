"""Walks: the trees of a group take each step together, so that their loads overlap."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.errors import RulecError
from rulec.passes.flatten import PLAIN, Flat, Floats, Ints
from rulec.search.groups import Groups, even_lanes
from rulec.search.heaps import Heaps
from rulec.search.memory import fetching_cost, often_read

_MOST_LANES = 10
_CACHE = 1 << 20


class _Walks:
    """Nodes whose children are neighbours: a step goes to `next`, or to the node after it.

    The roots come first, then a leaf for a lane with no tree. A leaf leads to itself, and
    holds its `row_of` the values.
    """

    def __init__(self, flat: Flat) -> None:
        self.flat, self.row_of = flat, np.arange(len(flat.leaves) + 1)
        self.groups = Groups.of(flat, even_lanes(int(np.diff(flat.first_tree).max()), _MOST_LANES))

    @property
    def roots(self) -> Ints:
        """For each group and lane."""
        return np.asarray(np.arange(len(self.flat.root) + 1)[self.groups.trees])

    @cached_property
    def depths(self) -> Ints:
        """The most steps that each group can take."""
        by_tree = np.maximum.reduceat(self.flat.leaf_depth, self.flat.first_leaf[:-1])
        return np.asarray(np.append(by_tree, 0)[self.groups.trees].max(axis=1))

    @cached_property
    def stops_early(self) -> bool:
        """Whether it pays to stop once no tree of the group moves on."""
        return bool(self._steps_to_stop.sum() * 1.2 < self.depths.sum())

    @cached_property
    def _steps_to_stop(self) -> Floats:
        """By group, about the depth of a row's deepest leaf, and the steps that stopping costs."""
        flat, trees = self.flat, self.flat.first_leaf[:-1]
        mean = np.add.reduceat(flat.leaf_share * flat.leaf_depth, trees)
        squares = np.add.reduceat(flat.leaf_share * flat.leaf_depth**2, trees)
        deep = np.append(mean + 1.3 * np.sqrt(np.abs(squares - mean**2)), 0)
        return np.asarray(deep[self.groups.trees].max(axis=1).round(3) + 2)

    def _cost(self, step: float, node_bytes: int) -> float:
        steps = self._steps_to_stop.sum() * 1.2 if self.stops_early else self.depths.sum()
        misses = 1 + min(2 * len(self.flat.cut) * node_bytes / _CACHE, 4) / 4
        return float(steps * max(self.groups.lanes, 6) * step * misses + self.groups.trees.size)

    def _links(self, swapped: Ints) -> tuple[Ints, Ints]:
        """What each node is, as a link of `flat`, and its `next`. Some tests' sides are swapped."""
        flat, roots = self.flat, np.append(self.flat.root, ~len(self.flat.leaves))
        children = np.column_stack([flat.left, flat.right])
        children[swapped] = children[swapped, ::-1]
        links = np.concatenate([roots, children.ravel()])
        return links, np.where(links < 0, np.arange(len(links)), len(roots) + 2 * links)


class RankNodes(NamedTuple):
    """From the lowest bit: slot, limit inverted, and next. So adding a higher rank carries."""

    words: NDArray[np.uint64]
    slot_bits: int
    limit_bits: int


class RankWalks(_Walks):
    """A step goes on by `slots[slot] > limit`.

    A row has `3 * columns + 1` slots: its ranks; the same with missing as 0, so that it goes left;
    a zero; and the ranks once more, for nodes that look up bit `limit + rank` of `sides`. A leaf
    reads the zero, and its `limit` is its row of values.
    """

    kind = "walks"

    def __init__(self, flat: Flat, heaps: Heaps) -> None:
        super().__init__(flat)
        self.heaps = heaps

    @property
    def cost(self) -> float:
        placing = 2 * len(self.heaps.columns)
        return self.heaps.cost + placing + self._cost(2.6 if self.flat.regions else 1.15, 8)

    @cached_property
    def nodes(self) -> RankNodes:
        flat, ranking = self.flat, self.heaps.ranking
        columns, (links, following) = len(ranking.columns), self._links(np.arange(0))
        slot, limit = np.full(len(links), 2 * columns), links.copy()
        limit[links < 0] = self.row_of[~links[links < 0]]

        tests = links[is_test := links >= 0]
        plain, first_bit = (
            flat.region[tests] == PLAIN,
            np.cumsum([2, *map(len, ranking.goes_right)]),
        )
        copy = np.where(plain, flat.missing_left[tests] * columns, 2 * columns + 1)
        slot[is_test] = copy + ranking.column[tests]
        limit[is_test] = np.where(plain, ranking.limit[tests], first_bit[flat.region[tests]])
        slot_bits = max(16, int(slot.max()).bit_length())
        limit_bits = max(int(limit.max()), *(each.ranks for each in ranking.columns)).bit_length()
        if slot_bits + limit_bits + len(links).bit_length() > 63:
            raise RulecError("it has too many nodes and inputs for a table of 64-bit words")
        upper = following << limit_bits | (1 << limit_bits) - 1 - limit
        return RankNodes((upper << slot_bits | slot).view(np.uint64), slot_bits, limit_bits)

    @cached_property
    def sides(self) -> Ints:
        """Bytes, lowest bit first. Bits 0 and 1 are 0 and 1. Empty if every test is plain."""
        first = np.array([False, True] if self.flat.regions else [], dtype=np.bool_)
        bits = np.concatenate([first, *self.heaps.ranking.goes_right])
        return np.packbits(bits, bitorder="little").astype(np.int64)


class ValueNodes(NamedTuple):
    cut: Floats
    factor: Floats
    input: Ints
    next: Ints


class ValueWalks(_Walks):
    """A step goes on by `x[input] * factor > cut`. No ranks are needed, so it suits wide rows.

    A missing value never goes on. Where it belongs on the right, the sides are swapped and the
    factor is -1. A leaf's cut is infinite, and its `factor` is its row of values.
    """

    kind, heaps = "values", None

    @property
    def cost(self) -> float:
        fetching = fetching_cost(np.array(self.fetched_ahead, dtype=np.int64))
        return self._cost(2.2, 24) + fetching if self.flat.is_plain else np.inf

    @cached_property
    def fetched_ahead(self) -> list[int]:
        """A walk cannot guess its next input, so it waits for each one that is not fetched."""
        return often_read(self.flat)

    @cached_property
    def nodes(self) -> ValueNodes:
        flat, swapped = self.flat, ~self.flat.missing_left
        links, following = self._links(np.flatnonzero(swapped))
        tests, leaves = links[links >= 0], ~links[links < 0]
        cut, factor = np.full((2, len(links)), np.inf)
        inputs = np.zeros_like(links)
        with np.errstate(over="ignore"):
            cut[links >= 0] = np.where(swapped, np.nextafter(-flat.cut, -np.inf), flat.cut)[tests]
        factor[links >= 0], factor[links < 0] = 1 - 2 * swapped[tests], self.row_of[leaves]
        # Just below zero is a subnormal, which some programs have their processor read as zero.
        at_zero = (cut == -math.ulp(0.0)) & (factor == -1)
        cut[at_zero], factor[at_zero] = -(2.0**-1015), -(2.0**60)
        inputs[links >= 0] = flat.input[tests]
        return ValueNodes(cut + 0.0, factor, inputs, following)
