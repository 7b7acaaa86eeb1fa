"""A policy as text that differs as little as it can from an earlier table."""

from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, takewhile
from typing import NamedTuple

from rulec.formats.notation import Notation, label, type_of, word
from rulec.formats.rules.document import Document, Statement, number_of, version_for
from rulec.formats.rules.outcomes import spell_outcome
from rulec.ir import Feature, Policy, Region, Rule, RuleTable
from rulec.passes.unread import policy_without_unread_categories
from rulec.render import render

_NOTATION = Notation()


class Line(NamedTuple):
    """What an earlier table had around a statement."""

    above: str = ""
    comment: str = ""


def write_policy(policy: Policy, earlier: Document | None = None) -> str:
    """The knock-outs, named numbers and comments are those of `earlier`, and so is the spelling of
    any condition that it has too. Categories that no rule needs are left out."""
    named = earlier.named if earlier else {}
    knockouts = _knockouts(earlier)
    read = {name for each in knockouts for name in each.conditions}
    policy = policy_without_unread_categories(policy, read)
    spelling = _Spelling(policy, earlier)
    numbers = [each for each in named.values() if each.kind == "let" and each not in knockouts]
    placed = {(each.kind, each.name) for each in (*knockouts, *numbers)} | {("end", "")}

    def around(kind: str, name: str = "", blank: bool = False) -> Line:
        placed.add((kind, name))
        if (found := named.get((kind, name))) is None:
            return Line("\n" * blank)
        return Line("".join(f"{line}\n" for line in found.above), found.comment)

    def orphans() -> Iterator[Statement]:
        """Once all is written: the statements that are gone, and had comments."""
        return (each for key, each in named.items() if key not in placed and each.is_noted)

    def rules(table: RuleTable) -> Iterator[tuple[Line, str, str, str]]:
        for rule in table.rules:
            said = spell_outcome(rule.outcome, policy.head.outputs)
            yield around("rule", rule.id), word(rule.id), spelling.conditions(rule), said

    free = earlier.first_free_number if earlier else 0
    ids = [*(rule.id for rule in policy.rules), *(each.name for each in knockouts)]
    return render(
        "rules/table.rules.j2",
        version=version_for(policy.head.features),
        model=policy.head,
        numbers=numbers,
        first_output=min(
            (each.line for each in named.values() if each.kind == "output"), default=0
        ),
        orphans=orphans,
        knockouts=knockouts,
        tables=policy.tables[len(policy.knockouts) :],
        next_id=f"R{free}" if free > max(map(number_of, ids), default=0) + 1 else None,
        rules=rules,
        around=around,
        kind=type_of,
        word=word,
        words=lambda labels: ", ".join(map(label, labels)),
        formula=_NOTATION.formula,
    ).decode()


def _knockouts(document: Document | None) -> list[Statement]:
    """The statements from the first table down to the model's."""
    if document is None:
        return []
    model = document.policy.tables[len(document.policy.knockouts)].name
    below = dropwhile(lambda each: each.kind != "table", document.statements)
    above = takewhile(lambda each: (each.kind, each.name) != ("table", model), below)
    return [each for each in above if each.kind in ("table", "rule", "let")]


class _Spelling:
    def __init__(self, policy: Policy, earlier: Document | None) -> None:
        self._inputs, self._fresh = policy.inputs, cache(self._spell)
        self._known: dict[tuple[str | None, int, Region], str] = {}
        """By rule, or None for any; input; and region."""
        if earlier is None:
            return
        places = {_meaning(each): index for index, each in enumerate(self._inputs)}
        for rule in (rule for table in earlier.policy.tables[::-1] for rule in table.rules):
            for index, region in rule.box.items():
                feature = earlier.policy.inputs[index]
                if (place := places.get(_meaning(feature))) is not None:
                    text = " and ".join(
                        map(_bracketed, earlier.statement(rule).conditions[feature.name])
                    )
                    self._known[rule.id, place, region] = text
                    self._known.setdefault((None, place, region), text)

    def conditions(self, rule: Rule) -> str:
        if rule.otherwise:
            return "otherwise"
        tests = (
            self._known.get((rule.id, *each))
            or self._known.get((None, *each))
            or self._fresh(*each)
            for each in sorted(rule.box.items())
            if each[1] != self._inputs[each[0]].domain
        )
        return " and ".join(tests) or "always"

    def _spell(self, index: int, region: Region) -> str:
        return _NOTATION.conjunction(self._inputs, {index: region})


def _meaning(feature: Feature) -> tuple[object, ...]:
    """What the meaning of a condition's text depends on."""
    return feature.name, feature.categories, feature.unseen, feature.required


def _bracketed(condition: str) -> str:
    return f"({condition})" if " or " in condition and condition[0] != "(" else condition
