"""Tests grouped by code and by a range of limits, so that each needs few bits of its own."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.passes.flatten import Ints

_BREAKS = 24
"""The places at which a code's limits may be parted."""
_BAND_BITS = (50, 100, 200, 400, 1600, 10**9)
"""Guesses at what one more band costs: its table entries, and a longer choice of band."""


class Bands(NamedTuple):
    of_test: Ints
    code: Ints
    low: Ints
    width: Ints
    """The bits in which a test says how far past `low` its limit is."""


def candidate_bands(codes: Ints, limits: Ints) -> Iterator[Bands]:
    """Ways to group the tests, of which one should be near the smallest."""
    distinct, of_test = np.unique(codes, return_inverse=True)
    low, width = int(limits.min()), (int(limits.max()) - int(limits.min())).bit_length()
    yield Bands(of_test, distinct, np.full(len(distinct), low), np.full(len(distinct), width))

    order = np.lexsort((limits, codes))
    codes, limits = codes[order], limits[order]

    def starting_at(starts: list[int]) -> Bands:
        ends = np.array([*starts[1:], len(order)])
        of_test = np.empty_like(order)
        of_test[order] = np.repeat(np.arange(len(starts)), ends - starts)
        spans = zip(limits[starts].tolist(), limits[ends - 1].tolist(), strict=True)
        widths = np.array([(high - low).bit_length() for low, high in spans])
        return Bands(of_test, codes[starts], limits[starts], widths)

    is_new_code = np.diff(codes, prepend=-1) != 0
    yield starting_at(np.flatnonzero(is_new_code | (limits != np.roll(limits, 1))).tolist())
    groups = list(pairwise([*np.flatnonzero(is_new_code).tolist(), len(order)]))
    parted = [_best_starts(limits[first:end], first) for first, end in groups]
    for guess in range(len(_BAND_BITS)):
        yield starting_at([start for each in parted for start in each[guess]])


def _best_starts(limits: Ints, first: int) -> list[list[int]]:
    """For each of `_BAND_BITS`, where to start bands in sorted `limits` for the fewest bits."""
    breaks = np.unique(np.linspace(0, len(limits), _BREAKS + 1).astype(np.int64))
    values = limits.astype(np.float64)
    costs = np.zeros((len(breaks), len(_BAND_BITS)))
    previous = np.zeros(costs.shape, dtype=np.int64)
    for end in range(1, len(breaks)):
        widths = np.frexp(values[breaks[end] - 1] - values[breaks[:end]])[1]
        ways = costs[:end] + (widths * (breaks[end] - breaks[:end]))[:, None] + _BAND_BITS
        costs[end], previous[end] = ways.min(axis=0), ways.argmin(axis=0)
    found = []
    for steps in previous.T.tolist():
        places = [steps[-1]]
        while places[-1]:
            places.append(steps[places[-1]])
        found.append((first + breaks[places[::-1]]).tolist())
    return found
