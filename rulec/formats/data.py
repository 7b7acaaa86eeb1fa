"""Cells of text as typed columns: for a model's features, or as they look for training."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulec.errors import RulecError, located
from rulec.formats.delimited import read_cells
from rulec.ir import Feature
from rulec.passes.columns import find_columns

_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"})
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_LOOKS_NUMERIC = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,' \u00a0\u202f]*\s?[%$€£)]?")
_CODE = re.compile(r"0\d+")


class Data:
    """A data file. Its frames are indexed by line number."""

    def __init__(self, path: Path) -> None:
        self.path, self.cells = path, read_cells(path)

    def find(self, names: Sequence[str]) -> list[str]:
        """The header's spelling of each name."""
        with located(self.path):
            return [self.cells.columns[place] for place in find_columns(list(self.cells), names)]

    def for_model(self, features: Sequence[Feature]) -> pd.DataFrame:
        found = self.find([feature.name for feature in features])
        with located(self.path):
            columns = {
                feature.name: _text(self.cells[name], feature)
                if feature.is_text
                else _numbers(self.cells[name])
                for feature, name in zip(features, found, strict=True)
            }
        return pd.DataFrame(columns, index=self.cells.index)

    def for_training(
        self, *, label: str, ignore: Sequence[str] = ()
    ) -> "tuple[pd.DataFrame, pd.Series[Any]]":
        """The features and the labels. A nameless column is a saved index, and is left out."""
        label, *ignored = (self.find([name])[0] for name in (label, *ignore))
        with located(self.path):
            names = [name for name in self.cells if name not in (label, *ignored, "")]
            features = pd.DataFrame({name: _guessed(self.cells[str(name)]) for name in names})
            labels = _guessed(self.cells[label])
            if labels.isna().any():
                raise RulecError(
                    f"line {labels.isna().idxmax()}, column {label!r}: the label is missing"
                )
            if features.empty:
                raise RulecError(f"has no column besides {label!r}")
        if labels.dtype.kind == "f" and (labels % 1 == 0).all() and labels.abs().max() < 2**53:
            labels = labels.astype(np.int64)
        return features, labels.infer_objects()


def _mapped(column: "pd.Series[Any]", values: dict[str, Any], dtype: Any) -> "pd.Series[Any]":
    return pd.Series([values[cell] for cell in column.tolist()], column.index, dtype, column.name)


def _text(column: "pd.Series[Any]", feature: Feature) -> "pd.Series[Any]":
    """An exact match wins. Otherwise case and padding are ignored, if only one category fits."""
    loose: dict[str, list[Any]] = {}
    for category in feature.codes:
        loose.setdefault(str(category).strip().casefold(), []).append(category)

    def read(cell: str) -> Any:
        if cell in feature.codes:
            return cell
        if len(near := loose.get(cell.casefold(), [])) == 1:
            return near[0]
        return None if cell.casefold() in _MISSING else cell

    return _mapped(column, {cell: read(cell) for cell in column.unique()}, object)


def _numbers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if "_" not in "".join(cells := column.tolist()):
        try:
            return pd.Series([float(c or "nan") for c in cells], column.index, name=column.name)
        except ValueError:
            pass
    distinct = [cell for cell in column.unique() if cell.casefold() not in _MISSING]
    commas = [cell for cell in distinct if _COMMA.fullmatch(cell)]
    unclear = all(map(_THOUSANDS.fullmatch, commas)) or any("." in cell for cell in distinct)
    values = dict.fromkeys(column.unique(), np.nan)
    for cell in distinct:
        spelled = cell if unclear else cell.replace(",", ".")
        if _NUMBER.fullmatch(spelled) or cell.casefold() in _TRUTH:
            values[cell] = _TRUTH[cell.casefold()] if cell.casefold() in _TRUTH else float(spelled)
            continue
        remedy = "save numbers with no thousands separator, unit or sign of currency"
        if not _LOOKS_NUMERIC.fullmatch(cell):
            remedy = "correct it, or leave the cell empty if the value is missing"
        place = f"line {(column == cell).idxmax()}, column {column.name!r}"
        raise RulecError(f"{place}: {cell!r} is not a plain number; {remedy}")
    return _mapped(column, values, np.float64)


def _guessed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers if nearly all cells look like them, so that a stray word is reported; else text."""
    counts = {c: n for c, n in column.value_counts().items() if str(c).casefold() not in _MISSING}
    present = list(map(str, counts))
    if present and all(cell.casefold() in _TRUTH for cell in present):
        truths = {cell: _TRUTH.get(cell.casefold()) for cell in column.unique()}
        return _mapped(column, {c: t if t is None else bool(t) for c, t in truths.items()}, object)
    words = [c for c in present if not (_NUMBER.fullmatch(c) or _LOOKS_NUMERIC.fullmatch(c))]
    mostly = len(present) > 4 * len(words) and 20 * sum(counts[c] for c in words) < len(column) + 20
    if (mostly or not words) and not any(map(_CODE.fullmatch, present)):
        return _numbers(column)
    # Among words, "none" is an answer and not the lack of one.
    absent = _MISSING - {"none"}
    return _mapped(
        column, {c: None if c.casefold() in absent else c for c in column.unique()}, object
    )
