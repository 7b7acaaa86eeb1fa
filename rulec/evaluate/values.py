"""The compiled loop that scores rows by `search.walks.ValueWalks`."""

import numpy as np

from rulec.jit import jit
from rulec.passes.flatten import Floats, Ints
from rulec.search.walks import ValueWalks

_NODE = np.dtype([("cut", "f8"), ("factor", "f8"), ("input", "u4"), ("next", "u4")])
_LANES, _BLOCK_CELLS = 24, 24_000

Nodes = np.ndarray[tuple[int], np.dtype[np.void]]


def value_nodes(walks: ValueWalks) -> Nodes:
    nodes = np.empty(len(walks.nodes.cut), _NODE)
    for name, field in walks.nodes._asdict().items():
        nodes[name] = field
    return nodes


@jit
def add_walks(nodes: Nodes, values: Floats, first_tree: Ints, rows: Floats, sums: Floats) -> None:
    """Add to `sums[ensemble, row]` in tree order, rounding to the type of `sums` each time.

    A lane is a tree and a row. Lanes are filled row after row and then tree after tree, so they are
    busy however few rows there are.
    """
    at, row_of = np.empty(_LANES, dtype=np.uint32), np.empty(_LANES, dtype=np.uint64)
    together = max(_LANES, _BLOCK_CELLS // rows.shape[1])
    for start in range(0, len(rows), together):
        end = min(start + together, len(rows))
        for ensemble in range(len(sums)):
            tree, row = first_tree[ensemble], start
            while tree < first_tree[ensemble + 1]:
                lanes = 0
                while lanes < _LANES and tree < first_tree[ensemble + 1]:
                    at[lanes], row_of[lanes] = tree, row
                    lanes, row = lanes + 1, row + 1
                    if row == end:
                        tree, row = tree + 1, start
                progress, before = 0, -1
                while progress != before:
                    progress, before = 0, progress
                    for lane in range(lanes):
                        node = nodes[at[lane]]
                        value = rows[row_of[lane], node["input"]] * node["factor"]
                        at[lane] = following = node["next"] + (value > node["cut"])
                        progress += int(following)
                for lane in range(lanes):
                    leaf = np.uint32(nodes[at[lane]]["factor"])
                    for column in range(values.shape[1]):
                        sums[ensemble, row_of[lane], column] += values[leaf, column]
