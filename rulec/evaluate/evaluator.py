"""From encoded rows to answers."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.evaluate.answers import Answers
from rulec.evaluate.formulas import OPERATIONS, REPRODUCIBLE, Operations, Scope
from rulec.ir import Model, Name
from rulec.passes.flatten import Flags, Floats, Ints, flatten
from rulec.passes.lower import lower_formulas
from rulec.passes.simplify import name_rules

_BLOCK, _BLOCK_CELLS = 512, 32_000
"""Rows that go down the trees together: few enough to stay in the processor's cache."""


def _blocks(rows: Floats) -> list[slice]:
    step = min(_BLOCK, _BLOCK_CELLS // rows.shape[1] + 1)
    return [slice(start, start + step) for start in range(0, len(rows), step)]


class Evaluator:
    """Rows are a matrix with a column per feature: numbers, category codes, and NaN if missing."""

    def __init__(self, model: Model) -> None:
        self.original, self.model = model, lower_formulas(name_rules(model))
        self.flat = flatten(self.model)
        self._linear = self.flat.linear_terms()
        self._is_guarded = any(each.is_guarded for each in model.features)
        self._required = np.array([each.required for each in model.features])
        codes = [each.unseen_code if each.refuses_unseen else np.nan for each in model.features]
        self._refused_code = np.array(codes, dtype=np.float64)
        self._base = self.flat.base[:, None].astype(model.precision)

    def answers(self, rows: Floats) -> Answers:
        return self._finish(*self.sums(rows), self.refused(rows), OPERATIONS)

    def leaf_answers(self) -> Answers:
        """For a single tree: the answer of each of `flat.leaves`."""
        precision, count = self.model.precision, len(self.flat.leaves)
        sums = self.flat.base.astype(precision) + self.flat.values.astype(precision)
        leaves, refused = np.arange(count), np.zeros(count, dtype=np.bool_)
        return self._finish(self.named(sums[None].astype(float)), leaves, refused, REPRODUCIBLE)

    def sums(self, rows: Floats) -> tuple[dict[str, Floats], Ints]:
        """A column for each sum, and each row's leaf in the first tree."""
        if 0 < len(rows) <= _BLOCK:
            sums, first_leaves = self._block_sums(rows)
        else:
            sums = np.empty((len(self.flat.base), len(rows), self.flat.base.shape[1]))
            first_leaves = np.empty(len(rows), dtype=np.int64)
            for block in _blocks(rows):
                sums[:, block], first_leaves[block] = self._block_sums(rows[block])
        return self.named(sums), first_leaves

    def starting_sums(self, rows: int) -> Floats:
        """By ensemble, row and sum, in the model's precision."""
        return self._base.repeat(rows, 1)

    def refusals(self, rows: Floats) -> Flags:
        """The cells for which the model has no answer."""
        return np.asarray((np.isnan(rows) & self._required) | (rows == self._refused_code))

    def refused(self, rows: Floats) -> Flags:
        """The rows that have such a cell."""
        if not self._is_guarded:
            return np.zeros(len(rows), dtype=np.bool_)
        return np.asarray(self.refusals(rows).any(axis=1))

    def inputs(self, rows: Floats) -> Floats:
        """The rows with the derived inputs appended."""
        model = self.model
        if not model.derived:
            return np.ascontiguousarray(rows)
        columns = {feature.name: rows[:, index] for index, feature in enumerate(model.features)}
        names = [Name(each.name) for each in model.inputs]
        return Scope(columns, model.derived).table(names, len(rows))

    def walk(self, rows: Floats) -> Iterator[tuple[slice, Floats, Ints]]:
        """Block by block: its place, its inputs, and the leaves reached with a line per tree."""
        find_leaves, _, tests = self._loops
        for block in _blocks(rows):
            inputs = self.inputs(rows[block])
            yield block, inputs, find_leaves(tests, self.flat.root, inputs)

    def _block_sums(self, rows: Floats) -> tuple[Floats, Ints]:
        (find_leaves, add_leaves, tests), flat, inputs = self._loops, self.flat, self.inputs(rows)
        leaves = find_leaves(tests, flat.root, inputs)
        running = self.starting_sums(len(rows))
        add_leaves(leaves, flat.values, flat.first_tree, self._linear, inputs, running)
        return running.astype(np.float64, copy=False), leaves[0]

    @cached_property
    def _loops(self) -> tuple[Any, Any, Any]:
        """Loading numba takes a while, so it waits for rows. A plain tuple is quickest to pass."""
        from rulec.evaluate.walk import Tests, add_leaves, find_leaves

        return find_leaves, add_leaves, tuple(Tests.of(self.flat))

    @cached_property
    def _rule_ids(self) -> NDArray[np.object_] | None:
        return np.array(ids, dtype=object) if (ids := self.flat.rule_ids) else None

    def named(self, sums: Floats) -> dict[str, Floats]:
        """The column of each sum."""
        width = sums.shape[2]
        return {name: sums[at // width, :, at % width] for name, at in self.flat.sum_place.items()}

    def _finish(
        self, sums: Mapping[str, Floats], leaves: Ints, refused: Flags, operations: Operations
    ) -> Answers:
        model = self.model
        scope = Scope(sums, model.formulas, operations)
        predictions, probabilities, scores = tables = [
            scope.table(exprs, len(leaves))
            for exprs in (model.predictions, model.probabilities, model.scores)
        ]
        if model.rule:
            leaves = scope.table([model.rule.value], len(leaves))[:, 0].astype(np.int64)
        rules = None if self._rule_ids is None else self._rule_ids[leaves]
        if refused.any():
            for table in tables:
                table[refused] = np.nan
            if rules is not None:
                rules[refused] = None
        return Answers(
            predictions,
            probabilities if model.probabilities else None,
            scores if model.scores else None,
            rules,
        )
