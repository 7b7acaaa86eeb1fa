"""Why one row got its answer."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rulec.audit.audited import Identity
from rulec.formats.words import counted, figure, percent, value_text
from rulec.ir import Label
from rulec.pages.blocks import Bar, Block, Column, Facts, Heading, Page, Paragraph, Table, numbers
from rulec.pages.colours import BLUE, RED, tint
from rulec.pages.presented import Presented

_SHOWN = 8


class PathStep(NamedTuple):
    input: str
    value: Label | None
    condition: str
    rows: int | None
    """Those that get this far."""
    rate: float | None


class RuleFigures(NamedTuple):
    id: str
    rows: int | None
    coverage: float | None
    rate: float | None
    """Its bad rate, or the mean of its true values."""
    counted_on: str | None


class Contribution(NamedTuple):
    input: str
    value: Label | None
    amount: float
    raises: bool
    """Whether it speaks for the class that the score is about, or for a higher value."""


class Breakdown(NamedTuple):
    """`baseline` and the amounts add up to `score`."""

    title: str
    baseline: float
    score: float
    contributions: list[Contribution]


class Change(NamedTuple):
    input: str
    value: Label | None
    to: Label
    condition: str
    outcome: Label


class Outside(NamedTuple):
    input: str
    value: Label
    range: tuple[float, float] | None
    """None for a category that training did not see."""


class GivenReason(NamedTuple):
    code: str
    text: str


@dataclass(frozen=True, repr=False)
class Explanation(Presented):
    model: Identity
    row: str
    output: str
    prediction: Label
    probabilities: dict[str, float]
    adverse: Label | None
    reasons: list[GivenReason]
    rule: RuleFigures | None
    path: list[PathStep]
    breakdown: Breakdown | None
    changes: list[Change]
    """The smallest first."""
    outside: list[Outside]
    inputs: dict[str, Label | None]
    notes: list[str]
    titles: dict[str, str] = field(repr=False)
    rate_name: str = field(repr=False)
    range_name: str = field(repr=False)
    classifies: bool = field(repr=False)
    is_judged: bool = field(repr=False)
    """Whether the contributions are to the adverse class's score."""

    def page(self) -> Page:
        blocks = [
            self._facts(),
            *self._reasons(),
            *self._path(),
            *self._breakdown(),
            *self._changes(),
            *self._outside(),
            *([Heading("Notes")] if self.notes else []),
            *(Paragraph(each, "note") for each in self.notes),
        ]
        title = f"Decision on {self.row}" if self.classifies else f"Prediction for {self.row}"
        return Page(title, str(self.model), blocks, str(self.model), is_one_sheet=True)

    def _outcome(self, value: Label) -> str:
        return str(value) if self.classifies else figure(float(value), 6)

    def _rate(self, rate: float | None) -> str:
        return percent(rate) if self.classifies else figure(rate)

    def _facts(self) -> Facts:
        items = [("Outcome" if self.classifies else self.output, self._outcome(self.prediction))]
        shown = self.adverse if len(self.probabilities) == 2 else None
        if (name := str(self.prediction if shown is None else shown)) in self.probabilities:
            items.append((f"Probability of {name}", percent(self.probabilities[name])))
        if rule := self.rule:
            items.append(("Rule", rule.id))
            if rule.coverage is not None:
                items.append(("Its coverage", percent(rule.coverage)))
            if rule.rate is not None:
                items.append((f"Its {self.rate_name}", self._rate(rule.rate)))
        return Facts(items)

    def _reasons(self) -> list[Block]:
        columns = [
            Column("Rank", [str(rank + 1) for rank in range(len(self.reasons))]),
            Column("Reason", [each.text for each in self.reasons]),
            Column("Code", [each.code * (each.code != each.text) for each in self.reasons]),
        ]
        return [Heading("Reasons"), Table(columns)] if self.reasons else []

    def _path(self) -> list[Block]:
        if not (steps := self.path):
            return []
        columns = [
            Column("Step", [each.condition for each in steps]),
            Column("This row", [value_text(each.value) for each in steps]),
            numbers("Rows", ["" if each.rows is None else f"{each.rows:,}" for each in steps]),
            numbers(
                self.rate_name[0].upper() + self.rate_name[1:], [self._rate(e.rate) for e in steps]
            ),
        ]
        basis = self.rule and self.rule.counted_on
        note = [Paragraph(f"Figures are for those of {basis} that get that far.", "note")]
        return [Heading("How it was decided"), Table(columns), *note * bool(basis)]

    def _breakdown(self) -> list[Block]:
        if not (found := self.breakdown) or not found.contributions:
            return []
        shown, rest = found.contributions[:_SHOWN], found.contributions[_SHOWN:]
        most = max(abs(each.amount) for each in shown)
        names, values = [self.titles[e.input] for e in shown], [value_text(e.value) for e in shown]
        amounts: list[Bar | str] = [
            Bar(
                _signed(e.amount),
                abs(e.amount) / most,
                tint(RED if e.raises and self.is_judged else BLUE, 0.3),
            )
            for e in shown
        ]
        sides = [("against" if e.raises else "in favour") * self.is_judged for e in shown]
        if rest:
            names.append(counted(len(rest), "other input"))
            amounts.append(_signed(sum(each.amount for each in rest)))
        columns = [
            Column("Input", names),
            Column("This row", [*values, ""][: len(names)]),
            numbers("Adds", amounts),
            Column("Counts", [*sides, ""][: len(names)]),
        ]
        lead = (
            f"The {found.title} starts from a baseline of {figure(found.baseline)}. "
            f"These take it to {figure(found.score)}."
        )
        return [Heading("What each input added"), Paragraph(lead), Table(columns)]

    def _changes(self) -> list[Block]:
        heading, shown = Heading("What would alter the outcome"), self.changes[:5]
        if not shown:
            return [
                heading,
                Paragraph("No change to a single input, within its known values, would."),
            ]
        columns = [
            Column("If only", [each.condition for each in shown]),
            Column("This row", [value_text(each.value) for each in shown]),
            Column("Outcome", [self._outcome(each.outcome) for each in shown]),
        ]
        return [heading, Table(columns)]

    def _outside(self) -> list[Block]:
        def sentence(each: Outside) -> str:
            start = f"{self.titles[each.input]} is {value_text(each.value)}"
            if each.range is None:
                return f"{start}, a category that the model does not know."
            return (
                f"{start}; {self.range_name} run from {' to '.join(map(value_text, each.range))}."
            )

        warnings = [Paragraph(sentence(each), "warning") for each in self.outside[:_SHOWN]]
        if rest := self.outside[_SHOWN:]:
            warnings.append(Paragraph(f"So are {len(rest):,} more."))
        return [Heading("Outside what the model has seen"), *warnings] if warnings else []


def _signed(amount: float) -> str:
    return ("+" if amount > 0 else "") + figure(amount, 3)
