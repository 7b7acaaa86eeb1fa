"""Checks that need only the rules."""

from collections.abc import Iterator
from itertools import islice, pairwise

from rulec.errors import some
from rulec.evaluate.source import HUGE
from rulec.formats.notation import word
from rulec.ir import Box, Rule
from rulec.ir.region import above
from rulec.passes.assemble import Gap, Overlap
from rulec.passes.boxes import TooIntricateError, meet
from rulec.review.lint.directions import spell_cut
from rulec.review.lint.findings import Check, Finding, unchecked
from rulec.review.lint.subject import Subject
from rulec.review.rule_list import RuleList

_NEAR = 0.01
"""Cuts are near if they differ by this share of their size, and of the input's range."""
_SHOWN = 4
_MOST_PARTS = 32
"""Of the boxes that a rule decides, how many are searched for a row."""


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
    """A table that adds to a sum stands alone, since it adds even for a knocked-out row."""
    if subject.model and subject.model.rule and not subject.policy:
        message = "hidden knock-outs were not looked for; lint the rule table that this came from"
        yield unchecked(message, is_error=False)
    adding = [each for each in subject.policy.tables if each.sums] if subject.policy else []
    lists = [subject.rules, *(RuleList(each.rules, each.ranks, subject.inputs) for each in adding)]
    for rules in lists:
        doubtful: list[tuple[Rule, Box]] = []
        for place, rule in enumerate(rules.rules):
            try:
                if rules.decided_by(place) is None:
                    yield _hidden(subject, rule, _closest(rule, rules.ahead(place, rule.box)))
                elif subject.document and subject.head.derived:
                    parts = list(islice(rules.parts_decided_by(place), _MOST_PARTS))
                    if all(max(each, default=0) >= len(subject.head.features) for each in parts):
                        doubtful += [(rule, each) for each in parts]
            except TooIntricateError:
                message = (
                    f"the search for a row that {word(rule.id)} decides gave up, so it may be "
                    "hidden; the rules above it cut across each other too much"
                )
                line = subject.line("rule", rule.id)
                yield Finding(Check.UNCHECKED, message, True, (rule.id,), line)
        yield from _unreached(subject, doubtful)


def _unreached(subject: Subject, parts: list[tuple[Rule, Box]]) -> Iterator[Finding]:
    """The rules that are left only values of derived inputs which no row was found to have.

    After `Debt / Income > 0.4`, no row is left for `Debt > 5000 and 0 < Income < 1000`.
    """
    found = subject.examples.have_rows([box for _, box in parts]) if parts else ()
    reached = {rule.id for (rule, _), has_row in zip(parts, found, strict=True) if has_row}
    for name in dict.fromkeys(rule.id for rule, _ in parts if rule.id not in reached):
        message = (
            f"no row was found that {word(name)} decides, so it may be hidden: the rows that are "
            "left to it need derived values that their inputs do not seem to give"
        )
        yield Finding(Check.UNCHECKED, message, False, (name,), subject.line("rule", name))


def _hidden(subject: Subject, rule: Rule, ahead: list[Rule]) -> Finding:
    """It is only a warning that knock-outs hide a rule of the model: training may restore it."""
    above = subject.policy.knockouts if subject.policy else ()
    knockouts, ids = {each.id for table in above for each in table.rules}, [e.id for e in ahead]
    message = f"{word(rule.id)} never decides: its rows go to {some([*map(word, ids)], _SHOWN)}"
    is_error = not rule.otherwise and (rule.id in knockouts or not knockouts.issuperset(ids))
    line, example = subject.line("rule", rule.id), subject.example(rule.box)
    return Finding(Check.HIDDEN, message, is_error, (rule.id, *ids), line, example)


def _closest(rule: Rule, ahead: list[Rule]) -> list[Rule]:
    """A rule that hides it alone, if there is one."""
    return [each for each in ahead if meet(rule.box, each.box) == rule.box][:1] or ahead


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
