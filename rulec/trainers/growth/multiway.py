"""Growing a tree with a branch per category, as ID3 and C4.5 do.

The rules, and their tolerances, are those that make C4.5 grow the same trees as Weka's J48. A row
whose value is missing enters every branch, with a share of its weight.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined, jit
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.growth.grown import (
    CANDIDATES,
    CONTESTED_LEVELS,
    CUT,
    EACH,
    Grown,
    blank,
    branch,
    enter,
    resized,
)
from rulec.trainers.growth.purity import Indices, presort, term

SMALL = 1e-6
"""Weights and gains that are this close are equal, and the first wins."""

_NEAREST = 1e-5
"""No cut passes between values that are this close."""
_BITS = math.log(2)


class Cases(NamedTuple):
    """`values` has a line per column, and `levels` each column's categories; 0 for a number."""

    values: Floats
    levels: Ints
    group: Indices
    table: Floats


class Rules(NamedTuple):
    by_ratio: bool
    """C4.5's gated gain ratio, or else ID3's gain."""
    classes: int
    max_depth: int
    min_split: float
    min_leaf: float
    min_gain: float


Part = tuple[Indices, Floats]
"""A node's rows and their weights there."""


def grow(cases: Cases, weights: Floats, direction: Ints, rules: Rules, width: int) -> Grown:
    numeric = np.flatnonzero(cases.levels == 0)
    order, _, distinct = presort(list(cases.values[numeric]), len(weights))
    line = np.cumsum(cases.levels == 0) - 1
    # Tolerances shrink for a column so narrow that they would swallow it.
    units = np.ones(len(line))
    units[numeric] = [
        min(1.0, 1000 * float(np.ptp(each))) if len(each) > 1 else 1.0 for each in distinct
    ]
    # A column with nearly a category per row stays out of the average gain, unless all are such.
    crowded = cases.levels > 0.3 * weights.sum() - SMALL
    counted = ~crowded | crowded.all()

    tree, nodes, by_row = blank(64, width), 1, np.zeros(len(weights))
    rows = np.arange(len(weights), dtype=np.uint32)
    pending = [(0, 0, rows, weights, order)] * tally(tree, 0, cases.group, rows, weights)
    while pending:
        node, depth, rows, shares, order = pending.pop()
        by_row[rows] = shares
        column, middle = _choose(
            cases,
            rules,
            rows,
            by_row,
            order,
            line,
            units,
            counted,
            direction,
            tree.value[node] * tree.weight[node],
            tree.candidates[node, : CANDIDATES * (depth < CONTESTED_LEVELS)],
        )
        if column < 0:
            continue
        children = int(cases.levels[column]) or 2
        if nodes + children > len(tree.kind):
            tree = resized(tree, 2 * (nodes + children))
        tree.kind[node], tree.column[node] = EACH if cases.levels[column] else CUT, column
        tree.first_child[node], tree.children[node] = nodes, children
        if not cases.levels[column]:  # The cut is lowered to a value from anywhere in training.
            known = distinct[line[column]]
            tree.cut[node] = known[
                np.searchsorted(known, middle + SMALL * units[column], "right") - 1
            ]
        for child, own, its_shares, its_order in _open(
            tree, node, cases, rows, shares, order, by_row, rules, depth + 1
        ):
            pending.append((child, depth + 1, own, its_shares, its_order))
        nodes += children
    return resized(tree, nodes)


@jit
def tally(tree: Grown, node: int, group: Indices, rows: Indices, shares: Floats) -> bool:
    """Set a node's weight and value, and tell whether it holds more than one class."""
    value, weight, most = tree.value[node], 0.0, 0.0
    value[:] = 0.0
    for place in range(len(rows)):
        value[group[rows[place]]] += shares[place]
        weight += shares[place]
    for k in range(len(value)):
        most, value[k] = max(most, value[k]), value[k] / weight if weight else 0.0
    tree.weight[node] = weight
    return weight - most >= SMALL


