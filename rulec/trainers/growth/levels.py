"""The best split of a column of few levels at one node: categories, or the bins of a number."""

import numpy as np

from rulec.jit import inlined
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.growth.purity import Indices, purity, term
from rulec.trainers.growth.work import ALL_SUBSETS, At, Columns, Labels, Room, heavy_enough

_FEW = 40
"""Sorting this many rows by bin is quicker than looking through a histogram."""


@inlined
def fill_histogram(columns: Columns, labels: Labels, room: Room, at: At) -> None:
    histogram, weight, width = room.histogram, labels.weight, np.uint64(len(room.total))
    for row in columns.order[0, at.start : at.end if at.end - at.start > _FEW else at.start]:
        code, moved, each = labels.group[row], room.amount[row], weight[row] if len(weight) else 1.0
        for index in range(len(histogram)):
            found = columns.bins[row, index]
            histogram[index, found, code] += moved
            histogram[index, found, width] += each
            histogram[index, found, width + np.uint64(1)] += 1


@inlined
def tally_levels(columns: Columns, index: int, labels: Labels, room: Room, at: At) -> int:
    """Fill in `room.tallies` and the first line of `room.codes`, and count the levels."""
    start, end, spare = at.start, at.end, room.spare
    if len(columns.ranks):
        return _runs(columns.order[index, start:end], columns.ranks[index, start:end], labels, room)
    if end - start > _FEW:
        return _drain(room.histogram[index], room)
    for count, row in enumerate(columns.order[0, start:end]):
        place, found = count, columns.bins[row, index]
        while place and spare[1, place - 1] > found:
            spare[0, place], spare[1, place] = spare[0, place - 1], spare[1, place - 1]
            place -= 1
        spare[0, place], spare[1, place] = row, found
    return _runs(spare[0, : end - start], spare[1, : end - start], labels, room)


@inlined
def _drain(histogram: Floats, room: Room) -> int:
    """This also clears the histogram for the next node."""
    found, last = 0, histogram.shape[1] - 1
    for code in range(len(histogram)):
        if histogram[code, last]:
            for k in range(last + 1):
                room.tallies[found, k], histogram[code, k] = histogram[code, k], 0.0
            room.codes[0, found] = code
            found += 1
    return found


@inlined
def _runs(rows: Indices, ranks: Indices, labels: Labels, room: Room) -> int:
    tallies, level, width = room.tallies, -1, len(room.total)
    for place, row in enumerate(rows):
        if place == 0 or ranks[place] != ranks[place - 1]:
            level += 1
            room.codes[0, level] = min(ranks[place], len(tallies) - 1)
            for k in range(width + 2):
                tallies[level, k] = 0.0
        tallies[level, labels.group[row]] += room.amount[row]
        tallies[level, width] += labels.weight[row] if len(labels.weight) else 1.0
        tallies[level, width + 1] += 1
    return level + 1


@inlined
def split_levels(
    levels: int,
    ordered: bool,
    table: Floats,
    room: Room,
    at: At,
    direction: int,
    bar: float,
    best: float,
) -> float:
    """The best gain, or `bar`. If it beats `best`, the second lines of the room tell the split.

    Sorting categories by their mean finds the best grouping for a number or for two classes
    (Breiman and others, 1984). With more classes and many categories, each class's order is tried.
    """
    tallies, total, left, moves = room.tallies, room.total, room.left, room.moves
    width, on_left, whole = len(total), room.sides[0], 0.0
    subsets = not ordered and width > 2 and levels <= ALL_SUBSETS
    has_missing = room.codes[0, levels - 1] == len(tallies) - 1
    for k in range(width):
        whole += term(total[k], table)
    unsplit = purity(whole, at.weight, table)
    for turn in range(1 + has_missing if ordered else width if width > 2 and not subsets else 1):
        left[:], on_left[:levels], last = 0.0, False, -1
        for step in range(_plan(moves, tallies, levels, ordered, subsets, turn)):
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
            if gain > bar + at.tolerance and not (ordered and step < turn):
                lean = left[width - 1] * at.weight - total[width - 1] * left[width]
                fits = at.min_leaf <= left[width + 1] <= at.end - at.start - at.min_leaf
                if fits and heavy_enough(left[width], at) and direction * lean <= 0:
                    bar = gain
                    if gain > best + at.tolerance:
                        last = step
        for level in range(levels if last >= 0 else 0):
            room.codes[1, level], room.sides[1, level] = room.codes[0, level], False
        for step in range(last + 1):
            room.sides[1, moves[step]] = not room.sides[1, moves[step]]
    return bar


@inlined
def _plan(
    moves: Ints, tallies: Floats, levels: int, ordered: bool, subsets: bool, turn: int
) -> int:
    """List the level that changes side at each step, and count the steps."""
    steps = (1 << levels - 1) - 1 if subsets else levels
    for step in range(steps):
        moves[step] = 0 if subsets else step - turn * ordered
        if moves[step] < 0:  # In the second turn, the missing level goes first.
            moves[step] = levels - 1
        while subsets and not (step + 1) >> moves[step] & 1:  # A Gray code visits every subset.
            moves[step] += 1
    gap = 1 if ordered or subsets else levels
    while gap > 1:  # Shell's sort, which needs no memory, by the mean of group `turn`.
        gap = max(gap * 5 // 11, 1)
        for end in range(gap, levels):
            place, level = end, moves[end]
            while place >= gap and _mean(tallies, moves[place - gap], turn) > _mean(
                tallies, level, turn
            ):
                moves[place] = moves[place - gap]
                place -= gap
            moves[place] = level
    return steps


@inlined
def _mean(tallies: Floats, level: int, group: int) -> float:
    return float(tallies[level, group] / tallies[level, -2])
