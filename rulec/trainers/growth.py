"""Growing a binary tree. Each feature is sorted once, and stays sorted as rows are divided."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import jit
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.splits import MISSING, Indices, Rows, best_cut, best_grouping, purity, term


class Limits(NamedTuple):
    max_depth: int
    min_split: int
    min_gain: float
    """The least fall in impurity, times the weight of all rows."""


class Grown(NamedTuple):
    """Arrays with an entry per node, depth first: a left child is the node after its parent."""

    feature: Ints
    """-1 for a leaf."""
    right: Ints
    neighbours: Ints
    """At a cut, the rows on either side of it; the second is -1 if only missing values are."""
    missing_left: Flags
    first_member: Ints
    members: Ints
    """For each split on a category, the codes that do not go where a missing value does."""
    tally: Floats
    """The weight of each class, or the mean."""
    counts: Ints
    gain: Floats


def presort(matrix: Floats, categorical: Flags) -> tuple[Indices, Indices]:
    """For each feature, the rows in order and the ranks of their values. A code is its own rank."""
    order = np.empty(matrix.shape[::-1], dtype=np.uint32)
    ranks = np.zeros_like(order)
    for index, strided in enumerate(matrix.T):
        column = np.ascontiguousarray(strided)
        order[index] = places = np.argsort(column)
        values = column[places]
        present = len(values) - int(np.isnan(values).sum())
        if categorical[index]:
            ranks[index, :present] = values[:present]
        else:
            np.cumsum(values[1:] != values[:-1], out=ranks[index, 1:])
        ranks[index, present:] = MISSING
    return order, ranks


@jit
def grow(
    order: Indices,
    ranks: Indices,
    categorical: Flags,
    rows: Rows,
    target: Floats,
    width: int,
    limits: Limits,
) -> Grown:
    """`target` is the number to predict, or empty for `width` classes."""
    count = order.shape[1]
    size = min(2 * count // rows.min_leaf + 1, 2 << min(limits.max_depth, 40))
    feature, right_child = np.full(size, -1), np.zeros(size, dtype=np.int64)
    neighbours, missing_left = np.full((size, 2), -1), np.zeros(size, dtype=np.bool_)
    first_member, members = np.zeros((size, 2), dtype=np.int64), [0]
    tally, counts, gain = np.zeros((size, width)), np.zeros((size, width), np.int64), np.zeros(size)
    goes_left, spare = np.zeros(count, dtype=np.uint8), np.empty((2, count + 1), dtype=np.uint32)
    scratch, nodes = np.empty(width), 0
    pending = [(-1, 0, count, 0)]
    while pending:
        parent, start, end, depth = pending.pop()
        node, nodes = nodes, nodes + 1
        if parent >= 0:
            right_child[parent] = node  # The right child comes later, and overwrites the left.
        total = np.zeros(width)
        weight, mixed = _tally(rows, target, order[0, start:end], total, tally[node], counts[node])
        if not mixed or depth >= limits.max_depth or end - start < limits.min_split:
            continue
        terms = 0.0
        for k in range(width):
            terms += term(total[k], rows.entropy)
        unsplit = purity(terms, weight, rows.entropy)

        best, chosen = -np.inf, -1
        for index in range(len(order)):
            by_value, ranked = order[index, start:end], ranks[index, start:end]
            if ranked[0] == ranked[-1]:
                continue
            if categorical[index]:
                score = best_grouping(rows, by_value, ranked, total, weight)[0]
            else:
                score = best_cut(rows, by_value, ranked, total, weight, scratch)[0]
            if score - best > 1e-12 * abs(score):  # The first feature wins a tie.
                best, chosen = score, index
        if chosen < 0 or max(best - unsplit, 0.0) < limits.min_gain:
            continue

        by_value, ranked = order[chosen, start:end], ranks[chosen, start:end]
        if categorical[chosen]:
            _, codes, sides = best_grouping(rows, by_value, ranked, total, weight)
            level = 0
            for place in range(end - start):
                level += ranked[place] != codes[level]
                goes_left[by_value[place]] = sides[level]
        else:
            _, cut, side = best_cut(rows, by_value, ranked, total, weight, scratch)
            for place in range(end - start):
                goes_left[by_value[place]] = side if ranked[place] == MISSING else place < cut
            neighbours[node, 0] = by_value[cut - 1]
            if ranked[cut] != MISSING:
                neighbours[node, 1] = by_value[cut]

        middle, left_weight = start, 0.0
        for row in by_value:
            middle += int(goes_left[row])
            left_weight += goes_left[row] * rows.weight[row]
        # Where training had no missing value, one goes with the majority.
        learned = ranked[-1] == MISSING
        missing_left[node] = goes_left[by_value[-1]] == 1 if learned else 2 * left_weight > weight
        if categorical[chosen]:
            # The side that takes the missing value, and so the categories not listed, goes right.
            first_member[node, 0] = len(members)
            for level in range(len(codes)):
                if sides[level] != missing_left[node]:
                    members.append(int(codes[level]))
            first_member[node, 1] = len(members)
            if missing_left[node]:
                for row in by_value:
                    goes_left[row] ^= 1
                middle, missing_left[node] = start + end - middle, False

        for index in range(len(order) if depth + 1 < limits.max_depth else 1):
            _partition(order[index, start:end], ranks[index, start:end], goes_left, spare)
        feature[node], gain[node] = chosen, max(best - unsplit, 0.0)
        pending.append((node, middle, end, depth + 1))
        pending.append((node, start, middle, depth + 1))
    return Grown(
        feature[:nodes],
        right_child[:nodes],
        neighbours[:nodes],
        missing_left[:nodes],
        first_member[:nodes],
        np.array(members),
        tally[:nodes],
        counts[:nodes],
        gain[:nodes],
    )


@jit
def _tally(
    rows: Rows, target: Floats, members: Indices, total: Floats, answer: Floats, counts: Ints
) -> tuple[float, bool]:
    """Fill in a node's totals, and give its weight and whether its rows differ."""
    weight, mixed = 0.0, False
    for row in members:
        weight += rows.weight[row]
        counts[rows.group[row]] += 1
    if len(target):
        first, shift = target[members[0]], 0.0
        for row in members:
            shift += rows.weight[row] * (target[row] - first)
            mixed |= target[row] != first
        answer[0] = first + shift / weight
        for row in members:
            rows.amount[row] = rows.weight[row] * (target[row] - answer[0])
    for row in members:
        total[rows.group[row]] += rows.amount[row]
    if not len(target):
        for k in range(len(total)):
            answer[k] = total[k] / weight
        mixed = counts[rows.group[members[0]]] < len(members)
    return weight, mixed


@jit
def _partition(
    order: Indices, ranks: Indices, goes_left: NDArray[np.uint8], spare: Indices
) -> None:
    """Move the left rows to the front, keeping each side in order, without a branch."""
    kept = moved = np.uint64(0)
    for place in range(len(order)):
        row, rank = order[place], ranks[place]
        order[kept], ranks[kept] = row, rank
        spare[0, moved], spare[1, moved] = row, rank
        kept += np.uint64(goes_left[row])
        moved += np.uint64(1) - np.uint64(goes_left[row])
    for place in range(moved):
        order[kept + place], ranks[kept + place] = spare[0, place], spare[1, place]
