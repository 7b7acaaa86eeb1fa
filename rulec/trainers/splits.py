"""The compiled search for a node's best split.

A row adds `amount` to the tally of its `group`, and `weight` to its side. For classes these are its
weight and its class. For a number there is one group, and the amount is its weighted distance from
the node's mean. A side's purity is then one formula for Gini and for squared error.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import jit
from rulec.passes.flatten import Flags, Floats, Ints

Indices = NDArray[np.uint32]

MISSING = np.uint32(2**32 - 1)
"""The rank of a missing value, which sorts last."""

_ALL_SUBSETS = 10
"""With more than two classes, up to this many categories are tried in every grouping."""


class Rows(NamedTuple):
    group: Indices
    amount: Floats
    weight: Floats
    entropy: bool
    min_leaf: int


@jit
def term(tally: float, entropy: bool) -> float:
    if entropy:
        return tally * math.log(tally) if tally > 0 else 0.0
    return tally * tally


@jit
def purity(terms: float, weight: float, entropy: bool) -> float:
    """Minus the side's weighted impurity, up to a constant that no split changes."""
    return terms - term(weight, True) if entropy else terms / weight


@jit
def best_cut(
    rows: Rows, order: Indices, ranks: Indices, total: Floats, weight: float, left: Floats
) -> tuple[float, int, bool]:
    """The best purity, how many present values go left, and whether missing ones do.

    `order` and `ranks` are the node's rows, sorted by one feature. `left` is scratch space.
    """
    group, amount, weights, entropy, min_leaf = rows
    count = present = len(order)
    while present and ranks[present - 1] == MISSING:
        present -= 1
    best, best_place, best_side = -np.inf, 0, False
    for missing_left in range(1 + (present < count)):
        left[:] = 0.0
        left_weight, extra = 0.0, missing_left * (count - present)
        for place in range(present, present + extra):
            left[group[order[place]]] += amount[order[place]]
            left_weight += weights[order[place]]
        left_terms = right_terms = 0.0
        for k in range(len(total)):
            left_terms += term(left[k], entropy)
            right_terms += term(total[k] - left[k], entropy)
        for step in range(min(present, count - extra - min_leaf)):
            at = np.uint64(step)  # Unsigned, which spares a check for negative indices.
            row = order[at]
            k, moved = group[row], amount[row]
            before, rest = left[k], total[k] - left[k]
            left[k] = before + moved
            left_weight += weights[row]
            left_terms += term(before + moved, entropy) - term(before, entropy)
            right_terms += term(rest - moved, entropy) - term(rest, entropy)
            score = purity(left_terms, left_weight, entropy)
            score += purity(right_terms, weight - left_weight, entropy)
            if score > best and ranks[at] != ranks[at + np.uint64(1)]:  # noqa: SIM102
                if step + extra + 1 >= min_leaf and left_weight < weight:
                    best, best_place, best_side = score, step + 1, missing_left == 1
    return best, best_place, best_side


@jit
def best_grouping(
    rows: Rows, order: Indices, ranks: Indices, total: Floats, weight: float
) -> tuple[float, Indices, Flags]:
    """The best purity, the categories at the node (missing among them), and which go left.

    Sorting categories by their mean finds the best grouping for a number or for two classes
    (Breiman and others, 1984). With more classes and many categories, each class's order is tried.
    """
    starts = np.flatnonzero(ranks[1:] != ranks[:-1]) + 1
    levels, width = len(starts) + 1, len(total)
    codes = np.empty(levels, dtype=np.uint32)
    tallies = np.zeros((levels, width + 2))  # Each group's amount, the weight and the rows.
    level = 0
    for place in range(len(order)):
        level += level < levels - 1 and place == starts[level]
        codes[level] = ranks[place]
        tallies[level, rows.group[order[place]]] += rows.amount[order[place]]
        tallies[level, width] += rows.weight[order[place]]
        tallies[level, width + 1] += 1

    best, chosen = -np.inf, np.zeros(levels, dtype=np.bool_)
    subsets = width > 2 and levels <= _ALL_SUBSETS
    for k in range(width if width > 2 and not subsets else 1):
        moves = _gray_code(levels - 1) if subsets else _by_share(tallies, k)[:-1]
        left, side, best_step = np.zeros(width + 2), np.zeros(levels, dtype=np.bool_), -1
        for step, level in enumerate(moves):
            side[level] = not side[level]
            left_terms = right_terms = 0.0
            for column in range(width + 2):
                left[column] += tallies[level, column] if side[level] else -tallies[level, column]
            for column in range(width):
                left_terms += term(left[column], rows.entropy)
                right_terms += term(total[column] - left[column], rows.entropy)
            score = purity(left_terms, left[width], rows.entropy)
            score += purity(right_terms, weight - left[width], rows.entropy)
            fits = rows.min_leaf <= left[width + 1] <= len(order) - rows.min_leaf
            if score > best and fits and 0 < left[width] < weight:
                best, best_step = score, step
        if best_step >= 0:
            chosen[:] = False
            for step in range(best_step + 1):
                chosen[moves[step]] = not chosen[moves[step]]
    return best, codes, chosen


@jit
def _gray_code(bits: int) -> Ints:
    """The bit to flip at each step, to pass through every subset once."""
    flips = np.zeros((1 << bits) - 1, dtype=np.int64)
    for step in range(len(flips)):
        while not (step + 1) >> flips[step] & 1:
            flips[step] += 1
    return flips


@jit
def _by_share(tallies: Floats, k: int) -> Ints:
    return np.argsort(tallies[:, k] / tallies[:, -2], kind="mergesort")
