"""Whether a model was folded for the types of a table's columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError, some
from rulec.ir import Feature
from rulec.ir.dtypes import DOUBLE, LIGHTGBM, common_float
from rulec.passes.dtypes import dtypes_of, was_integer_array


def types_key(table: object) -> object:
    """Equal for two tables with the same columns of the same types. None if that is unclear."""
    if type(table) is np.ndarray:
        return table.dtype.str, table.shape[1:]
    if isinstance(table, pd.DataFrame) and not table.attrs:
        dtypes = table.dtypes.tolist()
        if not any(isinstance(each, pd.ArrowDtype) for each in dtypes):
            return table.columns.tolist(), [type(each) for each in dtypes]
    return None


def check_dtypes(frame: pd.DataFrame, features: Sequence[Feature]) -> None:
    """Refuse the columns of `features`, if the source library would round them in another way."""
    given = dtypes_of(frame)
    groups: dict[str | int, list[int]] = defaultdict(list)
    for place, feature in enumerate(features):
        if feature.column_type:
            groups[feature.column_type.step or place].append(place)
    for places in groups.values():
        if not any(given[place] for place in places):
            continue
        column_type = features[places[0]].column_type
        assert column_type
        (folded, *_), step = column_type
        dtypes = [given[place] or folded for place in places]  # One without a type suits any model.
        names = some([repr(features[place].name) for place in places])
        if step == LIGHTGBM:
            if _rounds_otherwise(frame, places, folded):
                kinds = ["an array of integers", "a DataFrame or an array of floats"]
                now, then = kinds if was_integer_array(frame) else kinds[::-1]
                raise RulecError(
                    f"the data is {now}, and the model was loaded for {then}. LightGBM rounds an "
                    "array of integers to float32, which changes some of these values. "
                    f"Give {then}, or {_RELOAD}"
                )
        elif (common_float(dtypes) if step else dtypes[0]) not in column_type.dtypes:
            now = " and ".join(dict.fromkeys(map(_shown, dtypes)))
            raise RulecError(
                f"the data has {names} as {now}, and the model was loaded for {folded}. "
                f"{step or 'Its pipeline'} rounds these types differently, which can change an "
                f"answer. Convert the data with astype({folded!r}), or {_RELOAD}"
            )


_RELOAD = (
    "load the original model again with this data: rulec.load(fitted, data=rows) in Python, "
    "or --data with a Parquet file"
)


def _shown(dtype: str) -> str:
    return "float64 or another wide type" if dtype == DOUBLE else dtype


def _rounds_otherwise(frame: pd.DataFrame, places: list[int], folded: str) -> bool:
    if was_integer_array(frame) == (folded != DOUBLE):
        return False
    values = frame.iloc[:, places].select_dtypes("number").to_numpy(np.float64, na_value=0.0)
    with np.errstate(over="ignore"):
        return bool((values.astype(np.float32) != values).any())
