"""Trees: flat tuples of nodes, so that no depth overflows a stack."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

State = TypeVar("State")


class Candidate(NamedTuple):
    """The best split of one input at a node."""

    input: str
    gain: float
    """The fall in the node's impurity."""
    ratio: float | None = None
    """C4.5's gain ratio."""


class Stats(NamedTuple):
    """What training saw at a node. It never affects a prediction."""

    rows: int
    """0 if the library did not count them."""
    counts: tuple[int, ...] = ()
    """Rows per class, unweighted."""
    gain: float | None = None
    """A split's part in its input's importance."""
    weight: float | None = None
    """What a leaf's rows weighed, if that is not their number."""
    candidates: tuple[Candidate, ...] = ()
    """The split's own input, and then the best of the others."""


class Linear(NamedTuple):
    """A leaf's `constant + weight * input + ...`, added from the left."""

    constant: float
    terms: tuple[tuple[int, float], ...]
    """Pairs of input and weight."""


class Leaf(NamedTuple):
    values: tuple[float, ...]
    """One for each sum of the ensemble."""
    stats: Stats | None = None
    id: str | None = None
    linear: Linear | None = None
    """Takes the place of the one value, unless an input that it reads is missing."""


class NumberSplit(NamedTuple):
    """Takes the first child with `x <= cut`, else the last. A child may be named twice."""

    input: int
    cuts: tuple[float, ...]
    children: tuple[int, ...]
    missing: int
    """The node that a missing value goes to."""
    stats: Stats | None = None


class CategorySplit(NamedTuple):
    """Takes the child whose group holds the category's code, else the last."""

    input: int
    groups: tuple[frozenset[int], ...]
    children: tuple[int, ...]
    missing: int
    stats: Stats | None = None


Split = NumberSplit | CategorySplit
Node = Leaf | NumberSplit | CategorySplit


def successors(split: Split) -> list[int]:
    """The nodes directly under `split`, each once, in order."""
    return list(dict.fromkeys((*split.children, split.missing)))


def relink(split: Split, moved: Mapping[int, int]) -> Split:
    """The same split, leading to `moved[child]` in place of each child."""
    children = tuple(moved[child] for child in split.children)
    return split._replace(children=children, missing=moved[split.missing])


@dataclass(frozen=True, slots=True)
class Tree:
    """The root comes first. Every other node has one parent, which comes before it."""

    nodes: tuple[Node, ...]

    @staticmethod
    def grow(root: State, expand: Callable[[State], tuple[Node, Mapping[int, State]]]) -> Tree:
        """Build a tree depth first.

        `expand` gives the node for a state. A split may number its children as it likes: the
        mapping gives the state of each.
        """
        nodes: list[Node] = []
        places: list[dict[int, int]] = []
        pending: list[tuple[State, dict[int, int], int]] = [(root, {}, 0)]
        while pending:
            state, siblings, key = pending.pop()
            siblings[key] = len(nodes)
            node, states = expand(state)
            nodes.append(node)
            children: dict[int, int] = {}
            places.append(children)
            if not isinstance(node, Leaf):
                pending += [(states[child], children, child) for child in successors(node)[::-1]]
        return Tree(
            tuple(
                node if isinstance(node, Leaf) else relink(node, children)
                for node, children in zip(nodes, places, strict=True)
            )
        )

    @property
    def leaves(self) -> Sequence[Leaf]:
        return [node for node in self.nodes if isinstance(node, Leaf)]

    @property
    def depth(self) -> int:
        depths = [0] * len(self.nodes)
        for index, node in enumerate(self.nodes):
            if not isinstance(node, Leaf):
                for child in successors(node):
                    depths[child] = depths[index] + 1
        return max(depths)
