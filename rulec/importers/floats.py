"""float32, and the C library's functions, as the source libraries use them."""

import ctypes
import ctypes.util
import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from rulec.ir import Numbers
from rulec.ir.region import above
from rulec.passes.flatten import Floats


def through_float32(limits: ArrayLike) -> Floats:
    """For each limit, the greatest double that is at most the limit once cast to float32."""
    wide = np.asarray(limits, dtype=np.float64)
    with np.errstate(over="ignore"):
        low = wide.astype(np.float32)
        low = np.where(low > wide, np.nextafter(low, np.float32(-np.inf)), low)
        ends = np.array([low, np.nextafter(low, np.float32(np.inf))], dtype=np.float64)
        middle = ends.clip(-(2.0**128), 2.0**128).mean(axis=0)
        cuts = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
    return np.where(wide == np.inf, np.inf, cuts)


def below_float32(limits: ArrayLike) -> Floats:
    """For each limit, the greatest double that is less than the limit once cast to float32."""
    return through_float32(np.nextafter(np.asarray(limits, dtype=np.float64), -np.inf))


def rounding_to(value: float) -> Numbers:
    """The doubles that are the same as `value` in float32."""
    single = float(np.float32(value))
    low = single if single == -math.inf else above(float(below_float32(single)))
    return Numbers(((low, float(through_float32(single))),))


@cache
def c_function(name: str) -> Callable[[float], float]:
    """`exp`, `logf` and the like. NumPy has its own versions, which differ in the last bit."""
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase"), name)
    kind = ctypes.c_float if name.endswith("f") else ctypes.c_double
    function.argtypes, function.restype = [kind], kind
    return lambda value: float(function(value))
