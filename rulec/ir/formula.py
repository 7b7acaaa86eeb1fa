"""Formulas: the arithmetic before the trees (derived inputs) and after them (links, labels).

Every operation is one IEEE double operation, done in the order written. A link, a calibration or
a cut-off is therefore data, and no target needs to know about any of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

COMPARISONS = frozenset({"<", "<=", ">", ">=", "=="})
ARITHMETIC = frozenset({"+", "-", "*", "/", "neg"})
INEXACT = frozenset({"exp", "log"})
"""The only operations whose last bits differ between platforms."""

ARITY: dict[str, int | None] = {
    **dict.fromkeys(sorted(COMPARISONS), 2),
    "+": None,  # any number of terms, added from the left
    "-": 2,
    "*": 2,
    "/": 2,
    "neg": 1,
    "exp": 1,
    "log": 1,
    "float32": 1,  # round to the nearest float32
    "min": None,
    "max": None,
    "argmax": None,  # the position of the first largest
    "if": None,  # comparison, value, comparison, value, ..., otherwise
}


class _Operators:
    """Lets Python's operators build formulas: `1 / (1 + call("exp", -score))`."""

    __slots__ = ()

    def _first(self, op: str, *others: Expr) -> Call:
        assert isinstance(self, Name | Call)
        return call(op, self, *others)

    def _second(self, op: str, other: Expr) -> Call:
        assert isinstance(self, Name | Call)
        return call(op, other, self)

    def __add__(self, other: Expr) -> Call:
        return self._first("+", other)

    def __sub__(self, other: Expr) -> Call:
        return self._first("-", other)

    def __mul__(self, other: Expr) -> Call:
        return self._first("*", other)

    def __truediv__(self, other: Expr) -> Call:
        return self._first("/", other)

    def __neg__(self) -> Call:
        return self._first("neg")

    def __radd__(self, other: float) -> Call:
        return self._second("+", other)

    def __rsub__(self, other: float) -> Call:
        return self._second("-", other)

    def __rmul__(self, other: float) -> Call:
        return self._second("*", other)

    def __rtruediv__(self, other: float) -> Call:
        return self._second("/", other)


@dataclass(frozen=True, slots=True)
class Name(_Operators):
    name: str


@dataclass(frozen=True, slots=True)
class Call(_Operators):
    op: str
    args: tuple[Expr, ...]


Expr = float | Name | Call


class Formula(NamedTuple):
    """A named value that later formulas may use."""

    name: str
    value: Expr


def call(op: str, *args: Expr) -> Call:
    """Apply `op`. Numbers become floats, and `(a + b) + c` one sum, so long sums stay shallow."""
    operands = tuple(arg if isinstance(arg, Name | Call) else float(arg) for arg in args)
    if op == "+" and isinstance(first := operands[0], Call) and first.op == "+":
        operands = first.args + operands[1:]
    return Call(op, operands)


def parts(exprs: Iterable[Expr]) -> Iterator[Expr]:
    """The expressions and everything inside them."""
    pending = list(exprs)
    while pending:
        yield (expr := pending.pop())
        if isinstance(expr, Call):
            pending.extend(expr.args)


def names_in(exprs: Iterable[Expr]) -> set[str]:
    return {part.name for part in parts(exprs) if isinstance(part, Name)}


def needed(formulas: Sequence[Formula], results: Iterable[Expr]) -> tuple[Formula, ...]:
    """The formulas that `results` depend on, in order."""
    wanted, kept = names_in(results), []
    for formula in reversed(formulas):
        if formula.name in wanted:
            kept.append(formula)
            wanted |= names_in([formula.value])
    return tuple(reversed(kept))


def operations(formulas: Sequence[Formula], results: Sequence[Expr]) -> set[str]:
    """The operations that it takes to compute `results`."""
    exprs = [*results, *(formula.value for formula in needed(formulas, results))]
    return {part.op for part in parts(exprs) if isinstance(part, Call)}
