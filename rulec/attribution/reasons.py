"""The reasons against a declined applicant, in the lender's wording."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.artifact import MOST_REASONS, ReasonsBasis
from rulec.attribution.contributions import DIGITS, FEWEST_ROWS, Contributions, stand_in_counts
from rulec.attribution.score import Score
from rulec.errors import RulecError, located, some, unknown
from rulec.evaluate import Evaluator
from rulec.evaluate.adverse import assume_adverse, needs_adverse
from rulec.evaluate.tallies import find_class
from rulec.formats.glossary import OVERALL, Glossary, Reason
from rulec.formats.words import Plain
from rulec.ir import Ensemble, Leaf, Model, Output, Policy, RuleTable, Tree
from rulec.passes.assemble import table_tree
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.passes.partition import NO_RULE
from rulec.passes.simplify import map_leaves, merge_leaves

NO_REASON = -1
BY_RULE = 10.0 ** (DIGITS + 2)
"""A rule's reason weighs more than this, and so more than any input's."""


class InputReason(NamedTuple):
    """An input, and the places of its reasons in the list."""

    input: int
    present: int
    missing: int | None
    """None if a missing value has no answer."""


class RuleReason(NamedTuple):
    id: str
    place: int
    tree: Tree
    """It gives the reason's weight where the rule applies, and else 0."""


