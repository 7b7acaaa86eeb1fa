"""A score shared out among the inputs, by Saabas's method.

A node's level is the mean of the leaves below it, weighed by their rows. Each step of a path moves
the level, and the move is put down to the input that was tested. Levels are whole numbers of a
small unit, so that every target adds them exactly, in any order.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from rulec.attribution.score import Score
from rulec.errors import RulecError
from rulec.evaluate import Evaluator
from rulec.evaluate.adverse import Assumed, assume_adverse
from rulec.ir import Leaf, Node, Tree
from rulec.ir.tree import successors
from rulec.passes.flatten import Floats, Ints
from rulec.passes.nodes import Nodes

DIGITS = 9
"""The score's whole reach is under ten to this power, in units."""
FEWEST_ROWS = 100
_FEWEST_OTHERS = 0.1
_EMPTY = 1e-9
"""What a leaf without rows weighs, so that a node without any takes the plain mean."""


def recorded_weights(evaluator: Evaluator) -> list[float] | None:
    """What training put in each leaf, if the model says."""
    stats = [leaf.stats for leaf in evaluator.flat.leaves]
    found = [each.rows if each.weight is None else each.weight for each in stats if each]
    return found if len(found) == len(stats) and any(found) else None


def leaf_counts(evaluator: Evaluator, rows: Floats) -> tuple[int, ...]:
    counts = np.zeros(len(evaluator.flat.leaves), dtype=np.int64)
    for _, _, leaves in evaluator.walk(rows):
        counts += np.bincount(leaves.ravel(), minlength=len(counts))
    return tuple(counts.tolist())


def stand_in_counts(
    score: Score, rows: Floats | None, adverse: int | None
) -> tuple[int, ...] | None:
    """From `rows`, unless the model has its own. Few rows, or declines alone, tell nothing."""
    if rows is None or recorded_weights(score.evaluator):
        return None
    answered = rows[~score.evaluator.refused(rows)]
    if len(answered) < FEWEST_ROWS:
        return None
    counts = leaf_counts(score.evaluator, answered)
    if score.outcomes is not None and adverse is not None:
        others = np.average(score.outcomes != adverse, weights=counts)
        return counts if others >= _FEWEST_OTHERS else None
    return counts


class Contributions:
    """In units, and turned so that a positive one speaks for the score's class."""

    def __init__(self, score: Score, counts: tuple[int, ...] | None = None) -> None:
        """`counts` are for a model that keeps none, such as a rule table."""
        if counts and len(counts) != len(score.terms):
            raise RulecError("the counts behind its reasons are another model's; compile again")
        weights = recorded_weights(score.evaluator) or counts
        self.counts, self.is_weighed = counts, weights is not None
        """Unless it is, the leaves count alike, and a contribution may have the wrong sign."""
        self.score, self.model = score, score.evaluator.model
        flat, is_real = score.evaluator.flat, ~np.isnan(score.terms)
        self.nodes = nodes = Nodes.of(self.model, flat)
        terms = np.nan_to_num(score.terms) * score.sign
        heft = np.where(is_real, np.add(0 if weights is None else weights, _EMPTY), _EMPTY**3)
        means = nodes.totals(terms * heft) / np.maximum(nodes.totals(heft), _EMPTY**4)
        roots = means[nodes.first[:-1]]
        starts = flat.first_leaf[:-1]
        reach = np.maximum.reduceat(terms, starts) - np.minimum.reduceat(terms, starts)
        self.unit = 10.0 ** (math.ceil(math.log10(max(reach.sum(), 1e-290))) - DIGITS)
        self.levels = np.rint((means - np.repeat(roots, np.diff(nodes.first))) / self.unit)
        self.baseline = score.start + score.sign * float(roots.sum())
        """The mean score, which the contributions start from."""
        self.first_round = score.start + score.sign * float(roots[0])
        """The mean score after the first tree."""

    def of_rows(self, rows: Floats) -> Floats:
        """A column for each input."""
        found = np.zeros((len(rows), len(self.model.inputs)))
        for block, _, leaves in self.score.evaluator.walk(rows):
            found[block] = self.of_leaves(leaves)
        return found

    def of_leaves(self, leaves: Ints) -> Floats:
        """The same, given a line of leaves for each tree."""
        nodes, (_, count), width = self.nodes, leaves.shape, len(self.model.inputs)
        at, row = nodes.of_leaf[leaves].ravel(), np.tile(np.arange(count), len(leaves))
        found = np.zeros(count * width)
        while (below := nodes.parent[at] >= 0).any():
            at, row = at[below], row[below]
            parent = nodes.parent[at]
            moves = self.levels[at] - self.levels[parent]
            found += np.bincount(row * width + nodes.input[parent], moves, len(found))
            at = parent
        return found.reshape(count, width)

    @cached_property
    def moving_inputs(self) -> list[int]:
        """Those that some row has a contribution from."""
        parent = self.nodes.parent
        moves = (parent >= 0) & (self.levels != self.levels[parent])
        return list(map(int, np.unique(self.nodes.input[parent[moves]])))

    def trees_by_input(self) -> dict[int, list[Tree]]:
        """For each moving input, trees that add up to its contribution."""
        found: dict[int, list[Tree]] = {index: [] for index in self.moving_inputs}
        for tree, first in zip(self.model.trees, self.nodes.first.tolist(), strict=False):
            levels = self.levels[first : first + len(tree.nodes)].tolist()
            for index, part in _parts(tree, levels):
                found[index].append(part)
        return found


def _parts(tree: Tree, levels: Sequence[float]) -> Iterator[tuple[int, Tree]]:
    """For each input, the tree cut back to the steps that it moves the level in."""
    nodes, moving = tree.nodes, [frozenset[int]()] * len(tree.nodes)
    for at in reversed(range(len(nodes))):
        if not isinstance(node := nodes[at], Leaf):
            children = successors(node)
            own = [node.input] if any(levels[child] != levels[at] for child in children) else []
            moving[at] = frozenset(own).union(*(moving[child] for child in children))

    def part(index: int) -> Tree:
        def expand(state: tuple[int, float]) -> tuple[Node, Mapping[int, tuple[int, float]]]:
            (at, total), node = state, nodes[state[0]]
            if isinstance(node, Leaf) or index not in moving[at]:
                return Leaf((total,)), {}
            is_own = node.input == index
            states = {c: (c, total + is_own * (levels[c] - levels[at])) for c in successors(node)}
            return node._replace(stats=None), states

        return Tree.grow((0, 0.0), expand)

    return ((index, part(index)) for index in sorted(moving[0]))


def adverse_by_training(evaluator: Evaluator) -> Assumed | None:
    """The class that the words make adverse, or the one of two that was plainly rare in training.

    A model keeps no labels, but its mean score in training tells their shares.
    """
    output = evaluator.model.outputs[0]
    by_words = assume_adverse(output)
    if by_words or len(output.classes) != 2 or not recorded_weights(evaluator):
        return by_words
    try:
        both = [Contributions(Score.of(evaluator, None, place)) for place in (0, 1)]
    except RulecError:
        return None
    means = np.array([each.baseline * each.score.sign for each in both])
    if means.min() >= 0:
        found = assume_adverse(output, means.tolist())
    else:
        # These are log-odds. A booster starts from those of the labels, if it is told to, and each
        # further tree overstates them; so the mean of all its trees counts only by half.
        first = np.array([each.first_round * each.score.sign for each in both])
        found = assume_adverse(
            output, *(np.exp(e.clip(-30, 30)).tolist() for e in (first / 2, means / 4))
        )
    return found._replace(why="the rarer in training") if found else None
