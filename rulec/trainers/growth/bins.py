"""Histogram mode: each number as one of a few bins, so that nothing is sorted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.jit import jit
from rulec.passes.flatten import Floats

_SAMPLE = 200_000


def bin_columns(
    columns: Sequence[Floats], levels: Sequence[int], max_bins: int
) -> tuple[NDArray[Any], list[Floats]]:
    """A row of bins for each row, with missing last; and each bin's least and greatest value.

    `levels` is a column's number of categories, which are their own bins; or 0 for a number.
    """
    count, missing = len(columns[0]), max(max_bins, *levels)
    bins = np.empty((count, len(columns)), dtype=np.uint8 if missing < 256 else np.uint32)
    extents = []
    for index, column in enumerate(columns):
        edges = np.arange(levels[index] - 1.0) if levels[index] else _edges(column, max_bins)
        padded = np.full((1 << len(edges).bit_length()) - 1, np.inf)
        padded[: len(edges)] = edges
        extents.append(_assign(np.ascontiguousarray(column), padded, missing, bins, index))
    return bins, extents


def _edges(column: Floats, max_bins: int) -> Floats:
    """The greatest value of each bin but the last, from rows spread evenly through the column."""
    sample = np.sort(column[:: len(column) // _SAMPLE + 1])
    sample = sample[~np.isnan(sample)]
    distinct = np.unique(sample)
    if len(distinct) <= max_bins:
        return distinct[: max_bins - 1]
    return np.unique(sample[np.arange(1, max_bins) * len(sample) // max_bins])


@jit
def _assign(column: Floats, edges: Floats, missing: int, bins: NDArray[Any], index: int) -> Floats:
    extents = np.empty((2, len(edges) + 1))
    extents[0], extents[1] = np.inf, -np.inf
    steps = int(np.log2(len(edges) + 1.5))
    for row in range(len(column)):
        value, found = column[row], np.uint64(0)
        for step in range(steps - 1, -1, -1):  # A shift, which compilers do not make a branch of.
            found += np.uint64(edges[found + np.uint64((1 << step) - 1)] < value) << np.uint64(step)
        bins[row, index] = np.uint64(missing) if value != value else found
        if value == value:
            extents[0, found] = min(extents[0, found], value)
            extents[1, found] = max(extents[1, found], value)
    return extents
