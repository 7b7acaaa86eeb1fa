"""Trees in groups that are searched together."""

from dataclasses import dataclass

import numpy as np

from rulec.passes.flatten import Flat, Ints

NO_TREE = -1
"""Fills up an ensemble's last group. It has one leaf, the last row of values, which adds zero."""


@dataclass(frozen=True)
class Groups:
    trees: Ints
    """A row for each group, with a lane for each tree."""
    first: Ints
    """Each ensemble's first group, with the total at the end."""

    @property
    def lanes(self) -> int:
        return int(self.trees.shape[1])

    @staticmethod
    def of(flat: Flat, lanes: int) -> "Groups":
        counts = np.diff(flat.first_tree)
        first = np.cumsum([0, *-(-counts // lanes)])
        trees = np.full(first[-1] * lanes, NO_TREE)
        for group, start, count in zip(first, flat.first_tree, counts, strict=False):
            trees[group * lanes :][:count] = np.arange(start, start + count)
        return Groups(trees.reshape(-1, lanes), first)


def even_lanes(count: int, most: int) -> int:
    """The fewest lanes that take `count` things in as few groups as `most` lanes would."""
    return -(-count // -(-count // most))
