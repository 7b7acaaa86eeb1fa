"""Rules in order of priority, and the rows that rules of two such lists both decide."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rulec.ir import Box, Feature, Rule
from rulec.passes.boxes import BoxIndex, Members, meet, places, remainder, trimmed


class Area(NamedTuple):
    """The rows of `box` that match none of the rules in `unless`. There is at least one."""

    box: Box
    unless: list[str]
    sample: Box
    """A part of it."""


class RuleList:
    def __init__(
        self, rules: Sequence[Rule], ranks: Sequence[int], inputs: Sequence[Feature]
    ) -> None:
        self.rules, self.ranks, self.inputs = rules, ranks, inputs

    @cached_property
    def index(self) -> BoxIndex:
        return BoxIndex([rule.box for rule in self.rules])

    def ahead(self, place: int, box: Box) -> list[Rule]:
        """The rules that win over the one at `place` somewhere in `box`."""
        earlier = (1 << bisect_left(self.ranks, self.ranks[place])) - 1
        return [self.rules[at] for at in places(earlier and self.index.meeting(box) & earlier)]

    def decided_by(self, place: int) -> Area | None:
        box = self.rules[place].box
        return _area(box, self.ahead(place, box), self.inputs)

    def parts_decided_by(self, place: int) -> Iterator[Box]:
        """Disjoint boxes that hold all the rows which the rule decides."""
        box = self.rules[place].box
        return remainder(box, [each.box for each in self.ahead(place, box)], self.inputs)

    def pairs(
        self, other: "RuleList", among: Callable[[int], Members]
    ) -> Iterator[tuple[int, int]]:
        """The places of rules whose conditions meet. `among` gives each of ours its candidates."""
        for place, rule in enumerate(self.rules):
            if wanted := among(place):
                yield from ((place, at) for at in places(other.index.meeting(rule.box) & wanted))

    def reaching(self, box: Box) -> Members:
        """The rules that meet `box`, down to the first that matches all of it."""
        met = self.index.meeting(box)
        covering = (at for at in places(met) if meet(box, self.rules[at].box) == box)
        return met & ((2 << next(covering, len(self.rules))) - 1)

    def shared(
        self,
        place: int,
        other: "RuleList",
        other_place: int,
        within: Box | None = None,
        unless: Sequence[Rule] = (),
    ) -> Area | None:
        """The rows that our rule and theirs both decide: of those `within`, and not in `unless`."""
        box = meet(self.rules[place].box, other.rules[other_place].box)
        if box is None or (within and (box := meet(box, within)) is None):
            return None
        ahead = [*self.ahead(place, box), *other.ahead(other_place, box), *unless]
        return _area(box, ahead, self.inputs)


def _area(box: Box, ahead: Sequence[Rule], inputs: Sequence[Feature]) -> Area | None:
    if not ahead:
        return Area(box, [], box)
    if (found := trimmed(box, dict(enumerate(rule.box for rule in ahead)), inputs)) is None:
        return None
    box, left = found[0], [ahead[at] for at in found[1]]
    sample = next(remainder(box, [rule.box for rule in left], inputs), None)
    return None if sample is None else Area(box, [*dict.fromkeys(r.id for r in left)], sample)
