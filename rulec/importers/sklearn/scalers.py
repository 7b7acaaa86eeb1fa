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
from rulec.importers.folding.maps import FINITE, Replace, Rising, at_most
from rulec.importers.sklearn.trees import require_numbers
from rulec.importers.source import quietly, refuses
from rulec.ir.region import below
from rulec.passes.flatten import Floats

_RANGES = (1e300, 1e100, 1e30, 1e12, 1e6, 1e3)
"""A step that refuses its own overflow is searched over the widest of these that it takes."""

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
    for place, column in enumerate(columns):
        function = partial(_applied, _one_column(step, place), table)
        if positive:
            column.require(~at_most(0.0, missing=False))
        low, high = -_RANGES[2 * table.single], _RANGES[2 * table.single]
        if hasattr(step, "lambdas_"):
            lows = (1 / size if positive else -size for size in _RANGES)
            low, high = (_first_taken(function, ends) for ends in (lows, _RANGES))
        made.append(column.then(Rising(type(step).__name__, function, low, high)))
    return table.with_columns(made)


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
    if step.func is None or checks:
        return table.with_columns(columns)
    return table.with_columns(_through(step.func, column) for column in columns)


def _first_taken(function: Callable[[Floats], Floats], ends: Iterable[float]) -> float:
    for end in ends:
        if not refuses(function, np.array([end])):
            return end
    raise RulecError("it overflows on ordinary numbers; trees do not need it, so refit without it")


def _through(ufunc: Callable[[Floats], Floats], column: Column) -> Column:
    def applied(values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return ufunc(values)

    if ufunc in (np.exp, np.expm1):  # Trees refuse what overflows a float32.
        column.require(at_most(88.0, missing=True))
    if (start := _FUNCTIONS[ufunc]) > -math.inf:
        column = column.then(Replace(at_most(below(start), missing=False), math.nan))
    return column.then(Rising(f"np.{ufunc.__name__}", applied, start, math.inf))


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


def _applied(step: Any, table: Table, values: Floats) -> Floats:
    """Given a sparse matrix, a scaler multiplies where it would otherwise divide."""
    with quietly():
        column = values[:, None].astype(np.float32 if table.single else np.float64)
        result = step.transform(sparse.csr_matrix(column) if table.sparse else column)
    return np.asarray(result.toarray() if table.sparse else result, dtype=np.float64).ravel()
