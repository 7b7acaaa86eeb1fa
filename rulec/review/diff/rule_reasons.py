"""The rules of one model that are reasons for a decline."""

import numpy as np

from rulec.artifact import MOST_REASONS
from rulec.formats.glossary import Glossary
from rulec.ir import Label, Rule
from rulec.ir.region import holds
from rulec.passes.flatten import Flags, Floats
from rulec.review.diff.side import Side

Codes = tuple[str, ...] | None
"""None for a row that is not declined. Empty where its reasons are inputs that are not compared."""


class RuleReasons:
    """It needs no counts, unlike `Reasons`, and so serves any rule table."""

    def __init__(self, side: Side, glossary: Glossary, adverse: Label, *, knockouts: bool) -> None:
        """Without `knockouts`, they count as rules of the model."""
        self._side, self._adverse = side, side.model.outputs[0].classes.index(adverse)
        self.worded = {
            name: glossary.reasons[given].code
            for name, given in side.given_ids.items()
            if given in glossary.reasons
        }
        tables = side.rules.knockouts if knockouts and side.rules else ()
        above = [rule for table in tables for rule in table.rules]
        self._declining = list(filter(self.declines, above))
        self.knockouts = {rule.id: self.worded.get(rule.id, rule.id) for rule in self._declining}
        """The code of each that declines, by its id."""
        self.own = (
            {rule.id: rule for rule in side.policy.rules[len(above) :]} if side.policy else {}
        )
        """The rules below the knock-outs."""

    def declines(self, rule: Rule) -> bool:
        """The stand-in for an ensemble has no outcome, and may."""
        return rule.outcome.values in ((), (self._adverse,))

    def __call__(self, rows: Floats) -> list[Codes]:
        evaluator = self._side.evaluator
        declined = np.flatnonzero(evaluator.answers(rows).predictions[:, 0] == self._adverse)
        inputs = evaluator.inputs(rows[declined])
        own = np.full(len(inputs), None, dtype=object)
        for rule in reversed(self.own.values()) if self.worded else ():
            own[_matches(rule, inputs)] = self.worded.get(rule.id)
        columns = [
            np.array([None, self.knockouts[rule.id]], object).take(_matches(rule, inputs))
            for rule in self._declining
        ]
        found: list[Codes] = [None] * len(rows)
        for row, *codes in zip(declined.tolist(), *columns, own, strict=True):
            found[row] = tuple(dict.fromkeys(filter(None, codes)))[:MOST_REASONS]
        return found


def _matches(rule: Rule, inputs: Floats) -> Flags:
    found = np.ones(len(inputs), dtype=np.bool_)
    for index, region in rule.box.items():
        found &= holds(region, inputs[:, index])
    return found
