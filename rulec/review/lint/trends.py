"""Which way the derived inputs move as one of their operands rises.

`Debt / Income` falls as Income rises if Debt is positive, rises if Debt is negative, and jumps
where Income is zero. So the rows are divided into cases, by the signs of the parts of the formulas
that stay the same. Rounding keeps numbers in order, so a trend that is found holds for doubles too.
"""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from rulec.evaluate.intervals import INTERVALS, Interval
from rulec.ir import Box, Call, Expr, Model, Name, Numbers
from rulec.ir.formula import names_in

_LEAST, _MOST = 1e-30, 1e30
"""The sizes that an operand is taken to have, unless it is zero."""

Trend = int | None
"""1 if a value never falls, -1 if it never rises, 0 if it stays the same, and None if unknown."""


class Values(NamedTuple):
    """What an expression can be. The ends are NaN if it is always missing."""

    low: float
    high: float
    may_be_missing: bool = False
    trend: Trend = 0

    @property
    def region(self) -> Numbers:
        spans = () if math.isnan(self.low) else ((self.low, self.high),)
        return Numbers(spans, self.may_be_missing)

    @property
    def sign(self) -> Trend:
        return None if self.low < 0 < self.high else (self.high > 0) - (self.low < 0)


_ANY, _MISSING = Values(-math.inf, math.inf, True), Values(math.nan, math.nan, True)
SIGNS = Values(_LEAST, _MOST), Values(0.0, 0.0), _MISSING, Values(-_MOST, -_LEAST)

Case = Mapping[Expr, Values]
"""The signs of some of the parts that stay the same."""


class Move(NamedTuple):
    """One way in which a row can change as the input rises."""

    before: Box
    after: Box
    axes: tuple[int, ...]
    """The inputs that change."""
    trend: Trend
    """The way in which the one axis moves by a single step. If None, the axes may jump anywhere."""


class Trends:
    """For the input at `index`, and the derived inputs that are computed from it."""

    def __init__(self, head: Model, index: int) -> None:
        self._name, self._formulas = head.inputs[index].name, dict[str, Expr]()
        for name, value in head.derived:
            if self._is_moving(value):
                self._formulas[name] = value
        self._places = {each.name: at for at, each in enumerate(head.inputs)}
        self.dependents = [self._places[name] for name in self._formulas]
        self.steady = [*dict.fromkeys(p for e in self._formulas.values() for p in self._steady(e))]
        """The largest parts of their formulas that do not depend on the input."""

    def moves(self, case: Case) -> Iterator[Move]:
        """Any rise of the input, within the case, is a series of these."""

        def over(low: float, high: float) -> dict[int, Values]:
            return self._values(case, Values(low, high, trend=1))

        if _is_smooth(whole := over(-_MOST, _MOST)):
            yield from _within(whole)
            return
        axes = (self._places[self._name], *self.dependents)
        for closed, opened, ends in (
            ((0.0, _MOST), (_LEAST, _MOST), (0.0, _LEAST)),
            ((-_MOST, 0.0), (-_MOST, -_LEAST), (-_LEAST, 0.0)),
        ):
            if _is_smooth(half := over(*closed)):
                yield from _within(half)
            else:
                yield from _within(over(*opened))
                before, after = (_box(over(end, end)) for end in ends)
                yield Move(before, after, axes, None)

    def _is_moving(self, expr: Expr) -> bool:
        return not names_in([expr]).isdisjoint((self._name, *self._formulas))

    def _steady(self, expr: Expr) -> Iterator[Expr]:
        if not self._is_moving(expr):
            yield from [expr] if names_in([expr]) else []
        elif isinstance(expr, Call):
            yield from (part for arg in expr.args for part in self._steady(arg))

    def _values(self, case: Case, own: Values) -> dict[int, Values]:
        known = {**dict.fromkeys(self.steady, _ANY), **case, Name(self._name): own}

        def compute(expr: Expr) -> Values:
            if expr in known:
                return known[expr]
            if isinstance(expr, Call):
                args = list(map(compute, expr.args))
                if expr.op == "neg":
                    return _apply("-", Values(0.0, 0.0), args[0])
                return reduce(lambda one, other: _apply(expr.op, one, other), args)
            assert not isinstance(expr, Name)
            return Values(expr, expr)

        for name, value in self._formulas.items():
            known[Name(name)] = compute(value)
        return {self._places[e.name]: each for e, each in known.items() if isinstance(e, Name)}


def _is_smooth(values: Mapping[int, Values]) -> bool:
    return all(each.trend is not None for each in values.values())


def _box(values: Mapping[int, Values]) -> Box:
    return {axis: each.region for axis, each in values.items()}


def _within(values: Mapping[int, Values]) -> Iterator[Move]:
    box = _box(values)
    yield from (Move(box, box, (axis,), e.trend) for axis, e in values.items() if e.trend)
    if erratic := tuple(axis for axis, each in values.items() if each.trend is None):
        yield Move(box, box, erratic, None)


def _apply(op: str, one: Values, other: Values) -> Values:
    if math.isnan(one.low) or math.isnan(other.low) or (op == "/" and other.sign == 0):
        return _MISSING
    with np.errstate(all="ignore"):
        low, high = INTERVALS[op](Interval(*one[:2]), Interval(*other[:2]))
    factors = {
        "+": (1, 1),
        "-": (1, -1),
        "*": (other.sign, one.sign),
        "/": (other.sign, _product(-1, one.sign)),
    }[op]
    trends = {_product(one.trend, factors[0]), _product(other.trend, factors[1])} - {0}
    trend = None if len(trends) > 1 else next(iter(trends), 0)
    has_pole = op == "/" and other.low <= 0 <= other.high
    if math.isnan(low) or math.isnan(high):
        low, high = _ANY[:2]
    may_be_missing = one.may_be_missing or other.may_be_missing or has_pole
    return Values(
        float(low), float(high), may_be_missing, None if has_pole and other.trend != 0 else trend
    )


def _product(one: Trend, other: Trend) -> Trend:
    return 0 if 0 in (one, other) else None if one is None or other is None else one * other
