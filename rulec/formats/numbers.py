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
_LONGEST_SHOWN = 60


def _showing(mark: str, other: str) -> re.Pattern[str]:
    """A cell in which `mark` cannot separate thousands, nor a day from a month."""
    unit, day = r"[^\w.,\n]{0,3}", r"(?!0\.)[0-3]?\d\.[01]?\d\b"
    thousands, number = rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}\b", rf"\d[\d{other} \u00a0]*[{mark}]\d+"
    return re.compile(rf"^{unit}(?!{thousands}|{day}){number}{unit}$", re.MULTILINE)


_SHOWS = {".": _showing(".", ","), ",": _showing(",", ".")}


class Numbers:
    """Reads all parts of one file, and remembers each column's decimal mark.

    1.500 and 1,500 may be fifteen hundred. They are taken as decimals only if another cell of
    the column has that mark where it cannot separate thousands, or if it is the file's mark.
    """

    def __init__(self, separator: str | None) -> None:
        self._separator, self._shown = separator, set[str]()
        self._marks: dict[str, str] = {}
        self._doubts: dict[str, RulecError] = {}
        """For each column that has only the file's mark to go by."""

    def meet(self, columns: Iterable[Column]) -> None:
        """Note the marks in a part, before it is read."""
        for column in columns:
            text = "\n".join(column.cells)
            for mark in _SHOWS.keys() - self._shown:
                if mark in text and _SHOWS[mark].search(text):
                    self._shown.add(mark)
        for name, doubt in self._doubts.items():
            if self._marks[name] != self._usual_mark:
                raise doubt

    @property
    def _usual_mark(self) -> str | None:
        """A point, unless there are signs of a language that separates thousands by it."""
        if self._separator == ";":
            return min(self._shown) if len(self._shown) == 1 else None
        return None if "," in self._shown else "."

    def read(self, column: Column) -> pd.Series[Any]:
        column = column.stripped()
        values = plain_numbers(column.cells) or [_number(column, cell) for cell in column.cells]
        return self.accept(column, values)

    def accept(self, column: Column, values: list[float]) -> pd.Series[Any]:
        """The values of a stripped column's cells, unless its decimal mark is in doubt."""
        text = "".join(column.cells)
        for mark in sorted(filter(text.__contains__, ".,"), key=text.count, reverse=True):
            self._settle(column, mark)
        return column.spread(values, np.float64)

    def _settle(self, column: Column, mark: str) -> None:
        first, name = next(cell for cell in column.cells if mark in cell), column.name
        if self._marks.get(name, mark) != mark:
            raise _unclear(column, first)
        if any(mark in cell and not _TWO_WAYS.fullmatch(cell) for cell in column.cells):
            self._doubts.pop(name, None)
        elif name not in self._marks:
            if mark != self._usual_mark:
                raise _unclear(column, first)
            self._doubts[name] = _unclear(column, first)
        self._marks[name] = mark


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


def _unclear(column: Column, cell: str) -> RulecError:
    remedy = "correct it, or leave the cell empty if the value is missing"
    if _TWO_WAYS.fullmatch(cell):
        remedy = "it can be read two ways, so save it with no thousands separator, or 4 decimals"
    elif DRESSED.fullmatch(cell):
        remedy = "save numbers with one kind of decimal mark, and no thousands separator or unit"
    shown = cell if len(cell) <= _LONGEST_SHOWN else f"{cell[:_LONGEST_SHOWN]}..."
    return RulecError(f"{column.place_of(cell)}: {shown!r} is not a plain number; {remedy}")
