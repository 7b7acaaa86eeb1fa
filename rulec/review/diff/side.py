"""One of the two models."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from rulec.attribution.contributions import recorded_weights
from rulec.deferred import pd
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.rows import encode
from rulec.evaluate.source import Source
from rulec.formats.rules.document import Document
from rulec.ir import Model, Output, Policy
from rulec.layouts.listing import list_rules, with_distinct_rules
from rulec.layouts.tabulate import tabulate
from rulec.passes.flatten import Floats
from rulec.passes.unread import read_inputs


class Side:
    def __init__(
        self,
        model: Model,
        document: Document | None,
        source: Source | None,
        private: Collection[str] = (),
    ) -> None:
        """`private` names the inputs whose categories were read from the user's rows."""
        self.original, self.document, self.source = model, document, source
        self.private = private
        self.declared = model
        """With its own words for its classes, even if `original` has the other model's."""

    def with_output(self, output: Output) -> Side:
        """The same model with other names for its classes."""
        document = self.document
        if document:
            (own,) = document.policy.head.outputs
            own = replace(own, classes=output.classes, positive=output.positive)
            head = replace(document.policy.head, outputs=(own,))
            document = replace(document, policy=replace(document.policy, head=head))
        side = Side(replace(self.original, outputs=(output,)), document, self.source, self.private)
        side.declared = self.declared
        return side

    @cached_property
    def model(self) -> Model:
        """It gives the ids and the very numbers that `policy` holds."""
        listed = self.original.single_tree and not self.document
        return with_distinct_rules(self.original) if listed else self.original

    @cached_property
    def policy(self) -> Policy | None:
        """None for an ensemble."""
        if self.document:
            return None if self.document.policy.is_ensemble else self.document.policy
        return list_rules(self.original) if self.original.single_tree else None

    @property
    def rules(self) -> Policy | None:
        """As `policy`, but also a rule table that holds an ensemble."""
        return self.document.policy if self.document else self.policy

    @cached_property
    def given_ids(self) -> dict[str, str]:
        """For each of `rules`, the id that targets give. One id may be listed as several rules."""
        ids = {rule.id: rule.id for rule in self.rules.rules} if self.rules else {}
        if self.policy and not self.document:
            (listed,), (own,) = self.model.trees, tabulate(self.original).trees
            pairs = zip(listed.leaves, own.leaves, strict=True)
            ids |= {one.id or "": other.id or "" for one, other in pairs}
        return ids

    @cached_property
    def keeps_counts(self) -> bool:
        """Whether it has the counts from training that rank its inputs as reasons."""
        return recorded_weights(self.evaluator) is not None

    @cached_property
    def read(self) -> frozenset[int]:
        return read_inputs(self.original, self.document.policy if self.document else None)

    @cached_property
    def used(self) -> frozenset[int]:
        """Those that are read, and those that have a value without an answer."""
        return self.original.used_inputs | self.read

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.model)

    def encode(self, frame: pd.DataFrame) -> Floats:
        return encode(frame, self.model.features, self.model.unused_features)

    def answers(self, frame: pd.DataFrame) -> Answers:
        return self.evaluator.answers(self.encode(frame))
