"""Which of a LightGBM model's columns were pandas categories."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column, Table, category_cast
from rulec.importers.folding.maps import Steps
from rulec.importers.lightgbm.text import ModelText
from rulec.passes.columns import loosely


def read_columns(text: ModelText, table: Table, into: Assembly) -> list[Column]:
    """The columns as the trees see them: a category is its code, and an unseen one is missing."""
    names = text.header["feature_names"].split(" ")
    nameless = names == [f"Column_{index}" for index in range(len(names))]
    columns = list(into.inputs.columns(table, len(names), None if nameless else names))
    for place, levels in zip(
        _pandas_places(text, columns, into.data), text.pandas_categories, strict=True
    ):
        codes = {into.inputs.number(level): float(code) for code, level in enumerate(levels)}
        columns[place].note_levels(levels, category_cast(levels))
        columns[place] = columns[place].then(Steps.of_table(codes, math.nan, math.nan))
    return columns


def _pandas_places(
    text: ModelText, columns: Sequence[Column], data: pd.DataFrame | None
) -> list[int]:
    """The model lists each pandas column's categories in order, but not which column it was.

    Nearly always they are the columns that it splits as sets. But an ordered category is split as
    a number, and `categorical_feature` may name other columns.
    """
    infos, lists = text.header["feature_infos"].split(" "), text.pandas_categories
    if not lists:
        return []
    spare = [[_spare_codes(info, levels) for info in infos] for levels in lists]
    tight, loose = (
        _placings([[0 <= n <= most for n in row] for row in spare]) for most in (0, math.inf)
    )
    declared = text.parameters.get("categorical_feature", "").split(",")
    usual = [
        index
        for index, info in enumerate(infos)
        if str(index) in declared or (info != "none" and not info.startswith("["))
    ]
    if len(usual) == len(lists) and all(row[i] >= 0 for row, i in zip(spare, usual, strict=True)):
        # Words put on the wrong column are an error at the first row, but numbers would pass.
        silent = [
            not (isinstance(each[0], str) or each == list(range(len(each))))
            for each in lists
            if each
        ]
        exact = all(row[i] == 0 for row, i in zip(spare, usual, strict=True))
        if not any(placing != usual and (any(silent) or not exact) for placing in tight):
            return usual
    elif loose and loose[0] == loose[1]:
        return loose[0]
    if shown := _places_in(data, columns, lists):
        return shown
    raise RulecError(
        "LightGBM did not record which columns were pandas categories, and here that is ambiguous; "
        "give some of the training rows with --data (in Python, data=)"
    )


def _places_in(
    data: pd.DataFrame | None, columns: Sequence[Column], lists: Sequence[list[Any]]
) -> list[int]:
    """The columns of `data` that are categories, or else those that hold the listed values."""
    given = {} if data is None else {_bare(name): column for name, column in data.items()}
    found = [given.get(_bare(each.raw.name), pd.Series()) for each in columns]
    typed = [index for index, column in enumerate(found) if str(column.dtype) == "category"]
    if len(typed) == len(lists):
        return typed
    values = [set(column.dropna()) for column in found]
    placings = _placings(
        [[bool(each) and each <= set(levels) for each in values] for levels in lists]
    )
    return placings[0] if placings and placings[0] == placings[1] else []


def _bare(name: object) -> str:
    """LightGBM has made an underscore of any space at the end of a name."""
    return loosely(name).strip("_")


def _placings(fits: Sequence[Sequence[bool]]) -> list[list[int]]:
    """The first and the last way to put the lists in order on columns that fit, if there is one."""
    found = []
    for step in (1, -1):
        remaining = iter(range(len(fits[0]))[::step])
        found.append([next((i for i in remaining if row[i]), -1) for row in fits[::step]][::step])
    return [] if -1 in found[0] else found


def _spare_codes(info: str, levels: Sequence[Any]) -> float:
    """How many of `levels` are past a column's last training value; -1 if those are not codes."""
    values = [] if info == "none" else [float(each) for each in info.strip("[]").split(":")]
    if not all(value.is_integer() and -1 <= value < len(levels) for value in values):
        return -1
    return len(levels) - 1 - max(values, default=-1)
