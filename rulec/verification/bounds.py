"""How far a result that comes after `exp` may be from Python's, as docs/promise.md states it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.formulas import Scope
from rulec.evaluate.intervals import INTERVALS, Interval, interval
from rulec.ir import Expr
from rulec.ir.formula import INEXACT, operations
from rulec.passes.contest import find_contest
from rulec.passes.flatten import Flags, Floats

AFTER_EXP = 1e-14
AFTER_FLOAT32_EXP = 1e-6
_UNDERFLOW = 1e-37


class Bounds:
    """A calibration can magnify the error of an `exp` before it, so bounds are per row."""

    def __init__(self, evaluator: Evaluator, rows: Floats, truth: Answers) -> None:
        self.model, self.truth = evaluator.model, truth
        self._evaluator, self._rows = evaluator, rows
        self._after_exp = AFTER_FLOAT32_EXP if self.model.precision == "float32" else AFTER_EXP

    @cached_property
    def values(self) -> Floats | float:
        if self.model.is_classifier:
            return 0.0
        size = np.abs(np.nan_to_num(self.truth.predictions))
        bound = self._error(self.model.predictions) * (size + _UNDERFLOW)
        for place, value in enumerate(self.model.predictions):
            if self._error([value]):  # A sum that is near zero keeps the errors of its terms.
                low, high = interval(self._scope[value])
                with np.errstate(invalid="ignore"):
                    spread = np.nan_to_num(high - low, posinf=0.0)
                bound[:, place] = np.maximum(bound[:, place], spread)
        return bound

    @cached_property
    def probabilities(self) -> Floats:
        chances = self.model.probabilities
        bound = np.zeros((len(self._rows), len(chances)))
        for place, chance in enumerate(chances):
            if error := self._error([chance]):
                low, high = interval(self._scope[chance])
                bound[:, place] = error + np.nan_to_num(high - low)
        return bound

    @cached_property
    def lead(self) -> Floats:
        """How far the largest score of the model's contest is ahead of the next."""
        if not (contest := find_contest(self._evaluator.original)):
            return np.full(len(self._rows), np.inf)
        scope = Scope(self._evaluator.sums(self._rows)[0], self.model.formulas)
        scores = np.sort(scope.table(contest.scores, len(self._rows)))
        return np.asarray(scores[:, -1] - scores[:, -2])

    def near_ties(self, predictions: Floats) -> Flags:
        """Where a label is not Python's, but an `exp` within the bound could have chosen it."""
        ties, first = np.zeros(predictions.shape, dtype=np.bool_), 0
        for place, output in enumerate(
            self._evaluator.original.outputs if self.model.is_classifier else ()
        ):
            own = slice(first, first := first + len(output.probabilities))
            chosen, decision = predictions[:, place], self.model.outputs[place].value
            if (
                getattr(output.value, "op", None) == "argmax"
                and self.truth.probabilities is not None
            ):
                chances, slack = self.truth.probabilities[:, own], self.probabilities[:, own]
                close = (chances + slack >= (chances - slack).max(axis=1, keepdims=True)) & (
                    slack > 0
                )
                ties[:, place] = (close & (chosen[:, None] == np.arange(close.shape[1]))).any(
                    axis=1
                )
            elif self._error([decision]):
                low, high = interval(self._scope[decision])
                ties[:, place] = (low < high) & (low <= chosen) & (chosen <= high)
        return np.asarray(
            ties & (predictions != self.truth.predictions) & self.truth.valid[:, None]
        )

    def _error(self, results: Sequence[Expr]) -> float:
        return self._after_exp if operations(self.model.formulas, results) & INEXACT else 0.0

    @cached_property
    def _scope(self) -> Scope:
        """The formulas over intervals, in which each `exp` and `log` is a few steps off."""
        off = self._after_exp / 8

        def widened(op: str) -> Callable[[Any], Interval]:
            def apply(value: Any) -> Interval:
                low, high = INTERVALS[op](value)
                return Interval(low - off * np.abs(low), high + off * np.abs(high))

            return apply

        inexact = {**INTERVALS, **{op: widened(op) for op in INEXACT}}
        return Scope(self._evaluator.sums(self._rows)[0], self.model.formulas, inexact)