@jit
def divide(tree: Grown, node: int, values: Floats, rows: Indices, shares: Floats) -> list[Part]:
    """Each child's rows and weights."""
    column, children = values[tree.column[node]], tree.children[node]
    taken, sizes, known = (
        np.empty(len(rows), np.int64),
        np.zeros(children + 1, np.int64),
        np.zeros(children),
    )
    whole = 0.0
    for place in range(len(rows)):
        value = column[rows[place]]
        taken[place] = child = children if value != value else branch(tree, node, value)
        sizes[child] += 1
        if child < children:
            known[child] += shares[place]
            whole += shares[place]
    ends = np.zeros(children + 1, np.int64)
    for child in range(children):
        known[child] = known[child] / whole if whole >= SMALL else 1 / children
        ends[child + 1] = ends[child] + sizes[child] + sizes[children] * (known[child] > SMALL)
    all_rows, all_shares = np.empty(ends[-1], np.uint32), np.empty(ends[-1])
    free = ends[:-1].copy()
    for place in range(len(rows)):
        absent = taken[place] == children
        for child in range(0 if absent else taken[place], children if absent else taken[place] + 1):
            if not absent or known[child] > SMALL:
                all_rows[free[child]] = rows[place]
                all_shares[free[child]] = shares[place] * (known[child] if absent else 1.0)
                free[child] += 1
    return [
        (all_rows[ends[c] : ends[c + 1]], all_shares[ends[c] : ends[c + 1]])
        for c in range(children)
    ]


@jit
def _open(
    tree: Grown,
    node: int,
    cases: Cases,
    rows: Indices,
    shares: Floats,
    order: Indices,
    marks: Floats,
    rules: Rules,
    depth: int,
) -> list[tuple[int, Indices, Floats, Indices]]:
    """Tally a new split's children, and give those that may split in turn."""
    unfinished = []
    for place, (own, weights) in enumerate(divide(tree, node, cases.values, rows, shares)):
        child = tree.first_child[node] + place
        mixed = tally(tree, child, cases.group, own, weights)
        if mixed and depth < rules.max_depth and tree.weight[child] > rules.min_split - SMALL:
            unfinished.append((child, own, weights, _keep(order, own, rows, marks)))
    return unfinished


@jit
def _keep(order: Indices, kept: Indices, rows: Indices, marks: Floats) -> Indices:
    """Each line of `order`, cut down to the rows in `kept`."""
    for row in rows:
        marks[row] = 0.0
    for row in kept:
        marks[row] = 1.0
    result = np.empty((len(order), len(kept) + 1), dtype=np.uint32)
    for line in range(len(order)):
        size = np.uint64(0)
        for place in range(len(rows)):
            result[line, size] = row = order[line, place]
            size += np.uint64(marks[row])
    return result


@jit
def _choose(
    cases: Cases,
    rules: Rules,
    rows: Indices,
    by_row: Floats,
    order: Indices,
    line: Ints,
    units: Floats,
    counted: Ints,
    direction: Ints,
    total: Floats,
    kept: NDArray[np.float32],
) -> tuple[int, float]:
    """The column to split on, or -1; and for a number, the middle of its best gap."""
    values, levels, group, table = cases
    weight, count = 0.0, len(levels)
    for each in total:
        weight += each
    if weight <= rules.min_split - SMALL:
        return -1, 0.0
    sides = np.empty((2, len(total)))
    found, average, valid = np.empty((count, 3)), 0.0, 0
    for c in range(count):
        if levels[c]:
            gain, spread = _by_category(
                values[c], levels[c], group, rows, by_row, table, rules, len(total)
            )
            middle = 0.0
        else:
            for k in range(len(total)):
                sides[0, k], sides[1, k] = 0.0, total[k]
            gain, spread, middle = _by_cut(
                values[c],
                order[line[c], : len(rows)],
                group,
                by_row,
                table,
                rules,
                sides,
                weight,
                units[c],
                direction[c],
            )
        spread = (term(weight, table) - spread) / _BITS
        found[c, 0], found[c, 2] = gain / weight, middle
        found[c, 1] = (
            (gain / spread if spread >= SMALL else 0.0) if rules.by_ratio else gain / weight
        )
        if gain >= 0 and counted[c]:
            average, valid = average + gain / weight, valid + 1
    gate = (average / valid - 0.001 if valid else np.inf) if rules.by_ratio else 0.0
    best, chosen = 0.0, -1
    for c in range(count):
        if found[c, 0] >= max(gate, rules.min_gain / weight):
            enter(kept, c, found[c, 0], found[c, 1])
            if found[c, 1] > best + SMALL:
                best, chosen = found[c, 1], c
    return chosen, found[chosen, 2]


