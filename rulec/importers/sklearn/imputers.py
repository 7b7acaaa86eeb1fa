"""Steps that fill in or flag missing values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column, Table, as_none, or_missing
from rulec.importers.folding.dtypes import Reliance, Typing, rounded
from rulec.importers.folding.maps import FINITE, Fill, Steps, points
from rulec.importers.sklearn.arrays import as_one_array
from rulec.ir.dtypes import FLOATS
from rulec.ir.model import as_labels


def imputer(step: Any, table: Table, into: Assembly) -> Table:
    """A column that was empty in training is dropped, unless it is asked for."""
    columns = into.inputs.of(step, table)
    typing = as_one_array(step.transform, columns)
    typing = replace(typing, is_float=typing.is_float or step.strategy in ("mean", "median"))
    into.inputs.note_fitted(columns, getattr(step, "_fit_dtype", None))
    marker, made = _marker(step, columns, typing, into), []
    reliance = into.inputs.rely(Reliance("SimpleImputer", typing, set(FLOATS)))
    for column, fill in zip(columns, step.statistics_, strict=True):
        if not (isinstance(fill, str) or pd.isna(fill)):
            # It is stored in the type of the training data.
            fill = np.array(fill).astype(getattr(step, "_fill_dtype", object)).item()
        if not pd.isna(fill) or step.keep_empty_features:
            made.append(column.then(Fill(points([marker]), into.inputs.number(fill), reliance)))
    if step.indicator_ is not None:
        made += map(Column.made_sparse, _flags(step.indicator_, columns, marker))
    return table.with_columns(each.typed(typing) for each in made)


def indicator(step: Any, table: Table, into: Assembly) -> Table:
    columns = into.inputs.of(step, table)
    typing = as_one_array(partial(check_array, dtype=None), columns)
    marker = _marker(step, columns, typing, into)
    for place, column in enumerate(columns):
        if step.error_on_new and place not in step.features_:
            column.require(~points([marker]))
    is_sparse = table.sparse if step.sparse == "auto" else step.sparse
    return Table.of_new(_flags(step, columns, marker), is_sparse, Typing.of_output("bool"))


def _marker(step: Any, columns: Sequence[Column], typing: Typing, into: Assembly) -> float:
    """The value that `step` takes for missing. With a number for that, it refuses NaN."""
    marker = step.missing_values
    if type(marker) in (int, float) and math.isfinite(marker):
        # NumPy rounds a Python number, such as -999.9, to the type of the array.
        own = rounded(marker, typing.as_float)
        alike = {each for each in FLOATS if rounded(marker, each) in (own, math.inf, -math.inf)}
        into.inputs.rely(Reliance(type(step).__name__, typing, alike))
        marker = marker if marker == own else own
    for column in columns:
        column.require(or_missing(FINITE, pd.isna(marker)))
        if column.is_direct and pd.isna(marker):
            column.raw.missing_values.append(None if marker is None else math.nan)
        if column.is_direct and marker is None:
            column.raw.cast = as_none
        elif column.is_direct and not pd.isna(marker):
            column.raw.markers |= dict.fromkeys(as_labels([marker]))
    return into.inputs.number(marker)


def _flags(step: Any, columns: Sequence[Column], marker: float) -> list[Column]:
    flag = Steps.of_table({} if math.isnan(marker) else {marker: 1.0}, 0.0, math.isnan(marker))
    return [columns[place].then(flag) for place in step.features_]
