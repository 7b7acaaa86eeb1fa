"""The nodes of all of a model's trees, numbered in a row, for sums over the leaves below each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulec.ir import Leaf, Model
from rulec.passes.flatten import Flat, Floats, Ints


@dataclass(frozen=True)
class Nodes:
    first: Ints
    """Per tree, with the total at the end."""
    parent: Ints
    """-1 for a root."""
    input: Ints
    """-1 for a leaf."""
    of_leaf: Ints
    """The node of each of `Flat.leaves`."""

    @staticmethod
    def of(model: Model, flat: Flat) -> "Nodes":
        first = np.cumsum([0, *(len(tree.nodes) for tree in model.trees)])
        parent, inputs = [-1] * first[-1], [-1] * first[-1]
        for tree, start in zip(model.trees, first.tolist(), strict=False):
            for at, node in enumerate(tree.nodes, start):
                if not isinstance(node, Leaf):
                    inputs[at] = node.input
                    for child in (*node.children, node.missing):
                        parent[start + child] = at
        of_leaf = flat.leaf_node + np.repeat(first[:-1], np.diff(flat.first_leaf))
        return Nodes(first, np.array(parent), np.array(inputs), of_leaf)

    @cached_property
    def depth(self) -> Ints:
        """Each pass doubles the way gone towards the root."""
        above, depth = self.parent.copy(), (self.parent >= 0).astype(np.int64)
        while (inner := above >= 0).any():
            depth[inner] += depth[above[inner]]
            above[inner] = above[above[inner]]
        return depth

    def totals(self, by_leaf: Floats) -> Floats:
        """For each node, the sum over its leaves. A leaf that no row can reach adds nothing."""
        found = np.zeros((len(self.parent), *by_leaf.shape[1:]))
        found[self.of_leaf] = by_leaf
        order = np.argsort(self.depth, kind="stable")
        for level in np.split(order, np.cumsum(np.bincount(self.depth))[:-1])[:0:-1]:
            np.add.at(found, self.parent[level], found[level])
        return found
