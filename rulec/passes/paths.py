"""Which values lead where: the regions of a split's branches, and of whole paths."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rulec.ir import (
    Box,
    Categories,
    Feature,
    Leaf,
    Model,
    Numbers,
    NumberSplit,
    Region,
    Split,
    Stats,
    Tree,
)
from rulec.ir.region import Span, above
from rulec.ir.tree import successors

Restrict = Callable[[int, Region], Region]
"""Cuts an input's region down to the values that a target can be given."""


class Branch(NamedTuple):
    child: int
    region: Region


class Step(NamedTuple):
    split: int
    input: int
    region: Region
    child: int


def unrestricted(index: int, region: Region) -> Region:
    return region


def is_plain(split: NumberSplit) -> bool:
    """Whether it is just `x <= cut`, with missing values on one of its sides."""
    children = split.children
    return len(children) == 2 and children[0] != children[1] and split.missing in children


def branches(split: Split, feature: Feature) -> list[Branch]:
    """The children that some value reaches, each with all the values that do."""
    missing = None if feature.required else split.missing
    found: list[Branch]
    if isinstance(split, NumberSplit) and is_plain(split):
        (cut,), (left, right) = split.cuts, split.children
        return [
            Branch(left, Numbers(((-math.inf, cut),), left == missing)),
            Branch(right, Numbers(((above(cut), math.inf),), right == missing)),
        ]
    if isinstance(split, NumberSplit):
        spans: dict[int, list[Span]] = {child: [] for child in successors(split)}
        low, previous = -math.inf, None
        for high, child in zip((*split.cuts, math.inf), split.children, strict=True):
            spans[child].append((spans[child].pop()[0] if child == previous else low, high))
            low, previous = above(high), child
        found = [Branch(c, Numbers(tuple(each), c == missing)) for c, each in spans.items()]
    else:
        codes: dict[int, frozenset[int]] = dict.fromkeys(successors(split), frozenset())
        rest = frozenset(range(feature.unseen_code)).difference(*split.groups)
        for group, child in zip((*split.groups, rest), split.children, strict=True):
            codes[child] |= group
        if not feature.refuses_unseen:
            child = split.missing if feature.unseen == "missing" else split.children[-1]
            codes[child] |= {feature.unseen_code}
        found = [Branch(c, Categories(each, c == missing)) for c, each in codes.items()]
    return [branch for branch in found if branch.region]


def chained(choices: Sequence[Branch]) -> list[Branch]:
    """Tests for `if ... else if ...`, leaving out the last branch, which needs none.

    What an earlier test took cannot arrive, so `2 < x <= 5` after `x <= 2` becomes `x <= 5`.
    """
    tests: list[Branch] = []
    taken = Numbers(())
    for child, region in choices[:-1]:
        if isinstance(region, Numbers):
            taken = Numbers((taken | region).spans, region.missing)
            if len(taken.cuts()) < len(region.cuts()):
                region = taken
        tests.append(Branch(child, region))
    return tests


def narrowed(
    split: Split, inputs: Sequence[Feature], box: Box, restrict: Restrict = unrestricted
) -> dict[int, Box]:
    """The children that some value in `box` reaches, each with the part of `box` that does."""
    index, earlier = split.input, box.get(split.input)
    boxes: dict[int, Box] = {}
    for child, region in branches(split, inputs[index]):
        if left := restrict(index, region if earlier is None else region & earlier):
            boxes[child] = {**box, index: left}
    return boxes


def reachable(
    tree: Tree, inputs: Sequence[Feature], restrict: Restrict = unrestricted
) -> Iterator[tuple[int, Box]]:
    """Each node that some row reaches, depth first, with the box of those rows."""
    pending: list[tuple[int, Box]] = [(0, {})]
    while pending:
        index, box = pending.pop()
        yield index, box
        if not isinstance(node := tree.nodes[index], Leaf):
            pending += reversed(narrowed(node, inputs, box, restrict).items())


def path_of(tree: Tree, inputs: Sequence[Feature], values: Iterable[float]) -> list[Step]:
    """The way of a row of encoded inputs. It ends early at a value that has no answer."""
    steps, at, row = list[Step](), 0, list(values)
    while not isinstance(node := tree.nodes[at], Leaf):
        found = (b for b in branches(node, inputs[node.input]) if row[node.input] in b.region)
        if (taken := next(found, None)) is None:
            break
        steps.append(Step(at, node.input, taken.region, at := taken.child))
    return steps


def cuts_by_input(model: Model) -> dict[int, set[float]]:
    cuts: dict[int, set[float]] = {}
    for node in (node for tree in model.trees for node in tree.nodes):
        if isinstance(node, NumberSplit):
            cuts.setdefault(node.input, set()).update(node.cuts)
    return cuts


def two_way(index: int, left: Numbers, stats: Stats | None = None) -> NumberSplit:
    """The split that sends `left` to child 0, and every other value to child 1."""
    cuts = tuple(cut for cut in left.cuts() if cut > -math.inf)
    first = int((cuts[0] if cuts else 0.0) not in left)
    children = tuple((first + place) % 2 for place in range(len(cuts) + 1))
    return NumberSplit(index, cuts, children, int(not left.missing), stats)
