"""Steps that keep each column in order. Thresholds are found by searching the step itself."""

import copy
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column, Table, or_missing
from rulec.importers.folding.dtypes import Reliance, Typing, sample
from rulec.importers.folding.maps import FINITE, Replace, Rising, at_most
from rulec.importers.sklearn.arrays import as_one_array
from rulec.importers.sklearn.trees import require_numbers
from rulec.importers.source import quietly, refuses
from rulec.ir.dtypes import DOUBLE, NARROW
from rulec.ir.region import below
from rulec.passes.flatten import Floats

_RANGES = (1e300, 1e100, 1e30, 1e12, 1e6, 1e3)
"""A step that refuses its own overflow is searched over the widest of these that it takes."""

_IN_FITTED_TYPE = ("data_min_", "max_abs_", "center_", "lambdas_")
"""Statistics that show the type of the training data. `StandardScaler` keeps none."""

_FUNCTIONS: dict[Any, float] = {
    **dict.fromkeys((np.log, np.log2, np.log10, np.sqrt), 0.0),
    **dict.fromkeys((np.arcsinh, np.cbrt, np.exp, np.expm1, np.tanh), -math.inf),
    np.log1p: -1.0,
}
"""Rising functions, and the value below which each gives NaN."""


def scaler(step: Any, table: Table, into: Assembly) -> Table:
    if getattr(step, "output_distribution", None) == "normal":
        raise RulecError(
            "with a normal output it is out of order in its last bits; "
            "use output_distribution='uniform', which gives the same trees"
        )
    columns, made = into.inputs.of(step, table), []
    require_numbers(step.transform, columns, table.sparse)
    positive = getattr(step, "method", None) == "box-cox"
    name, typing = type(step).__name__, as_one_array(step.transform, columns)
    into.inputs.rely(Reliance(name, typing, {dtype := typing.dtype}))
    for statistic in (getattr(step, each, None) for each in _IN_FITTED_TYPE):
        into.inputs.note_fitted(columns, getattr(statistic, "dtype", None))
    sizes = {DOUBLE: _RANGES, "float32": _RANGES[2:], "float16": (65504.0, 1e3)}[dtype]
    for place, column in enumerate(columns):
        function = partial(_applied, _one_column(step, place), dtype, table.sparse)
        if positive:
            column.require(~at_most(0.0, missing=False))
        low, high = -sizes[0], sizes[0]
        if hasattr(step, "lambdas_"):
            lows = (1 / size if positive else -size for size in sizes)
            low, high = (_first_taken(function, ends) for ends in (lows, sizes))
        made.append(column.then(Rising(name, function, low, high, dtype)))
    return table.with_columns(each.typed(Typing.of_output(dtype)) for each in made)


def function(step: Any, table: Table, into: Assembly) -> Table:
    checks = isinstance(step.func, partial) and step.func.func is check_array
    checks = checks and step.func.keywords.get("dtype") == [np.float64]  # Histogram boosting's own.
    if not (step.func is None or checks or (step.func in _FUNCTIONS and not step.kw_args)):
        known = ", ".join(f"np.{each.__name__}" for each in _FUNCTIONS)
        name = getattr(step.func, "__name__", step.func)
        raise RulecError(f"rulec cannot tell what {name} does; it folds {known}")
    if step.func is None and not step.validate:
        if hasattr(step, "n_features_in_"):
            return table.with_columns(into.inputs.of(step, table))
        return table
    columns = into.inputs.of(step, table)
    for column in columns if step.validate else ():
        column.require(or_missing(FINITE, False))
    if step.validate:
        typing = as_one_array(check_array, columns)
        columns = tuple(each.typed(typing) for each in columns)
    if step.func is None or checks:
        return table.with_columns(columns)
    return table.with_columns(_through(step.func, column, into) for column in columns)


def _first_taken(function: Callable[[Floats], Floats], ends: Iterable[float]) -> float:
    for end in ends:
        if not refuses(function, np.array([end])):
            return end
    raise RulecError("it overflows on ordinary numbers; trees do not need it, so refit without it")


def _through(ufunc: Callable[[Any], Any], column: Column, into: Assembly) -> Column:
    """NumPy computes in the narrowest float that holds the column: float32 for int16, say."""
    name, typing = f"np.{ufunc.__name__}", column.typing
    dtype = np.result_type(NARROW.get(typing.dtype, DOUBLE), np.float16).name
    into.inputs.rely(Reliance(ufunc.__name__, typing, {dtype}, typing.is_float))

    def applied(values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(ufunc(values.astype(dtype)), dtype=np.float64)

    if ufunc in (np.exp, np.expm1):  # Trees refuse what overflows a float32.
        column.require(at_most(88.0, missing=True))
    if (start := _FUNCTIONS[ufunc]) > -math.inf:
        column = column.then(Replace(at_most(below(start), missing=False), math.nan))
    # pandas gives a nullable or Arrow column for one, which the next step may read as doubles.
    result = (
        dtype
        if typing.dtype == NARROW.get(typing.dtype, DOUBLE)
        else ufunc(sample([typing]))[0].dtype
    )
    return column.then(Rising(name, applied, start, math.inf, dtype)).typed(
        Typing.of_output(result)
    )


def _one_column(step: Any, place: int) -> Any:
    """A copy of `step` that is fitted on one of its columns."""
    alone = copy.copy(step)
    for name in ("feature_names_in_", "_sklearn_output_config"):
        vars(alone).pop(name, None)
    alone.copy, alone.n_features_in_ = True, 1
    for name, value in vars(step).items():
        if name == "_scaler":
            alone._scaler = _one_column(value, place)
        elif (
            isinstance(value, np.ndarray)
            and value.ndim
            and name not in ("references_", "feature_names_in_")
        ):
            setattr(alone, name, value[..., place : place + 1])
    return alone


def _applied(step: Any, dtype: str, is_sparse: bool, values: Floats) -> Floats:
    """Given a sparse matrix, a scaler multiplies where it would otherwise divide."""
    with quietly():
        column = values[:, None].astype(dtype)
        result = step.transform(sparse.csr_matrix(column) if is_sparse else column)
    return np.asarray(result.toarray() if is_sparse else result, dtype=np.float64).ravel()
