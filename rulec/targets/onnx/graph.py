"""A small builder of ONNX graphs."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rulec.formats.names import Names

ML = "ai.onnx.ml"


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
