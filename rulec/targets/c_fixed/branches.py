"""Trees as `if ... else`: the fastest form, and the one that people can read."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from rulec.ir import Categories, Feature, Leaf, Model, Node, Region, Tree
from rulec.ir.tree import successors
from rulec.layouts.branches import Choice, Outcome, nest
from rulec.passes.grid import Grid, Run
from rulec.targets.c_fixed.columns import integer
from rulec.targets.curly import Constants, wrapped

_SPARE_LEVELS = 24
"""C99 promises 127 levels of blocks, and an `if` with braces takes two."""
_MAX_DEPTH = 200
"""Compilers recurse on a chain of `else if`, so a deeper tree is always a table."""


@dataclass(frozen=True)
class Conditions:
    """Regions of an input, as conditions on the row `x`."""

    model: Model
    grid: Grid
    constants: Constants
    missing: str
    """The name of the integer that stands for a missing value."""
    held: frozenset[int] = frozenset()
    """The inputs that have a local copy."""

    def spell(self, index: int, region: Region) -> str:
        feature, subject = self.model.features[index], self.subject(index)
        if isinstance(region, Categories) and not self.grid.floats:
            return self._membership(subject, feature, region)
        tests = [self._run(subject, run) for run in self.grid.runs(index, feature, region)]
        return " || ".join(f"({t})" if "&&" in t and len(tests) > 1 else t for t in tests)

    def branch(self, index: int, region: Region) -> str:
        """A row that lacks a required value has no answer, so it goes whichever way is shorter."""
        ways = [region]
        if self.model.features[index].required and self.grid.reserves_missing:
            ways.append(replace(region, missing=True))
        return wrapped(min((self.spell(index, each) for each in ways), key=len))

    def subject(self, index: int) -> str:
        return f"x{index}" if index in self.held else f"x[{self.constants.inputs[index].name}]"

    def _membership(self, subject: str, feature: Feature, region: Categories) -> str:
        names = [constant.name for constant in self.constants.categories[feature.name]]
        inverted = feature.unseen_code in region.codes
        listed = [name for code, name in enumerate(names) if (code in region.codes) != inverted]
        if region.missing != inverted and self.grid.reserves_missing:
            listed.append(self.missing)
        op, joiner = ("!=", " && ") if inverted else ("==", " || ")
        return joiner.join(f"{subject} {op} {name}" for name in listed) or str(int(inverted))

    def _run(self, subject: str, run: Run) -> str:
        (low, high), (least, most), missing = run, self.grid.limits, self.grid.missing
        if low == high:
            return f"{subject} == {self.missing if low == missing else integer(low)}"
        tests = [] if low == least else [f"{subject} >= {integer(low)}"]
        tests += [] if high == most else [f"{subject} <= {integer(high)}"]
        if missing in (low - 1, high + 1):
            tests[0 if missing == low - 1 else -1] = f"{subject} != {self.missing}"
        return " && ".join(tests) or "1"

    def choice(self, tree: Tree, outcome: Callable[[int, Leaf], Outcome]) -> Choice[Outcome]:
        """The common side comes first: the other may be out of a short jump's reach."""

        def rarity(_: Region, node: Node) -> tuple[int, ...]:
            return (-node.stats.rows if node.stats else 0,)

        return nest(tree, self.model.inputs, self.branch, outcome, rarity, _SPARE_LEVELS)

    def code(self, choice: Choice[Outcome]) -> int:
        """About the most bytes that the conditions of `choice` take on a Cortex-M0+."""
        comparison = (
            {8: 8, 16: 14, 32: 12, 64: 32}[self.grid.bits]
            + 2 * self.grid.signed
            + 5 * bool(self.held)
        )
        if len(self.model.features) * self.grid.bits > 256 * min(self.grid.bits // 8, 4):
            comparison += 6  # A load reaches only so far.
        arms = (
            len(re.findall("[<>=!]=", test)) * comparison + self.code(then)
            for test, then in choice.arms
        )
        return sum(arms)


def can_branch(trees: Iterable[Tree]) -> bool:
    return all(tree.depth <= _MAX_DEPTH for tree in trees)


def split_off_rare(tree: Tree, share: float, first: int) -> tuple[Tree, list[Tree]]:
    """The subtrees that under `share` of rows reach, and the rest with their numbers for leaves."""
    nodes, rare = tree.nodes, list[Tree]()
    rows = [1.0] * len(nodes)
    for index, node in reversed(list(enumerate(nodes))):
        if not isinstance(node, Leaf):
            rows[index] = sum(rows[child] for child in successors(node))
        elif node.stats:
            rows[index] = node.stats.rows + 0.5
    itself = {index: index for index in range(len(nodes))}

    def expand(index: int) -> tuple[Node, dict[int, int]]:
        if isinstance(node := nodes[index], Leaf) or rows[index] >= share * rows[0]:
            return node, itself
        rare.append(Tree.grow(index, lambda each: (nodes[each], itself)))
        return Leaf((first + len(rare) - 1,), node.stats), {}

    return Tree.grow(0, expand), rare
