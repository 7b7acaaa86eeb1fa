"""Rows on which a wrong turn at a split would lead to a leaf that says something else.

Take `age <= 30`, with `income <= 50 -> A, else B` on its left and `B` on its right. A row with age
30 and income 60 gets B on either side, so it would not notice a moved threshold. The search walks
both sides together, and finds that a row needs an income of at most 50.
"""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from rulec.ir import Box, Categories, Leaf, Numbers, Region, Split, Tree
from rulec.ir.region import holds
from rulec.passes.boxes import Members, TooIntricateError
from rulec.passes.paths import narrowed, reachable
from rulec.verification.probes.knockouts import KnockOuts
from rulec.verification.probes.space import Space, nearest, only

_CATEGORIES_PER_BRANCH = 64
_STEPS, _STEPS_FOR_MISSING = 300, 60
"""For each search; and for one that lacks only a turn for the missing value."""
_SPARE_STEPS, _SHARE = 60_000, 16
"""Thorough searches share these. Each may use a sixteenth of what is left."""
_SPARE_CELLS = 3_000_000
"""A step can add a row, so a model with many inputs gets only this many steps times inputs."""

Branch = tuple[int, int]
"""A tree's number, and that of a node below its root."""


class Turn(NamedTuple):
    branch: Branch
    """The branch that the row should take."""
    rival: int
    """The node that a faulty target might go to instead."""
    input: int
    row: list[float]
    """For a derived input, it holds the value that is wanted."""
    box: Box
    """The rows that reach the same two leaves."""
    leaves: tuple[int, int] | None
    """The nodes of the right one and the wrong one. None if no two were found that differ."""


