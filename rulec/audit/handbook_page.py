"""A report's figures, laid out for reading."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from rulec.audit import quality_page
from rulec.audit.importance import FOLDS, Spread
from rulec.audit.quality import Classification
from rulec.audit.quality_page import decimal
from rulec.errors import some
from rulec.evaluate.rows import training_ranges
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
    from rulec.audit.handbook import Handbook, RuleRow

Item = TypeVar("Item")

_MOST_RULES, _MOST_INPUTS, _MOST_SPLITS, _MOST_DRIFTS, _MOST_FINDINGS = 300, 60, 15, 20, 20
_FEW_RULES, _LARGEST_RULES = 24, 8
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
            *self._appendix(),
        ]
        subtitle = (
            f"Fingerprint {book.model.fingerprint}. Figures are from {counted(book.rows, 'row')}."
        )
        return Page(f"Model report: {book.model.name}", subtitle, blocks, str(book.model))

    def _summary(self) -> Iterator[Block]:
        book, outline = self.book, self.outline
        size = ("Rules", len(book.rules)) if outline.decides else ("Trees", outline.count)
        figures = quality_page.headline(book.quality) if book.quality else []
        yield Paragraph(" ".join(self._introduction()))
        yield Facts([(size[0], f"{size[1]:,}"), *figures])
        yield from (Paragraph(each, "warning") for each in self._warnings())
        yield from (Paragraph(each, "note") for each in book.notes)

    def _introduction(self) -> Iterator[str]:
        audited, model = self.audited, self.audited.model
        if self.outline.decides:
            kind = "table" if audited.written else "tree"
            yield f"A {kind} of {counted(len(self.book.rules), 'rule')}"
        else:
            leaves = sum(len(tree.leaves) for tree in model.trees)
            yield f"An ensemble of {counted(self.outline.count, 'tree')} with {leaves:,} leaves"
        if model.training and model.training.algorithm in _ALGORITHMS:
            yield f"({_ALGORITHMS[model.training.algorithm]})"
        used = len(model.features) - len(model.unused_features)
        yield f"predicts {audited.output.name} from {used:,} of"
        yield f"{counted(len(model.features), 'input')}."
        if audited.has_adverse_side and audited.answers.valid.any():
            share = (
                audited.answers.predictions[audited.answers.valid, 0] == audited.adverse
            ).mean()
            yield f"It gives the adverse outcome, {audited.truth.adverse},"
            yield f"to {percent(share)} of the rows."

    def _warnings(self) -> Iterator[str]:
        book = self.book
        if book.judged_on == "training":
            yield "The model was trained on these rows. Expect worse figures on new ones."
        money = book.quality.money if isinstance(book.quality, Classification) else None
        if money and money.lost > money.best_constant:
            yield "At these costs, one answer for every row would lose less; see --cutoff."
        if errors := sum(each.is_error for each in book.lint):
            yield f"The checks found {counted(errors, 'error')}; see Checks."
        if book.drift and book.drift.verdict != "stable":
            yield f"The rows differ from those of training: {book.drift.verdict}. See Drift."

    @property
    def _judged(self) -> str:
        names = {"held-out": "rows that training held out", "training": "training rows"}
        return names.get(self.book.judged_on, "given rows")

    def _quality(self) -> Iterator[Block]:
        yield Heading("Quality")
        if (quality := self.book.quality) is None:
            yield Paragraph("No true outcomes were found to judge by; see --label and --positive.")
            return
        unknown = self.book.judged_on == "given"
        caution = " If the model was trained on them, expect worse on new rows." * unknown
        yield Paragraph(f"Measured on the {quality.rows:,} {self._judged}.{caution}")
        if isinstance(quality, Classification):
            yield from quality_page.classification_blocks(quality)
        else:
            yield from quality_page.regression_blocks(quality)

    @cached_property
    def _parts(self) -> list[Drawing]:
        cards = self.outline.cards(self.outline.levels_within(_MOST_CARDS))
        return draw_parts(cards, _MOST_PARTS if self.outline.decides else 1)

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
        policy, count = self.audited.written, counted(self.book.rows, "row")
        is_ordered = policy and (policy.knockouts or policy.tables[-1].first_match)
        order = "The first rule that matches decides" if is_ordered else "Each row matches one rule"
        yield Heading("Rules" if self.outline.decides else "Knock-outs")
        yield Paragraph(f"{order}. Counted on all {count}; limits are rounded.", "note")
        if len(every) <= _FEW_RULES:
            yield self._rule_table(every)
            return
        largest = self._largest(_LARGEST_RULES)
        share = percent(sum(each.coverage for each in largest))
        yield Paragraph(
            f"These {len(largest)} decide {share} of the rows; the last part has them all."
        )
        yield self._rule_table(sorted(largest, key=lambda each: -each.rows))

    def _appendix(self) -> Iterator[Block]:
        if rest := self._parts[1:]:
            yield Drawings("The rest of the tree", "Each part starts where another ends.", rest)
        if len(self.book.rules) > _FEW_RULES:
            yield Heading("All rules")
            yield self._rule_table(rules := self._largest(_MOST_RULES))
            yield from _left_out(self.book.rules, rules, "with fewer rows")

    def _largest(self, count: int) -> "list[RuleRow]":
        """In the model's own order."""
        kept = {each.id for each in sorted(self.book.rules, key=lambda e: -e.rows)[:count]}
        return [each for each in self.book.rules if each.id in kept]

    def _rule_table(self, rules: "list[RuleRow]") -> Table:
        most, classifies = max(each.coverage for each in rules) or 1, self.audited.output.classes
        outcomes = [str(e.outcome) if classifies else figure(float(e.outcome)) for e in rules]
        shares = [Bar(percent(each.coverage), each.coverage / most, _BLUE) for each in rules]
        shade = _RED if self.audited.has_adverse_side else _BLUE
        rates = [
            Bar(percent(each.rate), each.rate or 0, shade) if classifies else figure(each.rate)
            for each in rules
        ]
        return Table(
            [
                Column("Rule", [each.id for each in rules]),
                Column("If all of these hold", [[f"• {c}" for c in e.conditions] for e in rules]),
                Column("Outcome", outcomes),
                numbers("Rows", [f"{each.rows:,}" for each in rules]),
                numbers("Coverage", shares),
                numbers(self.rate, rates),
            ]
        )

    def _inputs(self) -> Iterator[Block]:
        model, glossary = self.audited.model, self.audited.glossary
        every = [each for at, each in enumerate(model.inputs) if at in model.used_inputs]
        inputs, formulas = every[:_MOST_INPUTS], dict(model.derived)
        sources = [
            glossary.entry(each.name).source
            or (Notation().formula(formulas[each.name]) if each.name in formulas else "")
            for each in inputs
        ]
        found = training_ranges(model, self.audited.rows)
        ranges = {model.features[at].name: ends for at, ends in found.items()}
        yield Heading("Inputs")
        yield Table(
            [
                Column("Input", [each.name for each in inputs]),
                Column("Description", [glossary.entry(each.name).description for each in inputs]),
                Column("Source", sources),
                Column("Values", [_values(each, ranges.get(each.name)) for each in inputs]),
                Column(
                    "If missing",
                    ["no answer" if each.required else "still decided" for each in inputs],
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
        if self.outline.decides and self.outline.knockouts:
            yield Paragraph(
                "Knock-outs count only by permutation. The rest is of the table below them."
            )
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
            f" The ranges are over {FOLDS} models trained alike on folds of {found.fold_rows:,} "
            "rows; a wide one means that the input's rank is not to be relied on."
        )
        yield Paragraph(
            "By impurity is an input's share of all that the splits gain. By permutation is the "
            f"fall in {found.measure} when its column is shuffled, on {found.shuffled_rows:,} "
            f"{self._judged}.{folds or ''}",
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
            f"The {self._judged} are compared with those of training, over the "
            f"{'rules' if self.outline.decides else 'leaves of the first tree'}. The population "
            f"stability index is {decimal(drift.psi)}, of which chance alone would give about "
            f"{decimal(drift.by_chance)}: {drift.verdict}."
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


def _values(feature: Feature, ends: tuple[float, float] | None) -> str:
    if feature.categories:
        few = (
            len(feature.categories) <= 4 and sum(len(str(each)) for each in feature.categories) < 40
        )
        return (
            ", ".join(map(value_text, feature.categories))
            if few
            else f"{len(feature.categories):,} categories"
        )
    return " to ".join(figure(each, 6) for each in ends) if ends else "a number"


def _spread(spread: Spread | None, form: str) -> str:
    return " to ".join(form.format(round(each, 3) + 0.0) for each in spread) if spread else ""


def _gain(candidate: Candidate) -> str:
    return figure(candidate.gain, 3) + (
        f" (ratio {figure(candidate.ratio, 3)})" if candidate.ratio else ""
    )
