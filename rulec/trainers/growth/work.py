"""What the loops that grow a binary tree are given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.growth.purity import Indices

ALL_SUBSETS = 10
"""With more than two classes, up to this many categories are tried in every grouping."""


class Columns(NamedTuple):
    """Either `ranks` is empty and `order` is one list of the rows, or `bins` is empty."""

    order: Indices
    ranks: Indices
    bins: NDArray[Any]
    missing_bin: int
    """Past every bin and every category's rank."""
    categorical: Flags
    direction: Ints
    """1 or -1 where the prediction must rise or fall with a column."""


class Labels(NamedTuple):
    """Either `target` is empty and `group` is each row's class, or it holds numbers to predict."""

    group: Indices
    target: Floats
    weight: Floats
    """Empty if every row weighs one."""
    table: Floats
    """From `entropy_table`; empty for Gini and squared error."""


class Limits(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    min_gain: float
    min_weight: float


class At(NamedTuple):
    """A node, whose rows are `start:end` of each line of `order`."""

    start: int
    end: int
    weight: float
    min_leaf: int
    min_weight: float
    tolerance: float
    """Gains this close are equal, and the first wins. Rounding must not pick the tree."""


@inlined
def heavy_enough(left: float, at: At) -> bool:
    """Whether both sides have the weight of a leaf, when the left one has `left`."""
    return 0 < left < at.weight and at.min_weight <= left <= at.weight - at.min_weight


class Room(NamedTuple):
    """Memory that is used again at every node. A level is a category or a bin that holds rows."""

    amount: Floats
    goes_left: NDArray[np.uint8]
    spare: Indices
    total: Floats
    """The node's tally for each group."""
    left: Floats
    histogram: Floats
    tallies: Floats
    """For each level: each group's amount, the weight and the rows."""
    codes: Ints
    """The levels of the column in hand, and those of the best so far."""
    sides: Flags
    """Which levels go left: now, in the best split so far, and in that split by code."""
    moves: Ints


def make_room(columns: Columns, width: int) -> Room:
    count, levels = columns.order.shape[1], columns.missing_bin + 1
    return Room(
        amount=np.empty(count),
        goes_left=np.zeros(count, dtype=np.uint8),
        spare=np.empty((2, count + 1), dtype=np.uint32),
        total=np.empty(width),
        left=np.empty(width + 2),
        histogram=np.zeros((columns.bins.shape[1], levels, width + 2)),
        tallies=np.empty((levels, width + 2)),
        codes=np.empty((2, levels), dtype=np.int64),
        sides=np.zeros((3, levels), dtype=np.bool_),
        moves=np.empty(max(levels, 1 << ALL_SUBSETS), dtype=np.int64),
    )
