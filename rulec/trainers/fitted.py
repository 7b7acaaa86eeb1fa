"""A finished tree: it predicts from its arrays, and becomes a model when one is wanted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulec.evaluate.predictor import Predictor
from rulec.evaluate.rows import Table, encode
from rulec.ir import (
    Candidate,
    CategorySplit,
    Feature,
    Formula,
    Leaf,
    Model,
    Node,
    NumberSplit,
    Output,
    Split,
    Stats,
    Training,
    Tree,
)
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.growth.grown import CUT, EACH, LEAF, Grown, children_of, reachable
from rulec.trainers.inputs import Coding, with_derived
from rulec.trainers.models import single_tree_model
from rulec.trainers.sample import leaves_of


@dataclass
class Fitted:
    features: tuple[Feature, ...]
    derived: tuple[Formula, ...]
    codings: Sequence[Coding]
    output: Output
    """Its formulas are filled in by `model`."""
    tree: Grown
    answers: Ints
    """Each node's class."""
    counts: Ints
    """The training rows of each class at each node, unweighted."""
    training: Training

    def leaves(self, table: Table) -> Ints:
        rows = encode(table, self.features, self._unused)
        closed = (i for i, each in enumerate(self.features) if each.refuses_unseen)
        if any((rows[:, index] == self.features[index].unseen_code).any() for index in closed):
            Predictor(self.model).predict(table)  # It names the row, if the feature is used.
        return leaves_of(self.tree, self.coded(list(rows.T)))

    def coded(self, columns: Sequence[Floats]) -> list[Floats]:
        inputs = with_derived(columns, self.features, self.derived)
        return [coding.apply(each) for coding, each in zip(self.codings, inputs, strict=True)]

    @cached_property
    def _unused(self) -> frozenset[int]:
        tested = self.tree.column[reachable(self.tree) & (self.tree.kind != LEAF)]
        return frozenset(
            () if self.derived else set(range(len(self.features))) - set(tested.tolist())
        )

    @cached_property
    def model(self) -> Model:
        tree, values, counts = self.tree, self.tree.value.tolist(), self.counts.tolist()
        weights, contested = tree.weight.tolist(), (tree.candidates[:, 0, 2] > 0).tolist()
        gains, kinds, answers = (tree.gain / tree.weight[0]).tolist(), tree.kind.tolist(), []

        def expand(node: int) -> tuple[Node, Mapping[int, int]]:
            stats = Stats(sum(counts[node]), tuple(counts[node]) if self.output.classes else ())
            if kinds[node] == LEAF:
                answers.append(int(self.answers[node]))
                weight = None if weights[node] == stats.rows else weights[node]
                return Leaf(tuple(values[node]), stats._replace(weight=weight)), {}
            rivals = self._candidates(node) if contested[node] else ()
            stats = stats._replace(gain=gains[node], candidates=rivals)
            split = self._split(node)._replace(stats=stats)
            return split, dict(enumerate(children_of(tree, node)))

        grown = Tree.grow(0, expand)
        model = single_tree_model(self.features, self.derived, grown, self.output, answers)
        return replace(model, training=self.training)

    def _candidates(self, node: int) -> tuple[Candidate, ...]:
        names = [each.name for each in self.features] + [name for name, _ in self.derived]
        by_ratio, own = self.training.algorithm == "c45", names[self.tree.column[node]]
        found = (
            Candidate(
                names[int(at)], float(f"{gain:.6g}"), float(f"{merit:.6g}") if by_ratio else None
            )
            for at, gain, merit in self.tree.candidates[node].tolist()
            if merit > 0
        )
        return tuple(sorted(found, key=lambda each: each.input != own))

    def _split(self, node: int) -> Split:
        tree = self.tree
        index, missing, cut = int(tree.column[node]), int(tree.missing[node]), float(tree.cut[node])
        coding, children = self.codings[index], tuple(range(tree.children[node]))
        if tree.kind[node] == CUT:
            if cut == math.inf:
                return NumberSplit(index, (), (0,), 1)
            return NumberSplit(index, (max(cut, -np.finfo(float).max.item()),), children, missing)
        if coding.edges is not None:
            return NumberSplit(index, tuple(coding.edges.tolist()), children, missing)
        assert coding.codes is not None
        listed = (
            children[:-1]
            if tree.kind[node] == EACH
            else [tree.members[slice(*tree.member_range[node])]]
        )
        groups = (np.flatnonzero(np.isin(coding.codes, each)).tolist() for each in listed)
        return CategorySplit(index, tuple(map(frozenset, groups)), children, missing)
