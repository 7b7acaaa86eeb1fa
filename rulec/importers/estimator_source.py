"""Asking an object with scikit-learn's methods for its own answers."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from rulec.evaluate import Answers
from rulec.evaluate.answers import positions
from rulec.evaluate.source import Source
from rulec.ir import Model
from rulec.passes.flatten import Floats


@contextmanager
def on_one_thread() -> Iterator[None]:
    """With several threads, a forest adds its trees in whichever order they finish."""
    import joblib

    with joblib.parallel_config(backend="sequential"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def as_matrix(values: Any, rows: int) -> Floats:
    parts = values if isinstance(values, list) else [values]
    return np.hstack([np.asarray(part, dtype=np.float64).reshape(rows, -1) for part in parts])


def estimator_source(
    estimator: Any,
    model: Model,
    name: str,
    *,
    prepare: Callable[[pd.DataFrame], Any] = lambda frame: frame,
    raw: Callable[[Any], Any] | None = None,
    limit: float = math.inf,
) -> Source:
    """`raw` gives the raw scores, where they are not just the probabilities or the values."""

    def answer(frame: pd.DataFrame) -> Answers:
        table, rows = prepare(frame), len(frame)
        with on_one_thread():
            columns = np.asarray(estimator.predict(table)).reshape(rows, -1).T
            chances = (
                as_matrix(estimator.predict_proba(table), rows) if model.probabilities else None
            )
            scores = as_matrix(raw(table), rows) if raw else None
        pairs = zip(model.outputs, columns, strict=True)
        found = [
            positions(each, output.classes) if output.classes else each for output, each in pairs
        ]
        predictions = as_matrix(found, rows)
        if scores is None and model.scores == model.implied_scores:
            scores = chances if model.is_classifier else predictions
        return Answers(predictions, chances, scores)

    return Source(name, answer, model.features, limit)
