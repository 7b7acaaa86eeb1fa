"""Judges what a query gives beside the model's answers. Each check yields its faults."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rulec.artifact import Manifest
from rulec.deferred import pd
from rulec.errors import some

Columns = Mapping[str, Sequence[Any]]

_FINGERPRINT, _OUTSIDE = "model_fingerprint", "outside_training"
_LARGEST = sys.float_info.max


def layout_faults(manifest: Manifest, names: Sequence[str]) -> Iterator[str]:
    details = manifest.details
    own = dict.fromkeys(name for each in details["results"].values() for name in each)
    expected = [*details["keep"], *own, *[_OUTSIDE] * ("known" in details), _FINGERPRINT]
    if details.get("form") == "expression":  # The caller names its one value.
        return
    # A MySQL function gives a JSON object, which has no order.
    arranged = (
        sorted if (details["dialect"], details.get("form")) == ("mysql", "function") else list
    )
    # PostgreSQL cuts a long name short.
    if arranged(map(_start, names)) != arranged(map(_start, expected)):
        yield f"The result columns are {some(names, 20)}; they should be {some(expected, 20)}."


def _start(name: str) -> str:
    return name.encode()[:63].decode(errors="ignore")


def kept_faults(keep: Sequence[str], table: pd.DataFrame, found: Columns) -> Iterator[str]:
    """Kept columns come first. Most engines find them in the table whatever their letter case."""
    folded = {str(name).lower(): name for name in table}
    for name, got in zip(keep, found.values(), strict=False):
        given = table[name if name in table else folded[name.lower()]].tolist()
        if _first_difference(given, got) is not None:
            yield f"The query changes the kept column {name!r}."


def _stored(value: Any) -> Any:
    """Not every engine has NaN, or infinity."""
    if not isinstance(value, float):
        return value
    return None if value != value else min(max(value, -_LARGEST), _LARGEST)


def fingerprint_faults(manifest: Manifest, found: Columns) -> Iterator[str]:
    right = manifest.file_fingerprint or manifest.fingerprint
    for wrong in list(set(found.get(_FINGERPRINT, ())) - {right})[:1]:
        yield f"The column {_FINGERPRINT} is {wrong!r}, and should be {right!r}."


def flag_faults(known: Sequence[Any] | None, frame: pd.DataFrame, found: Columns) -> Iterator[str]:
    """`known` has each feature's position, its categories and its range."""
    if known is None or _OUTSIDE not in found:
        return
    outside = np.zeros(len(frame), dtype=np.int64)
    for index, categories, ends in known:
        column = frame.iloc[:, index]
        if categories:
            listed = categories if column.dtype.kind == "O" else list(map(float, categories))
            outside |= (column.notna() & ~column.isin(listed)).to_numpy()
        elif ends:
            outside |= ((column < ends[0]) | (column > ends[1])).to_numpy()
    if (row := _first_difference(outside.tolist(), found[_OUTSIDE])) is not None:
        cells = _cells(frame.iloc[:, [index for index, *_ in known]], row)
        yield f"The column {_OUTSIDE} is wrong: it should be {outside[row]} for {cells}."


def variant_faults(
    way: str, table: pd.DataFrame, expected: Columns, found: Columns
) -> Iterator[str]:
    """`expected` starts with the results for the same rows as doubles, passed by position."""
    for name, column in expected.items():
        if (row := _first_difference(column, found[name])) is not None:
            yield (
                f"{way}, {name} is {found[name][row]!r} instead of {column[row]!r} "
                f"for {_cells(table, row)}."
            )
            return


def _first_difference(expected: Sequence[Any], found: Sequence[Any]) -> int | None:
    pairs = enumerate(zip(expected, found, strict=False))
    return next((at for at, (a, b) in pairs if a != b and _stored(a) != _stored(b)), None)


def _cells(frame: pd.DataFrame, row: int) -> str:
    (cells,) = frame.iloc[[row]].to_dict("records")
    given = [f"{name} = {value!r}" for name, value in cells.items() if pd.notna(value)]
    return some(given) or "a row of missing values"
