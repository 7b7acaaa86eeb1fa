"""Growing a tree of two-way splits, from sorted columns or from bins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined, jit
from rulec.passes.flatten import Ints
from rulec.trainers.growth.cuts import best_cut
from rulec.trainers.growth.grown import CANDIDATES, CONTESTED_LEVELS, CUT, SET, Grown, enter
from rulec.trainers.growth.levels import fill_histogram, split_levels, tally_levels
from rulec.trainers.growth.purity import MISSING, Indices
from rulec.trainers.growth.work import At, Columns, Labels, Limits, Room


class _Choice(NamedTuple):
    gain: float
    column: int
    levels: int
    """If not zero, the split is the one that `split_levels` left in the room."""
    cut: int
    missing_left: bool


@jit
def grow(
    columns: Columns, labels: Labels, limits: Limits, room: Room, tree: Grown, places: Ints
) -> tuple[int, Ints]:
    """Fill in `tree`, and give its number of nodes and its members, which are ranks or bins.

    For each node, `places` gets the rank or bin on either side of its cut (the second is -1 if only
    missing values lie to the right), and where its rows start in `order[0]`.
    """
    nodes, members, pending = 1, [0], [(0, 0, columns.order.shape[1], 0)]
    while pending:
        node, start, end, depth = pending.pop()
        places[node, 2] = start
        impurity = _measure(columns.order[0, start:end], labels, room, tree, node)
        if impurity == 0 or depth >= limits.max_depth or end - start < limits.min_split:
            continue
        at = At(start, end, tree.weight[node], limits.min_leaf, limits.min_weight, 1e-12 * impurity)
        kept = tree.candidates[node, : CANDIDATES * (depth < CONTESTED_LEVELS)]
        choice = _choose(columns, labels, room, at, -impurity, kept)
        if choice.column < 0 or choice.gain + at.tolerance < limits.min_gain:
            continue
        middle, missing_left = _mark(columns, labels, room, at, choice, places[node])

        tree.kind[node], tree.column[node] = CUT, choice.column
        if columns.categorical[choice.column]:
            # The side of the missing value also takes the categories not seen here, and goes last.
            tree.kind[node], tree.member_range[node, 0] = SET, len(members)
            for level in range(choice.levels):
                if room.sides[1, level] != missing_left:
                    members.append(room.codes[1, level])
            tree.member_range[node, 1] = len(members)
            if missing_left:
                for row in columns.order[0, start:end]:
                    room.goes_left[row] ^= 1
                middle, missing_left = start + end - middle, False

        last = depth + 1 >= limits.max_depth or end - start <= limits.min_split
        for index in range(1 if last else len(columns.order)):
            _partition(columns, index, room, at)
        tree.first_child[node], tree.children[node], tree.missing[node] = nodes, 2, 1 - missing_left
        tree.gain[node] = max(choice.gain, 0.0)
        pending.append((nodes + 1, middle, end, depth + 1))
        pending.append((nodes, start, middle, depth + 1))
        nodes += 2
    return nodes, np.array(members)


@inlined
def _measure(rows: Indices, labels: Labels, room: Room, tree: Grown, node: int) -> float:
    """Set a node's weight and value, and its rows' amounts. Give a scale for its impurity."""
    (group, target, weight, _), amount, total = labels, room.amount, room.total
    heft, moment, spread, mixed = 0.0, 0.0, 0.0, False
    total[:] = 0.0
    for row in rows:
        amount[row] = each = weight[row] if len(weight) else 1.0
        heft += each
        if len(target):
            moment += each * target[row]
            mixed |= target[row] != target[rows[0]]
        else:
            total[group[row]] += each
            mixed |= group[row] != group[rows[0]]
    tree.weight[node] = heft
    if len(target) == 0:
        for k in range(len(total)):
            tree.value[node, k] = total[k] / heft
        return heft * mixed
    tree.value[node, 0] = mean = moment / heft if mixed else target[rows[0]]
    for row in rows:
        amount[row] *= target[row] - mean
        spread += amount[row] * (target[row] - mean)
    return spread


@inlined
def _choose(
    columns: Columns, labels: Labels, room: Room, at: At, best: float, kept: NDArray[np.float32]
) -> _Choice:
    """A column's gain is found only if it could win, or be among the candidates in `kept`."""
    order, ranks, binned = columns.order, columns.ranks, len(columns.ranks) == 0
    chosen, levels, cut, missing_left = -1, 0, 0, False
    if binned:
        fill_histogram(columns, labels, room, at)
    for index, is_category in enumerate(columns.categorical):
        bar = best
        if len(kept):
            bar = min(best, kept[-1, 1] * at.weight)
        gain, direction, count, found, side = bar, columns.direction[index], 0, 0, False
        if binned or is_category:
            count = tally_levels(columns, index, labels, room, at)
            if count > 1:
                ordered = not is_category
                gain = split_levels(count, ordered, labels.table, room, at, direction, bar, best)
        elif ranks[index, at.start] != ranks[index, at.end - 1]:
            gain, found, side = best_cut(
                order[index], ranks[index], labels, room, at, direction, bar
            )
        if gain > bar:
            enter(kept, index, gain / at.weight, gain / at.weight)
        if gain > best + at.tolerance:
            best, chosen, levels, cut, missing_left = gain, index, count, found, side
    return _Choice(best, chosen, levels, cut, missing_left)


