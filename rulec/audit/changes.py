"""The smallest change to one input that alters a row's outcome.

Each change is to a possible value, short enough to print in full, and is tried as it is printed.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from rulec.audit.possible import Possible
from rulec.evaluate import Evaluator
from rulec.formats.notation import comparisons
from rulec.formats.words import DIGITS, is_short
from rulec.ir import Leaf, Model, NumberSplit
from rulec.ir.offsets import offset_names
from rulec.ir.region import Span
from rulec.ir.tree import successors
from rulec.passes.bisection import last_true
from rulec.passes.flatten import Flags, Floats
from rulec.passes.paths import Step, branches, path_of
from rulec.verification.derived import operands, steered

_FAR = 1e15


@dataclass(frozen=True)
class Flip:
    feature: int
    value: float
    """The nearest that alters the outcome, encoded."""
    outcome: float
    others: tuple[int, ...] = ()
    """Further categories that give this outcome."""
    span: Span | None = None
    """For a number that was missing: the values around `value` that give it."""


def flips(evaluator: Evaluator, row: Floats, possible: Callable[[int], Possible]) -> Iterator[Flip]:
    """One for each feature that can do it alone. It tries every cut that the row could meet."""
    model, search = evaluator.model, _Search(evaluator, row)
    # Any change to a regressor's offset alters its value, so no change is the nearest.
    left_out = () if model.is_classifier else offset_names(model)
    for index in sorted(set(range(len(model.features))) - model.unused_features):
        if model.features[index].name in left_out:
            continue
        is_number = model.features[index].categories is None
        if found := search.number(index, possible(index)) if is_number else search.category(index):
            yield found


class _Search:
    def __init__(self, evaluator: Evaluator, row: Floats) -> None:
        self.evaluator, self.model, self.row = evaluator, evaluator.model, row
        (self.inputs,), self.now = evaluator.inputs(row[None]), self.outcomes(0, row[:1])[0]
        self.paths = [path_of(tree, self.model.inputs, self.inputs) for tree in self.model.trees]

    def outcomes(self, index: int, values: Floats) -> Floats:
        rows = np.tile(self.row, (len(values), 1))
        rows[:, index] = values
        return self.evaluator.answers(rows).predictions[:, 0]

    def alters(self, index: int, values: Floats) -> Flags:
        found = self.outcomes(index, values)
        return np.asarray((found != self.now) & ~np.isnan(found))

    def category(self, index: int) -> Flip | None:
        codes = np.arange(self.model.features[index].unseen_code, dtype=np.float64)
        if not len(found := codes[self.alters(index, codes)]):
            return None
        outcomes = self.outcomes(index, found)
        nearest = outcomes[np.abs(outcomes - self.now).argmin()]
        first, *others = found[outcomes == nearest].astype(int).tolist()
        return Flip(index, float(first), float(nearest), tuple(others))

    def outcome(self, index: int, value: float) -> float:
        return float(self.outcomes(index, np.array([value]))[0])

    def number(self, index: int, possible: Possible) -> Flip | None:
        own, points = float(self.row[index]), np.append(self._points(index), possible[:2])
        points = np.unique(possible.around(points[np.abs(points) <= _FAR]))
        if math.isnan(own):
            return self._given(index, points, possible)
        found = points[self.alters(index, points) & possible.holds(points)]
        sides = (found[found >= own].min(initial=np.inf), found[found < own].max(initial=-np.inf))
        edges = [self._edge(index, own, each, possible) for each in sides if math.isfinite(each)]
        if not edges:
            return None
        edge = min(edges, key=lambda each: abs(each - own))
        value = self._shortened(index, edge, possible, is_start=edge > own)
        return Flip(index, value, self.outcome(index, value))

    def _given(self, index: int, points: Floats, possible: Possible) -> Flip | None:
        """Any value is a change, so this is the run of values that takes in the most cuts."""
        outcomes, is_possible = self.outcomes(index, points), possible.holds(points)
        runs = np.split(np.arange(len(points)), np.flatnonzero(outcomes[1:] != outcomes[:-1]) + 1)
        others = [run for run in runs if abs(outcomes[run[0]] - self.now) > 0]
        run = max(others, key=lambda each: is_possible[each].sum(), default=None)
        if run is None or not is_possible[run].any():
            return None
        first, last, (low, high) = run[0], run[-1], (-math.inf, math.inf)
        if first:
            low = self._shortened(index, float(points[first]), possible, is_start=True)
        if last + 1 < len(points):
            high = self._shortened(index, float(points[last]), possible, is_start=False)
        low, high = (low, high) if low <= high else points[[first, last]].tolist()
        value = np.clip(points[run[is_possible[run]][0 if first else -1]], low, high)
        return Flip(index, float(value), float(outcomes[first]), span=(low, high))

    def _edge(self, index: int, own: float, found: float, possible: Possible) -> float:
        """Between cuts, only arithmetic on the input can alter the outcome."""
        if index not in self.model.computed_inputs:
            return float(found)

        def alters(values: Floats) -> Flags:
            steps = possible.nearest(values)
            is_on_the_way = ((steps > own) == (found > own)) & possible.holds(steps)
            return np.asarray(self.alters(index, steps) & is_on_the_way)

        if found > own:
            edge = np.nextafter(last_true(lambda values: ~alters(values), own, found), np.inf)
        else:
            edge = last_true(alters, found, own)
        return float(possible.nearest(edge)[0]) if alters(edge)[0] else float(found)

    def _shortened(self, index: int, edge: float, possible: Possible, *, is_start: bool) -> float:
        """Round the start or end of a run of values inwards, as far as the outcome stays."""
        if possible.decimals is not None:
            return edge
        ((op, limit),) = comparisons((edge, math.inf) if is_start else (-math.inf, edge))
        rounding, wanted = ROUND_CEILING if is_start else ROUND_FLOOR, self.outcome(index, edge)
        rounded = (Context(n, rounding).create_decimal(repr(limit)) for n in range(DIGITS, 17))
        zero = [0.0] if abs(limit) < 1e-30 else []  # LightGBM writes zero as 1e-35.
        for near in [*zero, *([limit] if is_short(limit) else map(float, rounded))]:
            value = near if "=" in op else math.nextafter(near, math.inf if is_start else -math.inf)
            if possible.low <= value <= possible.high and self.outcome(index, value) == wanted:
                return value
        return edge

    def _points(self, index: int) -> Floats:
        """Both sides of each cut."""
        model, count = self.model, len(self.model.features)
        derived = [at for at in range(count, len(model.inputs)) if index in operands(model, at)]
        cuts = _cuts_met(model, self.paths, self.inputs, {index, *derived})
        points = [_both_sides(cuts.get(index, [0.0]))]
        for at in derived:
            wanted = np.tile(self.inputs, (len(values := _both_sides(cuts.get(at, [0.0]))), 1))
            wanted[:, at] = values
            points += (
                rows[moved, index] for rows, moved in steered(self.evaluator, wanted, index, at)
            )
        points.append(np.array([-_FAR, _FAR] if index in model.linear_inputs else []))
        return np.concatenate(points)


def _both_sides(cuts: list[float]) -> Floats:
    return np.concatenate([found := np.unique(cuts), np.nextafter(found, np.inf)])


def _cuts_met(
    model: Model, paths: list[list[Step]], inputs: Floats, free: set[int]
) -> dict[int, list[float]]:
    """The cuts that the row can meet while only the `free` inputs change."""
    cuts: dict[int, list[float]] = {}
    for tree, path in zip(model.trees, paths, strict=True):
        pending = [step.split for step in path if step.input in free][:1]
        while pending:
            if isinstance(node := tree.nodes[pending.pop()], Leaf):
                continue
            if node.input in free and isinstance(node, NumberSplit):
                cuts.setdefault(node.input, [0.0]).extend(node.cuts)
                pending += successors(node)
            else:
                own = float(inputs[node.input])
                pending += (
                    c for c, part in branches(node, model.inputs[node.input]) if own in part
                )
    return cuts
