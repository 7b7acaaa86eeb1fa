"""Sorting, and the measures that splits are chosen by.

A row adds an `amount` to the tally of its `group`. For classes these are its weight and its class.
For a number there is one group, and the amount is its weighted distance from the node's mean. A
side's purity is then one formula for Gini and for squared error.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined
from rulec.passes.flatten import Floats

Indices = NDArray[np.uint32]

MISSING = np.uint32(2**32 - 1)
"""The rank of a missing value, which sorts last."""


def presort(columns: Sequence[Floats], count: int) -> tuple[Indices, Indices, list[Floats]]:
    """For each column: the rows in order, the ranks of their values, and the distinct values."""
    order = np.empty((len(columns), count), dtype=np.uint32)
    ranks, distinct = np.zeros_like(order), []
    for index, column in enumerate(map(np.ascontiguousarray, columns)):
        # NumPy's vectorised sort gives up on NaN.
        absent = np.isnan(column)
        present = np.flatnonzero(~absent) if absent.any() else None
        places = np.argsort(column) if present is None else present[np.argsort(column[present])]
        values, end = column[places], len(places)
        changes = values[1:] != values[:-1]
        order[index, :end], order[index, end:] = places, np.flatnonzero(absent)
        ranks[index, 1:end], ranks[index, end:] = np.cumsum(changes, dtype=np.uint32), MISSING
        distinct.append(values[np.r_[True, changes][:end]])
    return order, ranks, distinct


def entropy_table(total_weight: float) -> Floats:
    """`x log x` for whole numbers, which most tallies are."""
    whole = np.arange(min(int(total_weight) + 2, 1 << 22), dtype=np.float64)
    return np.asarray(whole * np.log(np.maximum(whole, 1)))


@inlined
def term(tally: float, table: Floats) -> float:
    """A tally's part in its side's purity. `table` is empty for Gini and squared error."""
    if len(table) == 0:
        return tally * tally
    if 0 <= tally < len(table) and tally == int(tally):
        return float(table[int(tally)])
    return tally * math.log(tally) if tally > 0 else 0.0


@inlined
def purity(terms: float, weight: float, table: Floats) -> float:
    """Minus a side's weighted impurity, up to a constant that no split changes."""
    return terms / weight if len(table) == 0 else terms - term(weight, table)
