"""Growing a tree of two-way splits, from sorted columns or from bins."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined, jit
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.growth.grown import CUT, SET, Grown
from rulec.trainers.growth.purity import MISSING, Indices
from rulec.trainers.growth.scans import At, cut_by_classes, cut_by_mean, split_levels


class Columns(NamedTuple):
    """Either `ranks` is empty and `order` is one list of the rows, or `bins` is empty."""

    order: Indices
    ranks: Indices
    bins: NDArray[Any]
    missing_bin: int
    categorical: Flags
    direction: Ints
    """1 or -1 where the prediction must rise or fall with a column."""


class Labels(NamedTuple):
    """Either `target` is empty and `group` is each row's class, or it holds numbers to predict."""

    group: Indices
    target: Floats
    weight: Floats
    """Empty if every row weighs one."""
    table: Floats
    """From `entropy_table`; empty for Gini and squared error."""


class Limits(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    min_gain: float


@jit
def grow(
    columns: Columns, labels: Labels, limits: Limits, tree: Grown, beside: Ints
) -> tuple[int, Ints]:
    """Fill in `tree`, and give its number of nodes and its members.

    `beside` gets the ranks or bins on either side of each cut; the second is -1 if only missing
    values lie to the right. Members are ranks or bins too.
    """
    order, ranks, bins, missing_bin, categorical, direction = columns
    group, target, weight, table = labels
    count, width, binned = order.shape[1], tree.value.shape[1], len(ranks) == 0
    amount, total, scratch = np.empty(count), np.empty(width), np.empty(width)
    goes_left, spare = np.zeros(count, dtype=np.uint8), np.empty((2, count + 1), dtype=np.uint32)
    histogram = np.zeros((len(categorical) * binned, missing_bin + 1, width + 2))
    tallies, codes = (
        np.empty((missing_bin + 1, width + 2)),
        np.empty((2, missing_bin + 1), np.int64),
    )
    sides, side_of = np.zeros(missing_bin + 1, np.bool_), np.zeros(missing_bin + 1, np.uint8)
    nodes, members, pending = 1, [0], [(0, 0, count, 0)]
    while pending:
        node, start, end, depth = pending.pop()
        impurity = _measure(group, target, weight, order[0, start:end], tree, node, amount, total)
        if impurity == 0 or depth >= limits.max_depth or end - start < limits.min_split:
            continue
        at = At(start, end, tree.weight[node], limits.min_leaf, 1e-12 * impurity)
        if binned:
            _fill(histogram, bins, order[0, start:end], group, amount, weight)

        best, chosen, levels, cut, extra_left = -impurity, -1, 0, 0, False
        for index in range(len(categorical)):
            if binned or categorical[index]:
                if binned:
                    found = _drain(histogram[index], tallies, codes[0])
                else:
                    found = _runs(
                        order[index, start:end],
                        ranks[index, start:end],
                        group,
                        amount,
                        weight,
                        tallies,
                        codes[0],
                    )
                if found < 2:
                    continue
                absent = codes[0, found - 1] >= missing_bin
                gain = split_levels(
                    tallies[:found],
                    not categorical[index],
                    absent,
                    table,
                    total,
                    at,
                    direction[index],
                    best,
                    sides,
                )
                if gain > best:
                    best, chosen, levels = gain, index, found
                    for level in range(found):
                        codes[1, level] = min(codes[0, level], missing_bin)
            elif ranks[index, start] != ranks[index, end - 1]:
                present = end - start
                while ranks[index, start + present - 1] == MISSING:
                    present -= 1
                for turn in range(1 + (present < end - start)):
                    extra = turn * (end - start - present)
                    if len(target):
                        best, found = cut_by_mean(
                            order[index],
                            ranks[index],
                            amount,
                            weight,
                            at,
                            present,
                            extra,
                            direction[index],
                            best,
                        )
                    else:
                        best, found = cut_by_classes(
                            order[index],
                            ranks[index],
                            group,
                            amount,
                            table,
                            total,
                            scratch,
                            at,
                            present,
                            extra,
                            direction[index],
                            best,
                        )
                    if found:
                        chosen, levels, cut, extra_left = index, 0, found, turn == 1
        if chosen < 0 or best + at.tolerance < limits.min_gain:
            continue

        if levels:
            learned = codes[1, levels - 1] == missing_bin
            extra_left = learned and sides[levels - 1]
            for level in range(levels):
                side_of[codes[1, level]] = sides[level]
                if level < levels - learned and sides[level]:
                    cut = level + 1
            beside[node, 0] = codes[1, cut - 1]
            beside[node, 1] = codes[1, cut] if cut < levels - learned else -1
        else:
            learned = ranks[chosen, end - 1] == MISSING
            beside[node, 0] = ranks[chosen, start + cut - 1]
            beside[node, 1] = (
                -1 if ranks[chosen, start + cut] == MISSING else ranks[chosen, start + cut]
            )
        middle, left_weight = start, 0.0
        for place in range(start, end):
            row = order[0 if binned else chosen, place]
            rank = np.int64(bins[row, chosen]) if binned else np.int64(ranks[chosen, place])
            by_cut = extra_left if rank == MISSING else place < start + cut
            goes_left[row] = side_of[min(rank, missing_bin)] if levels else by_cut
            middle += int(goes_left[row])
            left_weight += goes_left[row] * (weight[row] if len(weight) else 1.0)
        # Where training had no missing value, one goes with the majority.
        missing_left = extra_left if learned else 2 * left_weight > at.weight

        if categorical[chosen]:
            # The side of the missing value also takes the categories not seen here, and goes last.
            tree.member_range[node, 0] = len(members)
            for level in range(levels):
                if sides[level] != missing_left:
                    members.append(codes[1, level])
            tree.member_range[node, 1] = len(members)
            if missing_left:
                for place in range(start, end):
                    goes_left[order[0, place]] ^= 1
                middle, missing_left = start + end - middle, False

        ends = depth + 1 >= limits.max_depth or end - start <= limits.min_split
        for index in range(1 if ends else len(order)):
            _partition(order, ranks, index, start, end, goes_left, spare)
        tree.kind[node], tree.column[node] = SET if categorical[chosen] else CUT, chosen
        tree.first_child[node], tree.children[node], tree.missing[node] = nodes, 2, 1 - missing_left
        tree.gain[node] = max(best, 0.0)
        pending.append((nodes + 1, middle, end, depth + 1))
        pending.append((nodes, start, middle, depth + 1))
        nodes += 2
    return nodes, np.array(members)


@inlined
def _measure(
    group: Indices,
    target: Floats,
    weight: Floats,
    rows: Indices,
    tree: Grown,
    node: int,
    amount: Floats,
    total: Floats,
) -> float:
    """Set a node's weight and value, and its rows' amounts. Give a scale for its impurity."""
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
def _fill(
    histogram: Floats,
    bins: NDArray[Any],
    rows: Indices,
    group: Indices,
    amount: Floats,
    weight: Floats,
) -> None:
    width = np.uint64(histogram.shape[2] - 2)
    for row in rows:
        code, moved, each = group[row], amount[row], weight[row] if len(weight) else 1.0
        for index in range(len(histogram)):
            found = bins[row, index]
            histogram[index, found, code] += moved
            histogram[index, found, width] += each
            histogram[index, found, width + np.uint64(1)] += 1


@inlined
def _drain(histogram: Floats, tallies: Floats, codes: Ints) -> int:
    """Move the bins that hold rows into `tallies`, and count them."""
    found, last = 0, histogram.shape[1] - 1
    for code in range(len(histogram)):
        if histogram[code, last]:
            for k in range(last + 1):
                tallies[found, k], histogram[code, k] = histogram[code, k], 0.0
            codes[found] = code
            found += 1
    return found


@inlined
def _runs(
    rows: Indices,
    ranks: Indices,
    group: Indices,
    amount: Floats,
    weight: Floats,
    tallies: Floats,
    codes: Ints,
) -> int:
    """The same for a sorted column."""
    level, width = -1, tallies.shape[1] - 2
    for place in range(len(rows)):
        if place == 0 or ranks[place] != ranks[place - 1]:
            level += 1
            codes[level], tallies[level] = ranks[place], 0.0
        tallies[level, group[rows[place]]] += amount[rows[place]]
        tallies[level, width] += weight[rows[place]] if len(weight) else 1.0
        tallies[level, width + 1] += 1
    return level + 1


@inlined
def _partition(
    order: Indices,
    ranks: Indices,
    index: int,
    start: int,
    end: int,
    goes_left: NDArray[np.uint8],
    spare: Indices,
) -> None:
    """Move the left rows to the front, keeping each side in order, without a branch."""
    kept, moved, ranked = np.uint64(start), np.uint64(0), len(ranks) > 0
    for place in range(np.uint64(start), np.uint64(end)):
        order[index, kept] = spare[0, moved] = row = order[index, place]
        if ranked:
            ranks[index, kept] = spare[1, moved] = ranks[index, place]
        kept += np.uint64(goes_left[row])
        moved += np.uint64(1) - np.uint64(goes_left[row])
    for place in range(moved):
        order[index, kept + place] = spare[0, place]
    for place in range(moved if ranked else np.uint64(0)):
        ranks[index, kept + place] = spare[1, place]
