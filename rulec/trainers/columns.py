"""Deciding what kind of feature each column of a training table is."""

from typing import Any

import numpy as np
import pandas as pd

from rulec.errors import RulecError
from rulec.evaluate.rows import numbers
from rulec.ir import Feature, Unseen
from rulec.ir.model import as_categories
from rulec.passes.columns import default_names

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


def describe_columns(frame: pd.DataFrame, unseen: Unseen) -> tuple[Feature, ...]:
    """Text, boolean and `category` columns are categories; the rest are numbers."""
    named = all(isinstance(name, str) for name in frame.columns)
    names = frame.columns if named else default_names(frame.shape[1])
    pairs = zip(names, frame.items(), strict=True)
    return tuple(_describe(name, column, unseen) for name, (_, column) in pairs)


def _describe(name: str, column: "pd.Series[Any]", unseen: Unseen) -> Feature:
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    present = column.dropna() if declared or column.dtype.kind == "O" else column
    kind = pd.api.types.infer_dtype(present.astype(object) if declared else present)
    if kind not in {*_NUMERIC, "string", "boolean"}:
        raise RulecError(
            f"column {name!r} holds {kind} values; convert it to numbers or text, or leave it out"
        )
    if (declared or kind in ("string", "boolean")) and column.notna().any():
        return Feature(name, as_categories(column.dropna().unique()), unseen=unseen)
    values = numbers(column)
    finite = values if np.isfinite(values).all() else values[np.isfinite(values)]
    return Feature(name, range=(float(finite.min()), float(finite.max())) if len(finite) else None)
