"""The parts of an ensemble's header."""

from collections.abc import Sequence
from functools import cached_property

from rulec.errors import RulecError
from rulec.ir import Call, Expr, call
from rulec.passes.affine import affine_forms
from rulec.passes.contest import find_contest, find_logits
from rulec.targets.c_fixed.branches import can_branch
from rulec.targets.c_fixed.outputs import PROBABILITY_SCALE
from rulec.targets.c_fixed.parts import Part, linked
from rulec.targets.c_fixed.program import Program
from rulec.targets.c_fixed.replay import plan_replay
from rulec.targets.c_fixed.results import (
    LOGIT_SHIFT,
    Computed,
    Estimated,
    Looped,
    Result,
    Softmax,
    as_loop,
)
from rulec.targets.c_fixed.steady_label import steady_label
from rulec.targets.c_fixed.sums import estimate, vote
from rulec.targets.c_fixed.votes import BranchVote, Label, TableVote
from rulec.targets.c_fixed.walks import Walk

_TIES_VARY = "constant-time cannot settle the near ties of this model; allow undecided"
_NO_PLAIN_SUM = (
    "constant-time has no form for this model: its result is no plain sum of trees, "
    "or Python's own roundings are too coarse for the output's scale"
)
_FEW_TREES = 64
"""The margin grows with the trees. Past this many, a byte per leaf leaves too many rows open."""
_BYTE, _HALF_WORD = 255, 2**15 - 1
_LEAST_WORTH_ADDING = 3
"""In branches, a forest's smaller votes cost more instructions than the wider margin does."""


class EnsembleProgram(Program):
    """A result comes from sums in fixed point where its error has a bound, else from exact ones."""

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
            raise RulecError(_NO_PLAIN_SUM)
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
        return self._exactly("rule_number", "int32_t", [rule.value], 1) if rule else None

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
        if layout.is_steady and not subject.may_be_undecided:
            if exact := steady_label(contest, dict(subject.unlowered.formulas), self._leaf):
                return exact
            raise RulecError(_TIES_VARY)
        are_few = subject.forest.tree_count <= _FEW_TREES
        votes: list[BranchVote | TableVote] = []
        if layout.branches == "all" and can_branch(subject.model.trees):
            least = _LEAST_WORTH_ADDING * (len(forms) > 2 and flat.values.shape[1] > 1)
            glance = vote(flat, forms, _BYTE if are_few else _HALF_WORD, least)
            votes.append(BranchVote(glance, contest.classes, subject.forest, subject.conditions))
        is_coarse = are_few and not votes and not subject.may_be_undecided
        levels = (_BYTE // 2 if len(forms) == 2 else _BYTE) if is_coarse else _HALF_WORD
        votes.append(TableVote(vote(flat, forms, levels), contest.classes, self._leaf, layout))
        return Label(votes, None if subject.may_be_undecided else self._exact_label())

    def _exact_label(self) -> Result:
        subject = self.subject
        match subject.unlowered.predictions:
            case (Call("argmax", scores),) if loop := as_loop(scores, subject.plan.flat.sum_place):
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
