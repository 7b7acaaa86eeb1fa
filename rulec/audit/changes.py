"""The smallest change to one input that alters a row's outcome."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulec.evaluate import Evaluator
from rulec.ir import Feature, Leaf, Model, NumberSplit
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


def flips(evaluator: Evaluator, row: Floats) -> Iterator[Flip]:
    """One for each feature that can do it alone. It tries every cut that the row could meet."""
    model, search = evaluator.model, _Search(evaluator, row)
    for index in sorted(set(range(len(model.features))) - model.unused_features):
        kind = search.number if model.features[index].categories is None else search.category
        if found := kind(index):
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

    def number(self, index: int) -> Flip | None:
        own, points = self.row[index], np.unique(self._points(index))
        if math.isnan(own):
            return self._given(index, points)
        found = points[self.alters(index, points)]
        sides = (found[found >= own].min(initial=np.inf), found[found < own].max(initial=-np.inf))
        edges = [self._edge(index, own, each) for each in sides if math.isfinite(each)]
        if not edges:
            return None
        value = min(edges, key=lambda each: abs(each - own))
        return Flip(index, value, float(self.outcomes(index, np.array([value]))[0]))

    def _given(self, index: int, points: Floats) -> Flip | None:
        """Any value is a change, so this is the run of values that takes in the most cuts."""
        outcomes = self.outcomes(index, points)
        runs = np.split(np.arange(len(points)), np.flatnonzero(outcomes[1:] != outcomes[:-1]) + 1)
        if not (others := [run for run in runs if abs(outcomes[run[0]] - self.now) > 0]):
            return None
        first, last = max(others, key=len)[[0, -1]]
        low = float(points[first]) if first else -math.inf
        high = float(points[last]) if last + 1 < len(points) else math.inf
        return Flip(index, float(points[first or last]), float(outcomes[first]), span=(low, high))

    def _edge(self, index: int, own: float, found: float) -> float:
        """Between cuts, only arithmetic on the input can alter the outcome."""
        if (
            index not in self.model.computed_inputs
            or self.model.features[index].decimals is not None
        ):
            return float(found)
        if found > own:
            kept = last_true(lambda values: ~self.alters(index, values), own, found)
            return math.nextafter(float(kept[0]), math.inf)
        return float(last_true(lambda values: self.alters(index, values), found, own)[0])

    def _points(self, index: int) -> Floats:
        """Both sides of each cut, on the feature's steps if it declares any."""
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
        found = np.concatenate(points)
        return _on_steps(found[np.abs(found) <= _FAR], model.features[index])


def _both_sides(cuts: list[float]) -> Floats:
    return np.concatenate([found := np.unique(cuts), np.nextafter(found, np.inf)])


def _on_steps(values: Floats, feature: Feature) -> Floats:
    if feature.decimals is None:
        return values
    scale = 10.0**feature.decimals
    return np.asarray((np.rint(values * scale)[:, None] + [-1, 0, 1]).ravel() / scale)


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
