"""From a flat table of rules to a tree, which proves on the way that exactly one rule matches."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from rulec.errors import RulecError
from rulec.formats.notation import Notation
from rulec.ir import (
    Categories,
    CategorySplit,
    Feature,
    Leaf,
    Node,
    Numbers,
    NumberSplit,
    Region,
    Split,
    Tree,
)
from rulec.ir.region import above
from rulec.passes.paths import Box

MAX_GROWTH = 1000
"""A table is refused if its tree needs more than this many nodes per rule."""

Cells = int
"""A set of an input's cells, one bit each."""

_State = tuple[list[int], dict[int, Cells]]
"""The rules that can still match, and the cells that the path allows for the inputs it tests."""


class Rule(NamedTuple):
    name: str
    box: Box
    leaf: Leaf


def tree_of_rules(rules: Sequence[Rule], inputs: Sequence[Feature]) -> Tree:
    regions: dict[int, set[Region]] = {}
    for rule in rules:
        for index, region in rule.box.items():
            regions.setdefault(index, set()).add(region)
    axes = {index: _Axis(index, inputs[index], found) for index, found in regions.items()}
    allowed = [{i: axes[i].cells[region] for i, region in rule.box.items()} for rule in rules]
    budget = iter(range(MAX_GROWTH * (len(rules) + 1)))

    def described(path: dict[int, Cells]) -> str:
        return Notation().conjunction(inputs, {i: axes[i].region(c) for i, c in path.items()})

    def expand(state: _State) -> tuple[Node, Mapping[int, _State]]:
        live, path = state
        if not live:
            raise RulecError(f"no rule matches where {described(path)}")
        if next(budget, None) is None:
            raise RulecError("its rules cut across each other too much to be compiled as one tree")
        choice = _choose([allowed[rule] for rule in live], path, axes)
        if choice is None and len(live) > 1:
            both = f"{rules[live[0]].name} and {rules[live[1]].name}"
            raise RulecError(f"{both} both match where {described(path)}")
        if choice is None:
            return rules[live[0]].leaf, {}
        index, left = choice
        here = path.get(index, axes[index].domain)
        return axes[index].split(left, here), {
            side: (
                [r for r in live if allowed[r].get(index, cells) & cells],
                {**path, index: cells},
            )
            for side, cells in enumerate((here & left, here & ~left))
        }

    root: _State = list(range(len(rules))), {}
    return Tree.grow(root, expand)


def _choose(
    live: Sequence[Mapping[int, Cells]], path: Mapping[int, Cells], axes: Mapping[int, "_Axis"]
) -> tuple[int, Cells] | None:
    """An input and the cells to send left; None if every live rule covers the whole path.

    A split that divides no rule is best, and a table that came from a tree always has one.
    """
    for index in live[0] if len(live) > 1 else ():
        if all(index in rule for rule in live):
            here = path.get(index, axes[index].domain)
            groups = _connected({rule[index] & here for rule in live})
            if len(groups) > 1:
                return index, reduce(or_, groups[: len(groups) // 2])
    for rule in live:
        for index, cells in rule.items():
            if path.get(index, axes[index].domain) & ~cells:
                return index, cells
    return None


def _connected(sets: Iterable[Cells]) -> list[Cells]:
    """Join the sets that overlap, and order the results by their first cell."""
    groups: list[Cells] = []
    seen = 0
    for cells in sorted(sets, key=int.bit_count, reverse=True):
        overlaps, seen = cells & seen, seen | cells
        if overlaps:
            cells = reduce(or_, (group for group in groups if group & cells), cells)
            groups = [group for group in groups if not group & cells]
        groups.append(cells)
    return sorted(groups, key=lambda cells: cells & -cells)


def _runs(cells: Cells) -> list[tuple[int, int]]:
    """The first and last cell of each run."""
    edges, found = cells ^ (cells << 1), []
    while edges:
        found.append((edges & -edges).bit_length() - 1)
        edges &= edges - 1
    return [(first, end - 1) for first, end in zip(found[::2], found[1::2], strict=True)]


class _Axis:
    """One input's values in cells that no rule tells apart. The last cell is the missing value."""

    def __init__(self, index: int, feature: Feature, regions: set[Region]) -> None:
        self.index, self.feature = index, feature
        self.cuts = sorted({c for r in regions if isinstance(r, Numbers) for c in r.cuts()})
        self.missing = 2 << (feature.unseen_code or len(self.cuts))
        self.cells = {region: self._cells(region) for region in regions}
        self.domain = self._cells(feature.domain)

    def _cells(self, region: Region) -> Cells:
        cells = self.missing * region.missing
        if isinstance(region, Categories):
            return cells + sum(1 << code for code in region.codes)
        for low, high in region.spans:
            cells += (2 << bisect_left(self.cuts, high)) - (1 << bisect_left(self.cuts, low))
        return cells

    def region(self, cells: Cells) -> Region:
        runs, missing = _runs(cells & ~self.missing), bool(cells & self.missing)
        if self.feature.categories is not None:
            return Categories(frozenset(c for a, b in runs for c in range(a, b + 1)), missing)
        spans = [
            (
                above(self.cuts[first - 1]) if first else -math.inf,
                self.cuts[last] if last < len(self.cuts) else math.inf,
            )
            for first, last in runs
        ]
        return Numbers(tuple(spans), missing)

    def split(self, left: Cells, here: Cells) -> Split:
        """A split that sends the cells of `left` to child 0 and the others of `here` to child 1."""
        sides = here & left, here & ~left
        missing = int(not sides[0] & self.missing)
        if self.feature.categories is not None:
            rest = int(not sides[0] >> self.feature.unseen_code & 1)
            listed = self.region(sides[1 - rest])
            assert isinstance(listed, Categories)
            return CategorySplit(self.index, (listed.codes,), (1 - rest, rest), missing)
        runs = sorted(
            (last, side) for side in (0, 1) for _, last in _runs(sides[side] & ~self.missing)
        )
        ends = [run for run, after in pairwise(runs) if run[1] != after[1]]
        children = (*(side for _, side in ends), runs[-1][1])
        return NumberSplit(
            self.index, tuple(self.cuts[last] for last, _ in ends), children, missing
        )
