"""A small builder of ONNX graphs, and formulas spelled as operators."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rulec.formats.names import Names
from rulec.ir import Call, Expr, Name

ML = "ai.onnx.ml"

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


def tensor(values: ArrayLike, dtype: DTypeLike, name: str = "") -> TensorProto:
    return numpy_helper.from_array(np.asarray(values, dtype=dtype), name)


class Graph:
    """Values are known by name. A column has the shape [rows, 1]."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = Names(reserved)
        self._scalars: dict[tuple[str, str], str] = {}

    def apply(self, op: str, *inputs: str, named: str | None = None, **attributes: Any) -> str:
        output = named or self._names.claim(op.lower())
        self._nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float64) -> str:
        self._constants.append(tensor(values, dtype, name := self._names.claim("constant")))
        return name

    def scalar(self, value: float, dtype: DTypeLike = np.float64) -> str:
        if (key := (repr(value), str(dtype))) not in self._scalars:
            self._scalars[key] = self.constant(value, dtype)
        return self._scalars[key]

    def integers(self, values: ArrayLike) -> str:
        return self.constant(values, np.int64)

    def cast(self, value: str, to: int) -> str:
        return self.apply("Cast", value, to=to)

    def columns(self, matrix: str, places: ArrayLike) -> str:
        return self.apply("Gather", matrix, self.integers(places), axis=1)

    def join(self, columns: Sequence[str]) -> str:
        return columns[0] if len(columns) == 1 else self.apply("Concat", *columns, axis=1)

    def needed(self, outputs: Iterable[str]) -> tuple[list[NodeProto], list[TensorProto]]:
        """The nodes and constants that `outputs` depend on. Runtimes warn about any others."""
        wanted, nodes = set(outputs), []
        for node in reversed(self._nodes):
            if node.output[0] in wanted:
                wanted.update(node.input)
                nodes.append(node)
        return nodes[::-1], [each for each in self._constants if each.name in wanted]

    def formula(self, expr: Expr, names: Mapping[str, str]) -> str:
        if isinstance(expr, Name):
            return names[expr.name]
        if not isinstance(expr, Call):
            return self.scalar(expr)
        args = [self.formula(arg, names) for arg in expr.args]
        match expr.op:
            case "+":
                return reduce(lambda total, term: self.apply("Add", total, term), args)
            case "if":
                arms = reversed(list(zip(args[:-1:2], args[1::2], strict=True)))
                return reduce(lambda rest, arm: self.apply("Where", *arm, rest), arms, args[-1])
            case "float32":
                return self.cast(self.cast(args[0], TensorProto.FLOAT), TensorProto.DOUBLE)
            case "nonzero":
                is_zero = self.apply("Equal", args[0], self.scalar(0.0))
                return self.apply("Where", is_zero, self.scalar(np.nan), args[0])
        return self.apply(_OPERATORS[expr.op], *args)
