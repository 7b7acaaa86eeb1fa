"""What speaks for or against a model: importance, splits, drift and checks."""

from collections.abc import Iterator

from rulec.audit.drift import RuleDrift
from rulec.audit.importance import FOLDS, Spread
from rulec.audit.sections.part import BLUE_BAR, Part, left_out
from rulec.audit.sections.quality import decimal
from rulec.evaluate.bands import has_score
from rulec.formats.words import figure, listed, percent
from rulec.ir import Candidate
from rulec.pages.blocks import (
    Bar,
    Block,
    Cell,
    Column,
    Heading,
    Paragraph,
    Table,
    numbers,
)

_MOST_INPUTS, _MOST_SPLITS, _MOST_DRIFTS, _MOST_FINDINGS = 60, 15, 20, 20


class Evidence(Part):
    def importance(self) -> Iterator[Block]:
        found = self.book.importance
        every = [each for each in found.inputs if each.depth or each.permutation]
        if not (inputs := every[:_MOST_INPUTS]):
            return
        most, worst = inputs[0].impurity or 1, max(each.permutation or 0 for each in inputs)
        falls: list[Cell] = [
            Bar(decimal(each.permutation), max(each.permutation or 0, 0) / (worst or 1), BLUE_BAR)
            for each in inputs
        ]
        yield Heading("Importance")
        if self.outline.decides and self.outline.knockouts:
            yield Paragraph(
                "Knock-outs count only by permutation. The rest is of the table below them."
            )
        yield Table(
            [
                Column("Input", [each.input for each in inputs]),
                numbers(
                    "By impurity",
                    [Bar(percent(e.impurity), e.impurity / most, BLUE_BAR) for e in inputs],
                ),
                numbers(
                    "Over folds", [_spread(each.impurity_over_folds, "{:.1%}") for each in inputs]
                ),
                numbers("By permutation", falls),
                numbers(
                    "Over folds",
                    [_spread(each.permutation_over_folds, "{:.3f}") for each in inputs],
                ),
                numbers("First used at depth", [str(each.depth or "-") for each in inputs]),
            ]
        )
        yield from left_out(every, inputs, "of less importance")
        folds = found.fold_rows and (
            f" The ranges are over {FOLDS} models trained alike on folds of {found.fold_rows:,} "
            "rows; a wide one means that the input's rank is not to be relied on."
        )
        yield Paragraph(
            "By impurity is an input's share of all that the splits gain. By permutation is the "
            f"fall in {found.measure} when its column is shuffled, on {found.shuffled_rows:,} "
            f"{self.judged}.{folds or ''}",
            "note",
        )

    def splits(self) -> Iterator[Block]:
        if not (splits := self.book.splits[:_MOST_SPLITS]):
            return
        by_ratio = splits[0].candidates[0].ratio is not None
        yield Heading("Why each split won")
        how = (
            "Of the inputs with at least the average gain, the best ratio wins"
            if by_ratio
            else "The largest gain wins"
        )
        yield Paragraph(
            "Training tried each input's best split on the rows that got there. Gain is the fall "
            f"in impurity. {how}; where a rival comes close, other rows could turn the choice.",
            "note",
        )
        yield Table(
            [
                numbers("Depth", [str(each.depth) for each in splits]),
                numbers("Rows", [f"{each.rows:,}" for each in splits]),
                Column("Split", [each.split for each in splits]),
                numbers("Gain", [_gain(each.candidates[0]) for each in splits]),
                Column(
                    "Rivals",
                    [
                        [f"{c.input}:\u00a0{_gain(c)}" for c in each.candidates[1:]]
                        for each in splits
                    ],
                ),
            ]
        )
        yield from left_out(self.book.splits, splits, "further down")

    def drift(self) -> Iterator[Block]:
        yield Heading("Drift")
        if (drift := self.book.drift) is None:
            yield Paragraph(
                "Drift was not measured: the model does not keep how its training rows were "
                "scored. Give those rows with --population to compare with them."
            )
            return
        output, before = (
            self.audited.output,
            f"in {'training' if drift.baseline == 'training' else 'the population'}",
        )
        if not has_score(output):
            score, bands = "Outcome", list(map(str, output.classes))
        else:
            score = f"Probability of {output.classes[1]}" if output.classes else "Predicted value"
            bands = [f"up to {figure(each.high)}" for each in drift.bands[:-1]]
            bands.append("higher" if bands else "any")
        yield Paragraph(
            f"The {self.judged} are compared with those {before}, by their {score[0].lower()}"
            f"{score[1:]}. The population stability index is {decimal(drift.psi)}, of which chance "
            f"alone would give about {decimal(drift.by_chance)}: {drift.verdict}."
        )
        yield Table(
            [
                Column(score, bands),
                numbers(f"Share {before}", [percent(each.trained_share) for each in drift.bands]),
                numbers("Share now", [percent(each.share) for each in drift.bands]),
                numbers("Part of the index", [decimal(each.psi) for each in drift.bands]),
            ]
        )
        if drift.rules:
            yield from self._rule_drifts(drift.rules)

    def _rule_drifts(self, every: list[RuleDrift]) -> Iterator[Block]:
        worst = sorted(every, key=lambda each: (-len(each.moved), -each.psi))[:_MOST_DRIFTS]
        rules, text = worst if len(every) > _MOST_DRIFTS else every, self.audited.rate_text
        yield Table(
            [
                Column("Rule", [each.rule for each in rules]),
                numbers("Coverage in training", [percent(each.trained_share) for each in rules]),
                numbers("Coverage now", [percent(each.share) for each in rules]),
                numbers(f"{self.rate} in training", [text(each.trained_rate) for each in rules]),
                numbers(f"{self.rate} now", [text(each.rate) for each in rules]),
                Column("Moved beyond chance", [listed(each.moved) for each in rules]),
            ]
        )
        yield from left_out(every, rules, "that moved less")

    def lint(self) -> Iterator[Block]:
        yield Heading("Checks")
        if not (findings := (every := self.book.lint.findings)[:_MOST_FINDINGS]):
            yield Paragraph("rulec lint finds nothing amiss.")
        else:
            yield Table(
                [
                    Column("Level", ["error" if each.is_error else "warning" for each in findings]),
                    Column("Check", [str(each.check) for each in findings]),
                    Column("Finding", [each.message for each in findings]),
                ]
            )
        yield from left_out(every, findings, "that rulec lint lists")
        yield from (Paragraph(e, "note") for e in self.book.lint.notes if e not in self.book.notes)


def _spread(spread: Spread | None, form: str) -> str:
    return " to ".join(form.format(round(each, 3) + 0.0) for each in spread) if spread else ""


def _gain(candidate: Candidate) -> str:
    return figure(candidate.gain, 3) + (
        f" (ratio {figure(candidate.ratio, 3)})" if candidate.ratio else ""
    )
