"""All of a model's trees as arrays of two-way tests: what tables and the evaluator start from."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rulec.ir import Leaf, Model, NumberSplit, Region, Tree
from rulec.passes.paths import Branch, branches, chained, is_plain

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

PLAIN = -1
"""In `Flat.region`: the test is `x <= cut`."""


@dataclass(frozen=True)
class Flat:
    """Tests and leaves are numbered across all trees, depth first, left before right.

    A link is the number of a test, or `~number` of a leaf.
    """

    input: Ints
    cut: Floats
    region: Ints
    """The entry of `regions` whose members go left, or `PLAIN`."""
    missing_left: Flags
    left: Ints
    right: Ints
    regions: tuple[tuple[int, Region], ...]
    """Distinct pairs of input and region."""

    leaves: tuple[Leaf, ...]
    leaf_node: Ints
    """Each leaf's place in its `Tree`."""
    values: Floats
    """A row per leaf, padded with zeros to the widest ensemble."""

    root: Ints
    first_test: Ints
    """Per tree, with the total at the end; so is `first_leaf`."""
    first_leaf: Ints
    first_tree: Ints
    """Per ensemble, with the total at the end."""
    base: Floats
    """A row per ensemble, padded like `values`."""
    sum_place: dict[str, int]
    """Where each sum is in the raveled `base`."""
    rule_ids: tuple[str, ...]
    """By the position that the model's `rule` gives, or else by leaf of a single tree."""

    @cached_property
    def tree_of_test(self) -> Ints:
        return np.repeat(np.arange(len(self.root)), np.diff(self.first_test))

    @cached_property
    def leftmost_leaf(self) -> Ints:
        """Under each test."""
        return self._outermost(self.left)

    @cached_property
    def subtree_tests(self) -> Ints:
        """A row for each test: how many tests are on its left, and in its whole subtree."""
        on_right = np.where(self.right < 0, ~self.right, self.leftmost_leaf[self.right.clip(min=0)])
        last_leaves = np.column_stack([on_right - 1, self._outermost(self.right)])
        return np.asarray(last_leaves - self.leftmost_leaf[:, None])

    @cached_property
    def leaf_depth(self) -> Ints:
        """The tests above each leaf."""
        size, first = len(self.leaves) + 1, self.leftmost_leaf
        ends = first + self.subtree_tests[:, 1] + 1
        return np.cumsum(np.bincount(first, minlength=size) - np.bincount(ends, minlength=size))[
            :-1
        ]

    @cached_property
    def leaf_share(self) -> Floats:
        """The share of rows that reaches each leaf: as in training, or else an even one."""
        rows = np.array([leaf.stats.rows + 0.5 if leaf.stats else 1.0 for leaf in self.leaves])
        totals = np.add.reduceat(rows, self.first_leaf[:-1])
        return np.asarray(rows / np.repeat(totals, np.diff(self.first_leaf)))

    @cached_property
    def test_share(self) -> Floats:
        """A row for each test: the share of rows that goes left there, and that gets there."""
        before, first = (
            np.concatenate([[0], np.cumsum(self.leaf_share)]),
            self.leftmost_leaf[:, None],
        )
        return np.asarray(before[first + self.subtree_tests + 1] - before[first])

    @property
    def is_plain(self) -> bool:
        """Whether every test is `x <= cut`, with a finite cut."""
        return not self.regions and bool(np.isfinite(self.cut).all())

    def _outermost(self, side: Ints) -> Ints:
        """The leaf at the end of always taking one side. Each pass doubles the way gone."""
        links = side.copy()
        while (inner := links >= 0).any():
            links[inner] = links[links[inner]]
        return ~links

    def linear_terms(self) -> tuple[Ints, Floats, Ints, Floats]:
        """Each leaf's first term (then the total) and constant; each term's input and weight."""
        linear = [leaf.linear for leaf in self.leaves]
        terms = [term for each in linear if each for term in each.terms]
        return (
            _starts([len(each.terms) if each else 0 for each in linear]),
            np.array([each.constant if each else 0.0 for each in linear]),
            np.array([index for index, _ in terms], dtype=np.int64),
            np.array([weight for _, weight in terms], dtype=np.float64),
        )


