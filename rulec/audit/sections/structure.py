"""What a model is: its tree, rules and inputs."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from rulec.audit.sections.part import BLUE_BAR, RED_BAR, Part, left_out
from rulec.errors import some
from rulec.evaluate.rows import training_ranges
from rulec.formats.notation import Notation
from rulec.formats.words import counted, figure, percent, value_text
from rulec.ir import Feature
from rulec.pages.blocks import (
    Bar,
    Block,
    Column,
    Drawings,
    Heading,
    Paragraph,
    Table,
    numbers,
)
from rulec.pages.drawing import Drawing, draw_parts

if TYPE_CHECKING:
    from rulec.audit.handbook import RuleRow

_MOST_RULES, _MOST_INPUTS = 300, 60
_FEW_RULES, _LARGEST_RULES = 24, 8
_MOST_CARDS, _MOST_PARTS = 1000, 60


class Structure(Part):
    @cached_property
    def _parts(self) -> list[Drawing]:
        cards = self.outline.cards(self.outline.levels_within(_MOST_CARDS))
        return draw_parts(cards, _MOST_PARTS if self.outline.decides else 1)

    def drawing(self) -> Drawings:
        note = "Read from the left: a row goes to the box whose condition it meets."
        if not self.outline.decides:
            note += " Each tree adds its leaf's number to the score, so no one tree decides."
        title = (
            "The tree" if self.outline.count == 1 else f"The first of {self.outline.count:,} trees"
        )
        return Drawings(title, note, self._parts[:1])

    def rules(self) -> Iterator[Block]:
        if not (every := self.book.rules):
            return
        policy, count = self.audited.written, counted(self.book.rows, "row")
        is_ordered = policy and (policy.knockouts or policy.tables[-1].first_match)
        order = "The first rule that matches decides" if is_ordered else "Each row matches one rule"
        yield Heading("Rules" if self.outline.decides else "Knock-outs")
        yield Paragraph(f"{order}. Counted on all {count}; long limits are shortened.", "note")
        if len(every) <= _FEW_RULES:
            yield self._rule_table(every)
            return
        largest = self._largest(_LARGEST_RULES)
        share = percent(sum(each.coverage for each in largest))
        yield Paragraph(
            f"These {len(largest)} decide {share} of the rows; the last part has them all."
        )
        yield self._rule_table(sorted(largest, key=lambda each: -each.rows))

    def appendix(self) -> Iterator[Block]:
        if rest := self._parts[1:]:
            yield Drawings("The rest of the tree", "Each part starts where another ends.", rest)
        if len(self.book.rules) > _FEW_RULES:
            yield Heading("All rules")
            yield self._rule_table(rules := self._largest(_MOST_RULES))
            yield from left_out(self.book.rules, rules, "with fewer rows")

    def _largest(self, count: int) -> "list[RuleRow]":
        """In the model's own order."""
        kept = {each.id for each in sorted(self.book.rules, key=lambda e: -e.rows)[:count]}
        return [each for each in self.book.rules if each.id in kept]

    def _rule_table(self, rules: "list[RuleRow]") -> Table:
        most, classifies = max(each.coverage for each in rules) or 1, self.audited.output.classes
        outcomes = [str(e.outcome) if classifies else figure(float(e.outcome)) for e in rules]
        shares = [Bar(percent(each.coverage), each.coverage / most, BLUE_BAR) for each in rules]
        shade = RED_BAR if self.audited.has_adverse_side else BLUE_BAR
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

    def inputs(self) -> Iterator[Block]:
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
        yield from left_out(every, inputs, "")
        if unused := [model.features[at].name for at in sorted(model.unused_features)]:
            yield Paragraph(f"Not used: {some(unused, 30)}.", "note")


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
