"""Pruning that works on any grown tree. Each function marks the nodes that become leaves."""

from collections.abc import Iterable

import numpy as np

from rulec.jit import jit
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.growth.grown import (
    LEAF,
    Grown,
    children_of,
    information_gains,
    reachable,
    sum_of_children,
)

_ALPHAS = 40
_DOUBT = 20


@jit
def by_cost(tree: Grown, alpha: float, losses: Floats) -> tuple[Flags, float]:
    """Cost-complexity: keep the splits that gain more than `alpha` per leaf that they add.

    Also gives the sum of `losses` over the leaves that are left.
    """
    worth, loss, leaves = np.zeros(len(losses)), losses.copy(), tree.kind == LEAF
    for node in range(len(losses) - 1, -1, -1):
        if not leaves[node]:
            net, below = tree.gain[node] + alpha, 0.0
            for child in range(
                tree.first_child[node], tree.first_child[node] + tree.children[node]
            ):
                net, below = net + worth[child] - alpha, below + loss[child]
            leaves[node] = net <= 0
            if net > 0:
                worth[node], loss[node] = net, below
    return leaves, loss[0]


def best_alpha(tree: Grown, folds: Iterable[tuple[Grown, Floats]]) -> float:
    """The alpha, per unit of weight, with the least loss on held-out rows; the largest on a tie.

    Each fold is a tree, and the loss that each of its nodes would have as a leaf.
    """
    gains = tree.gain[reachable(tree) & (tree.gain > 0)] / tree.weight[0]
    if not len(gains):
        return 0.0
    alphas = np.geomspace(gains.max() * 1.5, max(gains.min() / 2, gains.max() * 1e-7), _ALPHAS)
    losses = np.zeros(_ALPHAS)
    for grown, by_node in folds:
        losses += [by_cost(grown, alpha * grown.weight[0], by_node)[1] for alpha in alphas]
    return float(alphas[np.argmax(losses <= losses.min() + 1e-12 * np.abs(losses).max())])


def by_errors(tree: Grown, errors: Floats) -> Flags:
    """Reduced error: keep a subtree only if it does better on validation rows than a leaf would."""
    leaves, least = tree.kind == LEAF, errors.tolist()
    for node in np.flatnonzero(~leaves)[::-1].tolist():
        below = sum(least[child] for child in children_of(tree, node))
        leaves[node], least[node] = least[node] <= below, min(least[node], below)
    return np.asarray(leaves)


def merits(tree: Grown, rows: int, *, classifies: bool) -> Floats:
    """What each split is worth in a budget: its information gain, or its fall in squared error.

    Choosing among all subtrees favours splits that fit a few rows by luck. So a gain is shrunk by
    n / (n + 20), where n is about the number of rows on the smaller side.
    """
    weight = tree.weight * max(1.0, rows / tree.weight[0])
    smaller = (weight - sum_of_children(tree, weight**2) / np.maximum(weight, 1e-300)).clip(0) / 2
    gains = information_gains(tree) if classifies else tree.gain
    return np.asarray(gains * smaller / (smaller + _DOUBT))


def within_budget(tree: Grown, merit: Floats, most: int) -> Flags:
    """The subtree with the most merit among all that have at most `most` leaves."""
    live, leaf = reachable(tree), np.zeros(1)
    best: dict[int, Floats] = {}  # By node: the most merit with 1, 2, ... leaves.
    shares: dict[int, list[Ints]] = {}
    for node in np.flatnonzero(live & (tree.kind != LEAF))[::-1].tolist():
        first, *others = (best.pop(child, leaf) for child in children_of(tree, node))
        shares[node] = []
        for other in others:
            first, given = _combine(first, other, most)
            shares[node].append(given)
        best[node] = np.concatenate([leaf, first[1:] + merit[node]])

    leaves = np.ones(len(live), dtype=np.bool_)
    pending = [(0, int(np.argmax(best.get(0, leaf))))]
    while pending:
        node, extra = pending.pop()  # `extra` counts the leaves past the first.
        if extra:
            leaves[node] = False
            for child, given in zip(
                children_of(tree, node)[::-1], shares[node][::-1], strict=False
            ):
                pending.append((child, int(given[extra])))
                extra -= int(given[extra]) + 1
            pending.append((int(tree.first_child[node]), extra))
    return leaves


@jit
def _combine(one: Floats, other: Floats, most: int) -> tuple[Floats, Ints]:
    """The best total for each number of leaves, and the second list's part in it."""
    size = min(len(one) + len(other), most)
    best, given = np.full(size, -np.inf), np.zeros(size, dtype=np.int64)
    for i in range(len(one)):
        for j in range(min(len(other), size - i - 1)):
            if one[i] + other[j] > best[i + j + 1]:
                best[i + j + 1], given[i + j + 1] = one[i] + other[j], j
    return best, given
