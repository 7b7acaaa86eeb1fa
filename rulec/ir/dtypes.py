"""The types of the user's columns, where a library's answer depends on them.

A scaler computes in float32 if it is given float32 columns, so its thresholds differ from those
for doubles. An importer folds a pipeline for one set of types, and each feature records what it
assumed. Targets never read this: the rounding is already in the thresholds.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

DOUBLE = "float64"
"""Also stands for wider integers, text and objects: beside any of them, steps work in doubles."""

FLOATS = (DOUBLE, "float32", "float16")

NARROW = {
    **{name: name for name in "float32 float16 int16 uint16 int8 uint8 bool".split()},
    **{name: name.lower() for name in "Float32 Int16 UInt16 Int8 UInt8".split()},
    **{f"{name}[pyarrow]": name for name in "int16 uint16 int8 uint8 bool".split()},
    "boolean": "bool",
    "float[pyarrow]": "float32",
    "halffloat[pyarrow]": "float16",
}
"""pandas' names of the types that a float32 can hold, and the NumPy type of their values."""

LIGHTGBM = "LightGBM"
"""The step that rounds an array of integers to float32, and reads any other table exactly."""


class ColumnType(NamedTuple):
    """The types that a feature's thresholds are exact for."""

    dtypes: tuple[str, ...]
    """Any of these will do. The widest comes first."""
    step: str | None = None
    """With a step, `dtypes` are what that step may compute in, and not the column's own type.

    All features that name the same step are converted together, to their `common_float`.
    """


def dtype_name(dtype: object, *, has_missing: bool = False) -> str:
    """The name of a narrow type, or `DOUBLE` for any other."""
    name = str(dtype)
    # Only pandas' nullable integers keep their type in arithmetic when a value is missing.
    is_widened = has_missing and name.startswith(("int", "uint", "bool")) and name != "boolean"
    return name if name in NARROW and not is_widened else DOUBLE


def common_float(dtypes: Iterable[str]) -> str | None:
    """The type that scikit-learn converts a block of columns to, if it needs floats.

    For example, int16 with float32 gives float32; int16 alone, or with float64, gives float64.
    None means that it depends on the steps before, of which some widen pandas' own types.
    """
    distinct = set(dtypes)
    common = np.result_type(*(NARROW.get(each, DOUBLE) for each in distinct)).name
    if common not in FLOATS[1:]:
        return DOUBLE
    return common if all(NARROW[each] == each for each in distinct) else None
