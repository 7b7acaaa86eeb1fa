"""An ensemble's label: sums in fixed point first, and the exact step only where they are close.

A vote is a function `name(x)` that gives the class, or -1 where it cannot tell.
"""

from collections.abc import Sequence

import numpy as np

from rulec.ir import Leaf, Tree
from rulec.layouts.branches import Choice
from rulec.passes.simplify import merge_leaves
from rulec.targets.c_fixed.branches import Conditions
from rulec.targets.c_fixed.columns import Column
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.layouts import Layout
from rulec.targets.c_fixed.parts import COMPARATOR, Part
from rulec.targets.c_fixed.results import Result
from rulec.targets.c_fixed.sums import Vote
from rulec.targets.c_fixed.walks import Walk
from rulec.targets.curly import Constant


class TableVote(Part):
    def __init__(self, vote: Vote, classes: Sequence[int], walk: Walk, layout: Layout) -> None:
        form = "steady_vote" if layout.is_steady else "table_vote"
        needs = [walk, *[COMPARATOR] * layout.is_steady]
        super().__init__(form, "vote", code=110 if vote.is_duel else 200, needs=needs)
        self.vote, self.classes, self.walk = vote, classes, walk
        self.columns += vote.sums.columns(
            "vote", vote.type, packed=layout.is_packed, steady=layout.is_steady
        )
        if vote.is_duel and not layout.is_steady:
            decisive = vote.decisive(range(walk.forest.tree_count))
            self.columns.append(Column("vote_decisive", vote.type, decisive))


class BranchVote(Part):
    """Each tree as branches. A leaf's outcome is the pairs of place and term that it adds."""

    def __init__(
        self, vote: Vote, classes: Sequence[int], forest: Forest, conditions: Conditions
    ) -> None:
        super().__init__("branch_vote", "glance", code=100 + 4 * len(vote.sums.start))
        self.vote, self.classes, self.steps = vote, classes, sum(forest.depths)
        trees = list(forest.model.trees)
        self.choices = [self._choice(trees[at], at, forest, conditions) for at in vote.order]
        self.checks = vote.checks(vote.order)
        """After each tree, whether the outcome can be known yet."""
        self.decisive = vote.decisive(vote.order).tolist()
        term = (2 if vote.is_duel else 6) + 6 * (np.abs(vote.sums.terms).max() > 255)
        for choice, check in zip(self.choices, self.checks, strict=True):
            fixed = 4 + 16 * (check and not vote.is_duel)
            self.code += 28 + conditions.code(choice, lambda leaf: fixed + term * len(leaf.value))

    def _choice(
        self, tree: Tree, number: int, forest: Forest, conditions: Conditions
    ) -> Choice[Constant]:
        nodes, own = list(tree.nodes), slice(*forest.flat.first_leaf[number : number + 2])
        terms = self.vote.sums.terms[own].tolist()
        for node, row in zip(forest.flat.leaf_node[own].tolist(), terms, strict=True):
            nodes[node] = Leaf(tuple(row), nodes[node].stats)

        def outcome(_: int, leaf: Leaf) -> Constant:
            pairs = [(place, int(term)) for place, term in enumerate(leaf.values) if term]
            return Constant("", sorted(pairs, key=lambda pair: pair[1]))

        return conditions.choice(merge_leaves(Tree(tuple(nodes))), outcome)


class Label(Result):
    """Asks each vote in turn, and then `exact`. Without that, a close row is undecided."""

    def __init__(self, votes: Sequence[Part], exact: Result | None) -> None:
        super().__init__(
            "label", "label", "int", 1, 16 * len(votes), *votes, *filter(None, [exact])
        )
        self.votes, self.exact = votes, exact
