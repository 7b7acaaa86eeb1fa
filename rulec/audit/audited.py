"""A model with its wording and some rows: what explanations and reports start from."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulec.attribution.contributions import adverse_by_training
from rulec.deferred import pd
from rulec.evaluate import Answers
from rulec.evaluate.adverse import Assumed
from rulec.evaluate.rows import encode
from rulec.evaluate.tallies import Tally, Truth
from rulec.formats.glossary import Glossary
from rulec.formats.words import Brief, figure, percent
from rulec.ir import Box, Label, Leaf, Model, Output, Policy, Rule, Stats
from rulec.passes.flatten import Floats
from rulec.review.lint import Subject


class Identity(NamedTuple):
    name: str
    fingerprint: str

    def __str__(self) -> str:
        return f"Model {self.name}, fingerprint {self.fingerprint}"


@dataclass
class Audited:
    """Of several outputs, everything here is about the first."""

    subject: Subject
    identity: Identity
    glossary: Glossary
    frame: pd.DataFrame | None = None
    label: Any = None
    positive: Any = None

    def __post_init__(self) -> None:
        self.glossary.check_inputs(self.model)

    @property
    def model(self) -> Model:
        assert self.subject.model
        return self.subject.model

    @property
    def output(self) -> Output:
        return self.model.outputs[0]

    @property
    def written(self) -> Policy | None:
        """The rule table that it was read from."""
        return self.subject.document.policy if self.subject.document else None

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """Those that give outcomes, by id."""
        return {rule.id: rule for rule in self.subject.rules.rules}

    @cached_property
    def rows(self) -> Floats:
        if self.frame is None:
            return np.empty((0, len(self.model.features)))
        return self.encode(self.frame)

    @cached_property
    def answers(self) -> Answers:
        return self.subject.evaluator.answers(self.rows)

    @cached_property
    def truth(self) -> Truth:
        """The model itself says best which class was the rarer: the rows may all be declines."""
        return Truth(self.output, self.frame, self.label, self.positive, self.assumed)

    @cached_property
    def assumed(self) -> Assumed | None:
        """The adverse class as the model tells it, where it does not name one."""
        return adverse_by_training(self.subject.evaluator) if self.output.positive is None else None

    @property
    def adverse(self) -> int | None:
        """The place of the adverse class."""
        found = self.truth.adverse
        return None if found is None else self.output.classes.index(found)

    @property
    def has_adverse_side(self) -> bool:
        """Among many classes, the rarest is no decline unless someone says so."""
        return self.adverse is not None and (
            len(self.output.classes) <= 3 or self.positive is not None or self.written is not None
        )

    @cached_property
    def rated(self) -> Truth:
        """Its mean is the rate that is shown for a rule."""
        if not self.output.classes or self.has_adverse_side or not self.truth.is_labelled:
            return self.truth
        truth, is_right = copy(self.truth), self.truth.classes == self.answers.predictions[:, 0]
        truth.values = np.where(truth.classes < 0, np.nan, is_right)
        return truth

    @property
    def rate_name(self) -> str:
        if not self.output.classes:
            return "mean"
        if not self.has_adverse_side:
            return "accuracy"
        is_two_sided = len(self.output.classes) <= 2 or self.truth.has_own_words
        return "bad rate" if is_two_sided else f"share of {self.truth.adverse}"

    @property
    def notes(self) -> list[str]:
        several = f"The model has several outputs. This is about the first, {self.output.name}."
        return [*self.truth.notes, *([several] if len(self.model.outputs) > 1 else [])]

    def encode(self, frame: pd.DataFrame) -> Floats:
        return encode(frame, self.model.features, self.model.unused_features)

    def conditions(self, box: Box) -> list[str]:
        return Brief().conditions(self.model.inputs, box, self.glossary.title)

    def outcome(self, value: float) -> Label:
        """The label or number that a prediction stands for."""
        return self.output.classes[int(value)] if self.output.classes else float(value)

    def outcome_text(self, value: float) -> str:
        return str(self.outcome(value)) if self.output.classes else figure(value)

    def rate_text(self, mean: float | None) -> str:
        return percent(mean) if self.output.classes else figure(mean)

    def trained(self, leaf: Leaf) -> Tally:
        """What training counted there."""
        rule, (rows, counts, *_) = self.rules.get(leaf.id or ""), leaf.stats or Stats(0)
        if rule and not self.output.classes:
            return Tally(rows, rows, rows * rule.outcome.values[0])
        if not (rule and counts) or len(counts) != len(self.output.classes):
            return Tally(rows)
        place = self.adverse if self.has_adverse_side else int(rule.outcome.values[0])
        return Tally(rows, rows, counts[place or 0])
