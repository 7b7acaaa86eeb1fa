"""Columns whose values will not come again: row ids and dates."""

import re
from typing import Any

import numpy as np
import pandas as pd

_FEWEST_ROWS = 20
_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|number|row)$)|[a-z](Id|ID)$")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{{2,4}}"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ T]\d\d?:.*)?",
    re.IGNORECASE,
)


def unusable(frame: pd.DataFrame) -> dict[str, str]:
    """What each such column looks like. None is named if no other would be left."""
    kinds = {str(name): _kind(str(name), column.dropna()) for name, column in frame.items()}
    found = {name: kind for name, kind in kinds.items() if kind}
    return found if len(found) < frame.shape[1] else {}


def _kind(name: str, column: "pd.Series[Any]") -> str | None:
    if len(column) and all(_DATE.fullmatch(str(cell)) for cell in column[:200]):
        return "a date"
    return "a row id" if _is_id(name, column) else None


def _is_id(name: str, column: "pd.Series[Any]") -> bool:
    """Text that nearly never repeats; distinct whole numbers that count up, or are named so."""
    if len(column) < (2 if _ID.search(name) else _FEWEST_ROWS):
        return False
    if column.dtype.kind not in "iuf":
        return column.nunique() >= 0.95 * len(column) and column.nunique() > 2
    values = column.to_numpy(dtype=np.float64)
    if (values != np.floor(values)).any() or not column.is_unique:
        return False
    return bool(_ID.search(name)) or np.ptp(values) == len(values) - 1
