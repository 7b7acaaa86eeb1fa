"""A model with its wording and some rows: what explanations and reports start from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulec.deferred import pd
from rulec.evaluate import Answers
from rulec.evaluate.rows import encode
from rulec.evaluate.tallies import Tally, Truth
from rulec.formats.glossary import Glossary
from rulec.formats.words import figure, percent
from rulec.ir import Label, Model, Output, Policy, Rule, Stats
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
        truth = Truth(self.output, self.frame, self.label, self.positive)
        if self.output.classes and len(self.rows):
            truth.assume_rarest(np.nan_to_num(self.answers.predictions[:, 0], nan=-1))
        return truth

    @property
    def adverse(self) -> int | None:
        """The place of the adverse class."""
        found = self.truth.adverse
        return None if found is None else self.output.classes.index(found)

    @property
    def rate_name(self) -> str:
        """What a tally's mean is called."""
        if len(self.output.classes) > 2 and not self.truth.has_own_words:
            return f"share of {self.truth.adverse}"
        return "bad rate" if self.output.classes else "mean"

    @property
    def notes(self) -> list[str]:
        several = f"The model has several outputs. This is about the first, {self.output.name}."
        return [*self.truth.notes, *[several] * (len(self.model.outputs) > 1)]

    def encode(self, frame: pd.DataFrame) -> Floats:
        return encode(frame, self.model.features, self.model.unused_features)

    def outcome(self, value: float) -> Label:
        """The label or number that a prediction stands for."""
        return self.output.classes[int(value)] if self.output.classes else float(value)

    def outcome_text(self, value: float) -> str:
        return str(self.outcome(value)) if self.output.classes else figure(value)

    def rate_text(self, mean: float | None) -> str:
        return percent(mean) if self.output.classes else figure(mean)

    def trained(self, stats: Stats | None) -> Tally | None:
        """What training counted at a node."""
        if stats is None or not stats.rows:
            return None if stats is None or not stats.counts else Tally()
        if self.adverse is None or len(stats.counts) != len(self.output.classes):
            return Tally(stats.rows)
        return Tally(stats.rows, stats.rows, stats.counts[self.adverse])
