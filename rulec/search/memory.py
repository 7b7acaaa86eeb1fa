"""What a wide row costs to fetch. Of a narrow one, every layout reads all."""

import numpy as np

from rulec.passes.flatten import Flat, Floats, Ints

_LINE = 8
"""The doubles in a cache line."""
_WIDE, _MISS, _OFTEN = 8 * _LINE, 25, 0.1


def fetching_cost(inputs: Ints, reads: Floats | None = None) -> float:
    """In cycles, if each of `inputs` is read that often, or else always."""
    lines = float(np.bincount(inputs // _LINE, reads).clip(max=1).sum())
    return _MISS * lines if inputs.max(initial=0) >= _WIDE else 0.0


def often_read(flat: Flat) -> list[int]:
    """In a wide row, an input in each cache line that is worth fetching ahead of its use."""
    inputs = np.flatnonzero(np.bincount(flat.input, flat.test_share[:, 1]).round(6) > _OFTEN)
    firsts = inputs[np.unique(inputs // _LINE, return_index=True)[1]]
    return list(map(int, firsts)) if flat.input.max(initial=0) >= _WIDE else []
