"""A tree as arrays, which is how it is grown and pruned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined, jit
from rulec.passes.flatten import Flags, Floats, Ints

LEAF, CUT, SET, EACH = range(4)
"""A node tests nothing; `x <= cut`; whether a code is among its members; or each code."""

CANDIDATES, CONTESTED_LEVELS = 4, 6
"""For reports, each split in this many levels keeps the gains of this many columns."""


class Grown(NamedTuple):
    """An entry per node. Siblings are neighbours, after their parent.

    Pruning turns a node into a leaf and leaves the nodes below it unreachable.
    """

    kind: Ints
    column: Ints
    first_child: Ints
    children: Ints
    missing: Ints
    """Which child takes a missing value, counting from the first."""
    cut: Floats
    member_range: Ints
    members: Ints
    """Sorted codes that go to the first child of a `SET`."""
    weight: Floats
    value: Floats
    """The share of each class, or the mean."""
    gain: Floats
    """The fall in impurity, times the node's weight."""
    candidates: NDArray[np.float32]
    """The columns that came nearest to winning: each one's place, gain per weight, and merit."""
    leaf_of: Ints
    """Each training row's leaf before any pruning, if the engine knows; else empty."""


def blank(nodes: int, width: int, members: int = 0) -> Grown:
    """Room for `nodes` leaves. Memory that stays untouched costs nothing."""
    kind, column, first_child, children, missing = np.zeros((5, nodes), dtype=np.int64)
    cut, weight, gain = np.zeros((3, nodes))
    ranges, codes = np.zeros((nodes, 2), dtype=np.int64), np.zeros(members, dtype=np.int64)
    return Grown(
        kind,
        column,
        first_child,
        children,
        missing,
        cut,
        ranges,
        codes,
        weight,
        np.zeros((nodes, width)),
        gain,
        np.zeros((nodes, CANDIDATES, 3), dtype=np.float32),
        np.zeros(0, dtype=np.int64),
    )


def resized(tree: Grown, nodes: int) -> Grown:
    """A copy with fewer nodes, or with room for more."""
    copy = blank(nodes, tree.value.shape[1])._replace(members=tree.members)
    for name in set(Grown._fields) - {"members", "leaf_of"}:
        getattr(copy, name)[: len(tree.kind)] = getattr(tree, name)[:nodes]
    return copy


def children_of(tree: Grown, node: int) -> range:
    first = int(tree.first_child[node])
    return range(first, first + int(tree.children[node]))


@jit
def reachable(tree: Grown) -> Flags:
    found = np.zeros(len(tree.kind), dtype=np.bool_)
    found[0] = True
    for node in range(len(found)):
        if found[node] and tree.kind[node] != LEAF:
            for child in range(tree.children[node]):
                found[tree.first_child[node] + child] = True
    return found


@inlined
def enter(candidates: NDArray[np.float32], column: int, gain: float, merit: float) -> None:
    """Keep one node's candidates in order of merit."""
    place = len(candidates)
    while place and candidates[place - 1, 2] < merit:
        place -= 1
        for k in range(3 * (place + 1 < len(candidates))):
            candidates[place + 1, k] = candidates[place, k]
    if place < len(candidates):
        candidates[place, 0], candidates[place, 1], candidates[place, 2] = column, gain, merit


@inlined
def branch(tree: Grown, node: int, value: float) -> int:
    """Which child takes a value that is not missing."""
    if tree.kind[node] == CUT:
        return int(value > tree.cut[node])
    if tree.kind[node] == EACH:
        return int(value)
    low, high = tree.member_range[node, 0], tree.member_range[node, 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tree.members[middle] <= value else (low, middle)
    return int(low == high or tree.members[low] != value)


@jit
def find_leaves(tree: Grown, rows: Floats, start: int) -> Ints:
    leaves = np.empty(len(rows), dtype=np.int64)
    for row in range(len(rows)):
        node = start
        while tree.kind[node] != LEAF:
            value = rows[row, tree.column[node]]
            step = tree.missing[node] if value != value else branch(tree, node, value)
            node = tree.first_child[node] + step
        leaves[row] = node
    return leaves


@jit
def add_upwards(tree: Grown, totals: Floats) -> None:
    """Give each split the sum of its children's rows of `totals`."""
    for node in range(len(totals) - 1, -1, -1):
        if tree.children[node]:  # Pruned or not.
            for child in range(
                tree.first_child[node], tree.first_child[node] + tree.children[node]
            ):
                for k in range(totals.shape[1]):
                    totals[node, k] += totals[child, k]


def sum_of_children(tree: Grown, values: Floats) -> Floats:
    """Zero for a leaf."""
    counts = tree.children * (tree.kind != LEAF)
    parents = np.repeat(np.arange(len(counts)), counts)
    children = np.arange(len(parents)) + (tree.first_child - np.cumsum(counts) + counts)[parents]
    return np.bincount(parents, values[children], len(counts)).astype(np.float64)


def information_gains(tree: Grown) -> Floats:
    """Each split's fall in entropy, in bits, times its weight."""
    entropy = -tree.weight * (tree.value * np.log2(np.where(tree.value > 0, tree.value, 1))).sum(
        axis=1
    )
    return np.where(tree.kind == LEAF, 0.0, np.maximum(entropy - sum_of_children(tree, entropy), 0))


def node_totals(
    tree: Grown, leaves: Ints, groups: Ints, amounts: Floats | None, width: int
) -> Floats:
    """By node and group, the sum of `amounts` over the rows that pass through."""
    flat = np.bincount(leaves * width + groups, amounts, len(tree.kind) * width)
    add_upwards(tree, totals := flat.astype(np.float64).reshape(-1, width))
    return totals
