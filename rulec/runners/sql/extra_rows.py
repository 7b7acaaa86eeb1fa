"""Rows for what only SQL has: columns of other numeric types, and `outside_training`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rulec.deferred import pd
from rulec.runners.sql.script import DECIMALS, Numbers

_MOST_OF_THE_USERS, _MOST_PROBES = 500, 1500
_LARGEST = 2.0**62
"""It fits both a BIGINT and the DECIMAL."""


def sample(frame: pd.DataFrame, data_rows: int) -> pd.DataFrame:
    """Evenly spaced rows from the user's own, which come first, and from the probes."""
    parts = (frame[:data_rows], _MOST_OF_THE_USERS), (frame[data_rows:], _MOST_PROBES)
    return pd.concat([part[:: len(part) // most + 1] for part, most in parts])


def representable(frame: pd.DataFrame, kind: Numbers) -> pd.DataFrame:
    """The rows with each number rounded, so that a column of `kind` holds it as a double does."""
    frame, decimals = frame.copy(), DECIMALS if kind == "decimal" else 0
    for name, column in frame.items():
        if column.dtype.kind != "O":  # Unlike NumPy's, Python's rounding is exact.
            frame[name] = [round(x, decimals) for x in column.clip(-_LARGEST, _LARGEST).tolist()]
    return frame.drop_duplicates()


def rows_at_training_limits(frame: pd.DataFrame, known: Sequence[Any]) -> list[pd.DataFrame]:
    """Rows in which one input alone settles `outside_training`, since all others are missing.

    `known` has each feature's position, its categories and its range.
    """
    parts = []
    for index, categories, ends in known:
        values: list[Any]
        if frame.dtypes.iloc[index].kind == "O":
            values = [*categories, max(categories, key=len) + "?"]
        else:
            values = sorted(map(float, categories or ends or ()))
            values += [_beside(values[0], -1), _beside(values[-1], 1)] if values else []
        columns = {
            name: pd.Series(values if at == index else [None] * len(values), dtype=dtype)
            for at, (name, dtype) in enumerate(frame.dtypes.items())
        }
        parts.append(pd.DataFrame(columns))
    return parts


def _beside(value: float, side: int) -> float:
    """The next double, but not beside zero, where arithmetic on it could underflow."""
    return math.nextafter(value, side * math.inf) if value else side * 1e-30
