"""A model that predicts for users' tables."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.errors import RulecError
from rulec.evaluate.answers import Answers, labels
from rulec.evaluate.dtypes import types_key
from rulec.evaluate.evaluator import Evaluator
from rulec.evaluate.rows import Table, check_types, encode, select
from rulec.evaluate.scorer import Kind, Scorer
from rulec.evaluate.shortcut import Shortcut
from rulec.ir import Model
from rulec.ir.dtypes import LIGHTGBM
from rulec.passes.flatten import Floats


class Predictor:
    """Columns are matched by name. A row that has no answer raises `RulecError`."""

    def __init__(self, model: Model) -> None:
        self.ir = model
        self._has_types = any(each.column_type for each in model.features)
        self._accepted: object = None
        """The columns and types that last passed the check, which costs more than scoring a row."""

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.ir)

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.ir.features]

    @property
    def classes(self) -> Any:
        """The labels; a list of them for each of several outputs; None for a regressor."""
        each = [list(output.classes) for output in self.ir.outputs]
        return None if not self.ir.is_classifier else each if len(each) > 1 else each[0]

    def predict(self, table: Table) -> NDArray[Any]:
        """The label or value of each row, with a column for each of several outputs."""
        columns = self._outcomes(self._results(table, "predictions"))
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def predict_proba(self, table: Table) -> Any:
        """A column for each class; a list of such matrices for several outputs."""
        if not self.ir.probabilities:
            raise RulecError("this model gives no probabilities; use predict")
        probabilities, outputs = self._results(table, "probabilities"), self.ir.outputs
        if len(outputs) == 1:
            return probabilities
        return np.hsplit(
            probabilities, np.cumsum([len(each.probabilities) for each in outputs])[:-1]
        )

    def raw_scores(self, table: Table) -> Floats:
        """The scores before any link, with a column for each."""
        if not self.ir.scores:
            raise RulecError("this model gives no raw scores; use predict")
        return self._results(table, "scores")

    def encode(self, table: Table) -> Floats:
        """The rows as the evaluator takes them."""
        rows = self._shortcut.encode(table)
        is_plain_row = rows is not None and type(table) is dict  # Python's numbers have no types.
        if self._has_types and not is_plain_row:
            self._check_types(table := list(table) if isinstance(table, Iterator) else table)
        return encode(table, self.ir.features, self.ir.unused_features) if rows is None else rows

    def outcomes(self, answers: Answers) -> list[NDArray[Any]]:
        """Each output's column of labels or values."""
        return self._outcomes(answers.predictions)

    def refusal(self, table: Table, rows: Floats) -> str | None:
        """Why the first row without an answer has none."""
        if not len(refused := np.argwhere(self.evaluator.refusals(rows))):
            return None
        row, index = refused[0]
        frame, name = select(table, self.ir.features), self.ir.features[index].name
        (value,) = frame.iloc[[row], index].tolist()
        cause = (
            "a missing value" if np.isnan(rows[row, index]) else f"the unseen category {value!r}"
        )
        place = f"{frame.index.name or 'row'} {frame.index[row]}, column {name!r}"
        return f"{place}: the model has no answer for {cause}"

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.evaluator)

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self.ir.features)

    def _check_types(self, table: Table) -> None:
        key = types_key(table)
        if key is None or key != self._accepted:
            check_types(table, self.ir)
            steps = {each.column_type.step for each in self.ir.features if each.column_type}
            self._accepted = None if LIGHTGBM in steps else key  # There the values count too.

    def _results(self, table: Table, kind: Kind) -> Floats:
        rows = self.encode(table := list(table) if isinstance(table, Iterator) else table)
        if self.evaluator.refused(rows).any():
            raise RulecError(self.refusal(table, rows))
        return self._scorer.table(rows, kind)

    def _outcomes(self, predictions: Floats) -> list[NDArray[Any]]:
        pairs = enumerate(self.ir.outputs)
        return [
            labels(predictions[:, k], e.classes) if e.classes else predictions[:, k]
            for k, e in pairs
        ]
