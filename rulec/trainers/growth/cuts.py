"""The best cut of one sorted column at one node."""

import numpy as np

from rulec.jit import inlined
from rulec.trainers.growth.purity import MISSING, Indices, purity, term
from rulec.trainers.growth.work import At, Labels, Room, heavy_enough


@inlined
def best_cut(
    order: Indices, ranks: Indices, labels: Labels, room: Room, at: At, direction: int, best: float
) -> tuple[float, int, bool]:
    """If a cut beats `best`: its gain, the values left of it, and whether missing ones are."""
    present, cut, missing_left = at.end - at.start, 0, False
    while ranks[at.start + present - 1] == MISSING:
        present -= 1
    for turn in range(1 + (present < at.end - at.start)):
        extra = turn * (at.end - at.start - present)
        if len(labels.target):
            best, found = _by_mean(order, ranks, labels, room, at, present, extra, direction, best)
        else:
            best, found = _by_class(order, ranks, labels, room, at, present, extra, direction, best)
        if found:
            cut, missing_left = found, turn == 1
    return best, cut, missing_left


@inlined
def _by_mean(
    order: Indices,
    ranks: Indices,
    labels: Labels,
    room: Room,
    at: At,
    present: int,
    extra: int,
    direction: int,
    best: float,
) -> tuple[float, int]:
    """For one group whose amounts sum to zero, where comparing gains needs no division.

    The `extra` rows after the present ones go left.
    """
    amount, weight, left, left_weight, found = room.amount, labels.weight, 0.0, 0.0, 0
    for place in range(at.start + present, at.start + present + extra):
        left += amount[order[place]]
        left_weight += weight[order[place]] if len(weight) else 1.0
    bar, one = (best + at.tolerance) / at.weight, np.uint64(1)
    for step in range(min(present, at.end - at.start - extra - at.min_leaf)):
        spot = np.uint64(at.start + step)  # Unsigned, which spares a check for negative indices.
        left += amount[order[spot]]
        left_weight += weight[order[spot]] if len(weight) else 1.0
        spread = left_weight * (at.weight - left_weight)
        if left * left > bar * spread and ranks[spot] != ranks[spot + one]:
            fits = step + extra + 1 >= at.min_leaf and heavy_enough(left_weight, at)
            if fits and direction * left <= 0:
                best, found = left * left / spread * at.weight, step + 1
                bar = (best + at.tolerance) / at.weight
    return best, found


@inlined
def _by_class(
    order: Indices,
    ranks: Indices,
    labels: Labels,
    room: Room,
    at: At,
    present: int,
    extra: int,
    direction: int,
    best: float,
) -> tuple[float, int]:
    """The same for any number of classes and either criterion."""
    group, table, amount, total, left = (
        labels.group,
        labels.table,
        room.amount,
        room.total,
        room.left,
    )
    left[:], last = 0.0, len(total) - 1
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
            lean = left[last] * at.weight - total[last] * left_weight
            fits = step + extra + 1 >= at.min_leaf and heavy_enough(left_weight, at)
            if fits and direction * lean <= 0:
                best, found = gain, step + 1
    return best, found
