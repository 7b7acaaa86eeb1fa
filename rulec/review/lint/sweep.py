"""Looking for a breach of a direction, by moving its input across every cut in many rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from rulec.evaluate import Evaluator
from rulec.evaluate.source import HUGE
from rulec.formats.notation import word
from rulec.ir import Box, Numbers
from rulec.ir.region import above
from rulec.passes.bisection import last_true
from rulec.passes.boxes import meet
from rulec.passes.declared import cuts_of
from rulec.passes.flatten import Floats, Ints
from rulec.review.examples import Examples
from rulec.review.lint.directions import Direction, Step, tell
from rulec.review.lint.findings import Check, Finding
from rulec.review.lint.subject import Subject
from rulec.review.lint.trends import Trends
from rulec.verification.derived import operands

_ROWS, _CUTS, _DERIVED_CUTS = 500, 200, 40
_SIZES = (1e3, 1e4, 1e1, 1e6)
"""Operands are also tried from these sizes, since a ratio's cuts say nothing of their scale."""
_ROUND = [float(f"{digit}e{power}") for power in range(-3, 10) for digit in (1, 2, 5)]
_NEAR_ZERO = 1e-30


class Sweep:
    def __init__(self, subject: Subject, direction: Direction) -> None:
        self._subject, self._direction, index = subject, direction, direction.input
        self._evaluator, model = subject.evaluator, subject.evaluator.original
        if (made := index + 1 - len(model.features)) > 0:  # A derived input moves as if given.
            model = replace(model, features=model.inputs[: index + 1], derived=model.derived[made:])
            self._evaluator = Evaluator(model)
        self._model, self._examples = model, Examples(model, subject.cuts)
        self._dependents = Trends(model, index).dependents
        self._operands = sorted({at for each in self._dependents for at in operands(model, each)})
        self.unsigned = [
            at
            for at in (self._operands or model.linear_inputs & {index})
            if min([*(model.inputs[at].range or [0]), *self._cuts(at)]) > -_NEAR_ZERO
        ]
        """The operands that are never negative, as far as their range in training and cuts tell."""

    def breaches(self, suspects: Sequence[Box] = ()) -> Iterator[Finding]:
        """The worst step between each two rules, in rows from `suspects`, or from anywhere."""
        direction, rows = self._direction, self._rows(suspects)
        owners, values = self._values(rows, suspects)
        rows = rows[owners]
        rows[:, direction.input] = values
        answers = self._evaluator.answers(rows)
        outcomes = answers.predictions[:, direction.output]
        ends = [*accumulate((len(each.probabilities) for each in self._model.outputs), initial=0)]
        chances = rows[:, :0] if answers.probabilities is None else answers.probabilities
        own = chances[:, ends[direction.output] : ends[direction.output + 1]]
        risks = direction.risks(outcomes, own)
        risks[~answers.valid] = np.nan

        falls = np.nan_to_num(-direction.sign * np.diff(risks, axis=0)).max(axis=1)
        falls[np.diff(owners) != 0] = 0  # From the end of one sweep to the start of the next.
        rounding = 1e-6 if self._model.precision == "float32" else 1e-12
        noise = 0 if self._subject.is_table else rounding * np.nanmax(np.abs(risks), initial=0)
        found = np.flatnonzero(falls > noise)
        is_negative = np.asarray((rows[:, self.unsigned] < 0).any(axis=1))
        if not is_negative[found].all():
            found = found[~is_negative[found]]
        told = set[tuple[str, ...]]()
        for at in found[np.argsort(-falls[found], kind="stable")].tolist():
            pair, rules = slice(at, at + 2), answers.rules
            ids = tuple(rules[pair]) if self._subject.is_table and rules is not None else ()
            if ids not in told:
                told.add(ids)
                low, high = values[pair].tolist()
                step = Step((low, high), outcomes[pair].tolist(), risks[pair])
                yield self._finding(step, rows[at], ids)

    def _finding(self, step: Step, row: Floats, ids: tuple[str, ...]) -> Finding:
        subject, model, index = self._subject, self._model, self._direction.input
        others = {each: model.inputs[each].domain for each in subject.read - {index}}
        example = self._examples.example(row, others)
        example.pop(model.inputs[index].name, None)
        message = tell(model, self._direction, step)
        message += f" ({' to '.join(map(word, ids))})" if ids else ""
        if negative := [word(model.inputs[at].name) for at in self.unsigned if row[at] < 0]:
            message += f"; this takes a negative {negative[0]}, which a knock-out could rule out"
        line = subject.line("rule", ids[1]) if ids else None
        return Finding(Check.MONOTONE, message, not negative, ids, line, subject.shown(example))

    def _rows(self, suspects: Sequence[Box]) -> Floats:
        sized: list[Box] = []
        for size in _SIZES if self._operands else ():
            large = Numbers(((size, HUGE),))
            sized += [dict.fromkeys(self._operands, large), {self._direction.input: large}]
        sized.append({})
        if not suspects:
            return self._examples.scattered((sized * _ROWS)[:_ROWS])
        boxes = [box for size in sized for each in suspects if (box := meet(each, size))]
        return np.vstack([self._examples.inside(boxes)[0], self._examples.scattered(boxes[:_ROWS])])

    def _cuts(self, index: int, most: int = _CUTS) -> list[float]:
        cuts = sorted(each for each in self._subject.cuts.get(index, ()) if abs(each) < HUGE)
        return cuts[:: len(cuts) // most + 1]

    def _values(self, rows: Floats, suspects: Sequence[Box]) -> tuple[Ints, Floats]:
        """The values to try and the row that each is for, in ascending order of both."""
        index = self._direction.input
        common = {0.0, *self._cuts(index), *map(above, self._cuts(index))}
        if index in self._model.computed_inputs:
            common |= {*_ROUND, *(-each for each in _ROUND)}
        # A divisor such as Income - Rent is zero where the input equals another operand.
        poles = np.nan_to_num(rows[:, [at for at in self._operands if at != index]])
        near = (poles * factor for factor in (0.999, 1, 1.001, -0.999, -1, -1.001))
        grid = np.sort(np.hstack([np.tile(sorted(common), (len(rows), 1)), *near]), axis=1)
        owners = np.repeat(np.arange(len(rows)), grid.shape[1])
        parts = [(owners, grid.ravel())]
        for axis in self._dependents:
            suspected = self._subject.cuts.get(axis, set()).intersection(cuts_of(suspects, axis))
            cuts = np.array(sorted({*self._cuts(axis, _DERIVED_CUTS), *suspected}))
            parts += self._crossings(rows, grid, axis, cuts)
        owners, values = (np.concatenate(each) for each in zip(*parts, strict=True))
        if (decimals := self._model.inputs[index].decimals) is not None:
            steps = [toward(values * 10**decimals) / 10**decimals for toward in (np.floor, np.ceil)]
            owners, values = np.tile(owners, 2), np.concatenate(steps)
        order = np.lexsort((values, owners))
        return owners[order], values[order] + 0.0

    def _crossings(
        self, rows: Floats, grid: Floats, axis: int, cuts: Floats
    ) -> list[tuple[Ints, Floats]]:
        """The two doubles on either side of each place where a derived input passes a cut."""

        def derived(owners: Ints, values: Floats) -> Floats:
            moved = rows[owners]
            moved[:, self._direction.input] = values
            return self._evaluator.inputs(moved)[:, axis]

        coarse = derived(np.repeat(np.arange(len(rows)), grid.shape[1]), grid.ravel())
        is_under = coarse.reshape(grid.shape)[:, :, None] <= cuts
        owners, column, cut = np.nonzero(is_under[:, :-1] != is_under[:, 1:])
        start, low, high = (
            is_under[owners, column, cut],
            *(grid[owners, column + n] for n in (0, 1)),
        )
        edges = last_true(lambda values: (derived(owners, values) <= cuts[cut]) == start, low, high)
        is_plain = np.abs(edges) > _NEAR_ZERO  # The grid already has the jump at zero.
        owners, edges = owners[is_plain], edges[is_plain]
        return [(owners, edges), (owners, np.nextafter(edges, np.inf))]
