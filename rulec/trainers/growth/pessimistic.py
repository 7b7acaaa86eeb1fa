"""C4.5's pruning, and the one branch that a missing value takes afterwards."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from rulec.jit import jit
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.growth.grown import (
    LEAF,
    Grown,
    add_upwards,
    children_of,
    find_leaves,
    reachable,
)
from rulec.trainers.growth.multiway import SMALL, Cases, divide, tally
from rulec.trainers.growth.purity import Indices

_PREFERENCE = 0.1
"""A simpler tree wins unless it is expected to make this many more errors."""


def collapse(tree: Grown) -> None:
    """Turn each subtree that corrects no training error into a leaf."""
    own = tree.weight * (1 - tree.value.max(axis=1))
    add_upwards(tree, below := (own * (tree.kind == LEAF))[:, None])
    tree.kind[below[:, 0] >= own - 0.001] = LEAF


def prune(tree: Grown, cases: Cases, weights: Floats, confidence: float, *, raising: bool) -> None:
    """From the bottom up: keep a subtree, or replace it by a leaf or by its heaviest branch."""
    z, expected = NormalDist().inv_cdf(1 - confidence), np.zeros(len(tree.kind))

    def visit(node: int, rows: Indices, shares: Floats) -> bool:
        heaviest, as_branch = _heaviest(tree, node), math.inf
        as_leaf = _expect(tree, node, expected, confidence, z)
        if raising:
            as_branch = _reroute(tree, heaviest, cases, rows, shares, confidence, z, False)
        if as_leaf < min(expected[node], as_branch) + _PREFERENCE + SMALL:
            tree.kind[node] = LEAF
        elif as_branch < expected[node] + _PREFERENCE + SMALL:
            for field in (tree.kind, tree.column, tree.cut, tree.first_child, tree.children):
                field[node] = field[heaviest]
            tree.candidates[node] = tree.candidates[heaviest]
            tree.kind[heaviest], tree.children[heaviest] = LEAF, 0
            _reroute(tree, node, cases, rows, shares, confidence, z, True)
            return True
        return False

    _bottom_up(tree, cases, weights, visit)


def settle_missing(tree: Grown, cases: Cases, weights: Floats, answers: Ints) -> None:
    """Send missing values down the branch that classifies them best; on a tie, the heaviest."""
    for node in np.flatnonzero(reachable(tree) & (tree.kind != LEAF)).tolist():
        tree.missing[node] = _heaviest(tree, node) - tree.first_child[node]

    def visit(node: int, rows: Indices, shares: Floats) -> bool:
        absent = np.isnan(cases.values[tree.column[node], rows])
        if absent.any():
            table, truth = (
                np.ascontiguousarray(cases.values[:, rows[absent]].T),
                cases.group[rows[absent]],
            )
            merit = [
                (
                    round(shares[absent] @ (answers[find_leaves(tree, table, c)] == truth), 6),
                    tree.weight[c],
                )
                for c in children_of(tree, node)
            ]
            tree.missing[node] = merit.index(max(merit))
        return False

    if np.isnan(cases.values).any():
        _bottom_up(tree, cases, weights, visit)


def _bottom_up(
    tree: Grown, cases: Cases, weights: Floats, visit: Callable[[int, Indices, Floats], bool]
) -> None:
    """Visit each split after those below it. If a visit says so, go through its subtree again."""
    pending = [(0, np.arange(len(weights), dtype=np.uint32), weights, False)]
    while pending:
        node, rows, shares, opened = pending.pop()
        if opened and visit(node, rows, shares):
            pending.append((node, rows, shares, False))
        elif not opened and tree.kind[node] != LEAF:
            pending.append((node, rows, shares, True))
            parts = zip(
                children_of(tree, node), divide(tree, node, cases.values, rows, shares), strict=True
            )
            pending += [(child, *part, False) for child, part in parts if tree.kind[child]]


@jit
def _heaviest(tree: Grown, node: int) -> int:
    """The last, on a tie."""
    found = first = int(tree.first_child[node])
    for child in range(first, first + tree.children[node]):
        found = child if tree.weight[child] > tree.weight[found] - SMALL else found
    return found


@jit
def _expect(tree: Grown, node: int, expected: Floats, confidence: float, z: float) -> float:
    """Set a subtree's estimated errors from its children's, and give its own as a leaf."""
    expected[node] = 0.0
    for child in range(tree.first_child[node], tree.first_child[node] + tree.children[node]):
        if tree.kind[child] == LEAF:
            expected[child] = estimated_errors(
                tree.weight[child], 1 - tree.value[child].max(), confidence, z
            )
        expected[node] += expected[child]
    return estimated_errors(tree.weight[node], 1 - tree.value[node].max(), confidence, z)


@jit
def estimated_errors(weight: float, rate: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a leaf's errors. `z` is the normal deviate of `confidence`."""
    if weight < SMALL:
        return 0.0
    errors = weight * rate
    counted = max(errors, 1.0)
    limit = max(weight, counted)
    if counted + 0.5 < weight:  # Wilson's bound, with a continuity correction.
        f = (counted + 0.5) / weight
        root = math.sqrt(f * (1 - f) / weight + z * z / (4 * weight * weight))
        limit = weight * (f + z * z / (2 * weight) + z * root) / (1 + z * z / weight)
    if errors >= 1:
        return limit
    flawless = weight * (1 - confidence ** (1 / weight))
    return float(flawless + errors * (limit - flawless))


@jit
def _reroute(
    tree: Grown,
    start: int,
    cases: Cases,
    rows: Indices,
    shares: Floats,
    confidence: float,
    z: float,
    keep: bool,
) -> float:
    """A subtree's estimated errors if these were its rows. With `keep`, they become its rows."""
    pending, errors, tallies = [(start, rows, shares)], 0.0, np.empty(tree.value.shape[1])
    while pending:
        node, rows, shares = pending.pop()
        if keep:
            tally(tree, node, cases.group, rows, shares)
        if tree.kind[node] != LEAF:
            for child, part in enumerate(divide(tree, node, cases.values, rows, shares)):
                pending.append((tree.first_child[node] + child, part[0], part[1]))
        elif len(rows):
            tallies[:], weight, most = 0.0, 0.0, 0.0
            for place in range(len(rows)):
                tallies[cases.group[rows[place]]] += shares[place]
                weight, most = weight + shares[place], max(most, tallies[cases.group[rows[place]]])
            errors += estimated_errors(weight, 1 - most / weight, confidence, z)
    return errors
