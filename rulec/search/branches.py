"""Plain branches. For a few small trees they beat a table, since they read only what they need."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulec.passes.flatten import Flat
from rulec.search.groups import Groups, even_lanes
from rulec.search.memory import fetching_cost, often_read

_MOST_TESTS, _MOST_DEPTH, _MOST_LANES = 500, 24, 16
_WRONG_GUESS = 18
"""The cycles that a processor loses on one."""


class Fork(NamedTuple):
    """`x[input] op cut` leads to `then`. A missing value fails it, and goes to `otherwise`."""

    input: int
    op: str
    cut: float
    then: "Fork | int"
    otherwise: "Fork | int"
    """Either may be a leaf's number."""


class Branches:
    kind, heaps = "branches", None

    def __init__(self, flat: Flat) -> None:
        self.flat = flat
        self.groups = Groups.of(flat, even_lanes(int(np.diff(flat.first_tree).max()), _MOST_LANES))

    @property
    def cost(self) -> float:
        flat = self.flat
        is_small = (
            len(flat.cut) + len(flat.root) <= _MOST_TESTS and flat.leaf_depth.max() <= _MOST_DEPTH
        )
        if not (is_small and flat.is_plain):
            return np.inf
        left, whole = flat.test_share.T
        guessing = _WRONG_GUESS * np.minimum(left, whole - left).sum()
        return float(1.5 * whole.sum() + guessing + fetching_cost(flat.input, whole))

    @property
    def fetched_ahead(self) -> list[int]:
        return often_read(self.flat)

    @cached_property
    def trees(self) -> list[Fork | int]:
        flat = self.flat

        def fork(link: int) -> Fork | int:
            if link < 0:
                return ~link
            left, right = fork(int(flat.left[link])), fork(int(flat.right[link]))
            test = (
                int(flat.input[link]),
                ">" if flat.missing_left[link] else "<=",
                float(flat.cut[link]),
            )
            return Fork(*test, right, left) if flat.missing_left[link] else Fork(*test, left, right)

        return list(map(fork, flat.root.tolist()))
