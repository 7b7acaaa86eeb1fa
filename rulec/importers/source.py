"""Asking an imported object for its own answers."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.evaluate import Answers
from rulec.evaluate.answers import positions
from rulec.importers.assembly import Assembly, Head, Replies
from rulec.importers.folding.columns import Inputs, Raw
from rulec.importers.folding.maps import Rounded
from rulec.ir import Label, Model
from rulec.ir.dtypes import NARROW
from rulec.passes.dtypes import dtypes_of, is_declared, was_integer_array
from rulec.passes.flatten import Floats


@contextmanager
def quietly() -> Iterator[None]:
    """Without warnings, and on one thread: with several, a forest adds its trees in any order."""
    import joblib

    with (
        joblib.parallel_config(backend="sequential"),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("ignore")
        yield


def refuses(method: Callable[[Any], Any], rows: Any) -> bool:
    try:
        with quietly():
            method(rows)
    except (ValueError, TypeError):
        return True
    return False


@dataclass(frozen=True)
class Labelled:
    """Gives labels to a booster, whose own `predict` gives probabilities if it classifies."""

    values: Callable[[Any], Any]
    classes: Sequence[Label]
    outputs: int = 1

    def predict(self, table: Any) -> Any:
        if not self.classes:
            return self.values(table)
        by_output = self.predict_proba(table).reshape(table.shape[0], self.outputs, -1)
        return np.take(self.classes, by_output.argmax(axis=2))

    def predict_proba(self, table: Any) -> Floats:
        return _with_complements(as_matrix(self.values(table), table.shape[0]), self.outputs)

    def replies(self, table: Any, scores: Any) -> Replies:
        chances = self.predict_proba(table) if self.classes else None
        return Replies(self.predict(table), chances, scores)


def as_matrix(values: Any, rows: int) -> Floats:
    parts = values if isinstance(values, list) else [values]
    return np.hstack([np.asarray(part, dtype=np.float64).reshape(rows, -1) for part in parts])


def _with_complements(chances: Floats, outputs: int) -> Floats:
    """Some libraries give only the second class's probability of each output."""
    if chances.shape[1] != outputs:
        return chances
    return np.stack([1 - chances, chances], axis=2).reshape(len(chances), -1)


def _with_nan(column: pd.Series[Any]) -> pd.Series[Any]:
    """pandas reads an empty cell as NaN, and some steps take None for a category."""
    return column.where(column.notna(), np.nan) if column.dtype.kind == "O" else column


def _in_type(column: pd.Series[Any], raw: Raw, dtype: str | None) -> pd.Series[Any]:
    """A normal column in the type that it is declared to have, or else was folded for."""
    dtype = dtype or raw.narrow_dtype
    if dtype not in NARROW or column.dtype != np.float64:
        return column
    values = Rounded(NARROW[dtype]).apply(column.to_numpy())
    typed = pd.Series(values, column.index).astype(pd.api.types.pandas_dtype(dtype))
    if not np.array_equal(typed.to_numpy(np.float64, na_value=np.nan), values, equal_nan=True):
        raise ValueError(f"column {raw.name!r} holds a value that no {dtype} can hold")
    return typed


def _for_library(frame: pd.DataFrame, inputs: Inputs, as_given: bool) -> Any:
    if as_given and was_integer_array(frame):
        return frame.to_numpy()
    dtypes = dtypes_of(frame) if is_declared(frame) else [None] * frame.shape[1]
    columns = {}
    for place, (raw, (_, column)) in enumerate(zip(inputs.raws, frame.items(), strict=True)):
        own = column if as_given else raw.cast(_with_nan(_in_type(column, raw, dtypes[place])))
        columns[raw.name if inputs.named else place] = own
    return pd.DataFrame(columns)


def answering(
    estimator: Any, head: Head, model: Model, assembly: Assembly
) -> Callable[[pd.DataFrame, bool], Answers]:
    estimator = head.stand_in or estimator
    binary = all(len(output.classes) == 2 for output in model.outputs)
    inputs, offsets = assembly.inputs, assembly.offsets

    def ask(table: Any) -> Replies:
        if offsets.names and head.with_offsets:
            return head.with_offsets(*offsets.split(pd.DataFrame(table)))
        # Each call gets a copy, since a step with copy=False changes its input.
        return Replies(
            estimator.predict(table.copy()),
            estimator.predict_proba(table.copy()) if model.probabilities else None,
            head.raw(table) if head.raw else None,
        )

    def answer(frame: pd.DataFrame, as_given: bool) -> Answers:
        table, rows, chances = _for_library(frame, inputs, as_given), len(frame), None
        with quietly():
            replies = ask(table)
        found = np.asarray(replies.predictions).reshape(rows, -1).T
        if model.probabilities:
            chances = as_matrix(replies.probabilities, rows)
            chances = _with_complements(chances, len(model.outputs)) if binary else chances
        scores = None if replies.scores is None else as_matrix(replies.scores, rows)
        pairs = zip(model.outputs, found, strict=True)
        predictions = [positions(each, o.classes) if o.classes else each for o, each in pairs]
        return Answers(as_matrix(predictions, rows), chances, scores)

    return answer
