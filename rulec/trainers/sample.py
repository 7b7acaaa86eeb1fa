"""The rows that a tree is grown on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.copies import originals
from rulec.trainers.growth.grown import Grown, find_leaves, node_totals


@dataclass(frozen=True)
class Sample:
    columns: Sequence[Floats]
    """Numbers and codes, with NaN for missing."""
    levels: Sequence[int]
    """Each column's number of codes; 0 for a number."""
    single: Sequence[bool]
    """Whether a column was float32."""
    direction: Ints
    labels: Any
    """Each row's class, or its number."""
    classes: int
    """0 for a number."""
    weights: Floats
    class_weights: Floats
    raw: Sequence[Floats] | None = None
    """The columns before any were binned or merged, which tell copies of a row."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Flags) -> "Sample":
        columns = [column[rows] for column in self.columns]
        raw = self.raw and [
            taken if own is coded else own[rows]
            for own, coded, taken in zip(self.raw, self.columns, columns, strict=True)
        ]
        return replace(
            self, columns=columns, labels=self.labels[rows], weights=self.weights[rows], raw=raw
        )

    @cached_property
    def originals(self) -> Ints:
        return originals(self.raw or self.columns, self.labels, classifies=self.classes > 0)

    @property
    def groups(self) -> Ints:
        return np.asarray(self.labels if self.classes else np.zeros(len(self), dtype=np.int64))

    @property
    def full_weights(self) -> Floats:
        return np.asarray(self.weights * self.class_weights[self.groups])

    def leaves(self, tree: Grown) -> Ints:
        return leaves_of(tree, self.columns)

    def losses(self, tree: Grown, answers: Ints | None = None) -> Floats:
        """Each node's loss on these rows, were it a leaf: its errors if it `answers` a class.

        Otherwise it is the squared error of its value, less a part that pruning cannot change.
        """
        leaves, weights = self.leaves(tree), self.full_weights
        centre = 0.0 if self.classes else float(tree.value[0, 0])
        amounts = weights if self.classes else weights * (self.labels - centre)
        sums = node_totals(tree, leaves, self.groups, amounts, self.classes or 1)
        heft = node_totals(tree, leaves, np.zeros_like(leaves), weights, 1)[:, 0]
        if answers is not None:
            return np.asarray(heft - sums[np.arange(len(sums)), answers])
        value = tree.value - centre
        return np.asarray(heft * (value**2).sum(axis=1) - 2 * (sums * value).sum(axis=1))

    def folds(self, count: int, seed: Any) -> Iterator[tuple["Sample", "Sample"]]:
        """The rows to train on and to test on, with the classes spread evenly over the folds."""
        for held in folds(self.groups, self.originals, count, seed):
            yield self.take(~held), self.take(held)


def folds(groups: Ints, originals: Ints, count: int, seed: Any) -> Iterator[Flags]:
    """The rows that each fold holds out. A copy goes with its original."""
    _, firsts, places = np.unique(originals, return_index=True, return_inverse=True)
    fold = (dealt(groups[firsts], seed) % count)[places]
    for number in range(min(count, len(firsts)) if len(firsts) > 1 else 0):
        yield fold == number


def split_with_copies(splitter: Any, labels: Any, originals: Ints) -> list[tuple[Ints, Ints]]:
    """A scikit-learn splitter's parts, with each copy in the same part as its original."""
    _, firsts, places = np.unique(originals, return_index=True, return_inverse=True)
    parts = splitter.split(firsts, np.asarray(labels)[firsts])
    flags = (np.isin(places, held) for _, held in parts)
    return [(np.flatnonzero(~held), np.flatnonzero(held)) for held in flags]


def dealt(groups: Ints, seed: Any) -> Ints:
    """Each row's place in a shuffle that keeps a group's rows together."""
    shuffled = check_random_state(seed).permutation(len(groups))
    return np.argsort(shuffled[np.argsort(groups[shuffled], kind="stable")])


def held_out(groups: Ints, originals: Ints, share: float, seed: Any) -> Flags:
    """That share of each group, rounded down so that every group is left to train on.

    A copy goes with its original, and is not counted.
    """
    _, firsts, places = np.unique(originals, return_index=True, return_inverse=True)
    sizes = np.bincount(groups := groups[firsts])
    ranks = dealt(groups, seed) - (np.cumsum(sizes) - sizes)[groups]
    return np.asarray(ranks + 1 <= share * sizes[groups])[places]


def leaves_of(tree: Grown, columns: Sequence[Floats]) -> Ints:
    """In blocks, so that no second copy of a large table is made."""
    starts = range(0, len(columns[0]), 1 << 14)
    blocks = (np.column_stack([each[at : at + (1 << 14)] for each in columns]) for at in starts)
    return np.concatenate([np.empty(0, np.int64), *(find_leaves(tree, rows, 0) for rows in blocks)])
