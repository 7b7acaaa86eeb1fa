"""Whether an applicant whom both models decline is given other reasons.

A decline's reasons are all the declining knock-outs that match, in their order, and then the
model's own rule, if a recipe words a reason for it. Failing those, they are inputs, ranked with the
counts from training. Each kind is compared where both models have it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, islice, product
from typing import Any, NamedTuple

import numpy as np

from rulec.attribution.contributions import Contributions, recorded_weights
from rulec.attribution.reasons import Reasons
from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.formats.glossary import Glossary
from rulec.ir import Box, Label, Outcome, Policy, Rule
from rulec.passes.assemble import MODEL_RULE
from rulec.passes.boxes import Members, TooIntricateError, meet, members_by, places, remainder
from rulec.passes.flatten import Flags, Floats
from rulec.review.classes import adverse_of
from rulec.review.diff.change import ReasonChange
from rulec.review.diff.rule_reasons import Codes, RuleReasons
from rulec.review.diff.side import Side
from rulec.review.diff.space import Space
from rulec.review.diff.tables import rule_lists
from rulec.review.rule_list import RuleList

_AREAS, _TRIED_ROWS = 50, 4000
_UNPROVED = "The reasons for a decline may differ: no such row was found, and there is no proof."

_Teller = Callable[[Floats], list[Codes]]


class ReasonFindings(NamedTuple):
    changes: tuple[ReasonChange, ...] = ()
    rows: int = 0
    """Of the data, those whose reasons change."""
    is_proof: bool = True
    """Whether there are no changes but those that were found."""
    notes: tuple[str, ...] = ()


def compare_reasons(
    space: Space,
    sides: tuple[Side, Side],
    frames: Sequence[pd.DataFrame] | None,
    glossary: Glossary,
    positive: Any,
    *,
    answers_agree: bool,
) -> ReasonFindings:
    """Reasons that are inputs move with any retraining, so they count only if `answers_agree`."""
    outputs = [output for side in sides for output in side.model.outputs]
    shared = [each for each in outputs[0].classes if each in outputs[-1].classes]
    if len(outputs) > 2 or (sides[0].original, sides[0].rules) == (
        sides[1].original,
        sides[1].rules,
    ):
        return ReasonFindings()
    named = {adverse_of(each, positive) for each in outputs} - {None}
    # Without an adverse class, the reasons could be compiled for any.
    for adverse in [each for each in shared if each in named or not named]:
        search = _Search(space, sides, frames, glossary, adverse)
        found = search.by_rule()
        if answers_agree and named and found.is_proof and not found.changes:
            found = search.by_input()
        if found != ReasonFindings():
            return found
    return ReasonFindings()


class _Search:
    def __init__(
        self,
        space: Space,
        sides: tuple[Side, Side],
        frames: Sequence[pd.DataFrame] | None,
        glossary: Glossary,
        adverse: Label,
    ) -> None:
        self._space, self._sides, self._frames = space, sides, frames
        self._glossary, self._adverse = glossary, adverse
        # A table that was saved as a model file no longer knows which rules were knock-outs.
        known = all(side.document or side.keeps_counts for side in sides)
        self._own = [RuleReasons(side, glossary, adverse, knockouts=known) for side in sides]

    def by_rule(self) -> ReasonFindings:
        if not any(each.knockouts or each.worded for each in self._own):
            return ReasonFindings()
        boxes, gave_up = list[Box](), False
        try:
            boxes += islice(self._suspects(), _AREAS)
        except TooIntricateError:
            gave_up = True
        return self._tried(self._own, boxes, is_proof=not (boxes or gave_up))

    def by_input(self) -> ReasonFindings:
        reasons = [self._input_reasons(side) for side in self._sides]
        if not (reasons[0] and reasons[1]):
            return ReasonFindings(notes=tuple(self._unknown()))
        if self._have_one_basis(reasons[0].contributions, reasons[1].contributions):
            return ReasonFindings()
        tellers = [_teller(*each) for each in zip(self._sides, filter(None, reasons), strict=True)]
        if not all(side.policy for side in self._sides):
            return self._tried(tellers, [self._space.accepted], is_proof=False)
        # Two leaves settle the ranking of the inputs, so one row of each pair tells.
        return self._tried(tellers, list(self._deciding(lambda *_: True)), is_proof=True)

    def _unknown(self) -> Iterator[str]:
        """What the reasons also depend on, that the models do not hold."""
        if any(side.document for side in self._sides):
            yield "Reasons that name inputs were not compared: a rule table keeps no counts."
        if all(side.policy for side in self._sides) and not self._glossary.reasons:
            with suppress(TooIntricateError):
                old, new = (side.given_ids for side in self._sides)
                if next(self._deciding(lambda a, b: old[a] != new[b]), None) is not None:
                    yield (
                        "Some declined rows get another rule id. That changes their reasons only "
                        "if a recipe words reasons for those rules; --recipe compares them."
                    )

    def _input_reasons(self, side: Side) -> Reasons | None:
        """None for a model that has none of its own, such as a table, or one with linear leaves."""
        names = {each.name for each in side.model.inputs}
        inputs = {name: entry for name, entry in self._glossary.inputs.items() if name in names}
        with suppress(RulecError):
            if side.keeps_counts:
                wording = Glossary(inputs=inputs)
                return Reasons.of(side.evaluator, None, wording, self._adverse, None)
        return None

    def _have_one_basis(self, old: Contributions, new: Contributions) -> bool:
        """Whether trees that answer alike also have the same shapes and the same counts.

        XGBoost's weights are float32, and its JSON gives no more digits than those need.
        """

        def basis(contributions: Contributions, axes: Mapping[int, int]) -> object:
            parents, inputs = contributions.nodes.parent, contributions.nodes.input
            weights = np.array(recorded_weights(contributions.score.evaluator), np.float32)
            tested = [axes.get(each) for each in inputs[parents[parents >= 0]].tolist()]
            return parents.tolist(), tested, weights.tolist()

        return basis(old, self._space.places[0]) == basis(new, self._space.places[1])

    @cached_property
    def _lists(self) -> list[RuleList]:
        rules, ranks = zip(*(_with_model(side.rules) for side in self._sides), strict=True)
        return rule_lists(self._space, rules, ranks)

    @cached_property
    def _declining(self) -> list[Members]:
        pairs = zip(self._own, self._lists, strict=True)
        return [members_by(map(own.declines, each.rules))[True] for own, each in pairs]

    def _suspects(self) -> Iterator[Box]:
        """Rows that both may decline, where the rules give other codes. None means a proof."""
        old, new = (
            [(own.knockouts[rule.id], rule) for rule in each.rules if rule.id in own.knockouts]
            for own, each in zip(self._own, self._lists, strict=True)
        )
        for ours, theirs in ((old, new), (new, old)):  # A code that only one model gives.
            for code, rule in ours:
                yield from self._declined(rule.box, [each for c, each in theirs if c == code])
        for i, j in combinations(range(len(old)), 2):  # Two codes that come in the other order.
            (first, one), (second, other) = old[i], old[j]
            spots = ([at for at, (c, _) in enumerate(new) if c == code] for code in (second, first))
            for k, m in product(*spots) if first != second else ():
                box = meet(one.box, other.box) if k < m else None
                both = None if box is None else meet(new[k][1].box, new[m][1].box)
                if box is not None and both is not None and (box := meet(box, both)) is not None:
                    earlier = [r for c, r in old[:i] if c == second]
                    yield from self._declined(box, earlier + [r for c, r in new[:k] if c == first])
        if any(each.worded for each in self._own):
            yield from self._worded()

    def _worded(self) -> Iterator[Box]:
        """Where the models' own rules have other codes, even on rows that a knock-out takes."""
        (old, new), (ours, theirs) = self._lists, self._own
        is_own = members_by(rule.id in theirs.own for rule in new.rules)[True]
        alike = members_by(theirs.worded.get(rule.id) for rule in new.rules)

        def among(place: int) -> Members:
            name = old.rules[place].id
            return is_own & ~alike[ours.worded.get(name)] if name in ours.own else 0

        for one, other in old.pairs(new, among):
            if (box := meet(old.rules[one].box, new.rules[other].box)) is not None:
                ahead = [each for each in old.ahead(one, box) if each.id in ours.own]
                ahead += [each for each in new.ahead(other, box) if each.id in theirs.own]
                yield from self._declined(box, ahead)

    def _deciding(self, differ: Callable[[str, str], bool]) -> Iterator[Box]:
        """Rows of each two declining rules that meet, and whose ids `differ`. Knock-outs aside."""
        (old, new), (ours, theirs) = self._lists, self._declining
        for one, other in old.pairs(new, lambda place: theirs * (ours >> place & 1)):
            ids = old.rules[one].id, new.rules[other].id
            is_knockout = any(n in own.knockouts for n, own in zip(ids, self._own, strict=True))
            if not is_knockout and differ(*ids) and (area := old.shared(one, new, other)):
                yield area.sample

    def _declined(self, box: Box, unless: Sequence[Rule]) -> Iterator[Box]:
        """A part of `box` that both models may decline, outside the rules in `unless`."""
        (old, new), inputs = self._lists, self._space.inputs
        if next(remainder(box, [rule.box for rule in unless], inputs), None) is None:
            return
        # The last rules come first, since the fewest knock-outs match their rows.
        ours, theirs = (
            [*places(each.reaching(box) & declining)][::-1]
            for each, declining in zip(self._lists, self._declining, strict=True)
        )
        areas = (old.shared(a, new, b, box, unless) for a, b in product(ours, theirs))
        yield from (area.sample for area in islice(filter(None, areas), 1))

    def _tried(
        self, tellers: Sequence[_Teller], boxes: list[Box], *, is_proof: bool
    ) -> ReasonFindings:
        """Ask both models about rows in `boxes`, and about the data."""
        if is_proof and not boxes:
            return ReasonFindings()
        boxes = boxes or [self._space.accepted]
        space, examples = self._space, self._space.examples
        rows, solved = examples.inside(boxes)
        spread = (boxes * _TRIED_ROWS)[:_TRIED_ROWS]
        rows, frame = np.vstack([rows, examples.scattered(spread)]), examples.frame
        told, differs = self._ask(tellers, [space.columns_for(at, frame(rows)) for at in (0, 1)])
        changes: dict[tuple[Codes, Codes], ReasonChange] = {}
        for at in np.flatnonzero(differs).tolist():
            if (pair := (told[0][at], told[1][at])) not in changes and len(changes) < _AREAS:
                example = examples.example(rows[at])
                telling = examples.example(rows[at], self._tested_by(pair))
                changes[pair] = ReasonChange(pair[0] or (), pair[1] or (), example, telling)
        count = int(self._ask(tellers, self._frames)[1].sum()) if self._frames else 0
        is_proof = is_proof and bool(solved.all())
        notes = () if is_proof or changes or count else (_UNPROVED,)
        return ReasonFindings(tuple(changes.values()), count, is_proof, notes)

    def _tested_by(self, told: tuple[Codes, Codes]) -> Box:
        """The inputs of the knock-outs with these codes; or all, if there are other reasons too."""
        codes = {code for each in told for code in each or [""]}
        found = [
            (own.knockouts[rule.id], rule.box)
            for own, each in zip(self._own, self._lists, strict=True)
            for rule in each.rules
            if own.knockouts.get(rule.id) in codes
        ]
        if codes - {code for code, _ in found}:
            return self._space.read
        return {axis: region for _, box in found for axis, region in box.items()}

    def _ask(
        self, tellers: Sequence[_Teller], frames: Sequence[pd.DataFrame]
    ) -> tuple[list[list[Codes]], Flags]:
        """Each model's codes, and the rows that both decline for other reasons."""
        asked = zip(tellers, self._sides, frames, strict=True)
        told = [tell(side.encode(frame)) for tell, side, frame in asked]
        differs = [a != b and None not in (a, b) for a, b in zip(*told, strict=True)]
        return told, np.array(differs, dtype=np.bool_)


def _with_model(policy: Policy | None) -> tuple[list[Rule], list[int]]:
    """The rules and their ranks, with a last one that stands for an ensemble."""
    rules, ranks = (policy.rules, policy.ranks) if policy else ([], [])
    if policy and not policy.is_ensemble:
        return rules, ranks
    return [*rules, Rule(MODEL_RULE, {}, Outcome(()))], [*ranks, max(ranks, default=0) + 1]


def _teller(side: Side, reasons: Reasons) -> _Teller:
    def tell(rows: Floats) -> list[Codes]:
        table = reasons.codes(rows, side.evaluator.answers(rows).predictions)
        return [tuple(filter(None, codes)) or None for codes in table.tolist()]

    return tell
