"""The types of a table's columns."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.ir.dtypes import NARROW, dtype_name

_DECLARED, _INTEGER_ARRAY = "rulec.dtypes", "rulec.integer_array"


def declare(frame: pd.DataFrame, dtypes: Mapping[Any, str | None]) -> pd.DataFrame:
    """Note that a frame of rulec's making stands for columns of other types than its own.

    A Parquet file names its types. A column that is left out has none, like a column of a CSV
    file or a list of Python numbers, and so it suits any model.
    """
    known = {str(name): dtype for name, dtype in dtypes.items() if dtype}
    frame.attrs[_DECLARED] = json.dumps(known)  # pandas copies any other value at each step.
    return frame


def typed_like(frame: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Declare that `frame` stands for columns of the same types as `other`, in the same order."""
    return declare(frame, dict(zip(frame.columns, dtypes_of(other), strict=True)))


def is_declared(frame: pd.DataFrame) -> bool:
    return _DECLARED in frame.attrs


def untyped(frame: pd.DataFrame) -> pd.DataFrame:
    """For a frame made of Python values, whose wide types are only pandas' guess."""
    return declare(frame, {k: str(v) for k, v in frame.dtypes.items() if str(v) in NARROW})


def from_array(array: Any) -> pd.DataFrame:
    frame = pd.DataFrame(array, copy=False)
    if array.dtype.kind in "iu":
        frame.attrs[_INTEGER_ARRAY] = True
    return frame


def was_integer_array(frame: pd.DataFrame) -> bool:
    return _INTEGER_ARRAY in frame.attrs


def dtypes_of(frame: pd.DataFrame) -> list[str | None]:
    """The type of each column, or None where it has none."""
    if is_declared(frame):
        declared = json.loads(frame.attrs[_DECLARED])
        return [declared.get(str(name)) for name in frame.columns]
    return [
        dtype_name(dtype, has_missing=not isinstance(dtype, np.dtype) and frame.iloc[:, at].hasnans)
        for at, dtype in enumerate(frame.dtypes)
    ]
