"""A model that predicts for users' tables."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.errors import RulecError
from rulec.evaluate.answers import Answers, labels
from rulec.evaluate.evaluator import Evaluator
from rulec.evaluate.rows import Table, as_frame, encode, select
from rulec.ir import Model
from rulec.passes.flatten import Floats


class Predictor:
    """Columns are matched by name. A row that has no answer raises `RulecError`."""

    def __init__(self, model: Model) -> None:
        self.ir = model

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
        columns = self.outcomes(self._answers(table))
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def predict_proba(self, table: Table) -> Any:
        """A column for each class; a list of such matrices for several outputs."""
        if (probabilities := self._answers(table).probabilities) is None:
            raise RulecError("this model gives no probabilities; use predict")
        ends = np.cumsum([len(output.probabilities) for output in self.ir.outputs])
        return probabilities if len(ends) == 1 else np.hsplit(probabilities, ends[:-1])

    def raw_scores(self, table: Table) -> Floats:
        """The scores before any link, with a column for each."""
        if (scores := self._answers(table).scores) is None:
            raise RulecError("this model gives no raw scores; use predict")
        return scores

    def encode(self, table: Table) -> Floats:
        """The rows as the evaluator takes them."""
        return encode(table, self.ir.features, self.ir.unused_features)

    def outcomes(self, answers: Answers) -> list[NDArray[Any]]:
        """Each output's column of labels or values."""
        pairs = zip(self.ir.outputs, answers.predictions.T, strict=True)
        return [labels(column, each.classes) if each.classes else column for each, column in pairs]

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

    def _answers(self, table: Table) -> Answers:
        rows = self.encode(frame := as_frame(table))
        answers = self.evaluator.answers(rows)
        if not answers.valid.all() and (refusal := self.refusal(frame, rows)):
            raise RulecError(refusal)
        return answers
