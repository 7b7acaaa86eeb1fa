"""Searching the doubles for the exact place where a test changes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rulec.passes.flatten import Flags, Floats, Ints

_MAGNITUDE = np.int64(2**63 - 1)


def _ordinal(values: ArrayLike) -> Ints:
    """Integers that count the doubles in order."""
    bits = np.array(values, dtype=np.float64, ndmin=1).view(np.int64)
    return np.where(bits < 0, -(bits & _MAGNITUDE), bits)


def _double(ordinals: Ints) -> Floats:
    return np.asarray(np.copysign(np.abs(ordinals).view(np.float64), ordinals))


def last_true(holds: Callable[[Floats], Flags], low: ArrayLike, high: ArrayLike) -> Floats:
    """The greatest double where `holds` is true, for many searches at once.

    It must be true at `low`, false at `high`, and change once between them.
    """
    true, false = np.broadcast_arrays(_ordinal(low), _ordinal(high))
    while (true + 1 < false).any():
        middle = (true >> 1) + (false >> 1) + (true & false & 1)
        found = holds(_double(middle))
        true, false = np.where(found, middle, true), np.where(found, false, middle)
    return _double(true)


def neighbours(values: Floats, steps: int) -> Floats:
    """A row for each value, with the doubles up to `steps` away on either side."""
    return _double(_ordinal(values)[:, None] + np.arange(-steps, steps + 1))
