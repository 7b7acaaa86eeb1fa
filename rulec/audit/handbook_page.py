"""A report's figures, laid out for reading."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from rulec.audit import quality_page
from rulec.audit.importance import FOLDS, Spread
from rulec.audit.quality import Classification
from rulec.audit.quality_page import decimal
from rulec.errors import some
from rulec.formats.notation import Notation
from rulec.formats.words import counted, figure, listed, percent, value_text
from rulec.ir import Candidate, Feature
from rulec.pages.blocks import (
    Bar,
    Block,
    Cell,
    Column,
    Drawings,
    Facts,
    Heading,
    Page,
    Paragraph,
    Table,
    numbers,
)
from rulec.pages.colours import BLUE, RED, tint
from rulec.pages.drawing import Drawing, draw_parts

if TYPE_CHECKING:
    from rulec.audit.handbook import Handbook

Item = TypeVar("Item")

_MOST_RULES, _MOST_INPUTS, _MOST_SPLITS, _MOST_DRIFTS, _MOST_FINDINGS = 300, 60, 15, 20, 20
_MOST_CARDS, _MOST_PARTS = 1000, 60
_ALGORITHMS = {"cart": "CART", "c45": "C4.5", "id3": "ID3"}
_BLUE, _RED = tint(BLUE, 0.3), tint(RED, 0.3)


class HandbookPage:
    def __init__(self, book: "Handbook") -> None:
        self.book, self.outline, self.audited = book, book.outline, book.outline.audited
        self.rate = self.audited.rate_name[0].upper() + self.audited.rate_name[1:]

    def page(self) -> Page:
        book = self.book
        blocks = [
            *self._summary(),
            *self._quality(),
            self._drawing(),
            *self._rules(),
            *self._inputs(),
            *self._importance(),
            *self._splits(),
            *self._drift(),
            *self._lint(),
        ]
        if rest := self._parts[1:]:
            blocks.append(
                Drawings("The rest of the tree", "Each part starts where another ends.", rest)
            )
        subtitle = (
            f"Fingerprint {book.model.fingerprint}. Figures are from {counted(book.rows, 'row')}."
        )
        return Page(f"Model report: {book.model.name}", subtitle, blocks, str(book.model))

    def _summary(self) -> Iterator[Block]:
        book, audited, model = self.book, self.audited, self.audited.model
        leaves = sum(len(tree.leaves) for tree in model.trees)
        size = ("Rules", len(book.rules)) if self.outline.decides else ("Trees", self.outline.count)
        kind = f"An ensemble of {counted(size[1], 'tree')} with {leaves:,} leaves"
        if self.outline.decides:
            kind = f"A {'table' if audited.written else 'tree'} of {counted(size[1], 'rule')}"
        if model.training and model.training.algorithm in _ALGORITHMS:
            kind += f", trained by {_ALGORITHMS[model.training.algorithm]},"
        used = len(model.features) - len(model.unused_features)
        text = f"{kind} predicts {audited.output.name} from {used:,} of {counted(len(model.features), 'input')}."
        if (
            audited.adverse is not None
            and len(audited.output.classes) <= 3
            and audited.answers.valid.any()
        ):
            share = (
                audited.answers.predictions[audited.answers.valid, 0] == audited.adverse
            ).mean()
            text += f" It gives the adverse outcome, {audited.truth.adverse}, to {percent(share)} of the rows."
        yield Paragraph(text)
        yield Facts(
            [
                (size[0], f"{size[1]:,}"),
                *(quality_page.headline(book.quality) if book.quality else ()),
            ]
        )
        yield from (Paragraph(each, "warning") for each in self._warnings())
        yield from (Paragraph(each, "note") for each in book.notes)

    def _warnings(self) -> Iterator[str]:
        book = self.book
        if book.judged_on == "training":
            yield "These are the rows that the model was trained on. Expect worse figures on new rows."
        if errors := sum(each.is_error for each in book.lint):
            yield f"The checks found {counted(errors, 'error')}; see the part on checks."
        if book.drift and book.drift.verdict != "stable":
            yield f"The rows differ from those of training: {book.drift.verdict}. See the part on drift."

    @property
    def _judged(self) -> str:
        names = {"held-out": "rows that training held out", "training": "training rows"}
        return names.get(self.book.judged_on, "given rows")

    def _quality(self) -> Iterator[Block]:
        yield Heading("Quality")
        if (quality := self.book.quality) is None:
            yield Paragraph(
                "The rows have no true outcomes to judge by; --label names their column."
            )
            return
        unknown = self.book.judged_on == "given" and not self.audited.model.training
        caution = " If the model was trained on them, expect worse on new rows." * unknown
        yield Paragraph(f"Measured on the {quality.rows:,} {self._judged}.{caution}")
        if isinstance(quality, Classification):
            yield from quality_page.classification_blocks(quality)
        else:
            yield from quality_page.regression_blocks(quality)

    @cached_property
    def _parts(self) -> list[Drawing]:
        return draw_parts(self.outline.cards(self.outline.levels_within(_MOST_CARDS)), _MOST_PARTS)

    def _drawing(self) -> Drawings:
        note = "Read from the left: a row goes to the box whose condition it meets."
        if not self.outline.decides:
            note += " Each tree adds its leaf's number to the score, so no one tree decides."
        title = (
            "The tree" if self.outline.count == 1 else f"The first of {self.outline.count:,} trees"
        )
        return Drawings(title, note, self._parts[:1])

    def _rules(self) -> Iterator[Block]:
        if not (every := self.book.rules):
            return
        least = sorted((each.rows for each in every), reverse=True)[:_MOST_RULES][-1]
        rules = [each for each in every if each.rows >= least][:_MOST_RULES]
        classifies, most = (
            bool(self.audited.output.classes),
            max(each.coverage for each in rules) or 1,
        )
        rates: list[Cell] = [
            Bar(percent(each.rate), each.rate, _RED)
            if classifies and each.rate is not None
            else figure(each.rate)
            for each in rules
        ]
        yield Heading("Rules" if self.outline.decides else "Knock-outs")
        ordered = self.outline.knockouts or (
            self.audited.written and self.audited.written.tables[-1].first_match
        )
        order = "The first rule that matches decides" if ordered else "Each row matches one rule"
        yield Paragraph(
            f"{order}. Counted on all {counted(self.book.rows, 'row')}; limits are rounded to 7 digits.",
            "note",
        )
        yield Table(
            [
                Column("Rule", [each.id for each in rules]),
                Column("If all of these hold", [each.conditions for each in rules]),
                Column(
                    "Outcome",
                    [str(e.outcome) if classifies else figure(float(e.outcome)) for e in rules],
                ),
                numbers("Rows", [f"{each.rows:,}" for each in rules]),
                numbers(
                    "Coverage", [Bar(percent(e.coverage), e.coverage / most, _BLUE) for e in rules]
                ),
                numbers(self.rate, rates),
            ]
        )
        yield from _left_out(every, rules, "with fewer rows")

    def _inputs(self) -> Iterator[Block]:
        model, glossary = self.audited.model, self.audited.glossary
        every = [each for at, each in enumerate(model.inputs) if at in model.used_inputs]
        inputs, formulas = every[:_MOST_INPUTS], dict(model.derived)
        sources = [
            glossary.entry(each.name).source
            or (Notation().formula(formulas[each.name]) if each.name in formulas else "")
            for each in inputs
        ]
        yield Heading("Inputs")
        yield Table(
            [
                Column("Input", [each.name for each in inputs]),
                Column("Description", [glossary.entry(each.name).description for each in inputs]),
                Column("Source", sources),
                Column("Values", list(map(_values, inputs))),
                Column(
                    "If missing", ["no answer" if each.required else "answered" for each in inputs]
                ),
            ]
        )
        yield from _left_out(every, inputs, "")
        if unused := [model.features[at].name for at in sorted(model.unused_features)]:
            yield Paragraph(f"Not used: {some(unused, 30)}.", "note")

    def _importance(self) -> Iterator[Block]:
        found = self.book.importance
        every = [each for each in found.inputs if each.depth or each.permutation]
        if not (inputs := every[:_MOST_INPUTS]):
            return
        most, worst = inputs[0].impurity or 1, max(each.permutation or 0 for each in inputs)
        falls: list[Cell] = [
            Bar(decimal(each.permutation), max(each.permutation or 0, 0) / (worst or 1), _BLUE)
            for each in inputs
        ]
        yield Heading("Importance")
        yield Table(
            [
                Column("Input", [each.input for each in inputs]),
                numbers(
                    "By impurity",
                    [Bar(percent(e.impurity), e.impurity / most, _BLUE) for e in inputs],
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
        yield from _left_out(every, inputs, "of less importance")
        folds = found.fold_rows and (
            f" The ranges are over {FOLDS} models trained alike on folds of {found.fold_rows:,} rows;"
            " a wide one means that the input's rank is not to be relied on."
        )
        yield Paragraph(
            "By impurity is an input's share of all that the splits gain. By permutation is the fall in "
            f"{found.measure} when its column is shuffled, on {found.shuffled_rows:,} {self._judged}.{folds or ''}",
            "note",
        )

    def _splits(self) -> Iterator[Block]:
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
            "Training tried each input's best split on the rows that got there. Gain is the fall in "
            f"impurity. {how}; where a rival comes close, other rows could have turned the choice.",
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
                    [[f"{c.input}: {_gain(c)}" for c in each.candidates[1:]] for each in splits],
                ),
            ]
        )
        yield from _left_out(self.book.splits, splits, "further down")

    def _drift(self) -> Iterator[Block]:
        yield Heading("Drift")
        if (drift := self.book.drift) is None:
            yield Paragraph(
                "The model does not count its training rows, so there is nothing to compare with."
            )
            return
        worst = sorted(drift.rules, key=lambda each: (-len(each.moved), -each.psi))[:_MOST_DRIFTS]
        rules, text = (
            worst if len(drift.rules) > _MOST_DRIFTS else drift.rules,
            self.audited.rate_text,
        )
        yield Paragraph(
            f"The population stability index of the {self._judged} over the "
            f"{'rules' if self.outline.decides else 'leaves of the first tree'} is {decimal(drift.psi)}, "
            f"of which chance alone would give about {decimal(drift.by_chance)}: {drift.verdict}."
        )
        yield Table(
            [
                Column("Rule" if self.outline.decides else "Leaf", [each.rule for each in rules]),
                numbers("Coverage in training", [percent(each.trained_share) for each in rules]),
                numbers("Coverage now", [percent(each.share) for each in rules]),
                numbers(f"{self.rate} in training", [text(each.trained_rate) for each in rules]),
                numbers(f"{self.rate} now", [text(each.rate) for each in rules]),
                numbers("Part of the index", [decimal(each.psi) for each in rules]),
                Column("Moved beyond chance", [listed(each.moved) for each in rules]),
            ]
        )
        yield from _left_out(drift.rules, rules, "that moved less")

    def _lint(self) -> Iterator[Block]:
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
        yield from _left_out(every, findings, "that rulec lint lists")
        yield from (Paragraph(e, "note") for e in self.book.lint.notes if e not in self.book.notes)


def _left_out(every: Sequence[Item], shown: Sequence[Item], which: str) -> Iterator[Block]:
    if count := len(every) - len(shown):
        yield Paragraph(f"Left out: {count:,} more {which}".strip() + ".", "note")


def _values(feature: Feature) -> str:
    if feature.categories:
        few = (
            len(feature.categories) <= 4 and sum(len(str(each)) for each in feature.categories) < 40
        )
        return (
            ", ".join(map(value_text, feature.categories))
            if few
            else f"{len(feature.categories):,} categories"
        )
    return " to ".join(figure(each, 6) for each in feature.range) if feature.range else "a number"


def _spread(spread: Spread | None, form: str) -> str:
    return " to ".join(form.format(round(each, 3) + 0.0) for each in spread) if spread else ""


def _gain(candidate: Candidate) -> str:
    return figure(candidate.gain, 3) + (
        f" (ratio {figure(candidate.ratio, 3)})" if candidate.ratio else ""
    )