class Reasons:
    """A reason weighs what its inputs add to the risk; only one that adds is ever given.

    Where rules with reasons of their own decline, as every knock-out has, no input's is given.
    """

    def __init__(
        self, contributions: Contributions, policy: Policy | None, glossary: Glossary, adverse: int
    ) -> None:
        self.contributions, self.glossary, self.adverse = contributions, glossary, adverse
        self.model = contributions.model
        glossary.check_inputs(self.model)
        self._places: dict[str, tuple[int, Reason]] = {}
        self.by_rule = list(self._rule_reasons(policy))
        if not contributions.is_weighed and (cause := self.lacks_counts(policy, glossary, adverse)):
            raise RulecError(cause)
        moving = contributions.moving_inputs if contributions.is_weighed else []
        self.by_input = list(map(self._input_reason, moving))
        overall = Reason(code=OVERALL, text="The application as a whole")
        self.overall = self._place(glossary.reasons.get(OVERALL), overall)
        self.listed = [reason for _, reason in self._places.values()]

    @staticmethod
    def from_basis(evaluator: Evaluator, policy: Policy | None, basis: ReasonsBasis) -> "Reasons":
        contributions = Contributions(Score.of(evaluator, policy, basis.adverse), basis.counts)
        return Reasons(contributions, policy, basis.glossary, basis.adverse)

    @staticmethod
    def of(
        evaluator: Evaluator,
        policy: Policy | None,
        glossary: Glossary,
        positive: Any,
        rows: Floats | None,
    ) -> "Reasons":
        """`positive` is the class that declines; by default, the model's.

        `rows` stand in for the training of a model that keeps no counts. They must never be the
        batch that is being decided, or one applicant's reasons would depend on the others.
        """
        adverse = _adverse(evaluator.model.outputs[0], positive)
        score = Score.of(evaluator, policy, adverse)
        return Reasons(
            Contributions(score, stand_in_counts(score, rows, adverse)), policy, glossary, adverse
        )

    @property
    def basis(self) -> ReasonsBasis:
        counts = self.contributions.counts
        # A model's own counts and a table's knock-outs settle reasons too, and its fingerprint
        # has neither. Both end up in these.
        settled = json.dumps(
            [[e.code for e in self.listed], self.by_input, [e[:2] for e in self.by_rule]]
        )
        levels = self.contributions.levels.astype("<i8").tobytes()
        digest = hashlib.sha256(settled.encode() + levels).hexdigest()[:16]
        return ReasonsBasis(
            adverse=self.adverse, glossary=self.glossary, counts=counts, digest=digest
        )

    @property
    def unworded(self) -> list[str]:
        """The codes that rulec made up."""
        own = {OVERALL, *(each.code for each in self.glossary.worded)}
        return [each.code for each in self.listed if each.code not in own]

    def codes(self, rows: Floats, predictions: Floats) -> NDArray[np.object_]:
        """`MOST_REASONS` for each row, ending in None. Only a declined row has any."""
        places = np.full((len(rows), MOST_REASONS), NO_REASON)
        declined = predictions[:, 0] == self.adverse
        places[declined] = self.places(rows[declined])
        return np.array([*(each.code for each in self.listed), None], dtype=object).take(places)

    def places(self, rows: Floats) -> Ints:
        """The reasons' places in `listed`, were the rows declined."""
        by_rule = self._rule_weights.sums(rows)[0].values() if self.by_rule else ()
        moves = self.contributions.of_rows(rows)
        return self.ranked(moves, self.lacking(rows), [*by_rule])

    def lacking(self, rows: Floats) -> Flags:
        """Where an input is missing, or is a category that the model takes for missing."""
        inputs = self.contributions.score.evaluator.inputs(rows)
        as_missing = [
            each.unseen_code if each.categories and each.unseen == "missing" else np.nan
            for each in self.model.inputs
        ]
        return np.asarray(np.isnan(inputs) | (inputs == as_missing))

    def ranked(self, moves: Floats, lacking: Flags, by_rule: list[Floats]) -> Ints:
        weights, rows = (
            np.zeros((len(moves), len(self.listed) + MOST_REASONS)),
            np.arange(len(moves)),
        )
        for index, present, missing in self.by_input:
            place = present if missing is None else np.where(lacking[:, index], missing, present)
            weights[rows, place] += moves[:, index]
        for rule, own in zip(self.by_rule, by_rule, strict=True):
            weights[:, rule.place] = np.maximum(weights[:, rule.place], own)
        order = np.argsort(-weights, axis=1, kind="stable")[:, :MOST_REASONS]
        tops = np.take_along_axis(weights, order, axis=1)
        places = np.where(tops > BY_RULE * (tops[:, :1] > BY_RULE), order, NO_REASON)
        places[places[:, 0] == NO_REASON, 0] = self.overall
        return places

    @cached_property
    def _rule_weights(self) -> Evaluator:
        each = (Ensemble((f"rule{n}",), (0.0,), (r.tree,)) for n, r in enumerate(self.by_rule))
        head = self.contributions.score.evaluator.original
        return Evaluator(Model(head.features, (*each,), (), (), derived=head.derived))

    @staticmethod
    def lacks_counts(policy: Policy | None, glossary: Glossary, adverse: int) -> str | None:
        """Why contributions that are not weighed will not do; they do if no decline needs them."""
        needs = (
            f"keeps no counts, so it needs {FEWEST_ROWS} rows or more of all kinds of applicant; "
            "give them as the recipe's data, or with --population (to compile, --data)"
        )
        if not policy or policy.is_ensemble:
            return f"the model {needs}"
        declining = (each for each in policy.tables[-1].rules if each.outcome.values[0] == adverse)
        bare = [each.id for each in declining if each.id not in glossary.reasons]
        return (
            f"a rule table {needs}, or give a reason for {some(bare)} in the recipe"
            if bare
            else None
        )

    def _place(self, worded: Reason | None, default: Reason) -> int:
        reason = worded or default
        place, known = self._places.setdefault(reason.code, (len(self._places), reason))
        if known != reason:
            raise RulecError(
                f"the reason code {reason.code!r} would stand for both {known.text!r} and "
                f"{reason.text!r}; give each a code in the recipe"
            )
        return place

    def _input_reason(self, index: int) -> InputReason:
        feature = self.model.inputs[index]
        entry, title = self.glossary.entry(feature.name), self.glossary.title(feature.name)
        present = self._place(entry.reason, Reason(code=feature.name, text=title))
        lacking = Reason(code=f"{feature.name}_missing", text=f"{title} is missing")
        return InputReason(
            index, present, None if feature.required else self._place(entry.missing, lacking)
        )

    def _rule_reasons(self, policy: Policy | None) -> Iterator[RuleReason]:
        worded, inputs = self.glossary.reasons, self.model.inputs
        above = [rule for table in policy.knockouts for rule in table.rules] if policy else []
        tree = self.model.single_tree
        own = dict.fromkeys(leaf.id or "" for leaf in tree.leaves) if tree else {}
        known = [*(rule.id for rule in (policy.rules if policy else ())), *own, OVERALL]
        for name in sorted(worded.keys() - set(known)):
            with located("the recipe's reasons"):
                raise unknown("rule", name, dict.fromkeys(known))

        for rank, rule in enumerate(above):
            if rule.outcome.values[0] == self.adverse:
                table = RuleTable(rule.id, (rule,))
                text = (
                    " and ".join(Plain().conditions(inputs, rule.box, self.glossary.title))
                    or f"Rule {rule.id}"
                )
                place = self._place(worded.get(rule.id), Reason(code=rule.id, text=text))
                weight, found = BY_RULE + len(above) + 1 - rank, table_tree(table, inputs).tree
                applies = [leaf.values[0] != NO_RULE for leaf in found.leaves]
                yield RuleReason(rule.id, place, _flagged(found, applies, weight))
        for name in own:
            if tree and name in worded and name != OVERALL:
                applies = [each.id == name and not np.isnan(each.values[0]) for each in tree.leaves]
                place = self._place(worded[name], worded[name])
                yield RuleReason(name, place, _flagged(tree, applies, BY_RULE + 1))


def _adverse(output: Output, positive: Any) -> int:
    if not output.classes:
        raise RulecError("reasons are for a decline, and this model gives numbers")
    if (wanted := output.positive if positive is None else positive) is not None:
        return find_class(wanted, output.classes)
    # Rarity is not asked: weights in training can hide it, and a letter must not rest on a guess.
    if assumed := assume_adverse(output):
        return output.classes.index(assumed.label)
    raise needs_adverse("a reason for a decline")


def _flagged(tree: Tree, applies: list[bool], weight: float) -> Tree:
    flags = iter(applies)
    return merge_leaves(map_leaves(tree, lambda _: Leaf((weight * next(flags),))))
