"""The model or rule table that is being checked."""

from collections.abc import Collection
from functools import cached_property

from rulec.evaluate import Evaluator
from rulec.formats.rules.document import Document
from rulec.ir import Box, Model, Policy, Rule
from rulec.layouts.listing import list_rules, with_distinct_rules
from rulec.passes.declared import cuts_of
from rulec.passes.paths import cuts_by_input
from rulec.passes.unread import read_inputs
from rulec.review.examples import Example, Examples, withheld
from rulec.review.rule_list import RuleList


class Subject:
    """A table with a gap or an overlap has a document and no model."""

    def __init__(
        self, model: Model | None, document: Document | None, private: Collection[str] = ()
    ) -> None:
        """`private` names the inputs whose categories were read from the user's rows."""
        self.model, self.document, self._private = model, document, private
        self.policy: Policy | None = document.policy if document else None
        if model and model.single_tree and not document:
            self.model, self.policy = with_distinct_rules(model), list_rules(model)
        head = self.policy.head if self.policy else model
        assert head is not None
        self.head, self.inputs = head, head.inputs

    @property
    def is_table(self) -> bool:
        """Whether one rule settles each answer."""
        return self.policy is not None and not self.policy.is_ensemble

    @cached_property
    def rules(self) -> RuleList:
        """Those that give outcomes."""
        policy = self.policy
        return RuleList(policy.rules if policy else (), policy.ranks if policy else (), self.inputs)

    @cached_property
    def all_rules(self) -> list[Rule]:
        return [rule for table in self.policy.tables for rule in table.rules] if self.policy else []

    @cached_property
    def read(self) -> frozenset[int]:
        return read_inputs(self.model or self.head, self.policy)

    @cached_property
    def cuts(self) -> dict[int, set[float]]:
        if self.model and not self.policy:
            return cuts_by_input(self.model)
        boxes = [rule.box for rule in self.all_rules]
        return {index: set(cuts_of(boxes, index)) for index in range(len(self.inputs))}

    @cached_property
    def evaluator(self) -> Evaluator:
        assert self.model is not None
        return Evaluator(self.model)

    @cached_property
    def examples(self) -> Examples:
        return Examples(self.head, self.cuts)

    def example(self, box: Box) -> Example | None:
        """None if no row was found that gives the derived inputs such values."""
        (row,), (found,) = self.examples.inside([box])
        shown = box or {index: self.inputs[index].domain for index in self.read}
        return self.shown(self.examples.example(row, shown)) if found else None

    def shown(self, example: Example) -> Example:
        return withheld(example, self._private)

    def line(self, kind: str, name: str) -> int | None:
        found = self.document.named.get((kind, name)) if self.document else None
        return found.line if found else None
