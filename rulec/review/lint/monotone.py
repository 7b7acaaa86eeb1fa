"""Whether the risk, or the value, moves with an input only in the direction declared."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from operator import gt

import numpy as np

from rulec.formats.notation import word
from rulec.ir import Box, Numbers, Rule
from rulec.ir.region import above, below
from rulec.passes.boxes import meet, members_by
from rulec.passes.declared import moved_box
from rulec.passes.flatten import Floats
from rulec.review.lint.directions import Direction, Step, order_note, tell
from rulec.review.lint.findings import Check, Finding, unchecked
from rulec.review.lint.subject import Subject
from rulec.review.lint.sweep import Sweep
from rulec.review.lint.trends import SIGNS, Case, Move, Trends
from rulec.review.rule_list import RuleList

_SUSPECTS, _SUSPECTS_PER_MOVE = 60, 12
_MOST_SIGNS = 4
"""The parts of formulas by whose signs the rows are divided. Each makes four times the cases."""
_MARGIN = 1e-3


def breaches(subject: Subject, direction: Direction) -> Iterator[Finding | str]:
    """The findings, and notes on how the direction was understood."""
    if direction.input not in subject.read:
        return
    if len(direction.levels) > 2:
        yield order_note(subject.head.outputs[direction.output], direction)
    yield from _search(subject, direction)
    if direction.tied:
        ties = _search(subject, direction._replace(seeks_ties=True))
        steps = (each for each in ties if each.check is Check.MONOTONE)
        yield from (replace(each, check=Check.UNCHECKED) for each in islice(steps, 1))


def _search(subject: Subject, direction: Direction) -> Iterator[Finding]:
    trends = Trends(subject.head, direction.input)
    if subject.is_table and not trends.dependents:
        yield from _in_rules(subject, direction)
        return
    suspects: list[Box] = []
    if subject.is_table:
        suspects = list(islice(_suspects(subject, direction, trends, {}), _SUSPECTS))
        if not suspects:
            return
    if subject.model:
        sweep = Sweep(subject, direction)
        yield from (found := list(sweep.breaches(suspects)))
        if any(each.is_error for each in found):
            return
        if found and suspects and all(_is_negative(box, sweep.unsigned) for box in suspects):
            return
    name = word(subject.inputs[direction.input].name)
    cause = "it moves through derived inputs" if subject.is_table else "this is an ensemble"
    how = "was only tried on sample rows" if subject.model else "could not be checked"
    yield unchecked(f"the direction of {name} {how}, and is not proved: {cause}", is_error=False)


def _is_negative(box: Box, inputs: list[int]) -> bool:
    return any(at in box and box[at].spans and box[at].spans[-1][1] < 0 for at in inputs)


def _in_rules(subject: Subject, direction: Direction) -> Iterator[Finding]:
    """Any breach has a step of one double, so compare the table with itself moved by that."""
    index = direction.input
    present = {index: Numbers(((-math.inf, math.inf),))}
    for pair, box in _against(subject, direction, Move(present, present, (index,), 1)):
        cut, ids = box[index].spans[0][0], (pair[0].id, pair[1].id)
        outcomes = [rule.outcome.values[direction.output] for rule in pair]
        step = Step((cut, above(cut)), outcomes, _risks(direction, [*pair]))
        others = {at: region for at, region in box.items() if at != index}
        yield Finding(
            Check.MONOTONE,
            f"{tell(subject.head, direction, step)} ({' to '.join(map(word, ids))})",
            rules=ids,
            line=subject.line("rule", ids[1]),
            example=subject.example(others) if others else None,
        )


def _suspects(subject: Subject, direction: Direction, trends: Trends, case: Case) -> Iterator[Box]:
    """Rows where the direction may be breached. If there are none, it is proved.

    Derived inputs are taken to be free but for their trends, so a suspect may hold no breach.
    """
    found = chain.from_iterable(
        islice(_suspects_of(subject, direction, move), _SUSPECTS_PER_MOVE)
        for move in trends.moves(case)
    )
    if len(case) == min(len(trends.steady), _MOST_SIGNS):
        yield from found
    elif next(found, None) is not None:
        part = trends.steady[len(case)]
        for sign in SIGNS:
            yield from _suspects(subject, direction, trends, {**case, part: sign})


def _suspects_of(subject: Subject, direction: Direction, move: Move) -> Iterator[Box]:
    for _, box in _against(subject, direction, move):
        if move.trend is None or move.axes == (direction.input,):
            yield box
        else:  # No row need give a ratio the very double at its cut, so ask for either side.
            (axis,) = move.axes
            cut = box[axis].spans[0][0]
            margin = _MARGIN * max(abs(cut), _MARGIN)
            for span in ((cut - margin, cut), (above(cut), cut + margin)):
                yield {**box, axis: Numbers((span,))}


def _against(
    subject: Subject, direction: Direction, move: Move
) -> Iterator[tuple[tuple[Rule, Rule], Box]]:
    """The pairs of rules between which the move goes against the direction, each with some rows.

    The table after the move is put on the same axes as before it. For a step, its cuts shift by
    one double. For a jump, the inputs that change get axes of their own.
    """
    count = len(subject.inputs)

    def moved(box: Box) -> Box:
        if move.trend:
            return moved_box(box, {move.axes[0]: below})
        return {at + count * (at in move.axes): region for at, region in box.items()}

    before, after = _restricted(subject, move.before, dict), _restricted(subject, move.after, moved)
    if not (before.rules and after.rules):
        return
    sign = direction.sign * (move.trend or 1)
    ours, theirs = (
        list(map(tuple, (sign * _risks(direction, [*each.rules])).tolist()))
        for each in (before, after)
    )
    alike = members_by(theirs)
    for low, high in before.pairs(after, lambda place: ~alike[ours[place]]):
        if any(map(gt, ours[low], theirs[high])) and (area := before.shared(low, after, high)):
            box = {at: region for at, region in area.sample.items() if at < count}
            yield (before.rules[low], after.rules[high]), box


def _restricted(subject: Subject, within: Box, change: Callable[[Box], Box]) -> RuleList:
    table, rules, ranks = subject.rules, [], []
    allowed = {at: region & subject.inputs[at].domain for at, region in within.items()}
    for rule, rank in zip(table.rules, table.ranks, strict=True) if all(allowed.values()) else ():
        if (box := meet(rule.box, allowed)) and all((box := change(box)).values()):
            rules.append(rule._replace(box=box))
            ranks.append(rank)
    return RuleList(rules, ranks, subject.inputs * 2)


def _risks(direction: Direction, rules: list[Rule]) -> Floats:
    outcomes = np.array([rule.outcome.values[direction.output] for rule in rules])
    chances = np.array([rule.outcome.probabilities[direction.output] for rule in rules])
    return direction.risks(outcomes, chances)
