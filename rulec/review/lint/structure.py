"""Checks that need only the rules."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise

from rulec.errors import nearest, some
from rulec.evaluate.source import HUGE
from rulec.formats.notation import Notation, word
from rulec.ir import Rule
from rulec.ir.region import above
from rulec.passes.assemble import Gap, Overlap
from rulec.passes.boxes import TooIntricateError, meet
from rulec.passes.columns import loosely
from rulec.review.lint.findings import Check, Finding
from rulec.review.lint.subject import Subject
from rulec.verification.derived import operands

_NEAR = 0.01
"""Cuts are near if they differ by this share of their size, and of the input's range."""
_MISSPELT = 0.8
"""How alike a prohibited name and an input are, from which it is probably a slip."""
_SHOWN = 4


def overlaps(subject: Subject) -> Iterator[Finding]:
    for each in subject.document.assembly.overlaps() if subject.document else ():
        yield _fault(subject, each, Check.OVERLAP, (each.first.id, each.second.id))


def gaps(subject: Subject) -> Iterator[Finding]:
    for each in subject.document.assembly.gaps() if subject.document else ():
        yield _fault(subject, each, Check.GAP, ())


def _fault(subject: Subject, fault: Gap | Overlap, check: Check, ids: tuple[str, ...]) -> Finding:
    assert subject.document
    line, message = subject.document.describe(fault)
    return Finding(check, message, True, ids, line, subject.example(fault.box))


def hidden(subject: Subject) -> Iterator[Finding]:
    """It is only a warning that knock-outs hide a rule of the model: training may restore it."""
    rules, policy = subject.rules, subject.policy
    knockouts = {rule.id for table in policy.knockouts for rule in table.rules} if policy else set()
    for place, rule in enumerate(rules.rules):
        with suppress(TooIntricateError):
            if rules.decided_by(place) is None:
                ahead = _closest(rule, rules.ahead(place, rule.box))
                ids = [each.id for each in ahead]
                takers = some([*map(word, ids)], _SHOWN)
                message = f"{word(rule.id)} never decides: its rows go to {takers}"
                is_error = rule.id in knockouts or not knockouts.issuperset(ids)
                example, line = subject.example(rule.box), subject.line("rule", rule.id)
                yield Finding(
                    Check.HIDDEN,
                    message,
                    is_error and not rule.otherwise,
                    (rule.id, *ids),
                    line,
                    example,
                )


def _closest(rule: Rule, ahead: list[Rule]) -> list[Rule]:
    """A rule that hides it alone, if there is one."""
    return [each for each in ahead if meet(rule.box, each.box) == rule.box][:1] or ahead


def prohibited(subject: Subject, patterns: Sequence[str]) -> Iterator[Finding]:
    head, names = subject.head, [each.name for each in subject.inputs]
    tested = {index for rule in subject.all_rules for index in rule.box}
    used = tested | (subject.model.used_inputs if subject.model else head.used_inputs)
    for pattern in (e.strip() for p in patterns for e in ([p] if p in names else p.split(","))):
        found = [
            index
            for index, name in enumerate(names)
            if loosely(name) == loosely(pattern) or fnmatchcase(loosely(name), loosely(pattern))
        ]
        read = [names[at] for at in used]
        if not (found or "*" in pattern) and (near := nearest(pattern, read, _MISSPELT)):
            message = (
                f"no input is called {pattern}; did you mean {word(near)}? If not, write {pattern}*"
            )
            yield Finding(Check.PROHIBITED, message)
        for index in sorted(used.intersection(found)):
            through = [at for at in range(len(names)) if at == index or index in operands(head, at)]
            ids = [rule.id for rule in subject.all_rules if not rule.box.keys().isdisjoint(through)]
            readers = [
                *(f"the derived input {word(names[at])}" for at in through[1:]),
                *map(word, ids),
            ]
            read_by = some(readers or ["the model"], _SHOWN)
            message = f"{word(names[index])} is prohibited, and is read by {read_by}"
            line = subject.line("rule", ids[0]) if ids else subject.line("input", names[index])
            yield Finding(Check.PROHIBITED, message, True, tuple(ids), line)


def near_cuts(subject: Subject) -> Iterator[Finding]:
    for index, found in subject.cuts.items() if subject.is_table else ():
        feature, cuts = subject.inputs[index], sorted(each for each in found if abs(each) < HUGE)
        low, high = feature.range or (cuts[0], cuts[-1]) if len(cuts) > 1 else (0, 0)
        reach = high - low if feature.range or len(cuts) > 2 else max(abs(low), abs(high))
        close = [
            (one, other)
            for one, other in pairwise(cuts)
            if above(one) < other <= one + _NEAR * min(abs(one), abs(other), reach)
        ]
        if close:
            pairs = [" and ".join(map(spell_cut, each)) for each in close]
            ids = [
                rule.id
                for rule in subject.all_rules
                if close[0][1] in getattr(rule.box.get(index), "cuts", list)()
            ]
            message = (
                f"{word(feature.name)} is cut at nearly the same place: {some(pairs, _SHOWN, '; ')}"
            )
            yield Finding(Check.NEAR_CUTS, message, False, tuple(ids), subject.line("rule", ids[0]))


def spell_cut(cut: float) -> str:
    return min(map(Notation().number, (cut, above(cut))), key=len)
