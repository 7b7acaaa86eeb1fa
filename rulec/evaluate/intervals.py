"""Formulas over intervals: the least and greatest value that a result can take."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rulec.evaluate.formulas import OPERATIONS, Operations


class Interval(NamedTuple):
    low: Any
    high: Any


def interval(value: Any) -> Interval:
    return value if isinstance(value, Interval) else Interval(value, value)


def _at_corners(op: str) -> Callable[..., Interval]:
    """An operation that is monotone in each operand has its extremes at the corners."""

    def pair(a: Interval, b: Interval) -> Interval:
        corners = [OPERATIONS[op](x, y) for x in a for y in b]
        low, high = reduce(np.fmin, corners), reduce(np.fmax, corners)
        if op != "/":
            return Interval(low, high)
        unbounded = (b.low <= 0) & (b.high >= 0)
        return Interval(np.where(unbounded, -np.inf, low), np.where(unbounded, np.inf, high))

    return lambda *args: reduce(pair, map(interval, args))


def _rising(op: str) -> Callable[..., Interval]:
    return lambda x: Interval(*map(OPERATIONS[op], interval(x)))


def _less(op: str, *, swap: bool) -> Callable[..., Interval]:
    """A comparison gives whether it surely holds, and whether it may."""

    def compare(*args: Any) -> Interval:
        a, b = map(interval, args[::-1] if swap else args)
        return Interval(OPERATIONS[op](a.high, b.low), OPERATIONS[op](a.low, b.high))

    return compare


def _equal(a: Any, b: Any) -> Interval:
    one, other = _less("<=", swap=False)(a, b), _less("<=", swap=True)(a, b)
    return Interval(one.low & other.low, one.high & other.high)


def _choose(*args: Any) -> Interval:
    low, high = interval(args[-1])
    for (surely, maybe), arm in reversed(list(zip(args[:-1:2], args[1::2], strict=True))):
        value = interval(arm)
        low = np.select([surely, maybe], [value.low, np.fmin(value.low, low)], low)
        high = np.select([surely, maybe], [value.high, np.fmax(value.high, high)], high)
    return Interval(low, high)


INTERVALS: Operations = {
    **{op: _at_corners(op) for op in ("+", "-", "*", "/", "min", "max")},
    **{op: _rising(op) for op in ("exp", "log", "float32")},
    "neg": lambda x: Interval(-interval(x).high, -interval(x).low),
    "<": _less("<", swap=False),
    "<=": _less("<=", swap=False),
    ">": _less("<", swap=True),
    ">=": _less("<=", swap=True),
    "==": _equal,
    "if": _choose,
}
