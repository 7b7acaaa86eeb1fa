"""Formulas over columns of doubles."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Context, Decimal
from functools import reduce
from typing import Any

import numpy as np

from rulec.ir import Call, Expr, Formula, Name
from rulec.passes.flatten import Floats

Operations = Mapping[str, Callable[..., Any]]


def _in_decimal(function: Callable[[Decimal], Decimal]) -> Callable[..., Any]:
    return np.vectorize(lambda x: float(function(Decimal(x))), otypes=[float])


def _choose(*args: Any) -> Any:
    chosen = args[-1]
    for holds, value in zip(args[-3::-2], args[-2::-2], strict=True):
        chosen = np.where(holds, value, chosen)
    return chosen


def _argmax(*args: Any) -> Any:
    is_ragged = any(isinstance(each, float) for each in args)
    return np.array(np.broadcast_arrays(*args) if is_ragged else args).argmax(axis=0) + 0.0


OPERATIONS: Operations = {
    "+": lambda *args: reduce(np.add, args),
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "neg": np.negative,
    "exp": np.exp,
    "log": np.log,
    "float32": lambda x: np.asarray(x, dtype=np.float32).astype(np.float64),
    "nonzero": lambda x: np.where(x == 0, np.nan, x),
    "min": lambda *args: reduce(np.minimum, args),
    "max": lambda *args: reduce(np.maximum, args),
    "if": _choose,
    "argmax": _argmax,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
}

_DECIMAL = Context(prec=40, traps=[])
REPRODUCIBLE: Operations = {
    **OPERATIONS,
    "exp": _in_decimal(_DECIMAL.exp),
    "log": _in_decimal(_DECIMAL.ln),
}
"""Slower, but the same bits on every machine: for numbers that are written into files."""


class Scope:
    """Named values, and formulas computed over them with some set of operations."""

    def __init__(
        self,
        values: Mapping[str, Any],
        formulas: Sequence[Formula],
        operations: Operations = OPERATIONS,
    ) -> None:
        self._values, self._operations = dict(values), operations
        if formulas:
            with np.errstate(all="ignore"):
                for name, expr in formulas:
                    self._values[name] = self._compute(expr)

    def __getitem__(self, expr: Expr) -> Any:
        with np.errstate(all="ignore"):
            return self._compute(expr)

    def table(self, exprs: Sequence[Expr], rows: int) -> Floats:
        """A column for each expression."""
        result = np.empty((rows, len(exprs)))
        with np.errstate(all="ignore"):
            for column, expr in enumerate(exprs):
                result[:, column] = self._compute(expr)
        return result

    def _compute(self, expr: Expr) -> Any:
        if isinstance(expr, Name):
            return self._values[expr.name]
        if isinstance(expr, Call):
            return self._operations[expr.op](*map(self._compute, expr.args))
        return expr
