"""The parts of a single tree's header."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulec.ir import Expr, Leaf, Name
from rulec.layouts.branches import is_readable
from rulec.layouts.tabulate import leaf_summary
from rulec.passes.flatten import Ints, flatten
from rulec.passes.simplify import map_leaves, map_trees, merge_leaves
from rulec.targets.c_fixed.branches import can_branch
from rulec.targets.c_fixed.columns import integer
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.outputs import PROBABILITY_SCALE
from rulec.targets.c_fixed.parts import Part
from rulec.targets.c_fixed.program import Program
from rulec.targets.c_fixed.results import (
    Branches,
    Lookup,
    Result,
)
from rulec.targets.curly import Constant, comment

_BRANCH_LEAVES = 4096
"""By default a larger tree is a table, which compiles at once."""


class TreeProgram(Program):
    """Every result was worked out for each leaf."""

    @cached_property
    def prediction(self) -> Result:
        """Leaves that differ only in their probabilities are merged."""
        subject, model = self.subject, self.subject.model
        places = self._places(model.predictions)

        def scaled(leaf: Leaf) -> Leaf:
            return Leaf(
                tuple(round(leaf.values[at] * subject.scales.value) for at in places), leaf.stats
            )

        merged = map_trees(model, lambda tree: merge_leaves(map_leaves(tree, scaled)))
        (ensemble,) = merged.ensembles
        sums = tuple(map(str, places))
        merged = replace(merged, ensembles=(replace(ensemble, sums=sums, base=(0.0,) * len(sums)),))
        forest, type = Forest(merged, flatten(merged), subject.grid), subject.prediction_type
        wanted = {"all": np.inf, "tree": _BRANCH_LEAVES, "none": 0}[self.layout.branches]
        if len(places) == 1 and len(forest.flat.leaves) <= wanted and can_branch(merged):
            names = [each.name for each in subject.constants.classes]
            values = [int(leaf.values[0]) for leaf in forest.flat.leaves]
            outcomes = [Constant("", names[each] if names else integer(each)) for each in values]
            return self._branches("outcome", type, forest, outcomes)
        is_same = len(forest.flat.leaves) == len(subject.forest.flat.leaves)
        leaf = self._leaf if is_same else self._walk("outcome_leaf", forest)
        return Lookup("outcome", type, forest.flat.values.astype(np.int64), leaf, self.layout)

    @cached_property
    def probabilities(self) -> Result | None:
        chances = self.subject.model.probabilities
        return self.result("chance", "uint16_t", chances, PROBABILITY_SCALE) if chances else None

    @cached_property
    def rule(self) -> Result | None:
        numbers = np.arange(len(self.subject.forest.flat.leaves))[:, None]
        return Lookup("rule_number", "int32_t", numbers, self._leaf, self.layout)

    def result(self, name: str, type: str, results: Sequence[Expr], scale: int) -> Result:
        values = self.subject.forest.flat.values[:, self._places(results)]
        scaled: Ints = np.rint(values * scale).astype(np.int64)
        return Lookup(name, type, scaled, self._leaf, self.layout)

    @cached_property
    def _leaf(self) -> Part:
        forest, branches = self.subject.forest, self.layout.branches
        wanted = branches == "all" or (branches == "tree" and is_readable(forest.flat))
        if not (wanted and can_branch(forest.model)):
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
