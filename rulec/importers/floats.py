"""float32, and the C library's functions, as the source libraries use them."""

import ctypes
import ctypes.util
import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from rulec.ir import Numbers
from rulec.ir.region import above, below
from rulec.passes.flatten import Floats


def through_cast(limits: ArrayLike, dtype: str) -> Floats:
    """For each limit, the greatest double that is at most the limit once cast to a float type."""
    wide, kind = np.asarray(limits, dtype=np.float64), np.dtype(dtype).type
    overflow = 2.0 ** np.finfo(dtype).maxexp
    with np.errstate(over="ignore"):
        low = wide.astype(kind)
        low = np.where(low > wide, np.nextafter(low, kind(-np.inf)), low)
        ends = np.array([low, np.nextafter(low, kind(np.inf))], dtype=np.float64)
        middle = ends.clip(-overflow, overflow).mean(axis=0)
        cuts = np.where(middle.astype(kind) == low, middle, np.nextafter(middle, -np.inf))
    return np.where(wide == np.inf, np.inf, cuts)


def through_float32(limits: ArrayLike) -> Floats:
    return through_cast(limits, "float32")


def below_float32(limits: ArrayLike) -> Floats:
    """For each limit, the greatest double that is less than the limit once cast to float32."""
    return through_float32(np.nextafter(np.asarray(limits, dtype=np.float64), -np.inf))


def rounding_to(value: float, dtype: str = "float32") -> Numbers:
    """The doubles that are the same as `value` in a narrower float type."""
    narrow = float(np.dtype(dtype).type(value))
    before, last = through_cast([below(narrow), narrow], dtype).tolist()
    return Numbers(((narrow if narrow == -math.inf else above(before), last),))


def narrow_neighbours(values: Floats, steps: int, dtype: str) -> Floats:
    """A row for each value, with the numbers of a float type up to `steps` away on either side."""
    bits = f"int{np.finfo(dtype).bits}"
    magnitude, largest = np.iinfo(bits).max, np.finfo(dtype).max.view(bits)
    with np.errstate(over="ignore"):
        own = values.astype(dtype).view(bits).astype(np.int64)
    near = np.where(own < 0, -(own & magnitude), own)[:, None] + np.arange(-steps, steps + 1)
    sizes = np.minimum(np.abs(near), largest).astype(bits).view(dtype)
    return np.asarray(np.copysign(sizes.astype(np.float64), near))


@cache
def c_function(name: str) -> Callable[[float], float]:
    """`exp`, `logf` and the like. NumPy has its own versions, which differ in the last bit."""
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase"), name)
    kind = ctypes.c_float if name.endswith("f") else ctypes.c_double
    function.argtypes, function.restype = [kind], kind
    return lambda value: float(function(value))
