"""Inputs that are declared to be integers, or to have so many decimals.

Their values lie on steps, so all the cuts between two neighbouring steps mean the same.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from rulec.errors import RulecError, located, unknown
from rulec.ir import Box, Feature, Numbers, Policy, Region
from rulec.ir.region import above, below
from rulec.ir.validate import check_feature
from rulec.passes.grid import EXACT, Axis

Move = Callable[[float], float]
"""From a cut to the one that takes its place. It keeps cuts in order."""


def declare(features: Sequence[Feature], types: Mapping[str, str]) -> tuple[Feature, ...]:
    """`types` gives some features' types, as a rule table spells them."""
    named = {each.name: each for each in features}
    for name, kind in types.items():
        if name not in named:
            raise unknown("input", name, named)
        with located(f"the input {name!r}"):
            named[name] = replace(named[name], decimals=_decimals(kind))
            check_feature(named[name])
    return tuple(named.values())


def _decimals(kind: str) -> int | None:
    if not (found := re.fullmatch(r"number|integer|decimal\((\d{1,3})\)", kind.replace(" ", ""))):
        raise RulecError(
            f"unknown type {kind!r}; choose number, integer, or one such as decimal(2)"
        )
    return None if found[0] == "number" else int(found[1] or 0)


def steps_around(cut: float, decimals: int) -> tuple[float, float]:
    """The last step that `x <= cut` admits, and the first that it does not."""
    scale = 10.0**decimals
    if abs(cut) * scale >= EXACT / 8:
        return cut, above(cut)
    step = Axis(scale).floor(cut)
    return step / scale, (step + 1) / scale


def moved(region: Region, move: Move) -> Region:
    assert isinstance(region, Numbers)
    spans = [
        (
            low if low == -math.inf else above(move(below(low))),
            high if high == math.inf else move(high),
        )
        for low, high in region.spans
    ]
    return Numbers(tuple(span for span in spans if span[0] <= span[1]), region.missing) | Numbers(
        ()
    )


def moved_box(box: Box, moves: Mapping[int, Move]) -> Box:
    """Some of its regions may come out empty."""
    if moves.keys().isdisjoint(box):
        return box
    return {i: moved(region, moves[i]) if i in moves else region for i, region in box.items()}


def move_cuts(policy: Policy, moves: Mapping[int, Move]) -> Policy:
    """A rule that is left with no rows is dropped."""
    tables = []
    for table in policy.tables:
        rules = (rule._replace(box=moved_box(rule.box, moves)) for rule in table.rules)
        tables.append(replace(table, rules=tuple(r for r in rules if all(r.box.values()))))
    return replace(policy, tables=tuple(tables))


def cuts_of(boxes: Iterable[Box], index: int) -> list[float]:
    regions = {box[index] for box in boxes if index in box}
    return sorted({cut for each in regions if isinstance(each, Numbers) for cut in each.cuts()})


def shared_cuts(boxes: Sequence[Box], inputs: Sequence[Feature]) -> dict[int, Move]:
    """Moves each of the boxes' cuts to the highest between the same two steps.

    After that, every region of a declared input holds a step or is empty.
    """
    return {
        index: mover(cuts_of(boxes, index), feature.decimals)
        for index, feature in enumerate(inputs)
        if feature.decimals is not None
    }


def mover(cuts: Sequence[float], decimals: int) -> Move:
    """Moves a cut to the highest of `cuts` between the same two steps, or else to the shortest."""
    highest = {steps_around(cut, decimals): cut for cut in cuts}

    @cache
    def move(cut: float) -> float:
        last, first = steps = steps_around(cut, decimals)
        shortest = below(first) if len(repr(first)) < len(repr(last)) else last
        return highest.get(steps, shortest)

    return move


def lies_on_step(cut: float, decimals: int) -> bool:
    """Whether it is `x <= step` or `x < step`."""
    last, first = steps_around(cut, decimals)
    return cut in (last, below(first))
