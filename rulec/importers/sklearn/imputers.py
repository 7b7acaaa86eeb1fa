"""Steps that fill in or flag missing values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column, Table, as_none, or_missing
from rulec.importers.folding.maps import FINITE, Replace, Steps, points
from rulec.ir import Numbers
from rulec.ir.model import as_labels


def imputer(step: Any, table: Table, into: Assembly) -> Table:
    """A column that was empty in training is dropped, unless it is asked for."""
    columns = into.inputs.of(step, table)
    marked, made = _marked(step, columns, into), []
    for column, fill in zip(columns, step.statistics_, strict=True):
        if not (
            isinstance(fill, str) or pd.isna(fill)
        ):  # It is stored in the type of the training data.
            fill = np.array(fill).astype(getattr(step, "_fill_dtype", object)).item()
        if not pd.isna(fill) or step.keep_empty_features:
            made.append(column.then(Replace(marked, into.inputs.number(fill))))
    if step.indicator_ is not None:
        made += map(Column.made_sparse, _flags(step.indicator_, columns, into))
    return table.with_columns(made)


def indicator(step: Any, table: Table, into: Assembly) -> Table:
    columns = into.inputs.of(step, table)
    marked = _marked(step, columns, into)
    for place, column in enumerate(columns):
        if step.error_on_new and place not in step.features_:
            column.require(~marked)
    is_sparse = table.sparse if step.sparse == "auto" else step.sparse
    return Table.of_new(_flags(step, columns, into), is_sparse)


def _marked(step: Any, columns: Sequence[Column], into: Assembly) -> Numbers:
    """The values that `step` takes for missing. With a number for that, it refuses NaN."""
    marker = step.missing_values
    for column in columns:
        column.require(or_missing(FINITE, pd.isna(marker)))
        if column.is_direct and marker is None:
            column.raw.cast = as_none
        elif column.is_direct and not pd.isna(marker):
            column.raw.markers |= dict.fromkeys(as_labels([marker]))
    return points([into.inputs.number(marker)])


def _flags(step: Any, columns: Sequence[Column], into: Assembly) -> list[Column]:
    marker = into.inputs.number(step.missing_values)
    flag = Steps.of_table({} if math.isnan(marker) else {marker: 1.0}, 0.0, math.isnan(marker))
    return [columns[place].then(flag) for place in step.features_]
