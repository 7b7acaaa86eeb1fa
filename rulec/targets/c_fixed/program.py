"""Which parts a header has, for one model in one layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulec.errors import RulecError
from rulec.ir import Expr, Leaf, Model, Name, call
from rulec.layouts.branches import is_readable
from rulec.layouts.tabulate import leaf_summary
from rulec.passes.contest import find_contest, find_logits
from rulec.passes.flatten import Ints, flatten
from rulec.passes.simplify import map_leaves, map_trees, merge_leaves
from rulec.targets.c_fixed.affine import affine_forms
from rulec.targets.c_fixed.branches import can_branch
from rulec.targets.c_fixed.columns import integer
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.layouts import Layout
from rulec.targets.c_fixed.outputs import PROBABILITY_SCALE
from rulec.targets.c_fixed.parts import Part, linked
from rulec.targets.c_fixed.replay import plan_replay
from rulec.targets.c_fixed.results import (
    LOGIT_SHIFT,
    Branches,
    Computed,
    Estimated,
    Looped,
    Lookup,
    Result,
    Softmax,
    as_loop,
)
from rulec.targets.c_fixed.subject import Subject
from rulec.targets.c_fixed.sums import estimate, vote
from rulec.targets.c_fixed.votes import BranchVote, Label, TableVote
from rulec.targets.c_fixed.walks import Steady, Stream, Table, Walk
from rulec.targets.curly import Constant, comment

_TITLES = {
    "branches": "branches",
    "branch_vote": "branches",
    "table": "tables",
    "stream": "bit streams",
    "steady": "constant-time tables",
}
_BRANCH_LEAVES = 4096
"""By default a larger tree is a table, which compiles at once."""
_FEW_TREES = 64
"""The margin grows with the trees. Past this many, a byte per leaf leaves too many rows open."""
_BYTE, _HALF_WORD = 255, 2**15 - 1
_LEAST_WORTH_ADDING = 3


@dataclass(frozen=True)
class Program:
    subject: Subject
    layout: Layout

    @cached_property
    def prediction(self) -> Result:
        raise NotImplementedError

    @cached_property
    def probabilities(self) -> Result | None:
        raise NotImplementedError

    def result(self, name: str, type: str, results: Sequence[Expr], scale: int) -> Result:
        """A part that gives `results` times `scale`, each within 1."""
        raise NotImplementedError

    @cached_property
    def scores(self) -> Result | None:
        subject, scores = self.subject, self.subject.model.scores
        if scores == subject.model.predictions and subject.scales.score == subject.scales.value:
            return self.prediction
        return (
            self.result("score", subject.result_type, scores, subject.scales.score)
            if scores
            else None
        )

    @cached_property
    def rule(self) -> Result | None:
        raise NotImplementedError

    @property
    def entry_points(self) -> dict[str, Result]:
        found = {
            "predict": self.prediction,
            "predict_proba": self.probabilities,
            "scores": self.scores,
            "rule": self.rule,
        }
        return {name: part for name, part in found.items() if part}

    @property
    def title(self) -> str:
        """What `predict` is made of."""
        forms = {part.form for part in linked([self.prediction])}
        return " and ".join(dict.fromkeys(text for form, text in _TITLES.items() if form in forms))

    @property
    def open_within(self) -> float | None:
        """If a row may be undecided, how close its two largest scores then are."""
        label = self.prediction
        is_open = isinstance(label, Label) and not label.exact
        return label.votes[-1].vote.open_within if isinstance(label, Label) and is_open else None

    @cached_property
    def flash(self) -> int:
        """About the most bytes that a call of `predict` links on a Cortex-M0+, at -Os."""
        return self.subject.entry_code + sum(part.flash for part in linked([self.prediction]))

    def _walk(self, name: str, forest: Forest) -> Walk:
        if self.layout.is_packed and len(forest.flat.cut):
            return Stream(name, forest, self.layout.span)
        return Steady(name, forest) if self.layout.is_steady else Table(name, forest)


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
            name, type, choice, conditions.code(choice, lambda _: leaf), forest.depths[0]
        )

    def _places(self, results: Sequence[Expr]) -> list[int]:
        place = self.subject.forest.flat.sum_place
        return [place[each.name] for each in results if isinstance(each, Name)]


class EnsembleProgram(Program):
    """A result comes from sums in fixed point where that can be proved, else from the exact ones."""

    @cached_property
    def prediction(self) -> Result:
        subject, model = self.subject, self.subject.model
        if model.is_classifier:
            found = self._label()
        else:
            found = self.result(
                "outcome", subject.result_type, model.predictions, subject.scales.value
            )
        if self.layout.is_steady and self._replay in linked([found]):
            is_open = isinstance(found, Label)
            raise RulecError(
                "settling an ensemble's near tie takes a varying time; for constant-time, allow undecided"
                if is_open
                else "constant-time has no form for this model, whose result is not a plain sum of trees"
            )
        return found

    @cached_property
    def probabilities(self) -> Result | None:
        subject, chances = self.subject, self.subject.model.probabilities
        logits = find_logits(subject.unlowered)
        forms = logits and affine_forms(subject.unlowered, subject.forest.flat, logits)
        if logits and forms and max(each.size for each in forms) < 2**13:
            return Softmax("chance", self.result("logit", "int32_t", logits, 1 << LOGIT_SHIFT))
        return self.result("chance", "uint16_t", chances, PROBABILITY_SCALE) if chances else None

    @cached_property
    def rule(self) -> Result | None:
        rule = self.subject.model.rule
        return rule and self._exactly("rule_number", "int32_t", [rule.value], 1)

    def result(self, name: str, type: str, results: Sequence[Expr], scale: int) -> Result:
        """The smallest classifier has the exact sums anyway, so it keeps no others."""
        model, flat = self.subject.model, self.subject.forest.flat
        wanted = self.layout.votes or not model.is_classifier
        forms = affine_forms(model, flat, results) if wanted else None
        if forms and (found := estimate(flat, forms, scale)):
            return Estimated(name, type, found, self._leaf, self.layout)
        return self._exactly(name, type, results, scale)

    def _label(self) -> Result:
        subject, layout, flat = self.subject, self.layout, self.subject.forest.flat
        contest = find_contest(subject.unlowered)
        forms = contest and affine_forms(subject.unlowered, flat, contest.scores)
        if not (contest and forms and layout.votes):
            return self._exact_label()
        are_few = subject.forest.tree_count <= _FEW_TREES
        votes: list[BranchVote | TableVote] = []
        if layout.branches == "all" and can_branch(subject.model):
            least = _LEAST_WORTH_ADDING * (len(forms) > 2 and flat.values.shape[1] > 1)
            glance = vote(flat, forms, _BYTE if are_few else _HALF_WORD, least)
            votes.append(BranchVote(glance, contest.classes, subject.forest, subject.conditions))
        is_coarse = are_few and not votes and not subject.may_be_undecided
        levels = (_BYTE // 2 if len(forms) == 2 else _BYTE) if is_coarse else _HALF_WORD
        votes.append(TableVote(vote(flat, forms, levels), contest.classes, self._leaf, layout))
        return Label(votes, None if subject.may_be_undecided else self._exact_label())

    def _exact_label(self) -> Result:
        subject, value = self.subject, self.subject.unlowered.predictions
        contest = find_contest(subject.unlowered)
        if contest and value == (call("argmax", *contest.scores),):
            if loop := as_loop(contest.scores, subject.forest.flat.sum_place):
                return Looped("settle", "int", loop, None, subject.plan, self._replay)
        return self._exactly("settle", "int", subject.model.predictions, 1)

    def _exactly(self, name: str, type: str, results: Sequence[Expr], scale: int) -> Result:
        plan, shift = self.subject.plan, scale.bit_length() - 1
        if scale != 1 << shift:
            results, shift = [call("*", each, scale) for each in results], 0
        if len(results) > 1 and (loop := as_loop(results, plan.flat.sum_place)):
            return Looped(name, type, loop, shift, plan, self._replay)
        return Computed(name, type, results, shift, plan, self._replay)

    @cached_property
    def _leaf(self) -> Walk:
        return self._walk("leaf", self.subject.forest)

    @cached_property
    def _replay(self) -> Part:
        return plan_replay(self._leaf, Part("arithmetic", "add", code=380), self.layout.stride)


def plan_program(subject: Subject, layout: Layout) -> Program:
    return (TreeProgram if subject.model.single_tree else EnsembleProgram)(subject, layout)
