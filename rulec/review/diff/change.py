"""What `diff` found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulec.deferred import pd
from rulec.evaluate.tallies import Tally
from rulec.ir import Label
from rulec.passes.flatten import Ints
from rulec.review.examples import Example


class Verdict(StrEnum):
    EQUIVALENT = "equivalent"
    DIFFERENT = "different"
    UNDECIDED = "undecided"
    """No difference was found, and there is no proof that there is none."""


class Kind(StrEnum):
    OUTCOME = "outcome"
    SCORE = "score"
    """The same outcome, with another probability or raw score."""
    ANSWER = "answer"
    """One model answers and the other does not."""


class InputChange(NamedTuple):
    """A change in what goes in, or in the kinds of result that come out."""

    name: str
    change: str
    alters_answers: bool = False
    """Whether some row has an answer from only one of the models."""


class Said(NamedTuple):
    """A model's answer, in terms that do not depend on the order of its classes."""

    outcome: tuple[Label, ...]
    probabilities: tuple[frozenset[tuple[Label, float]], ...]
    """For each output, the classes whose probability is not zero."""
    scores: tuple[float, ...]


@dataclass(frozen=True)
class Region:
    """Rows that change in one way. For an ensemble, it is a single probe."""

    kind: Kind
    old: Said
    new: Said
    example: Example | None
    """None if derived inputs may leave no row here."""
    telling: Example
    """The part of the example that matters."""
    rules: tuple[str, str] | None = None
    conditions: str | None = None
    unless: tuple[str, ...] = ()
    """Rules above, whose rows are not part of this."""
    tally: Tally | None = None


class Findings(NamedTuple):
    regions: tuple[Region, ...]
    unlisted: frozenset[Kind]
    is_proof: bool
    """Whether nothing changes but the regions, listed or not."""
    notes: tuple[str, ...] = ()
    is_complete: bool = False
    """Whether every change is in one of the regions, even if some region may hold no row."""


class ReasonChange(NamedTuple):
    """A row that both models decline, for other reasons."""

    old: tuple[str, ...]
    """The codes. Empty where no rule is the reason, so that inputs are."""
    new: tuple[str, ...]
    example: Example
    telling: Example
    """The part of the example that matters."""


@dataclass(frozen=True)
class Impact:
    """What the change does to some rows. Pairs are before and after."""

    rows: int
    changed: int
    """Rows with another outcome, or with an answer from only one model."""
    score_only: int
    changes: pd.DataFrame
    """A row for each of those, under the data's index."""
    places: Ints
    """Where those rows are in the data."""
    moves: Mapping[tuple[str, str], Tally] = field(default_factory=dict)
    """By old and new class."""
    adverse: Label | None = None
    two_sided: bool = False
    approved: tuple[Tally, Tally] | None = None
    swap_in: Tally | None = None
    swap_out: Tally | None = None
    shift: tuple[float, float] | None = None
    """For a regressor: the mean change, and the largest."""
    notes: tuple[str, ...] = ()
    unanswered: int = 0
    """Rows for which neither model has an answer."""
    reasons: int = 0
    """Rows that both models decline, for other reasons."""

    @property
    def share(self) -> float:
        return self.changed / self.rows

    @property
    def approval_rates(self) -> tuple[float, float] | None:
        return self.approved and (
            self.approved[0].rows / self.rows,
            self.approved[1].rows / self.rows,
        )


@dataclass(frozen=True, repr=False)
class Change:
    verdict: Verdict
    inputs: tuple[InputChange, ...] = ()
    regions: tuple[Region, ...] = ()
    """Changes of outcome and then of score, each with the most rows first."""
    unlisted: frozenset[Kind] = frozenset()
    """The kinds of which there are more regions than the limit."""
    impact: Impact | None = None
    notes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """The features of both models."""
    changed_data: pd.DataFrame | None = None
    """For ensembles, some rows of the data that change. No report shows them."""
    reasons: tuple[ReasonChange, ...] = ()
    is_complete: bool = False
    """Whether every change of an answer is in one of the regions, listed or not."""
    is_renamed: bool = False
    """Whether the old classes have other names. Regions and figures then use the new ones."""
    is_typed: bool = False
    """Whether only values of the declared types were compared."""
    private: frozenset[str] = frozenset()
    """The inputs whose categories a report withholds."""

    @cached_property
    def witnesses(self) -> pd.DataFrame:
        """Inputs that both models accept, and answer differently."""
        examples = [
            {name: np.nan if value is None else value for name, value in each.example.items()}
            for each in self.regions
            if each.example is not None
        ]
        frame = pd.DataFrame(examples, columns=list(self.columns))
        parts = [each for each in (frame, self.changed_data) if each is not None and len(each)]
        return pd.concat(parts or [frame], ignore_index=True).infer_objects()

    @property
    def equivalent(self) -> bool:
        """True only when it is proved that the outputs, probabilities and reasons are the same."""
        return self.verdict is Verdict.EQUIVALENT

    def report(self, format: str = "text", limit: int = 10) -> str:
        """As `text`, `markdown` or `json`. The first two list `limit` regions of each kind."""
        from rulec.review.diff.reports import write_report

        return write_report(self, format, limit)

    def __repr__(self) -> str:
        return self.report()

    def _repr_markdown_(self) -> str:
        return self.report("markdown")
