"""Formulas as calls to routines that do IEEE double arithmetic in 64-bit integers."""

import struct
from collections.abc import Iterable, Sequence
from functools import reduce

from rulec.ir.formula import ARITY
from rulec.targets.curly import Constants, CurlyNotation

_CALLS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "neg": "negate",
    "min": "smaller",
    "max": "larger",
    "exp": "exp",
    "log": "log",
    "float32": "narrow",
    "share": "quotient",
}
_NEEDS = {
    "exp": ("add", "multiply", "divide", "quotient"),
    "log": ("add", "subtract", "multiply", "divide", "quotient"),
    "divide": ("quotient",),
    "subtract": ("add",),
}
_CODE = {"multiply": 260, "divide": 110, "quotient": 100, "narrow": 130, "exp": 400, "log": 480}
"""About the bytes of a routine on a Cortex-M0+, where that is not a few."""


def bits(value: float) -> str:
    """The 64 bits of a double, as a literal."""
    return f"0x{struct.pack('>d', value).hex()}ULL" if value else "0"


def routines(operations: Iterable[str]) -> set[str]:
    """The routines that a header needs for `operations`."""
    called = {_CALLS[op] for op in operations if op in _CALLS}
    return called.union(*(_NEEDS.get(name, ()) for name in called))


def code_of(operations: Iterable[str]) -> int:
    return sum(_CODE.get(name, 40) for name in routines(operations) - {"add"})


class IntegerNotation(CurlyNotation):
    def __init__(self, constants: Constants, name: str) -> None:
        calls = {op: f"{name}_{_CALLS.get(op)}({{}})" for op in ARITY}
        super().__init__(constants, calls)
        self.name = name

    def number(self, value: float) -> str:
        return f"{bits(value)} /* {value!r} */" if value else "0"

    def function(self, op: str, args: Sequence[str]) -> str:
        if op == "to_integer":
            return f"{self.name}_{op}({', '.join(args)})"
        if op == "+" and len(args) > 2:
            return reduce(lambda total, term: self.function(op, [total, term]), args)
        if op in _CALLS or op == "if":
            return super().function(op, args)
        return f" {op} ".join(f"{self.name}_order({arg})" for arg in args)
