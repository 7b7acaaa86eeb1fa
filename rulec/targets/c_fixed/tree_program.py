"""The parts of a single tree's header."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulec.ir import Ensemble, Expr, Leaf, Name, Tree
from rulec.layouts.branches import is_readable
from rulec.layouts.tabulate import leaf_summary
from rulec.passes.flatten import Ints, flatten
from rulec.passes.simplify import map_leaves, merge_leaves
from rulec.targets.c_fixed.branches import can_branch, split_off_rare
from rulec.targets.c_fixed.columns import integer
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.outputs import PROBABILITY_SCALE
from rulec.targets.c_fixed.parts import Part
from rulec.targets.c_fixed.program import Program
from rulec.targets.c_fixed.results import (
    Branches,
    Lookup,
    Result,
    Tiered,
)
from rulec.targets.curly import Constant, comment

_BRANCH_LEAVES = 4096
"""By default a larger tree is a table, which compiles at once."""
_RARE, _WORTH_A_TABLE = 1 / 32, 40
"""By default, subtrees with less than this share of rows are a table, given this many leaves."""


class TreeProgram(Program):
    """Every result was worked out for each leaf."""

    @cached_property
    def prediction(self) -> Result:
        """Leaves that differ only in their probabilities are merged."""
        subject, branches = self.subject, self.layout.branches
        places, (whole,) = self._places(subject.model.predictions), subject.model.trees

        def scaled(leaf: Leaf) -> Leaf:
            values = (round(leaf.values[at] * subject.scales.value) for at in places)
            return Leaf(tuple(values), leaf.stats)

        tree = merge_leaves(map_leaves(whole, scaled))
        if len(places) == 1 and branches == "tree" and subject.model.is_classifier:
            top, rare = split_off_rare(tree, _RARE, len(subject.constants.classes))
            if sum(len(each.leaves) for each in rare) >= _WORTH_A_TABLE and can_branch([top]):
                return Tiered(self._returning("common", top), self._forest(rare))
        wanted = {"all": np.inf, "tree": _BRANCH_LEAVES, "none": 0}[branches]
        if len(places) == 1 and len(tree.leaves) <= wanted and can_branch([tree]):
            return self._returning("outcome", tree)
        forest = self._forest([tree])
        is_same = len(tree.leaves) == len(whole.leaves)
        leaf = self._leaf if is_same else self._walk("outcome_leaf", forest)
        values = forest.flat.values.astype(np.int64)
        return Lookup("outcome", subject.prediction_type, values, leaf, self.layout)

    def _forest(self, trees: Sequence[Tree]) -> Forest:
        """Of trees whose leaves hold the predictions."""
        model = self.subject.model
        sums = tuple(map(str, range(len(model.outputs))))
        model = replace(model, ensembles=(Ensemble(sums, (0.0,) * len(sums), tuple(trees)),))
        return Forest(model, flatten(model), self.subject.grid)

    def _returning(self, name: str, tree: Tree) -> Branches:
        forest = self._forest([tree])
        classes = {each.value: each.name for each in self.subject.constants.classes}
        values = (int(leaf.values[0]) for leaf in forest.flat.leaves)
        outcomes = [Constant("", classes.get(each, integer(each))) for each in values]
        return self._branches(name, self.subject.prediction_type, forest, outcomes)

    @cached_property
    def probabilities(self) -> Result | None:
        chances = self.subject.model.probabilities
        return self.result("chance", "uint16_t", chances, PROBABILITY_SCALE) if chances else None

    @cached_property
    def rule(self) -> Result | None:
        number_of = self.subject.rule_numbers
        numbers = np.array([[number_of[each]] for each in self.subject.forest.flat.rule_ids])
        return Lookup("rule_number", "int32_t", numbers, self._leaf, self.layout)

    def result(self, name: str, type: str, results: Sequence[Expr], scale: int) -> Result:
        values = self.subject.forest.flat.values[:, self._places(results)]
        scaled: Ints = np.rint(values * scale).astype(np.int64)
        return Lookup(name, type, scaled, self._leaf, self.layout)

    @cached_property
    def _leaf(self) -> Part:
        forest, branches = self.subject.forest, self.layout.branches
        wanted = branches == "all" or (branches == "tree" and is_readable(forest.flat))
        if not (wanted and can_branch(forest.model.trees)):
            return self._walk("leaf", forest)
        outcomes = [
            Constant("", f"{number}u", comment(leaf_summary(forest.model, leaf)))
            for number, leaf in enumerate(forest.flat.leaves)
        ]
        return self._branches("leaf", "size_t", forest, outcomes)

    def _branches(self, name: str, type: str, forest: Forest, outcomes: list[Constant]) -> Branches:
        (tree,), conditions = forest.model.trees, self.subject.conditions
        at = dict(zip(forest.flat.leaf_node.tolist(), outcomes, strict=True))
        choice = conditions.choice(tree, lambda node, _: at[node])
        leaf = 6 if type in ("int", "size_t") else 10 if self.subject.scales.bits == 32 else 20
        return Branches(
            name, type, choice, conditions.code(choice) + leaf * len(outcomes), forest.depths[0]
        )

    def _places(self, results: Sequence[Expr]) -> list[int]:
        place = self.subject.forest.flat.sum_place
        return [place[each.name] for each in results if isinstance(each, Name)]