def flatten(model: Model) -> Flat:
    builder = _Builder(model)
    first_test, first_leaf = [0], [0]
    for tree in model.trees:
        builder.add(tree)
        first_test.append(len(builder.tests))
        first_leaf.append(len(builder.leaves))
    width = max(len(ensemble.sums) for ensemble in model.ensembles)
    tests = np.array(builder.tests, dtype=np.float64).reshape(-1, 4)
    links = np.array(builder.links, dtype=np.int64).reshape(-1, 2)
    ids = [leaf.id or "" for leaf in builder.leaves] if model.single_tree else []
    return Flat(
        input=tests[:, 0].astype(np.int64),
        cut=tests[:, 1].copy(),
        region=tests[:, 2].astype(np.int64),
        missing_left=tests[:, 3].astype(np.bool_),
        left=links[:, 0].copy(),
        right=links[:, 1].copy(),
        regions=tuple(builder.regions),
        leaves=tuple(builder.leaves),
        leaf_node=np.array(builder.leaf_node, dtype=np.int64),
        values=_padded([leaf.values for leaf in builder.leaves], width),
        root=np.where(np.diff(first_test), first_test[:-1], ~np.array(first_leaf[:-1])),
        first_test=np.array(first_test, dtype=np.int64),
        first_leaf=np.array(first_leaf, dtype=np.int64),
        first_tree=_starts([len(ensemble.trees) for ensemble in model.ensembles]),
        base=_padded([ensemble.base for ensemble in model.ensembles], width),
        sum_place={
            name: row * width + column
            for row, ensemble in enumerate(model.ensembles)
            for column, name in enumerate(ensemble.sums)
        },
        rule_ids=tuple(map(str, model.rule.classes if model.rule else ids)),
    )


def _starts(counts: list[int]) -> Ints:
    return np.cumsum([0, *counts], dtype=np.int64)


def _padded(rows: list[tuple[float, ...]], width: int) -> Floats:
    return np.array([row + (0.0,) * (width - len(row)) for row in rows], dtype=np.float64)


class _Builder:
    def __init__(self, model: Model) -> None:
        self.inputs = model.inputs
        self.tests: list[tuple[int, float, int, bool]] = []
        self.links: list[int] = []
        self.regions: dict[tuple[int, Region], int] = {}
        self.leaves: list[Leaf] = []
        self.leaf_node: list[int] = []

    def add(self, tree: Tree) -> None:
        tests, links = self.tests, self.links
        # Each entry is a node, the link that waits for it, and how many of its tests are done.
        pending = [(0, -1, 0)]
        chains: dict[int, list[Branch]] = {}
        while pending:
            index, link, done = pending.pop()
            node = tree.nodes[index]
            if isinstance(node, Leaf):
                if link >= 0:
                    links[link] = ~len(self.leaves)
                self.leaves.append(node)
                self.leaf_node.append(index)
                continue
            if isinstance(node, NumberSplit) and is_plain(node):
                left, right = node.children
                test, done = (node.input, node.cuts[0], PLAIN, node.missing == left), 0
            else:
                if not done:
                    choices = branches(node, self.inputs[node.input])
                    chains[index] = [*chained(choices), choices[-1]]
                left, region = chains[index][done]
                if done == len(chains[index]) - 1:
                    pending.append((left, link, 0))
                    continue
                test, right, done = self._test(node.input, region), index, done + 1
            if link >= 0:
                links[link] = len(tests)
            pending += (right, len(links) + 1, done), (left, len(links), 0)
            tests.append(test)
            links += 0, 0

    def _test(self, index: int, region: Region) -> tuple[int, float, int, bool]:
        match region.spans:
            case ((low, high),) if low == -math.inf and high < math.inf:
                return index, high, PLAIN, region.missing
        number = self.regions.setdefault((index, region), len(self.regions))
        return index, 0.0, number, region.missing