@jit
def _by_category(
    column: Floats,
    levels: int,
    group: Indices,
    rows: Indices,
    by_row: Floats,
    table: Floats,
    rules: Rules,
    width: int,
) -> tuple[float, float]:
    """The gain in bits times the node's weight, or -1; and the sum of `x log x` over branches.

    The missing rows count as one more branch in the second, and are left out of the first.
    """
    tallies, absent = np.zeros((levels + 1, width + 1)), 0.0
    for row in rows:
        if column[row] != column[row]:
            absent += by_row[row]
            continue
        for level in (int(column[row]), levels):
            tallies[level, group[row]] += by_row[row]
            tallies[level, width] += by_row[row]
    gain, spread, large = 0.0, term(absent, table), 0
    for level in range(levels + 1):
        if tallies[level, width] == 0:
            continue
        impurity = term(tallies[level, width], table)
        for k in range(width):
            impurity -= term(tallies[level, k], table)
        gain += impurity if level == levels else -impurity
        if level < levels:
            spread += term(tallies[level, width], table)
            large += tallies[level, width] > max(rules.min_leaf - SMALL, 0.0)
    return (max(gain, 0.0) / _BITS if large > 1 else -1.0), spread


@inlined
def _by_cut(
    column: Floats,
    rows: Indices,
    group: Indices,
    by_row: Floats,
    table: Floats,
    rules: Rules,
    sides: Floats,
    weight: float,
    unit: float,
    direction: int,
) -> tuple[float, float, float]:
    """The same for a number's best cut, less the cost of naming it; and the middle of its gap.

    `sides` starts with no tallies on the left, and all on the right.
    """
    left, right, known, present = sides[0], sides[1], weight, len(rows)
    while present and column[rows[present - 1]] != column[rows[present - 1]]:
        present -= 1
        right[group[rows[present]]] -= by_row[rows[present]]
        known -= by_row[rows[present]]
    least = max(rules.min_leaf, min(0.1 * known / rules.classes, 25.0)) - SMALL
    terms, best, best_left, middle, cuts, left_weight = 0.0, 0.0, 0.0, 0.0, 0, 0.0
    for place in range(present - 1):
        row = rows[np.uint64(place)]
        k, moved, low, high = (
            group[row],
            by_row[row],
            column[row],
            column[rows[np.uint64(place + 1)]],
        )
        terms += term(left[k] + moved, table) - term(left[k], table)
        terms += term(right[k] - moved, table) - term(right[k], table)
        left[k], right[k], left_weight = left[k] + moved, right[k] - moved, left_weight + moved
        if low + _NEAREST * unit < high and least < left_weight < known - least:
            cuts += 1
            gain = (
                terms
                + term(known, table)
                - term(left_weight, table)
                - term(known - left_weight, table)
            )
            lean = left[-1] * (known - left_weight) - right[-1] * left_weight
            if gain > best + SMALL * weight * _BITS and direction * lean <= 0:
                halfway = low / 2 + high / 2
                best, best_left, middle = (
                    gain,
                    left_weight,
                    halfway if low <= halfway < high else low,
                )
    gain = (best - math.log(cuts)) / _BITS if cuts else -1.0
    spread = term(best_left, table) + term(known - best_left, table) + term(weight - known, table)
    return (gain if gain >= SMALL * weight else -1.0), spread, middle
