"""Steps that give each category or range a few fixed numbers, read off the step itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.floats import through_float32
from rulec.importers.folding.columns import Column, Table, as_none, or_missing
from rulec.importers.folding.dtypes import Reliance, Typing, rounded
from rulec.importers.folding.maps import FINITE, Fill, Replace, Steps, points
from rulec.importers.sklearn.arrays import as_one_array
from rulec.importers.sklearn.trees import require_numbers
from rulec.importers.source import quietly, refuses
from rulec.ir.dtypes import DOUBLE, FLOATS


def encoder(step: Any, table: Table, into: Assembly) -> Table:
    columns = into.inputs.of(step, table)
    each = len(step.get_feature_names_out()) // len(columns)
    ends = np.cumsum([0, *getattr(step, "_n_features_outs", [each] * len(columns))])
    made: list[Column] = []
    for place, column in enumerate(columns):
        made += _encode(step, place, slice(*ends[place : place + 2]), column, into)
    typing = Typing.of_output(np.dtype(getattr(step, "dtype", DOUBLE)))
    return Table.of_new(made, getattr(step, "sparse_output", False), typing)


def _encode(step: Any, place: int, outputs: slice, column: Column, into: Assembly) -> list[Column]:
    """Try each category of one column, an unseen one and a missing one."""
    categories = step.categories_[place].tolist()
    levels = [each for each in categories if not pd.isna(each)]
    keys = [into.inputs.number(each) for each in levels]
    last = max(levels, default=0)
    unseen = last + "~" if isinstance(last, str) else 2 * abs(last) + 2
    odd = [unseen, _missing_marker(categories, column)]
    taken = [not refuses(step.transform, _varying(step, place, [each])) for each in odd]
    column.note_levels(levels)
    column.require(or_missing(FINITE if taken[0] else points(keys), taken[1]))

    tried = levels + [
        each if fine else categories[0] for each, fine in zip(odd, taken, strict=True)
    ]
    made = []
    for *known, other, absent in _encoded(step, _varying(step, place, tried), outputs):
        table = {key: value for key, value in zip(keys, known, strict=True) if value != other}
        made.append(column.then(Steps.of_table(table, other, absent)))
    return made


def bins(step: Any, table: Table, into: Assembly) -> Table:
    """An edge belongs to the bin above it, and the outer bins are open."""
    columns, made = into.inputs.of(step, table), []
    require_numbers(step.transform, columns, is_sparse=False)
    if step.dtype is None:
        typing = replace(as_one_array(step.transform, columns), is_float=True)
    else:
        typing = Typing.of_output(np.dtype(step.dtype))
    for column, edges in zip(columns, step.bin_edges_, strict=True):
        cuts = np.nextafter(edges[1:-1].astype(float), -np.inf)
        if step.dtype == np.float32:  # It casts its input to that, whatever the input's type.
            cuts = through_float32(cuts)
        numbers = np.arange(len(edges), dtype=float)
        outputs = [numbers] if step.encode == "ordinal" else np.eye(len(edges))[:-1]
        made += [column.then(Steps(cuts, values)) for values in outputs]
    return Table.of_new(made, step.encode == "onehot", typing)


def binarizer(step: Any, table: Table, into: Assembly) -> Table:
    columns = into.inputs.of(step, table)
    require_numbers(step.transform, columns, table.sparse)
    typing = as_one_array(step.transform, columns)
    cuts = {dtype: _binarizer_cut(step, dtype, len(columns)) for dtype in FLOATS}
    cut = cuts[typing.as_float]
    into.inputs.rely(Reliance("Binarizer", typing, {each for each in FLOATS if cuts[each] == cut}))
    flag = Steps(np.array([cut]), np.array([0.0, 1.0, math.nan]))
    return Table.of_new((each.then(flag) for each in columns), table.sparse, typing)


def _binarizer_cut(step: Any, dtype: str, width: int) -> float:
    """A threshold of 0.1 may be rounded up to the column's type, and then 0.1 is not above it."""
    threshold, narrow = float(step.threshold), rounded(step.threshold, dtype)
    if not threshold < narrow < math.inf:
        return threshold
    with quietly():
        is_above = np.asarray(step.transform(np.full((1, width), narrow, dtype))).any()
    return threshold if is_above else narrow


def _missing_marker(categories: Sequence[Any], column: Column) -> Any:
    """An encoder tells None from NaN, and a target has only one missing value."""
    markers = [each for each in categories if pd.isna(each)]
    if markers and column.is_direct:
        column.raw.missing_values.append(None if markers[0] is None else math.nan)
    if not any(each is None for each in markers):
        return markers[0] if markers else math.nan
    if len(markers) > 1 or any(isinstance(each, Replace | Fill) for each in column.maps):
        raise RulecError(
            f"in {column.raw.name!r} it treats None as a category apart from NaN, and targets have "
            "one missing value; replace None by NaN in the training data, and refit"
        )
    column.raw.cast = as_none
    return None


def _varying(step: Any, place: int, values: Sequence[Any]) -> pd.DataFrame:
    """Rows with `values` in one column, and a known category in each other."""
    columns = {}
    for index, known in enumerate(step.categories_):
        kind = (
            object
            if known.dtype.kind in "OU"
            else float
            if known.dtype.kind != "f"
            else known.dtype
        )
        columns[index] = pd.Series(
            values if index == place else [known[0]] * len(values), dtype=kind
        )
    return pd.DataFrame(columns)


def _encoded(step: Any, rows: pd.DataFrame, outputs: slice) -> list[list[float]]:
    with quietly():
        result = step.transform(rows)
    part = (
        result[:, outputs].toarray() if sparse.issparse(result) else np.asarray(result)[:, outputs]
    )
    columns: list[list[float]] = part.astype(float).T.tolist()
    return columns
