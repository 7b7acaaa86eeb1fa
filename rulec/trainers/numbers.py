"""Cuts and bin edges that people can read."""

import numpy as np
from numpy.typing import ArrayLike

from rulec.passes.flatten import Floats

_EXACT_POWERS = 22
"""Up to this, a power of ten is a double, and so dividing by it rounds correctly."""


def rounded(values: Floats, like: Floats, digits: ArrayLike) -> Floats:
    """To the nearest decimal with `digits` significant digits at the size of `like`."""
    with np.errstate(all="ignore"):
        places = np.asarray(digits) - 1 - np.floor(np.log10(like))
        power = 10.0 ** np.abs(places)
        short = np.where(
            places > 0, np.rint(values * power) / power, np.rint(values / power) * power
        )
    return np.where(np.abs(places) <= _EXACT_POWERS, short, values)


def midpoints(low: Floats, high: Floats, single: ArrayLike = False) -> Floats:
    """The middle of two values as they are written: 0.35 and 0.36 give 0.355.

    Where `single`, the values came from float32, which holds fewer digits.
    """
    with np.errstate(all="ignore"):
        middle, size = low / 2 + high / 2, np.maximum(np.abs(low), np.abs(high))
    cuts = np.where(np.isfinite(low), low, np.where(np.isfinite(high), np.nextafter(high, low), 0))
    for candidate in (middle, rounded(middle, size, np.where(single, 7, 15))):
        cuts = np.where((low < candidate) & (candidate < high), candidate, cuts)
    return cuts + 0.0


def bin_edges(column: Floats, weights: Floats, count: int, strategy: str) -> Floats:
    """Edges for up to `count` bins of equal width or weight. A value on an edge is below it."""
    finite = np.isfinite(column)
    values, places = np.unique(column[finite], return_inverse=True)
    if len(values) < 2:
        return np.empty(0)
    if strategy == "uniform":
        edges = np.linspace(values[0], values[-1], count + 1)[1:-1]
        return np.unique(rounded(edges, np.abs(values[[0, -1]]).max(), 15))
    ends = np.arange(len(values) - 1)
    if len(values) > count:
        below = np.cumsum(np.bincount(places, weights[finite]))
        wanted = below[-1] * np.arange(1, count) / count
        ends = np.unique(np.minimum(np.searchsorted(below, wanted * (1 - 1e-12)), len(values) - 2))
    return midpoints(values[ends], values[ends + 1])
