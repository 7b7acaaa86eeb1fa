"""Users' tables, matched to a model's features and encoded as one matrix."""

from __future__ import annotations

import os
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.deferred import pd
from rulec.errors import RulecError, located
from rulec.evaluate.dtypes import check_dtypes
from rulec.ir import Feature, Label, Model
from rulec.passes.columns import find_columns
from rulec.passes.dtypes import declare, from_array, untyped
from rulec.passes.flatten import Floats

Table = Any
"""A DataFrame, a 2-D array, a list of rows or of dicts, or one dict of columns or of values."""


def as_frame(table: Table) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return untyped(table.to_frame().T)
    if hasattr(table, "toarray"):  # One kind of sparse matrix is also a dict.
        return as_frame(table.toarray())
    if isinstance(table, str | os.PathLike):
        raise RulecError(f"{table!r} is not a table; read it first, with pandas.read_csv for one")
    try:
        if isinstance(table, dict) and not any(map(np.ndim, table.values())):
            return untyped(pd.DataFrame([table]))
        if hasattr(table, "to_pandas"):
            return as_frame(table.to_pandas())
        if not hasattr(table, "__array__") or np.ndim(getattr(table, "mask", 0)) == 2:
            return untyped(pd.DataFrame(table))
        if (array := np.asarray(table)).ndim != 2:
            raise ValueError(
                f"it has {array.ndim} dimensions. Reshape your data to rows and columns"
            )
        return from_array(array)
    except (TypeError, ValueError, OverflowError) as error:
        raise RulecError(f"the data is not a table: {error}") from None


def select(table: Table, features: Sequence[Feature]) -> pd.DataFrame:
    """The columns of `features`, in order."""
    frame = as_frame(table)
    with located("the data"):
        places = find_columns(frame.columns.tolist(), [feature.name for feature in features])
    return frame if places == list(range(frame.shape[1])) else frame.iloc[:, places]


def check_types(table: Table, model: Model) -> None:
    """Refuse columns of types for which the model would not answer as its library does."""
    if any(each.column_type for each in model.features):
        check_dtypes(select(table, model.features), model.features)


def numbers(column: pd.Series[Any]) -> Floats:
    """A column as doubles. Text is read as a number or refused, never taken as missing."""
    if column.dtype.kind in "mMc":
        raise RulecError(f"column {column.name!r} holds {column.dtype}; convert it to numbers")
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except OverflowError:
        raise RulecError(f"column {column.name!r} holds a number too large for a double") from None
    except (TypeError, ValueError):
        values = column.astype(object).where(column.notna(), np.nan)
    try:
        return values.to_numpy(dtype=np.float64)
    except (TypeError, ValueError):
        row = int(
            np.argmax(pd.to_numeric(values.astype(str), errors="coerce").isna() & values.notna())
        )
        raise RulecError(
            f"column {column.name!r}, row {column.index[row]}: {values.iloc[row]!r} is not a number"
        ) from None


def words(column: pd.Series[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """A text column as its distinct words and each row's place among them, -1 if missing."""
    try:
        places, distinct = pd.factorize(column)
    except TypeError as error:
        raise RulecError(f"column {column.name!r} must hold text: {error}") from None
    for word in (found := list(distinct)):
        if not isinstance(word, str):
            raise RulecError(
                f"column {column.name!r} holds {word!r}, but its categories are text; "
                "read the column as text"
            )
    return places, found


def encode(table: Table, features: Sequence[Feature], unused: Container[int] = ()) -> Floats:
    """A matrix of numbers and category codes, with NaN for missing values.

    A column in `unused` that is not of its feature's kind is read as missing.
    """
    frame = select(table, features)
    if all(each.categories is None for each in features) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes
    ):
        return frame.to_numpy(dtype=np.float64)
    rows = np.full(frame.shape, np.nan)
    for index, (feature, (_, column)) in enumerate(zip(features, frame.items(), strict=True)):
        try:
            rows[:, index] = encode_column(column, feature)
        except RulecError:
            if index not in unused:
                raise
    return rows


def encode_column(column: pd.Series[Any], feature: Feature) -> Floats:
    if feature.categories is None:
        return numbers(column)
    distinct: Sequence[Label]
    if feature.is_text:
        places, distinct = words(column)
    else:
        places, uniques = pd.factorize(numbers(column))
        distinct = uniques.tolist()
    codes = [feature.codes.get(value, feature.unseen_code) for value in distinct]
    return np.array([*codes, np.nan])[places]


def training_ranges(model: Model, rows: Floats | None) -> dict[int, tuple[float, float]]:
    """The ends of each number that the model reads: as it records them, or else in `rows`."""
    ranges = {}
    for index, feature in enumerate(model.features):
        if index not in model.used_inputs or feature.categories:
            continue
        if feature.range:
            ranges[index] = feature.range
        elif rows is not None and (seen := rows[np.isfinite(rows[:, index]), index]).size:
            ranges[index] = float(seen.min()), float(seen.max())
    return ranges


def normalize(table: Table, model: Model) -> pd.DataFrame:
    """The table as targets are given it: doubles, and text with None for missing."""
    frame = select(table, model.features)
    rows = encode(frame, model.features, model.unused_features)
    normal = decode(rows, model.features)
    for index, feature in enumerate(model.features):
        # Decoding made up the unseen categories, so put back the user's own.
        if feature.categories and (unseen := rows[:, index] == feature.unseen_code).any():
            own = frame.iloc[unseen, index]
            normal.iloc[unseen, index] = own.tolist() if feature.is_text else numbers(own)
    return normal


def decode(rows: Floats, features: Sequence[Feature]) -> pd.DataFrame:
    """The normal table that encodes to `rows`, with a made-up value for an unseen category."""
    columns: dict[str, Any] = {}
    for feature, column in zip(features, rows.T, strict=True):
        if feature.categories is None:
            columns[feature.name] = column
            continue
        places = np.nan_to_num(column, nan=-1).astype(np.intp)
        values = [*feature.categories, unseen_value(feature)]
        columns[feature.name] = (
            _texts(values, places) if feature.is_text else np.array([*values, np.nan])[places]
        )
    return declare(pd.DataFrame(columns), {})


def unseen_value(feature: Feature) -> str | float:
    """A value that is not a category but is nearly one, to catch a careless match."""
    if not feature.is_text:
        top = feature.category_numbers[-1]
        return max(top + 1, float(np.nextafter(top, np.inf)))
    word = str((feature.categories or "?")[0]).swapcase()
    while word in feature.codes or not word:
        word += " "
    return word


def _texts(distinct: Sequence[object], places: NDArray[np.intp]) -> pd.Series[Any]:
    return pd.Series(np.array([*distinct, None], dtype=object)[places], dtype=object)
