"""Choosing the layouts for a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulec.ir import Feature
from rulec.passes.flatten import Flat, Floats
from rulec.search.blocks import Blocks
from rulec.search.branches import Branches
from rulec.search.heaps import Heaps
from rulec.search.levels import Levels
from rulec.search.masks import Masks
from rulec.search.ranks import rank
from rulec.search.walks import RankWalks, ValueWalks

Search = Branches | Levels | Masks | RankWalks | ValueWalks

_VECTORS = (16, 32)
_BATCH_LOSS = 1.15
"""The estimates for one row are on the low side, against those for blocks."""


@dataclass(frozen=True)
class Tables:
    search: Search
    """For one row."""
    values: Floats
    """A row per leaf, or per distinct leaf, and one of zeros for a lane with no tree."""
    blocks: Blocks | None = None
    vector_bytes: int = 0
    """Blocks are faster for many rows, on a processor whose vectors are at least this wide."""


def plan_tables(
    flat: Flat, inputs: Sequence[Feature], *, keep_leaves: bool, table_cost: float = 1
) -> Tables:
    """With `keep_leaves`, row `i` of the values is leaf `i` of `flat`, and there are no blocks.

    `table_cost` is how many times dearer a table is to read than in C.
    """
    heaps, values = (
        Heaps(rank(flat, inputs)),
        np.vstack([flat.values, np.zeros(flat.values.shape[1])]),
    )
    blocks = Blocks(flat, heaps)
    searches: list[Search] = [Masks(flat, heaps), RankWalks(flat, heaps), ValueWalks(flat)]
    search = _cheapest([Branches(flat), blocks.levels, *searches], table_cost)
    if keep_leaves:
        return Tables(search, values)
    for width in _VECTORS:
        if blocks.cost(width) < _BATCH_LOSS * search.cost:
            return Tables(search, values, blocks, width)
    if isinstance(search, RankWalks | ValueWalks) and values.shape[1] > 1:
        values, row_of = np.unique(values, axis=0, return_inverse=True)
        search.row_of = row_of.ravel()
    return Tables(search, values)


def _cheapest(searches: Sequence[Search], table_cost: float) -> Search:
    return min(
        searches, key=lambda each: each.cost * (1 if isinstance(each, Branches) else table_cost)
    )
