"""A tree as `if ... else if ... else`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from rulec.ir import Feature, Leaf, Node, Region, Tree
from rulec.ir.tree import successors
from rulec.passes.flatten import Flat
from rulec.passes.paths import branches, chained

Outcome = TypeVar("Outcome")

_READABLE_LEAVES = 128
_READABLE_COMPARISONS = 320
_SPARE_LEVELS = 6
"""How deep a preference may make branches nest. SQL Server allows 10 levels."""


class Choice(NamedTuple, Generic[Outcome]):
    """Take the first arm whose condition holds, else `otherwise`. A leaf has no arms."""

    arms: "list[tuple[str, Choice[Outcome]]]"
    otherwise: Outcome


def outcomes(choice: Choice[Outcome]) -> Iterator[Outcome]:
    """Those of all its leaves."""
    for _, then in choice.arms:
        yield from outcomes(then)
    yield choice.otherwise


def is_readable(flat: Flat) -> bool:
    """Whether this is one tree, small enough for a person to read and the JVM to compile."""
    listed = sum(len(flat.regions[each][1].spans) for each in flat.region[flat.region >= 0])
    small = len(flat.leaves) <= _READABLE_LEAVES and len(flat.cut) + listed <= _READABLE_COMPARISONS
    return len(flat.root) == 1 and small


def nest(
    tree: Tree,
    inputs: Sequence[Feature],
    condition: Callable[[int, Region], str],
    outcome: Callable[[int, Leaf], Outcome],
    prefer: Callable[[Region, Node], tuple[int, ...]] | None = None,
    spare_levels: int = _SPARE_LEVELS,
) -> Choice[Outcome]:
    """Arrange `tree`, spelling each region of an input and each numbered leaf as told.

    The child that would nest deepest continues its parent's chain of arms. Nesting then stays
    under log2(leaves) however deep the tree is; SQLite 3.40 parses only 18 levels.

    Where that leaves a choice, or nesting is shallow, `prefer` ranks the children for that place.
    """
    nodes = tree.nodes
    nesting = [0] * len(nodes)
    for index in reversed(range(len(nodes))):
        if not isinstance(node := nodes[index], Leaf):
            *others, deepest = sorted(nesting[child] for child in successors(node))
            nesting[index] = max(deepest, max(others, default=0) + 1)

    def arrange(index: int, level: int) -> Choice[Outcome]:
        arms = []
        while not isinstance(node := nodes[index], Leaf):
            choices = branches(node, inputs[node.input])
            depths = [nesting[child] for child, _ in choices]
            deepest = max(depths)
            is_shallow = prefer and level + deepest < spare_levels
            ranks = {
                place: (prefer(region, nodes[child]) if prefer else (), depths[place], place)
                for place, (child, region) in enumerate(choices)
                if is_shallow or depths[place] == deepest
            }
            choices.append(choices.pop(max(ranks, key=ranks.__getitem__)))
            arms += [
                (condition(node.input, r), arrange(child, level + 1))
                for child, r in chained(choices)
            ]
            index = choices[-1].child
        return Choice(arms, outcome(index, node))

    return arrange(0, 1)