@inlined
def _mark(
    columns: Columns, labels: Labels, room: Room, at: At, choice: _Choice, beside: Ints
) -> tuple[int, bool]:
    """Mark the rows that go left. Give where they will end, and whether missing values go left."""
    (_, index, levels, cut, missing_left), ranks, binned = (
        choice,
        columns.ranks,
        len(columns.ranks) == 0,
    )
    if levels:
        codes, sides = room.codes[1], room.sides[1]
        learned = codes[levels - 1] == columns.missing_bin
        missing_left = learned and sides[levels - 1]
        for level in range(levels):
            room.sides[2, codes[level]] = sides[level]
            cut = level + 1 if sides[level] and level < levels - learned else cut
        beside[0], beside[1] = codes[cut - 1], codes[cut] if cut < levels - learned else -1
    else:
        learned, after = ranks[index, at.end - 1] == MISSING, ranks[index, at.start + cut]
        beside[0], beside[1] = ranks[index, at.start + cut - 1], -1 if after == MISSING else after
    middle, left_weight = at.start, 0.0
    for place in range(at.start, at.end):
        row = columns.order[0 if binned else index, place]
        rank = int(np.int64(columns.bins[row, index]) if binned else np.int64(ranks[index, place]))
        by_cut = missing_left if rank == MISSING else place < at.start + cut
        room.goes_left[row] = left = (
            room.sides[2, min(rank, columns.missing_bin)] if levels else by_cut
        )
        middle += left
        left_weight += left * (labels.weight[row] if len(labels.weight) else 1.0)
    # Where training had no missing value, one goes with the majority.
    return middle, missing_left if learned else 2 * left_weight > at.weight


@inlined
def _partition(columns: Columns, index: int, room: Room, at: At) -> None:
    """Move the left rows to the front, keeping each side in order, without a branch."""
    order, ranks, goes_left, spare = columns.order, columns.ranks, room.goes_left, room.spare
    kept, moved, ranked = np.uint64(at.start), np.uint64(0), len(ranks) > 0
    for place in range(np.uint64(at.start), np.uint64(at.end)):
        order[index, kept] = spare[0, moved] = row = order[index, place]
        if ranked:
            ranks[index, kept] = spare[1, moved] = ranks[index, place]
        kept += np.uint64(goes_left[row])
        moved += np.uint64(1) - np.uint64(goes_left[row])
    for place in range(moved):
        order[index, kept + place] = spare[0, place]
    for place in range(moved if ranked else np.uint64(0)):
        ranks[index, kept + place] = spare[1, place]
