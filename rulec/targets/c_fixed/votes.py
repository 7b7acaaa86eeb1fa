"""An ensemble's label: sums in fixed point first, and the exact step only where they are close.

A vote is a function `name(x)` that gives the class, or -1 where it cannot tell.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulec.artifact import UNDECIDED
from rulec.ir import Leaf, Tree
from rulec.layouts.branches import Choice, outcomes
from rulec.passes.simplify import merge_leaves
from rulec.targets.c_fixed.branches import Conditions
from rulec.targets.c_fixed.columns import Column
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.layouts import Layout
from rulec.targets.c_fixed.parts import COMPARATOR, Part
from rulec.targets.c_fixed.results import Result
from rulec.targets.c_fixed.sums import Vote
from rulec.targets.c_fixed.walks import Walk

Additions = list[tuple[int, int]]
"""What a leaf adds: pairs of place and term, with the largest last."""

_READS_WORTH_HOLDING, _MOST_HELD = 20, 12


class TableVote(Part):
    def __init__(self, vote: Vote, classes: Sequence[int], walk: Walk, layout: Layout) -> None:
        form = "steady_vote" if layout.is_steady else "table_vote"
        needs = [walk, *([COMPARATOR] if layout.is_steady else [])]
        super().__init__(form, "vote", code=110 if vote.is_duel else 200, needs=needs)
        self.vote, self.classes, self.walk = vote, classes, walk
        self.columns += vote.sums.columns(
            "vote", vote.type, packed=layout.is_packed, steady=layout.is_steady
        )
        if vote.is_duel and not layout.is_steady:
            decisive = vote.decisive(range(walk.forest.tree_count))
            self.columns.append(Column("vote_decisive", vote.type, decisive))


class BranchVote(Part):
    """Each tree as branches."""

    def __init__(
        self, vote: Vote, classes: Sequence[int], forest: Forest, conditions: Conditions
    ) -> None:
        super().__init__("branch_vote", "glance", code=100 + 4 * len(vote.sums.start))
        self.vote, self.classes, self.steps = vote, classes, sum(forest.depths)
        trees, flat = list(forest.model.trees), forest.flat
        tests = (flat.leaf_share * flat.leaf_depth).sum().round(6)
        order = vote.order(flat.leaf_share)
        read = np.unique(flat.input).tolist()
        is_worth = len(read) <= _MOST_HELD and tests > _READS_WORTH_HOLDING * len(read)
        self.held: list[int] = read if is_worth else []
        """The inputs that are copied first, so that the compiler may keep them in registers."""
        conditions = replace(conditions, held=frozenset(self.held))
        self.choices = [self._choice(trees[at], at, forest, conditions) for at in order]
        self.checks = vote.checks(order)
        """After each tree, whether the outcome can be known yet."""
        self.decisive = vote.decisive(order).tolist()
        term = (2 if vote.is_duel else 6) + 6 * (np.abs(vote.sums.terms).max() > 255)
        for choice, check in zip(self.choices, self.checks, strict=True):
            added = list(outcomes(choice))
            self.code += 28 + conditions.code(choice) + term * sum(map(len, added))
            self.code += len(added) * (4 + 16 * (check and not vote.is_duel))

    def _choice(
        self, tree: Tree, number: int, forest: Forest, conditions: Conditions
    ) -> Choice[Additions]:
        nodes, own = list(tree.nodes), slice(*forest.flat.first_leaf[number : number + 2])
        terms = self.vote.sums.terms[own].tolist()
        for node, row in zip(forest.flat.leaf_node[own].tolist(), terms, strict=True):
            nodes[node] = Leaf(tuple(row), nodes[node].stats)

        def outcome(_: int, leaf: Leaf) -> Additions:
            pairs = [(place, int(term)) for place, term in enumerate(leaf.values) if term]
            return sorted(pairs, key=lambda pair: pair[1])

        return conditions.choice(merge_leaves(Tree(tuple(nodes))), outcome)


class Label(Result):
    """Asks each vote in turn, and then `exact`. Without that, a close row is undecided."""

    def __init__(self, votes: Sequence[BranchVote | TableVote], exact: Result | None) -> None:
        super().__init__(
            "label", "label", "int", 1, 16 * len(votes), *votes, *filter(None, [exact])
        )
        self.votes, self.exact = votes, exact
        self.open_within = None if exact else votes[-1].vote.open_within
        classes = tuple(votes[0].classes)
        self.is_mapped = not votes[0].vote.is_duel and classes != tuple(range(len(classes)))
        """Whether a vote gives the place of a score, which is not the code of its class."""
        if self.is_mapped:  # The first two entries are for a vote that cannot tell.
            self.columns.append(Column("label_code", "int", [UNDECIDED, -1, *classes]))
