"""A file's columns as numbers, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.formats.column import Column

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"})
TRUTH = {"true": True, "false": False}

_SIGN = "[-+\N{MINUS SIGN}]?"
_AS_PYTHON = str.maketrans(",\N{MINUS SIGN}", ".-")
NUMBER = re.compile(rf"{_SIGN}((\d+([.,]\d*)?|[.,]\d+)(e{_SIGN}\d+)?|inf|infinity)", re.IGNORECASE)
DRESSED = re.compile(rf"\(?{_SIGN}[$€£]?\s?\d[\d.,' \u00a0\u202f]*\s?[%$€£)]?")
"""A number with thousands separators or a unit."""
_TWO_WAYS = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}")
_SAMPLE, _LONGEST_SHOWN = 200, 60


class Numbers:
    """Reads all parts of one file, and remembers each column's decimal mark.

    1.500 and 1,500 may be fifteen hundred. They are taken as decimals only if another cell of
    the column has that mark where it cannot separate thousands, or if it is the file's mark.
    """

    def __init__(self, separator: str | None, columns: Iterable[Column]) -> None:
        self._usual = _usual_mark(separator, columns)
        self._settled: dict[str, str] = {}

    def read(self, column: Column) -> pd.Series[Any]:
        column = column.stripped()
        values = plain_numbers(column.cells) or [_number(column, cell) for cell in column.cells]
        self._settle(column)
        return column.spread(values, np.float64)

    def _settle(self, column: Column) -> None:
        text = "".join(column.cells)
        for mark in sorted(filter(text.__contains__, ".,"), key=text.count, reverse=True):
            first = next(cell for cell in column.cells if mark in cell)
            settled = self._settled.get(column.name)
            if settled is None and (mark == self._usual or _is_shown(mark, column.cells)):
                self._settled[column.name] = mark
            elif settled != mark:
                raise _unclear(column, first)


def plain_numbers(cells: list[str]) -> list[float] | None:
    """The quick way, if each cell is empty or as Python would write it."""
    if "_" not in "".join(cells):
        with suppress(ValueError):
            return [float(cell or "nan") for cell in cells]
    return None


def _number(column: Column, cell: str) -> float:
    if NUMBER.fullmatch(cell):
        return float(cell.translate(_AS_PYTHON))
    if (word := cell.casefold()) in MISSING or word in TRUTH:
        return TRUTH.get(word, np.nan)
    raise _unclear(column, cell)


def _usual_mark(separator: str | None, columns: Iterable[Column]) -> str | None:
    """A point, unless there are signs of a language that separates thousands by it."""
    samples = ([cell.strip() for cell in each.cells[:_SAMPLE]] for each in columns)
    numeric = [
        cell
        for cells in samples
        if all(NUMBER.fullmatch(cell) or cell.casefold() in MISSING for cell in cells)
        for cell in cells
    ]
    shown = [mark for mark in ".," if _is_shown(mark, numeric)]
    if separator == ";":
        return shown[0] if len(shown) == 1 else None
    return None if separator and "," in shown else "."


def _is_shown(mark: str, cells: Iterable[str]) -> bool:
    return any(mark in cell and not _TWO_WAYS.fullmatch(cell) for cell in cells)


def _unclear(column: Column, cell: str) -> RulecError:
    remedy = "correct it, or leave the cell empty if the value is missing"
    if _TWO_WAYS.fullmatch(cell):
        remedy = "it can be read two ways, so save it with no thousands separator, or 4 decimals"
    elif DRESSED.fullmatch(cell):
        remedy = "save numbers with one kind of decimal mark, and no thousands separator or unit"
    shown = cell if len(cell) <= _LONGEST_SHOWN else f"{cell[:_LONGEST_SHOWN]}..."
    return RulecError(f"{column.place_of(cell)}: {shown!r} is not a plain number; {remedy}")
