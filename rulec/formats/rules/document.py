"""A rule table as it is written: its policy, and every line with its comments and its spelling."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

from rulec.errors import RulecError
from rulec.formats.notation import Notation, word
from rulec.ir import Feature, Model, Policy, Rule
from rulec.passes.assemble import Assembly, Gap, Overlap

VERSIONS = (1, 2)
"""Version 2 adds an input's `dtype`."""


def version_for(features: Iterable[Feature]) -> int:
    """The lowest version that can declare these inputs."""
    return 2 if any(each.column_type for each in features) else 1


def number_of(rule_id: str) -> int:
    """The number in an id that rulec gives, such as R12; otherwise 0."""
    return int(found[1]) if (found := re.fullmatch(r"R([0-9]{1,18})", rule_id)) else 0


class Statement(NamedTuple):
    kind: str
    """The line's name in the grammar, such as `input` or `rule`. The last statement is `end`."""
    name: str
    text: str
    line: int
    above: tuple[str, ...]
    """The comments and blank lines since the statement before."""
    comment: str
    """The rest of its own line, with the spaces before the `#`."""
    conditions: Mapping[str, tuple[str, ...]] = {}
    """A rule's conditions as they are spelled, by the name of their input."""
    outcome: str = ""

    @property
    def is_noted(self) -> bool:
        return bool(self.comment) or any(self.above)

    @property
    def remark(self) -> str:
        """Its comments, above and beside, as one line."""
        lines = (line.strip().lstrip("#").strip() for line in (*self.above, self.comment))
        return " ".join(filter(None, lines))


@dataclass(frozen=True)
class Document:
    policy: Policy
    statements: tuple[Statement, ...]
    next_id: str | None = None
    """Where new ids start, if the rule with the highest one was retired."""

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def text(self) -> str:
        lines = (
            line for each in self.statements for line in (*each.above, each.text + each.comment)
        )
        return "\n".join(lines)

    @cached_property
    def named(self) -> dict[tuple[str, str], Statement]:
        """The statements by kind and name."""
        return {(each.kind, each.name): each for each in self.statements}

    @property
    def first_free_number(self) -> int:
        """New ids start here, so that a retired one never means another rule."""
        highest = max((number_of(rule.id) for rule in self.policy.rules), default=0)
        return max(highest + 1, number_of(self.next_id or ""))

    def statement(self, rule: Rule) -> Statement:
        return self.named["rule", rule.id]

    @property
    def is_noted(self) -> bool:
        """Whether it has comments or named numbers, which only a person adds."""
        return any(each.is_noted or each.kind == "let" for each in self.statements)

    @property
    def hand_written(self) -> list[str]:
        """The ids of the knock-outs, and of other rules whose id is not one that rulec gives."""
        above = sum(len(table.rules) for table in self.policy.knockouts)
        rules = enumerate(self.policy.rules)
        return [
            rule.id for at, rule in rules if at < above or not number_of(rule.id.partition("_")[0])
        ]

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.policy)

    def model(self) -> Model:
        """A table with an overlap or a gap is refused."""
        for fault in self.faults():
            line, cause = self.describe(fault)
            if isinstance(fault, Overlap) and not number_of(fault.first.id):
                cause += "; to let one win, move it to a `table knockouts: first match` above"
            raise RulecError(f"line {line}: {cause}")
        return self.assembly.model()

    def faults(self) -> Iterator[Gap | Overlap]:
        yield from self.assembly.overlaps()
        yield from self.assembly.gaps()

    def describe(self, fault: Gap | Overlap) -> tuple[int, str]:
        """The line of a fault, and what it is."""
        where = Notation().conjunction(self.policy.inputs, fault.box)
        where = "for every row" if where == "always" else f"where {where}"
        if isinstance(fault, Gap):
            line = self.named["table", fault.table.name].line
            return line, f"table {word(fault.table.name)}: no rule matches {where}"
        first, second = map(self.statement, fault[:2])
        both = " and ".join(f"{word(each.name)} (line {each.line})" for each in (first, second))
        return first.line, f"{both} both match {where}"
