"""A finished tree: it predicts from its arrays, and becomes a model when one is wanted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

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
from rulec.passes.flatten import Ints
from rulec.trainers.growth.grown import CUT, EACH, LEAF, Grown, children_of, reachable
from rulec.trainers.guards import UNGUARDED, Guard, first_guards, with_guards
from rulec.trainers.inputs import Coding, with_derived
from rulec.trainers.models import single_tree_model
from rulec.trainers.sample import Sample, leaves_of


class Guarded(NamedTuple):
    """A guard above the tree, and the training rows that it took."""

    guard: Guard
    stats: Stats
    weight: float

    @staticmethod
    def of(guard: Guard, rows: Sample) -> "Guarded":
        counts = np.bincount(rows.groups, minlength=rows.classes)[: rows.classes]
        return Guarded(guard, Stats(len(rows), tuple(counts.tolist())), float(rows.weights.sum()))


def tested_columns(tree: Grown) -> set[int]:
    return set(tree.column[reachable(tree) & (tree.kind != LEAF)].tolist())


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
    guarded: Sequence[Guarded] = ()

    def leaves(self, table: Table) -> Ints:
        rows = encode(table, self.features, self._unused)
        closed = (i for i, each in enumerate(self.features) if each.refuses_unseen)
        if any((rows[:, index] == self.features[index].unseen_code).any() for index in closed):
            Predictor(self.model).predict(table)  # It names the row, if the feature is used.
        inputs = with_derived(list(rows.T), self.features, self.derived)
        coded = [coding.apply(each) for coding, each in zip(self.codings, inputs, strict=True)]
        leaves = leaves_of(self.tree, coded)
        if not self.guarded:
            return leaves
        taken = first_guards([each.guard for each in self.guarded], inputs)
        return np.where(taken == UNGUARDED, leaves, self.guard_leaves[taken])

    @property
    def guard_leaves(self) -> Ints:
        """For each guard, the leaf whose outcome it gives."""
        leaves = np.flatnonzero(reachable(self.tree) & (self.tree.kind == LEAF))
        values = self.tree.value[leaves, -1]
        return leaves[[int((values * each.guard.side).argmax()) for each in self.guarded]]

    @cached_property
    def _unused(self) -> frozenset[int]:
        unused = set(range(len(self.features))) - tested_columns(self.tree)
        return frozenset(() if self.derived else unused)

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
        if self.guarded:
            by_values = {e.values: answer for e, answer in zip(grown.leaves, answers, strict=True)}
            guards, counted = [e.guard for e in self.guarded], [e.stats for e in self.guarded]
            grown = with_guards(grown, guards, lambda _: True, counted)
            answers = [by_values[leaf.values] for leaf in grown.leaves]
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
