"""A column as a model's categories, or as whatever it looks like."""

from __future__ import annotations

import re
from typing import Any

from rulec.deferred import pd
from rulec.formats.column import Column
from rulec.formats.numbers import DRESSED, MISSING, NUMBER, TRUTH, Numbers, plain_numbers
from rulec.ir import Feature

_CODE = re.compile(r"^0\d+$", re.MULTILINE)


def categories_of(column: Column, feature: Feature) -> list[Any]:
    """For each cell. An exact match wins; else case and padding are ignored, if only one fits."""
    loose: dict[str, list[Any]] = {}
    for category in feature.codes:
        loose.setdefault(str(category).strip().casefold(), []).append(category)
    absent = {""} if column.is_text else MISSING

    def read(cell: str) -> Any:
        if cell in feature.codes or (cell := cell.strip()) in feature.codes:
            return cell
        if len(near := loose.get(cell.casefold(), [])) == 1:
            return near[0]
        return None if cell.casefold() in absent else cell

    return list(map(read, column.cells))


def as_it_looks(column: Column, numbers: Numbers) -> pd.Series[Any]:
    """Numbers if nearly all cells look like them, so that a stray word is reported; else text."""
    column = column.stripped()
    if column.is_text:
        return column.spread([cell or None for cell in column.cells])
    if not _CODE.search("\n".join(column.cells)):
        if values := plain_numbers(column.cells):
            return numbers.accept(column, values)
        if _is_numeric(column):
            return numbers.read(column)
    words = [cell.casefold() for cell in column.cells]
    if set(words) - MISSING <= TRUTH.keys():
        return column.spread(list(map(TRUTH.get, words)))
    absent = MISSING - {"none"}  # Among words, "none" is an answer and not the lack of one.
    return column.spread([None if cell.casefold() in absent else cell for cell in column.cells])


def _is_numeric(column: Column) -> bool:
    present = {cell for cell in column.cells if cell.casefold() not in MISSING}
    words = {cell for cell in present if not (NUMBER.fullmatch(cell) or DRESSED.fullmatch(cell))}
    rows = sum(n for cell, n in zip(column.cells, column.counts(), strict=True) if cell in words)
    return not words or (len(present) > 4 * len(words) and 20 * rows < len(column.lines) + 20)
