"""The type of the array that scikit-learn makes of some columns, found by trying a row of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.utils import check_array

from rulec.errors import RulecError
from rulec.importers.folding.columns import Column
from rulec.importers.folding.dtypes import Typing, sample
from rulec.importers.folding.maps import PRESENT
from rulec.importers.source import quietly
from rulec.ir.dtypes import DOUBLE, NARROW, dtype_name


def as_one_array(convert: Callable[[Any], Any], columns: Sequence[Column]) -> Typing:
    """The type of what `convert`, such as a step's `transform`, makes of `columns`."""
    typings = [each.typing for each in columns]
    dtypes = sorted({each.dtype for each in typings})
    if DOUBLE in dtypes:
        return Typing.joined(typings, DOUBLE)
    try:
        with quietly():
            result = convert(sample(typings))
    except (TypeError, ValueError) as error:
        raise RulecError(
            f"it does not take columns of {' and '.join(dtypes)}, so give data of the types that "
            f"the pipeline is used on. It says: {error}"
        ) from None
    dtype = result.dtype if hasattr(result, "dtype") else np.asarray(result).dtype
    return Typing.joined(typings, dtype_name(dtype))


def stacked(blocks: Sequence[Sequence[Column]], is_sparse: bool, takes_na: bool) -> Typing:
    """The type of the matrix in which a `ColumnTransformer` or `FeatureUnion` joins its parts.

    The first refuses pandas' NA. The second may hand it on, to a step that refuses it.
    """
    for column in (each for block in blocks for each in block):
        if column.typing.dtype != NARROW.get(column.typing.dtype, DOUBLE):
            column.raw.accepted_if_narrow &= column.pull([PRESENT])[0]
    typings = [[each.typing for each in block] for block in blocks if block]
    joined = replace(Typing.joined((e for part in typings for e in part), DOUBLE), is_stacked=True)
    if not typings or any(each.dtype == DOUBLE for part in typings for each in part):
        return joined

    def dtype(with_missing: bool) -> str:
        frames: list[pd.DataFrame] = [sample(part, with_missing=with_missing) for part in typings]
        parts = [check_array(e, ensure_all_finite=False) if is_sparse else e for e in frames]
        return dtype_name(np.hstack(parts).dtype)

    usual = dtype(with_missing=False)
    is_unsteady = joined.is_unsteady or (takes_na and usual != dtype(with_missing=True))
    return replace(joined, dtype=usual, is_unsteady=is_unsteady)


def gives_frames(step: Any) -> bool:
    """Whether `set_output` is on, so that each column keeps its own type."""
    own = getattr(step, "_sklearn_output_config", {})
    return bool(own.get("transform", get_config()["transform_output"]) != "default")
