"""Columns that name a row and say nothing about it."""

import re
from typing import Any

import numpy as np
import pandas as pd

_FEWEST_ROWS = 20
_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|number|row)$)|[a-z](Id|ID)$")


def row_ids(frame: pd.DataFrame) -> list[str]:
    """Text that nearly never repeats; distinct whole numbers that count up, or are named so."""
    found = [str(name) for name, column in frame.items() if _is_id(str(name), column.dropna())]
    return found if len(found) < frame.shape[1] else []


def _is_id(name: str, column: "pd.Series[Any]") -> bool:
    if len(column) < (2 if _ID.search(name) else _FEWEST_ROWS):
        return False
    if column.dtype.kind not in "iuf":
        return column.nunique() >= 0.95 * len(column) and column.nunique() > 2
    values = column.to_numpy(dtype=np.float64)
    if (values[:100] % 1).any() or (values % 1).any() or not column.is_unique:
        return False
    return bool(_ID.search(name)) or np.ptp(values) == len(values) - 1
