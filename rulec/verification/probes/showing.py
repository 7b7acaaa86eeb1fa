"""Choosing probes by simulation: a row is kept if a wrong turn on it would change an answer.

Two leaves that differ are not enough. A knock-out may give the outcome that the model would have
given anyway, and a reason counts only among the first four of a declined row. So each wrong turn is
played through the model's formulas, and rows are varied until they stop showing anything new.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from rulec.evaluate.formulas import Scope
from rulec.ir import Leaf
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.verification.probes.space import Boxes, Space
from rulec.verification.probes.steering import steer
from rulec.verification.probes.turns import Turn

_COPIES, _COPIED_ROWS, _KEPT_COPIES = 48, 20_000, 24
"""With derived inputs: how many rows of varied operands each turn gets, in all, and keeps."""
_ROUNDS, _IDLE_ROUNDS = 40, 3
_ROUND_ROWS, _ROUND_WORK, _MOST_FOUND = 10_000, 2_000_000, 20_000
"""A round varies up to this many rows, and rows times trees; and all rounds keep this many."""


class Showing:
    """The rows that were kept, each with its turn and the results that the turn would change.

    `is_declined` is for the model of the reasons, whose results only a declined row is given.
    """

    def __init__(
        self,
        space: Space,
        turns: Sequence[Turn],
        is_declined: Callable[[Floats], Flags] | None = None,
    ) -> None:
        self.space, self.turns, self._is_declined = space, turns, is_declined
        self._random, self._seen = np.random.default_rng(0), set[bytes]()
        model = space.model
        self.rows = np.empty((0, len(model.inputs)))
        self.turn_of = np.empty(0, dtype=np.int64)
        self.changes = np.empty((0, len(model.results) + 1), dtype=np.bool_)
        """A column for each of the model's `results`, and then one for the leaf's id."""

        self._wanted = np.array([turn.row for turn in turns]).reshape(len(turns), len(model.inputs))
        self._input = np.array([turn.input for turn in turns], dtype=np.int64)
        self._sites = np.array([(*turn.branch, turn.rival) for turn in turns]).reshape(-1, 3)
        self._starts = self._real_rows()
        self._keep(*self._starts)

    @cached_property
    def boxes(self) -> Boxes:
        return Boxes([turn.box for turn in self.turns], len(self.space.model.inputs))

    @cached_property
    def leaf_of(self) -> Ints:
        """For each turn, a number that it shares with those whose rows reach the same leaf."""
        numbers: dict[tuple[int, int | None], int] = {}
        keys = ((turn.branch[0], turn.leaves[0] if turn.leaves else None) for turn in self.turns)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)

    @property
    def without_rows(self) -> Ints:
        """The turns for which no operands were found that give the derived inputs' values."""
        return np.setdiff1d(np.arange(len(self.turns)), self._starts[1])

    def explore(self) -> None:
        """Vary the rows within their boxes, as a coverage-guided fuzzer would."""
        limit, idle = len(self.rows) + _MOST_FOUND, 0
        count = min(_ROUND_ROWS, _ROUND_WORK // len(self.space.evaluator.flat.root) + 1)
        for _ in range(_ROUNDS if len(self.rows) else 0):
            rows = np.vstack([self._starts[0], self.rows])
            turn_of = np.concatenate([self._starts[1], self.turn_of])
            chosen = self._random.integers(len(rows), size=min(count, 8 * len(rows)))
            before = len(self.rows)
            self._keep(*self._varied(rows[chosen], turn_of[chosen]))
            idle = idle + 1 if len(self.rows) == before else 0
            if idle == _IDLE_ROUNDS or len(self.rows) > limit:
                return

    def _real_rows(self) -> tuple[Floats, Ints]:
        turn_of = np.arange(len(self.turns))
        if not self.space.model.derived or not self.turns:
            return self._wanted, turn_of
        turn_of = np.tile(turn_of, min(max(_COPIED_ROWS // len(turn_of), 2), _COPIES))
        wanted, pinned = self._wanted[turn_of], self._input[turn_of]
        rows = steer(self.space, self.boxes, turn_of, wanted, pinned, self._random)
        inside = self.boxes.allow_rows(turn_of, rows).all(axis=1)
        return rows[inside], turn_of[inside]

    def _varied(self, rows: Floats, turn_of: Ints) -> tuple[Floats, Ints]:
        """Half the rows take on another turn's conditions, and half get a few random values."""
        random, count, width = self._random, *rows.shape
        others = random.integers(len(self._starts[0]), size=count)
        borrows = random.random((count, 1)) < 0.5
        donors = np.where(borrows, self._starts[0][others], self.space.random_rows(count, random))
        moves = np.where(
            borrows,
            self.boxes.bounded(self._starts[1][others]),
            random.random(rows.shape) < random.choice([1.5 / width, 0.5], (count, 1)),
        )
        pinned = np.arange(count), self._input[turn_of]
        moves[pinned] = False
        moves &= self.boxes.allow_rows(turn_of, donors)
        varied = self.space.inputs_of(np.where(moves, donors, rows))
        if not self.space.model.derived:
            return varied, turn_of
        stays = np.isclose(varied[pinned], rows[pinned], rtol=0, atol=0, equal_nan=True)
        stays &= self.boxes.allow_rows(turn_of, varied).all(axis=1)
        return varied[stays], turn_of[stays]

    def _keep(self, rows: Floats, turn_of: Ints) -> None:
        """Keep each row that is the first of its turn and value to change just those results."""
        results, changes = self._simulate(rows, turn_of)
        value = self._wanted[turn_of, self._input[turn_of]]
        # Rounding can differ from one pair of operands to the next, so a derived limit gets many.
        copy = self._random.integers(_KEPT_COPIES, size=len(rows))
        copy[self._input[turn_of] < len(self.space.model.features)] = 0
        bits = np.packbits(changes, axis=1)
        is_new = self._firsts(np.column_stack([self._sites[turn_of], value, copy, bits]))
        if self._is_declined:  # The order of two reasons shows only where both are given.
            shows = changes.any(axis=1)
            for rank in range(results.shape[1] - 1):
                is_new[shows] |= self._firsts(results[shows, rank : rank + 2])
            is_new &= shows
        self.rows = np.vstack([self.rows, rows[is_new]])
        self.turn_of = np.concatenate([self.turn_of, turn_of[is_new]])
        self.changes = np.vstack([self.changes, changes[is_new]])

    def _firsts(self, keys: Floats) -> Flags:
        is_first = np.zeros(len(keys), dtype=np.bool_)
        for place, key in enumerate(cast(list[bytes], as_bytes(keys).tolist())):
            if key not in self._seen:
                is_first[place] = True
                self._seen.add(key)
        return is_first

    def _simulate(self, rows: Floats, turn_of: Ints) -> tuple[Floats, Flags]:
        """Each row's results, and which of them its wrong turn would change."""
        evaluator, model = self.space.evaluator, self.space.model
        features = np.ascontiguousarray(rows[:, : len(model.features)])
        sums, (right, wrong, renamed) = evaluator.sums(features)[0], self._leaves
        ensemble_of = np.searchsorted(evaluator.flat.first_tree, self._sites[turn_of, 0], "right")
        faulty = {}
        for number, ensemble in enumerate(model.ensembles, start=1):
            for column, name in enumerate(ensemble.sums):
                old, new = right[turn_of, column], wrong[turn_of, column]
                moved = (sums[name] - old + new).astype(model.precision)
                faulty[name] = np.where((ensemble_of == number) & (old != new), moved, sums[name])
        true, false = (
            Scope(each, model.formulas).table(model.results, len(rows)) for each in (sums, faulty)
        )
        differs = (true != false) & ~(np.isnan(true) & np.isnan(false))
        changes = np.column_stack([differs, renamed[turn_of]])
        if self._is_declined:
            changes = np.column_stack([differs, np.zeros_like(renamed[turn_of])])
            changes &= self._is_declined(features)[:, None]
        return true, changes

    @cached_property
    def _leaves(self) -> tuple[Floats, Floats, Flags]:
        """By turn: the right leaf's values, the wrong one's, and whether their ids differ."""
        trees, width = list(self.space.model.trees), self.space.evaluator.flat.values.shape[1]
        values = np.zeros((2, len(self.turns), width))
        renamed = np.zeros(len(self.turns), dtype=np.bool_)
        for place, turn in enumerate(self.turns):
            pair = [cast(Leaf, trees[turn.branch[0]].nodes[at]) for at in turn.leaves or ()]
            for side, leaf in enumerate(pair):
                values[side, place, : len(leaf.values)] = _values_on(leaf, turn.row)
            renamed[place] = len({leaf.id for leaf in pair}) > 1
        return values[0], values[1], renamed & bool(self.space.model.single_tree)


def as_bytes(table: Floats) -> np.ndarray[tuple[int], np.dtype[np.void]]:
    """Each row as one value, by which NaN equals NaN."""
    table = np.ascontiguousarray(table, dtype=np.float64)
    return table.view(f"V{8 * table.shape[1]}").ravel()


def _values_on(leaf: Leaf, row: Sequence[float]) -> Sequence[float]:
    if leaf.linear:
        total = leaf.linear.constant + sum(weight * row[at] for at, weight in leaf.linear.terms)
        return leaf.values if np.isnan(total) else [total]
    return leaf.values
