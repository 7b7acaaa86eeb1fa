"""One tree of a model, with what is known of each node, and as cards to draw."""

from functools import cached_property

import numpy as np

from rulec.audit.audited import Audited
from rulec.errors import RulecError
from rulec.evaluate import Evaluator
from rulec.evaluate.tallies import Tally
from rulec.formats.words import counted, figure, percent
from rulec.ir import Box, Ensemble, Leaf, Model, Rule, Tree
from rulec.pages.colours import BLUE, PAPER, RED, SERIES, tint
from rulec.pages.drawing import Card
from rulec.passes.assemble import table_tree
from rulec.passes.flatten import Flags, Floats
from rulec.passes.nodes import Nodes
from rulec.passes.partition import NO_RULE
from rulec.passes.paths import narrowed
from rulec.passes.simplify import map_leaves

MOST_LEVELS = 100


class Outline:
    """For a rule table, it is the table below the knock-outs."""

    def __init__(self, audited: Audited, number: int = 1) -> None:
        """`number` chooses a tree of an ensemble, from 1."""
        self.audited, self.policy = audited, audited.written
        self.decides = audited.subject.is_table
        """Whether its leaves are rules, and not terms of a sum."""
        trees = self._trees()
        if not 1 <= number <= len(trees):
            raise RulecError(
                f"there is no tree {number}; the model has {counted(len(trees), 'tree')}"
            )
        self.tree, self.count = trees[number - 1], len(trees)
        head, width = audited.model, len(self.tree.leaves[0].values)
        ensemble = Ensemble(tuple(f"s{n}" for n in range(width)), (0.0,) * width, (self.tree,))
        self.evaluator = Evaluator(Model(head.features, (ensemble,), (), (), derived=head.derived))
        self.nodes = Nodes.of(self.evaluator.model, self.evaluator.flat)

    def _trees(self) -> list[Tree]:
        audited, policy = self.audited, self.policy
        if policy and self.decides:
            rules, found = (
                policy.tables[-1].rules,
                table_tree(policy.tables[-1], policy.inputs).tree,
            )
            places = (int(leaf.values[0]) for leaf in found.leaves)
            named = (None if at == NO_RULE else rules[at] for at in places)
            return [map_leaves(found, lambda leaf: self._as_leaf(leaf, next(named)))]
        if self.decides:
            (tree,) = audited.model.trees
            return [
                map_leaves(tree, lambda leaf: self._as_leaf(leaf, audited.rules.get(leaf.id or "")))
            ]
        ensembles = audited.model.ensembles[-len(policy.head.ensembles) if policy else 0 :]
        return [tree for each in ensembles for tree in each.trees]

    def _as_leaf(self, leaf: Leaf, rule: Rule | None) -> Leaf:
        """Its values become the share of each class, or the one number."""
        width = len(self.audited.output.classes)
        if rule is None:
            return Leaf((0.0,) * (width or 1), leaf.stats)
        value, chances = rule.outcome.values[0], rule.outcome.probabilities[0]
        values = chances or tuple(float(place == value) for place in range(width)) or (value,)
        return Leaf(values, leaf.stats, rule.id)

    def counted(self, where: Flags) -> list[Tally]:
        """By node, over those of the rows that get to this tree."""
        audited, leaves = self.audited, len(self.evaluator.flat.leaves)
        where = where & audited.answers.valid
        if self.knockouts and audited.answers.rules is not None:
            where &= ~np.isin(
                audited.answers.rules.astype(str), [each.id for each in self.knockouts]
            )
        reached, values = self.evaluator.sums(audited.rows[where])[1], audited.rated.values[where]
        amounts = None, ~np.isnan(values), np.nan_to_num(values)
        by_leaf = np.array([np.bincount(reached, each, leaves) for each in amounts], dtype=float).T
        return [Tally(int(a), int(b), c) for a, b, c in self.nodes.totals(by_leaf).tolist()]

    @cached_property
    def trained(self) -> list[Tally] | None:
        """By node, if the model counts its training rows."""
        by_leaf = np.array(list(map(self.audited.trained, self.evaluator.flat.leaves)), dtype=float)
        totals = [Tally(int(a), int(b), c) for a, b, c in self.nodes.totals(by_leaf).tolist()]
        return totals if totals[0].rows else None

    @property
    def values(self) -> Floats:
        return self.evaluator.flat.values

    @property
    def knockouts(self) -> list[Rule]:
        return (
            [rule for each in self.policy.knockouts for rule in each.rules] if self.policy else []
        )

    def levels_within(self, most_nodes: int) -> int:
        """How many levels of splits hold no more than that."""
        sizes = np.cumsum(np.bincount(self.nodes.depth))
        return int(np.clip((sizes <= most_nodes).sum() - 1, 1, MOST_LEVELS))

    def cards(self, levels: int) -> Card:
        """With figures from the audited rows, or else from training."""
        audited, inputs = self.audited, self.audited.model.inputs
        everywhere = np.ones(len(audited.rows), dtype=np.bool_)
        tallies = self.counted(everywhere) if everywhere.any() else self.trained
        leaves = self.nodes.totals(np.ones(len(self.values)))
        root = Card("Rows that pass the knock-outs" if self.knockouts else "All rows")
        pending: list[tuple[Card, int, Box]] = [(root, 0, {})]
        while pending:
            card, at, box = pending.pop()
            if tallies:
                card.figures, card.weight = self._figures(tallies[at]), tallies[at].rows
            if isinstance(node := self.tree.nodes[at], Leaf):
                card.outcome, card.fill = self._said(node)
                continue
            card.hidden = f"{leaves[at]:,.0f} {'rules' if self.decides else 'leaves'} below"
            if self.nodes.depth[at] >= levels:
                card.outcome = card.hidden
                continue
            for child, part in narrowed(node, inputs, box).items():
                (text,) = audited.conditions({node.input: part[node.input]}) or ["always"]
                card.children.append(Card(text))
                pending.append((card.children[-1], child, part))
        return self._under_knockouts(root)

    def _under_knockouts(self, model: Card) -> Card:
        if not self.knockouts:
            return model
        audited, cards = self.audited, []
        rules = audited.answers.rules if len(audited.rows) else None
        tallies = None if rules is None else audited.rated.tallies(rules)
        for rule in self.knockouts:
            text = " and ".join(audited.conditions(rule.box)) or "always"
            figures = "" if tallies is None else self._figures(tallies.get(rule.id, Tally()))
            cards.append(Card(text, figures, *self._rule_said(rule)))
        return Card("All rows; the first match decides", children=[*cards, model])

    def _figures(self, tally: Tally) -> str:
        audited, rows = self.audited, counted(tally.rows, "row")
        if tally.mean is None:
            return rows
        if not audited.output.classes:
            return f"{rows}, mean {figure(tally.mean)}"
        word = {"bad rate": "bad", "accuracy": "right"}.get(audited.rate_name)
        return f"{rows}, {percent(tally.mean)} {word or f'are {audited.truth.adverse}'}"

    def _said(self, leaf: Leaf) -> tuple[str, str]:
        """A leaf's outcome, and its colour."""
        if self.decides:
            rule = self.audited.rules.get(leaf.id or "")
            return self._rule_said(rule) if rule else ("left to the knock-outs", PAPER)
        if leaf.linear:
            return "adds a linear term", PAPER
        terms = ", ".join(f"{each:+.3g}" for each in leaf.values[:6])
        terms += ", …" if len(leaf.values) > 6 else ""
        return f"adds {terms}", self._shade(leaf.values[0])

    def _rule_said(self, rule: Rule) -> tuple[str, str]:
        audited, value = self.audited, rule.outcome.values[0]
        text, count = f"{rule.id}: {audited.outcome_text(value)}", len(audited.output.classes)
        if not count:
            return text, self._shade(value)
        if count == 2 and audited.adverse is not None:
            return text, tint(RED if value == audited.adverse else BLUE, 0.24)
        return text, tint(SERIES[int(value) % len(SERIES)], 0.26)

    def _shade(self, value: float) -> str:
        low, high = self._range
        return tint(BLUE, 0.06 + 0.36 * float(np.clip((value - low) / ((high - low) or 1), 0, 1)))

    @cached_property
    def _range(self) -> tuple[float, float]:
        return float(self.values[:, 0].min()), float(self.values[:, 0].max())
