"""Trees as tables that are read without branching, a group of trees at a time.

Both layouts only find leaves. The leaves are then added in tree order, so sums stay exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.ir import Feature
from rulec.layouts.ranks import Ranking, rank
from rulec.passes.flatten import PLAIN, Flat, Floats, Ints

MASK_BUDGET = 4 << 20
"""The most bytes of masks. Past this they leave the cache, and the source gets slow to build."""

_GROUP_BITS = 512
"""A group's masks for one rank fill at most one cache line."""

_NO_TREE = -1


@dataclass(frozen=True)
class Masks:
    """For each rank of each column, the leaves of each tree that are still possible.

    A row ANDs one mask per column, and the lowest bit left is its leaf. The idea is QuickScorer's
    (Lucchese and others, SIGIR 2015).
    """

    words: NDArray[np.uint64]
    """By group and rank: the masks of the group's trees, one after another from the lowest bit."""
    bits: int
    """In each mask."""
    first_leaf: Ints
    """For each group and lane."""
    kind = "masks"


@dataclass(frozen=True)
class Walks:
    """Nodes whose children are neighbours: `node = next[node] + (rank[slot[node]] > limit[node])`.

    A row has `3 * columns + 1` slots: its ranks; the same with missing as 0, so that it goes left;
    a zero; and the ranks once more, for nodes that look up bit `limit + rank` of `sides`. A leaf
    reads the zero and so leads to itself; its `limit` is its row of values.
    """

    nodes: Ints
    """A row per node: slot, limit and next."""
    sides: Ints
    """Bytes, lowest bit first. Bits 0 and 1 are 0 and 1. Empty if every test is plain."""
    root: Ints
    """For each group and lane."""
    kind = "walks"


@dataclass(frozen=True)
class Tables:
    ranking: Ranking
    search: Masks | Walks
    lanes: int
    """Trees per group. An ensemble's last group is filled up with trees that add zero."""
    first_group: Ints
    """For each ensemble, with the total at the end."""
    values: Floats
    """A row per leaf, and last a row of zeros."""


def plan_tables(flat: Flat, inputs: Sequence[Feature], *, keep_leaves: bool) -> Tables:
    """Choose the faster layout. With `keep_leaves`, row `i` of the values is leaf `i` of `flat`."""
    ranking, counts = rank(flat, inputs), np.diff(flat.first_tree)
    bits = _mask_bits(flat, ranking)
    lanes = min(_GROUP_BITS // bits if bits else 8, 16, _power_of_two(int(counts.max())))
    first_group = np.cumsum([0, *-(-counts // lanes)])
    trees = np.full(first_group[-1] * lanes, _NO_TREE)
    for group, first, count in zip(first_group, flat.first_tree, counts, strict=False):
        trees[group * lanes :][:count] = np.arange(first, first + count)
    trees = trees.reshape(-1, lanes)

    values = np.vstack([flat.values, np.zeros(flat.values.shape[1])])
    if bits:
        masks = _masks(flat, ranking, trees, max(bits, 64 // lanes))
        return Tables(ranking, masks, lanes, first_group, values)
    row = np.arange(len(values))
    if not keep_leaves:
        values, row = np.unique(values, axis=0, return_inverse=True)
    return Tables(ranking, _walks(flat, ranking, trees, row.ravel()), lanes, first_group, values)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _mask_bits(flat: Flat, ranking: Ranking) -> int | None:
    """The bits in one tree's mask, if masks are the better layout."""
    bits, trees = max(8, _power_of_two(int(np.diff(flat.first_leaf).max()))), len(flat.root)
    # A step down a tree costs about as much as combining eight words of masks.
    cheaper = len(ranking.columns) * bits / 64 < 8 * 1.5 * np.log2(bits)
    fits = bits <= _GROUP_BITS // 2 and ranking.ranks * trees * bits // 8 <= MASK_BUDGET
    return bits if cheaper and fits and trees > 1 else None


def _masks(flat: Flat, ranking: Ranking, trees: Ints, bits: int) -> Masks:
    left, right = flat.left.tolist(), flat.right.tolist()
    leftmost = [0] * len(left)

    def first_leaf(link: int) -> int:
        return leftmost[link] if link >= 0 else ~link

    for test in reversed(range(len(left))):
        leftmost[test] = first_leaf(left[test])

    masks = np.full((len(flat.root) + 1, ranking.ranks, bits // 8), 255, dtype=np.uint8)
    for tree, start in enumerate(flat.first_leaf[:-1].tolist()):
        for test in range(flat.first_test[tree], flat.first_test[tree + 1]):
            on_left = (1 << first_leaf(right[test]) - start) - (1 << leftmost[test] - start)
            others = ~np.frombuffer(on_left.to_bytes(bits // 8, "little"), dtype=np.uint8)
            column = ranking.columns[ranking.column[test]]
            by_rank = masks[tree, column.first : column.first + column.ranks]
            if flat.region[test] == PLAIN:
                by_rank[ranking.limit[test] + 1 : column.ranks - flat.missing_left[test]] &= others
            else:
                by_rank[ranking.goes_right[flat.region[test]]] &= others
    packed = masks[trees].transpose(0, 2, 1, 3).reshape(len(trees), ranking.ranks, -1)
    return Masks(np.ascontiguousarray(packed).view("<u8"), bits, flat.first_leaf[trees])


def _walks(flat: Flat, ranking: Ranking, trees: Ints, row: Ints) -> Walks:
    columns, roots = len(ranking.columns), np.append(flat.root, ~len(flat.leaves))
    links = np.concatenate([roots, np.column_stack([flat.left, flat.right]).ravel()])
    slot, limit, following = np.full(len(links), 2 * columns), links.copy(), np.arange(len(links))
    limit[links < 0] = row[~links[links < 0]]

    tests = links[is_test := links >= 0]
    plain, first_bit = flat.region[tests] == PLAIN, np.cumsum([2, *map(len, ranking.goes_right)])
    copy = np.where(plain, flat.missing_left[tests] * columns, 2 * columns + 1)
    slot[is_test] = copy + ranking.column[tests]
    limit[is_test] = np.where(plain, ranking.limit[tests], first_bit[flat.region[tests]])
    following[is_test] = len(roots) + 2 * tests

    bits = np.concatenate([np.array([False, True] * bool(flat.regions), bool), *ranking.goes_right])
    sides = np.packbits(bits, bitorder="little").astype(np.int64)
    return Walks(np.column_stack([slot, limit, following]), sides, np.arange(len(roots))[trees])