class TurnFinder:
    """Each search looks for a turn for each value at the split's edges.

    A `thorough` one goes on to every other pair of leaves that differ, while its steps last.
    Targets keep a copy of a tree for each result, and one pair may not show in all of them. A
    `quick` one only visits each branch.
    """

    def __init__(
        self,
        space: Space,
        knockouts: KnockOuts | None = None,
        *,
        thorough: bool = False,
        quick: bool = False,
    ) -> None:
        self.space, self.knockouts = space, knockouts
        self.steps = 0 if quick else _STEPS
        self.spare = min(_SPARE_STEPS, _SPARE_CELLS // len(space.typical)) if thorough else 0
        self.undecided: set[Branch] = set()
        """The branches whose search was cut short."""

    def every_turn(self, *, in_order: bool = False) -> Iterator[Turn]:
        """Where trees are asked `in_order`, the rows for one must pass the knock-outs above it."""
        space = self.space
        for number, tree in enumerate(space.model.trees):
            above = self.knockouts.above(number) if self.knockouts and in_order else 0
            for index, box in reachable(tree, space.model.inputs, space.restrict):
                if not isinstance(node := tree.nodes[index], Leaf):
                    yield from self._of_split(number, tree, node, box, above)

    def some_turns(self, splits: int) -> Iterator[Turn]:
        """Those of about `splits` splits, along paths that are random but the same each time."""
        model, draw = self.space.model, Random(0)
        if len(self.space.evaluator.flat.cut) <= splits:
            yield from self.every_turn()
            return
        trees = list(enumerate(model.trees))
        while splits > 0:
            (number, tree), index = draw.choice(trees), 0
            box: Box = {}
            while (splits := splits - 1) > 0 and not isinstance(node := tree.nodes[index], Leaf):
                yield from self._of_split(number, tree, node, box, 0)
                index, box = draw.choice(list(narrowed(node, model.inputs, box).items()))

    def _of_split(
        self, number: int, tree: Tree, split: Split, box: Box, above: Members
    ) -> Iterator[Turn]:
        live = narrowed(split, self.space.model.inputs, box, self.space.restrict)
        children, index = list(live), split.input
        for place, child in enumerate(children):
            wanted = _edges(live[child][index], box.get(index))
            neighbours = {*children[max(place - 1, 0) : place + 2], children[-1]} - {child}
            for rival in sorted(neighbours):
                start = Turn((number, child), rival, index, [], live[child], None)
                try:
                    yield from self._search(tree, start, wanted, above)
                except TooIntricateError:
                    self.undecided.add(start.branch)

    def _search(
        self, tree: Tree, start: Turn, wanted: list[float], above: Members
    ) -> Iterator[Turn]:
        index, inputs, restrict = start.input, self.space.model.inputs, self.space.restrict
        pending, steps, has_turn = [(start.branch[1], start.rival, start.box)], 0, False
        thorough = self.spare // _SHARE
        while pending and steps < thorough + self._steps_for(wanted, has_turn):
            steps += 1
            right, wrong, box = pending.pop()
            inside = [value for value in wanted if value in box[index]]
            is_choosy = has_turn and steps > thorough
            if is_choosy and not inside:
                self.undecided.add(start.branch)
                continue
            one, other = tree.nodes[right], tree.nodes[wrong]
            if not isinstance(one, Leaf):
                below = _leaves_last(tree, narrowed(one, inputs, box, restrict))
                pending += [(child, wrong, part) for child, part in below]
            elif not isinstance(other, Leaf):
                below = _leaves_last(tree, narrowed(other, inputs, box, restrict))
                pending += [(right, child, part) for child, part in below]
            elif (one.values, one.linear, one.id) != (other.values, other.linear, other.id):
                pair = start._replace(box=box, leaves=(right, wrong))
                is_enough = inside and steps > thorough
                for turn in self._placed(pair, inside if is_enough else None, above):
                    has_turn, value = True, turn.row[index]
                    wanted = [each for each in wanted if not _is_same(each, value)]
                    yield turn
        self.spare -= min(steps, thorough)
        if pending:
            self.undecided.add(start.branch)
        for value in wanted:  # These show nothing, but they still visit the branch.
            yield self._at(start, value, above) or self._with_row(start, start.box, value)

    def _steps_for(self, wanted: list[float], has_turn: bool) -> int:
        """A missing value may follow a very deep tree to its end, from every split on the way."""
        if has_turn and len(wanted) == 1 and math.isnan(wanted[0]):
            return min(self.steps, _STEPS_FOR_MISSING)
        return self.steps if wanted else 0

    def _placed(self, pair: Turn, values: list[float] | None, above: Members) -> Iterator[Turn]:
        """A turn for each value; by default, for each end of the pair's region."""
        index, region = pair.input, pair.box[pair.input]
        if self.knockouts and self.knockouts.take_all(pair.box, above):
            return
        if values is None and isinstance(region, Numbers):
            ends = (end for span in region.spans for end in self.space.ends(index, span))
            values = [*dict.fromkeys(ends), *([math.nan] if region.missing else [])]
        for value in _edges(region, None) if values is None else values:
            turn = self._at(pair, value, above)
            if turn is None and isinstance(region, Numbers) and not math.isnan(value):
                # A knock-out hides this end, but a threshold that moved further would show.
                others = (cells := self.space.cells[index].ravel())[holds(region, cells)]
                in_order = others[np.argsort(np.abs(others / 2 - value / 2))].tolist()
                turn = next(filter(None, (self._at(pair, v, above) for v in in_order)), None)
            if turn:
                yield turn

    def _at(self, turn: Turn, value: float, above: Members) -> Turn | None:
        """None if the knock-outs take every row with that value."""
        part: Box | None = turn.box
        if self.knockouts:
            pinned = {**turn.box, turn.input: only(turn.box[turn.input], value)}
            part = self.knockouts.avoid(pinned, above)
        return None if part is None else self._with_row(turn, part, value)

    def _with_row(self, turn: Turn, box: Box, value: float) -> Turn:
        row = self.space.row_in(box)
        row[turn.input] = value
        return turn._replace(row=row)


def _edges(region: Region, before: Region | None) -> list[float]:
    """The values at which a split parts `region` from the rest of `before`."""
    if isinstance(region, Categories):
        values = [*map(float, sorted(region.codes)[-_CATEGORIES_PER_BRANCH:])]
    else:
        old = {
            -math.inf,
            math.inf,
            *(end for span in (before.spans if before else ()) for end in span),
        }
        values = [*dict.fromkeys(e for span in region.spans for e in span if e not in old)]
        values = values or ([nearest(region, 0.0)] if region.spans else [])
    return [*values, math.nan] if region.missing else values


def _leaves_last(tree: Tree, boxes: dict[int, Box]) -> list[tuple[int, Box]]:
    """The search takes the last first, and a leaf is the quickest way to a pair."""
    return sorted(boxes.items(), key=lambda each: isinstance(tree.nodes[each[0]], Leaf))


def _is_same(one: float, other: float) -> bool:
    return one == other or (math.isnan(one) and math.isnan(other))
