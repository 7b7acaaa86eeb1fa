"""Guards: the splits that keep a monotone direction true where a formula would turn it round.

`Debt / Income` is missing at an income of zero and negative below, so a tree would take those
rows for its best. A guard gives them, ahead of any split on the ratio, the worst leaf that they
could reach. Guards are ordinary splits, so every target and rule table has them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulec.ir import Leaf, Node, NumberSplit, Stats, Tree
from rulec.ir.region import below
from rulec.ir.tree import relink, successors
from rulec.passes.flatten import Floats, Ints

UNGUARDED = -1
CUTS = (0.0, below(0.0))
"""A guard's split is just above zero or just below it."""


class Guard(NamedTuple):
    input: int
    cut: float
    takes_low: bool
    """Whether it takes the values up to the cut, and not those above. It leaves missing ones."""
    side: int
    """1 if its rows get the leaf with the highest value, -1 for the lowest.

    Of two classes, the value is the last one's share.
    """

    def split(self, guarded: int, others: int, stats: Stats | None) -> NumberSplit:
        children = (guarded, others) if self.takes_low else (others, guarded)
        return NumberSplit(self.input, (self.cut,), children, others, stats)


def first_guards(guards: Sequence[Guard], columns: Sequence[Floats]) -> Ints:
    """For each row, the place of the first guard that takes it, or `UNGUARDED`."""
    found = np.full(len(columns[0]), UNGUARDED)
    for place, guard in reversed(list(enumerate(guards))):
        column = columns[guard.input]
        found[column <= guard.cut if guard.takes_low else column > guard.cut] = place
    return found


def with_guards(
    tree: Tree,
    guards: Sequence[Guard],
    needs_them: Callable[[int], bool],
    counted: Sequence[Stats] = (),
) -> Tree:
    """Put the guards above the first node on each path that `needs_them`.

    `counted` is what training saw in each guard's leaf, if that is at the root.
    """
    nodes = list(tree.nodes)
    tops: dict[int, int] = {}
    pending = [0]
    while pending:
        if needs_them(at := pending.pop()):
            tops[at] = _stack(nodes, at, guards, counted)
        elif not isinstance(node := nodes[at], Leaf):
            pending += successors(node)

    def expand(at: int) -> tuple[Node, Mapping[int, int]]:
        if isinstance(node := nodes[at], Leaf):
            return node, {}
        moved = tops if at < len(tree.nodes) else {}
        node = relink(node, {child: moved.get(child, child) for child in successors(node)})
        return node, {child: child for child in successors(node)}

    return Tree.grow(tops.get(0, 0), expand)


def above_splits_on(tree: Tree, guards: Sequence[Guard], inputs: Collection[int]) -> Tree:
    """For a tree of an ensemble, whose other splits should still count for a guarded row."""
    tested = [None if isinstance(node, Leaf) else node.input for node in tree.nodes]
    return with_guards(tree, guards, lambda at: tested[at] in inputs)


def _stack(nodes: list[Node], top: int, guards: Sequence[Guard], counted: Sequence[Stats]) -> int:
    """Append the guards' nodes, leading to `top`, and give the place of the first."""
    leaves, pending = [], [top]
    while pending:
        if isinstance(node := nodes[pending.pop()], Leaf):
            leaves.append(node)
        else:
            pending += successors(node)
    for place, guard in reversed(list(enumerate(guards))):
        extreme = (max if guard.side > 0 else min)(leaves, key=lambda leaf: leaf.values[-1])
        own, rest = counted[place] if counted else Stats(0), nodes[top].stats or Stats(0)
        counts = tuple(a + b for a, b in zip(own.counts, rest.counts, strict=False))
        nodes.append(Leaf(extreme.values, own))
        nodes.append(guard.split(len(nodes) - 1, top, Stats(own.rows + rest.rows, counts, 0.0)))
        top = len(nodes) - 1
    return top


def guard_leaves(tree: Tree, values: Mapping[int, float]) -> dict[int, int]:
    """The leaves that guards at the top of a tree lead to, each with its side.

    They are told by their shape: a cut at zero, and a leaf with the highest or lowest of `values`.
    """
    sides, found = {min(values.values()): -1, max(values.values()): 1}, {}
    node = tree.nodes[0]
    while isinstance(node, NumberSplit) and node.cuts:
        ends = ((node.cuts[0], node.children[0]), (node.cuts[-1], node.children[-1]))
        taken = [
            child
            for cut, child in ends
            if cut in CUTS and child != node.missing and values.get(child) in sides
        ]
        if not taken:
            break
        found[taken[0]] = sides[values[taken[0]]]
        rest, *others = (child for child in successors(node) if child != taken[0])
        if others:
            break
        node = tree.nodes[rest]
    return found
