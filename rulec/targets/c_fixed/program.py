"""Which parts a header has, for one model in one layout."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rulec.ir import Expr
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.layouts import Layout
from rulec.targets.c_fixed.parts import Part, linked
from rulec.targets.c_fixed.results import (
    Result,
)
from rulec.targets.c_fixed.subject import Subject
from rulec.targets.c_fixed.votes import Label
from rulec.targets.c_fixed.walks import Steady, Stream, Table, Walk

_TITLES = {
    "branches": "branches",
    "branch_vote": "branches",
    "table": "tables",
    "stream": "bit streams",
    "steady": "constant-time tables",
}


@dataclass(frozen=True)
class Program(ABC):
    subject: Subject
    layout: Layout

    @cached_property
    @abstractmethod
    def prediction(self) -> Result: ...

    @cached_property
    @abstractmethod
    def probabilities(self) -> Result | None: ...

    @cached_property
    @abstractmethod
    def rule(self) -> Result | None: ...

    @abstractmethod
    def result(self, name: str, type: str, results: Sequence[Expr], scale: int) -> Result:
        """A part that gives `results` times `scale`, each within 1."""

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

    @property
    def entry_points(self) -> dict[str, Result]:
        found = {
            "predict": self.prediction,
            "predict_proba": self.probabilities,
            "scores": self.scores,
            "rule": self.rule,
        }
        return {name: part for name, part in found.items() if part}

    @cached_property
    def too_wide(self) -> list[str]:
        """The entry points that a processor with 16-bit addresses cannot have."""
        needs = {name: linked([part]) for name, part in self.entry_points.items()}
        return [name for name, parts in needs.items() if not all(p.fits_16_bits for p in parts)]

    @cached_property
    def narrow_parts(self) -> list[Part]:
        """What the others need."""
        return linked(
            [part for name, part in self.entry_points.items() if name not in self.too_wide]
        )

    @property
    def title(self) -> str:
        """What `predict` is made of."""
        forms = {part.form for part in linked([self.prediction])}
        return " and ".join(dict.fromkeys(text for form, text in _TITLES.items() if form in forms))

    @property
    def open_within(self) -> float | None:
        """If a row may be undecided, how close its two largest scores then are."""
        return self.prediction.open_within if isinstance(self.prediction, Label) else None

    @cached_property
    def flash(self) -> int:
        """About the most bytes that a call of `predict` links on a Cortex-M0+, at -Os."""
        return self.subject.entry_code + sum(part.flash for part in linked([self.prediction]))

    def _walk(self, name: str, forest: Forest) -> Walk:
        if self.layout.is_packed and len(forest.flat.cut):
            return Stream(name, forest, self.layout.span)
        return Steady(name, forest) if self.layout.is_steady else Table(name, forest)
