"""The best two-way split of one column at one node."""

from typing import NamedTuple

import numpy as np

from rulec.jit import inlined, jit
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.growth.purity import Indices, purity, term

_ALL_SUBSETS = 10
"""With more than two classes, up to this many categories are tried in every grouping."""


class At(NamedTuple):
    """A node's rows are `start:end` of each sorted column."""

    start: int
    end: int
    weight: float
    min_leaf: int
    tolerance: float
    """Gains this close are equal, and the first wins. Rounding must not pick the tree."""


@inlined
def cut_by_mean(
    order: Indices,
    ranks: Indices,
    amount: Floats,
    weight: Floats,
    at: At,
    present: int,
    extra: int,
    direction: int,
    best: float,
) -> tuple[float, int]:
    """The best cut that gains more than `best`, by the count of present values left of it.

    This is for one group whose amounts sum to zero, where no division is needed to compare gains.
    The `extra` rows after the present ones go left. `weight` is empty if every row weighs one.
    """
    left, left_weight, found = 0.0, 0.0, 0
    for place in range(at.start + present, at.start + present + extra):
        left += amount[order[place]]
        left_weight += weight[order[place]] if len(weight) else 1.0
    bar, one = (best + at.tolerance) / at.weight, np.uint64(1)
    for step in range(min(present, at.end - at.start - extra - at.min_leaf)):
        spot = np.uint64(at.start + step)  # Unsigned, which spares a check for negative indices.
        left += amount[order[spot]]
        left_weight += weight[order[spot]] if len(weight) else 1.0
        spread = left_weight * (at.weight - left_weight)
        if left * left > bar * spread and ranks[spot] != ranks[spot + one]:  # noqa: SIM102
            if step + extra + 1 >= at.min_leaf and spread > 0 and direction * left <= 0:
                best, found = left * left / spread * at.weight, step + 1
                bar = (best + at.tolerance) / at.weight
    return best, found


@jit
def cut_by_classes(
    order: Indices,
    ranks: Indices,
    group: Indices,
    amount: Floats,
    table: Floats,
    total: Floats,
    left: Floats,
    at: At,
    present: int,
    extra: int,
    direction: int,
    best: float,
) -> tuple[float, int]:
    """The same for any number of classes and either criterion. `left` is scratch space."""
    left[:] = 0.0
    left_weight = left_terms = right_terms = whole = 0.0
    for place in range(at.start + present, at.start + present + extra):
        left[group[order[place]]] += amount[order[place]]
        left_weight += amount[order[place]]
    for k in range(len(total)):
        left_terms += term(left[k], table)
        right_terms += term(total[k] - left[k], table)
        whole += term(total[k], table)
    unsplit, found, one = purity(whole, at.weight, table), 0, np.uint64(1)
    for step in range(min(present, at.end - at.start - extra - at.min_leaf)):
        spot = np.uint64(at.start + step)
        code, moved = group[order[spot]], amount[order[spot]]
        before, rest = left[code], total[code] - left[code]
        left[code] = before + moved
        left_weight += moved
        left_terms += term(before + moved, table) - term(before, table)
        right_terms += term(rest - moved, table) - term(rest, table)
        gain = purity(left_terms, left_weight, table) - unsplit
        gain += purity(right_terms, at.weight - left_weight, table)
        if gain > best + at.tolerance and ranks[spot] != ranks[spot + one]:
            lean = left[-1] * at.weight - total[-1] * left_weight
            fits = step + extra + 1 >= at.min_leaf and left_weight < at.weight
            if fits and direction * lean <= 0:
                best, found = gain, step + 1
    return best, found


@jit
def split_levels(
    tallies: Floats,
    ordered: bool,
    has_missing: bool,
    table: Floats,
    total: Floats,
    at: At,
    direction: int,
    best: float,
    sides: Flags,
) -> float:
    """The best grouping of categories or cut between bins, into `sides` if it beats `best`.

    `tallies` has a row per level, missing last: each group's amount, the weight and the rows.
    Sorting categories by their mean finds the best grouping for a number or for two classes
    (Breiman and others, 1984). With more classes and many categories, each class's order is tried.
    """
    levels, width = len(tallies), len(total)
    subsets = not ordered and width > 2 and levels <= _ALL_SUBSETS
    rounds = 1 + has_missing if ordered else width if width > 2 and not subsets else 1
    left, on_left, whole = np.empty(width + 2), np.empty(levels, dtype=np.bool_), 0.0
    for k in range(width):
        whole += term(total[k], table)
    unsplit = purity(whole, at.weight, table)
    for turn in range(rounds):
        moves = _moves(tallies, ordered, subsets, turn)
        left[:], on_left[:], last = 0.0, False, -1
        for step in range(len(moves)):
            level = moves[step]
            on_left[level] = not on_left[level]
            for k in range(width + 2):
                left[k] += tallies[level, k] if on_left[level] else -tallies[level, k]
            left_terms = right_terms = 0.0
            for k in range(width):
                left_terms += term(left[k], table)
                right_terms += term(total[k] - left[k], table)
            gain = purity(left_terms, left[width], table) - unsplit
            gain += purity(right_terms, at.weight - left[width], table)
            if gain > best + at.tolerance and not (ordered and step < turn):
                lean = left[width - 1] * at.weight - total[width - 1] * left[width]
                fits = at.min_leaf <= left[width + 1] <= at.end - at.start - at.min_leaf
                if fits and 0 < left[width] < at.weight and direction * lean <= 0:
                    best, last = gain, step
        if last >= 0:
            sides[:levels] = False
            for step in range(last + 1):
                sides[moves[step]] = not sides[moves[step]]
    return best


@inlined
def _moves(tallies: Floats, ordered: bool, subsets: bool, turn: int) -> Ints:
    """The level that changes side at each step."""
    levels = len(tallies)
    moves = np.zeros((1 << levels - 1) - 1 if subsets else levels, dtype=np.int64)
    for step in range(len(moves)):
        if not subsets:  # In the second turn, the missing level goes first.
            moves[step] = (step - turn * ordered) % levels
        while subsets and not (step + 1) >> moves[step] & 1:  # A Gray code visits every subset.
            moves[step] += 1
    if not (ordered or subsets):
        gap = levels
        while gap > 1:  # Shell's sort, by the mean of group `turn`: NumPy's is slow to compile.
            gap = max(gap * 5 // 11, 1)
            for end in range(gap, levels):
                place, level = end, moves[end]
                mean = tallies[level, turn] / tallies[level, -2]
                while (
                    place >= gap
                    and tallies[moves[place - gap], turn] / tallies[moves[place - gap], -2] > mean
                ):
                    moves[place] = moves[place - gap]
                    place -= gap
                moves[place] = level
    return moves
