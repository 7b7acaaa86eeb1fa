"""Checks on what `fit` and `predict` are given, in the words that scikit-learn's tools expect."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from rulec.errors import RulecError
from rulec.evaluate.rows import Table, as_frame, numbers
from rulec.passes.flatten import Floats


def check_labelled(table: Table, y: Any) -> "tuple[pd.DataFrame, str, pd.Series[Any]]":
    """The rows, the output's name, and the labels."""
    frame = as_frame(table)
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise RulecError("Complex data not supported")
    for count, kind in zip(frame.shape, ("sample", "feature"), strict=True):
        if not count:
            raise RulecError(
                f"X has 0 {kind}(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
    name, labels = _label_column(y)
    if len(frame) != len(labels):
        raise RulecError(f"X has {len(frame)} rows, and y has {len(labels)} rows")
    return frame, name, labels


def check_width(table: Table, estimator: Any) -> pd.DataFrame:
    """Named columns are matched by name, so only a table without names needs the right width."""
    frame, expected = as_frame(table), estimator.n_features_in_
    if isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] != expected:
        name = type(estimator).__name__
        raise RulecError(
            f"X has {frame.shape[1]} features, but {name} is expecting {expected} features as input"
        )
    return frame


def _label_column(y: Any) -> "tuple[str, pd.Series[Any]]":
    if not isinstance(y, pd.Series | pd.DataFrame | pd.Categorical):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if y.ndim == 2 and y.shape[1] == 1:
        if not isinstance(y, pd.DataFrame):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        y = pd.DataFrame(y).iloc[:, 0]
    if y.ndim != 1:
        raise RulecError(
            f"y should be a 1d array of labels, one per row; it has the shape {y.shape}"
        )
    column = pd.Series(y).infer_objects()
    if column.isna().any():
        raise RulecError(f"y: {column.index.name or 'row'} {column.isna().idxmax()} has no label")
    return column.name if isinstance(column.name, str) and column.name else "y", column


def check_weights(sample_weight: Any, count: int) -> Floats:
    """Weights count as rows, so small ones, such as shares, are scaled up to a mean of one."""
    if sample_weight is None:
        return np.ones(count)
    given = np.asarray(sample_weight)
    weights = numbers(pd.Series(given.ravel(), name="sample_weight"))
    usable = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
    if given.shape != (count,) or not usable:
        raise RulecError("sample_weight needs a non-negative number for each row, not all zero")
    return np.asarray(weights / min(weights[weights > 0].mean(), 1))
