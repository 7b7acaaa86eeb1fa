"""Getting a probe past the knock-outs, which would otherwise answer before its rule is asked."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from rulec.ir import Box, Call, Leaf, Model
from rulec.ir.formula import names_in, parts
from rulec.passes.boxes import BoxIndex, Members, TooIntricateError, meet, places, remainder
from rulec.passes.paths import reachable
from rulec.verification.probes.space import Space, only

_STEPS = 1000
"""For one search. There are thousands of them, and one that gives up costs only coverage."""


class KnockOuts:
    """The rules of a policy that are kept as trees of their own, as boxes of the rows they match.

    A policy that fits one tree has none, since each path of that tree already passes the others.
    """

    def __init__(self, space: Space, flags: Collection[str]) -> None:
        """`flags` are the sums that are above zero where one matches."""
        self._space, self._boxes = space, list[Box]()
        self._before = [0]
        """For each tree, how many of the boxes belong to earlier trees."""
        model = space.model
        for ensemble in model.ensembles:
            for tree in ensemble.trees:
                if ensemble.sums[0] in flags:
                    self._boxes += [
                        box
                        for at, box in reachable(tree, model.inputs, space.restrict)
                        if isinstance(leaf := tree.nodes[at], Leaf) and leaf.values[0] > 0
                    ]
                self._before.append(len(self._boxes))

    def __bool__(self) -> bool:
        return bool(self._boxes)

    def above(self, tree: int) -> Members:
        """Those that are asked before a tree is."""
        return (1 << self._before[tree]) - 1

    def avoid(self, box: Box, required: Members) -> Box | None:
        """A part of `box` whose row passes the `required` knock-outs, and the others if it can.

        None if every row of `box` is knocked out.
        """
        with suppress(TooIntricateError):
            if (part := self._avoid(box, required, also_others=True)) is not None:
                return part
        return self._avoid(box, required)

    def take_all(self, box: Box, required: Members) -> bool:
        return bool(required) and self._avoid(box, required) is None

    def _avoid(self, box: Box, required: Members, *, also_others: bool = False) -> Box | None:
        """Only the knock-outs that a row is seen to hit enter the search, which keeps it small."""
        space, hit, part = self._space, list[Box](), box
        while True:
            pairs = zip(space.model.inputs, space.row_in(part), strict=True)
            point = {index: only(each.domain, value) for index, (each, value) in enumerate(pairs)}
            new = [
                self._boxes[place]
                for place in places(self._index.meeting(point))
                if required >> place & 1
                or (also_others and not self._covers(self._boxes[place], box))
            ]
            if not new:
                return part
            hit += new
            for left in remainder(box, hit, space.model.inputs, _STEPS + len(hit)):
                part = {index: space.restrict(index, region) for index, region in left.items()}
                if all(part.values()):
                    break
            else:
                return None

    def _covers(self, outer: Box, inner: Box) -> bool:
        return meet(inner, outer) == inner

    @cached_property
    def _index(self) -> BoxIndex:
        return BoxIndex(self._boxes)


def match_flags(model: Model) -> set[str]:
    """The sums that are 1 where a knock-out matches: those that the choice of the rule tests."""
    choice = parts([model.rule.value] if model.rule else [])
    return names_in(each for each in choice if isinstance(each, Call) and each.op == ">")
