"""The compiled loop that scores many rows by `search.blocks`, in this processor's vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import inlined, jit
from rulec.passes.flatten import Floats, Ints
from rulec.search.blocks import Blocks

Bytes = NDArray[np.uint8]
_ROWS = 512


class BlockTables(NamedTuple):
    """`Blocks` as plain arrays, which is all that numba takes."""

    columns: Ints
    """A row each: its input, cuts, heap, root, depth (0 for a category), and range of slots."""
    cuts: Floats
    first_entry: Ints
    maps: Bytes
    slot: Ints
    tests: Bytes
    """A row each: limit, at, and ahead."""
    first_test: Ints
    first_place: Ints
    values: Floats
    first_tree: Ints
    is_symmetric: bool

    @staticmethod
    def of(blocks: Blocks) -> "BlockTables":
        heaps, tests, flat, columns = blocks.heaps, blocks.tests, blocks.flat, []
        for number, column in enumerate(heaps.ranking.columns):
            group, lane = divmod(number, heaps.lanes)
            search = (
                heaps.first[group],
                heaps.lanes + lane,
                heaps.depths[group] * (not column.is_category),
            )
            slots = np.searchsorted(blocks.slot_column, [number, number + 1])
            columns.append([column.input, len(column.cuts), *search, *slots])
        return BlockTables(
            np.array(columns),
            heaps.cuts,
            blocks.first_entry,
            blocks.maps.astype(np.uint8),
            tests.slot,
            np.column_stack([tests.limit, tests.at, tests.ahead]).astype(np.uint8),
            tests.first,
            tests.first_place,
            flat.values[tests.leaf_of[:-1]],
            flat.first_tree,
            blocks.is_symmetric,
        )


@jit
def add_blocks(tables: BlockTables, rows: Floats, sums: Floats) -> None:
    """Add to `sums[ensemble, row]` in tree order, rounding to the type of `sums` each time."""
    slots = np.zeros((len(tables.first_entry) - 1, _ROWS), dtype=np.uint8)
    at, keys = np.zeros(_ROWS, dtype=np.uint8), np.zeros(_ROWS)
    ranks = np.zeros(_ROWS, dtype=np.uint32)
    together = _ROWS if rows.shape[1] < 64 else 64  # Wide rows must stay in the cache.
    for start in range(0, len(rows), _ROWS):
        block = rows[start : start + _ROWS]
        for first in range(0, len(block), together):
            part = block[first : first + together]
            for column in tables.columns:
                _rank(tables.cuts, column, part, keys, ranks)
                for slot in range(column[5], column[6]):
                    own, out = tables.maps[tables.first_entry[slot] :], slots[slot, first:]
                    for row in range(len(part)):
                        out[row] = own[ranks[row]]
        for ensemble in range(len(sums)):
            for tree in range(tables.first_tree[ensemble], tables.first_tree[ensemble + 1]):
                _search(tables, tree, slots, at)
                _add(
                    tables.values[tables.first_place[tree] :],
                    at,
                    sums[ensemble, start : start + _ROWS],
                )


@inlined
def _rank(
    all_cuts: Floats, column: Ints, block: Floats, keys: Floats, ranks: NDArray[np.uint32]
) -> None:
    """An encoded category is its own rank."""
    count, cuts, root, depth = column[1], all_cuts[column[2] :], column[3], column[4]
    for row in range(len(block)):
        keys[row], ranks[row] = block[row, column[0]], root
    for _ in range(depth):
        for row in range(len(block)):
            ranks[row] = 2 * ranks[row] + (not cuts[ranks[row]] >= keys[row])
    for row in range(len(block)):
        passed = ranks[row] - (root << depth) if depth else keys[row]
        ranks[row] = passed if passed <= count else count + 1


@inlined
def _add(values: Floats, at: Bytes, sums: Floats) -> None:
    if values.shape[1] == 1:
        for row in range(len(sums)):
            sums[row, 0] += values[at[row], 0]
    else:
        for row in range(len(sums)):
            for column in range(values.shape[1]):
                sums[row, column] += values[at[row], column]


@inlined
def _search(tables: BlockTables, tree: int, slots: Bytes, at: Bytes) -> None:
    for row in range(_ROWS):
        at[row] = 0
    for test in range(tables.first_test[tree], tables.first_test[tree + 1]):
        slot, limit = slots[tables.slot[test]], tables.tests[test, 0]
        here, ahead = tables.tests[test, 1], tables.tests[test, 2]
        if tables.is_symmetric:
            for row in range(_ROWS):
                at[row] += ahead * (slot[row] > limit)
        else:
            for row in range(_ROWS):
                at[row] += ahead * ((slot[row] > limit) & (at[row] == here))
