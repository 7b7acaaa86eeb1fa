"""One column of text as numbers or categories, in the ways that people spell them."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.ir import Feature

_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"})
_TRUTH = {"true": 1.0, "false": 0.0}
_SIGN = "[-+\N{MINUS SIGN}]?"
_AS_PYTHON = str.maketrans(",\N{MINUS SIGN}", ".-")
NUMBER = re.compile(rf"{_SIGN}((\d+\.?\d*|\.\d+)(e{_SIGN}\d+)?|inf|infinity)", re.IGNORECASE)
COMMA = re.compile(rf"{_SIGN}\d*,\d+(e{_SIGN}\d+)?", re.IGNORECASE)
THOUSANDS = re.compile(rf"{_SIGN}[1-9]\d{{0,2}},\d{{3}}")
TELLING = [
    (".", re.compile(rf"^{_SIGN}\d*\.\d+$", re.MULTILINE)),
    (".", re.compile(rf"^(?!{_SIGN}[1-9]\d{{0,2}}\.\d{{3}}$){_SIGN}\d*\.\d+$", re.MULTILINE)),
    (",", re.compile(rf"^(?!{THOUSANDS.pattern}$){_SIGN}\d*,\d+$", re.MULTILINE)),
]
"""A number with a point; and with each mark, one where that cannot be a thousands separator."""
_LOOKS_NUMERIC = re.compile(rf"\(?{_SIGN}[$€£]?\s?\d[\d.,' \u00a0\u202f]*\s?[%$€£)]?")
WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_CODE = re.compile(r"0\d+")


def _mapped(column: pd.Series[Any], values: dict[str, Any], dtype: Any) -> pd.Series[Any]:
    return pd.Series([values[cell] for cell in column.tolist()], column.index, dtype, column.name)


def as_text(column: pd.Series[Any], feature: Feature) -> pd.Series[Any]:
    read = category_reader(feature)
    return _mapped(column, {cell: read(cell) for cell in column.unique()}, object)


def category_reader(feature: Feature) -> Callable[[str], Any]:
    """An exact match wins. Otherwise case and padding are ignored, if only one category fits."""
    loose: dict[str, list[Any]] = {}
    for category in feature.codes:
        loose.setdefault(str(category).strip().casefold(), []).append(category)

    def read(cell: str) -> Any:
        if cell in feature.codes or (cell := cell.strip()) in feature.codes:
            return cell
        if len(near := loose.get(cell.casefold(), [])) == 1:
            return near[0]
        return None if cell.casefold() in _MISSING else cell

    return read


def as_numbers(column: pd.Series[Any]) -> pd.Series[Any]:
    if "_" not in "".join(cells := column.tolist()):
        with suppress(ValueError):
            return pd.Series([float(c or "nan") for c in cells], column.index, name=column.name)
    distinct = [cell for cell in column.unique() if cell.casefold() not in _MISSING]
    commas = [cell for cell in distinct if COMMA.fullmatch(cell)]
    pointed = [cell for cell in distinct if "." in cell]
    if commas and all(map(THOUSANDS.fullmatch, commas)):
        raise unclear(column, commas[0])
    if commas and pointed:
        raise unclear(column, min(commas, pointed, key=len)[0])
    values = dict.fromkeys(column.unique(), np.nan)
    for cell in distinct:
        if cell.casefold() in _TRUTH:
            values[cell] = _TRUTH[cell.casefold()]
        elif NUMBER.fullmatch(spelled := cell.translate(_AS_PYTHON)):
            values[cell] = float(spelled)
        else:
            raise unclear(column, cell)
    return _mapped(column, values, np.float64)


def unclear(column: pd.Series[Any], cell: str) -> RulecError:
    remedy = "correct it, or leave the cell empty if the value is missing"
    if _LOOKS_NUMERIC.fullmatch(cell):
        remedy = "save numbers with one kind of decimal mark, and no thousands separator or unit"
    return RulecError(f"{place_of(column, cell)}: {cell!r} is not a plain number; {remedy}")


def place_of(column: pd.Series[Any], cell: str) -> str:
    return f"{column.index.name} {(column == cell).idxmax()}, column {column.name!r}"


def as_it_looks(column: pd.Series[Any]) -> pd.Series[Any]:
    """Numbers if nearly all cells look like them, so that a stray word is reported; else text."""
    counts = {c: n for c, n in column.value_counts().items() if str(c).casefold() not in _MISSING}
    present = list(map(str, counts))
    if present and all(cell.casefold() in _TRUTH for cell in present):
        truths = {cell: _TRUTH.get(cell.casefold()) for cell in column.unique()}
        return _mapped(column, {c: t if t is None else bool(t) for c, t in truths.items()}, object)
    words = [c for c in present if not (NUMBER.fullmatch(c) or _LOOKS_NUMERIC.fullmatch(c))]
    mostly = len(present) > 4 * len(words) and 20 * sum(counts[c] for c in words) < len(column) + 20
    if (mostly or not words) and not any(map(_CODE.fullmatch, present)):
        return as_numbers(column)
    # Among words, "none" is an answer and not the lack of one.
    absent = _MISSING - {"none"}
    return _mapped(
        column, {c: None if c.casefold() in absent else c for c in column.unique()}, object
    )
