"""What a wide row costs to fetch. Of a narrow one, every layout reads all."""

import numpy as np

from rulec.passes.flatten import Floats, Ints

LINE = 8
"""The doubles in a cache line."""
_WIDE, _MISS = 8 * LINE, 8


def is_wide(inputs: Ints) -> bool:
    return bool(inputs.max(initial=0) >= _WIDE)


def fetching_cost(inputs: Ints, reads: Floats | None = None) -> float:
    """In cycles, if each of `inputs` is read that often, or else always."""
    return _MISS * float(np.bincount(inputs // LINE, reads).clip(max=1).sum()) * is_wide(inputs)
