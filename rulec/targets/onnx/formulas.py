"""Formulas as ONNX operators, in a form that optimizers leave alone.

ONNX Runtime rewrites arithmetic that has a constant operand. It turns `1 / x * y` into `y / x`,
which rounds once instead of twice. It drops `x * c` and `x / c` if `c` is 1 as a float32, such as
1.00000005, and `x + c` and `x - c` if `c` is 0 as a float32. So no arithmetic here has a constant
operand: each constant is first made a column that seems to depend on the input.
"""

from collections.abc import Mapping
from functools import reduce

import numpy as np
from onnx import TensorProto

from rulec.ir import Call, Expr, Name
from rulec.ir.formula import ARITHMETIC, names_in
from rulec.targets.onnx.graph import Graph

_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "neg": "Neg",
    "exp": "Exp",
    "log": "Log",
    "min": "Min",
    "max": "Max",
    "<": "Less",
    "<=": "LessOrEqual",
    ">": "Greater",
    ">=": "GreaterOrEqual",
    "==": "Equal",
}


class Formulas:
    """`anchor` is any column of the graph's input."""

    def __init__(self, graph: Graph, anchor: str) -> None:
        self._graph, self._either = graph, graph.apply("IsNaN", anchor)
        self._columns: dict[str, str] = {}

    def column(self, expr: Expr, names: Mapping[str, str]) -> str:
        """The value for each row. `names` has the column of each name that `expr` reads."""
        value = self._value(expr, names)
        if names_in([expr]):
            return value
        if value not in self._columns:
            # Expand would be folded back into a constant once a user fixes the number of rows.
            self._columns[value] = self._graph.apply("Where", self._either, value, value)
        return self._columns[value]

    def _value(self, expr: Expr, names: Mapping[str, str]) -> str:
        """A column, or a scalar if `expr` reads no name."""
        graph = self._graph
        if isinstance(expr, Name):
            return names[expr.name]
        if not isinstance(expr, Call):
            return graph.scalar(expr)
        operand = self.column if expr.op in ARITHMETIC else self._value
        args = [operand(arg, names) for arg in expr.args]
        match expr.op:
            case "+":
                return reduce(lambda total, term: graph.apply("Add", total, term), args)
            case "if":
                arms = reversed(list(zip(args[:-1:2], args[1::2], strict=True)))
                return reduce(lambda rest, arm: graph.apply("Where", *arm, rest), arms, args[-1])
            case "float32":
                return graph.cast(graph.cast(args[0], TensorProto.FLOAT), TensorProto.DOUBLE)
            case "nonzero":
                is_zero = graph.apply("Equal", args[0], graph.scalar(0.0))
                return graph.apply("Where", is_zero, graph.scalar(np.nan), args[0])
        return graph.apply(_OPERATORS[expr.op], *args)
