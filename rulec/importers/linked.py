"""Building a tree from a library's linked nodes, whose links may be damaged."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from rulec.errors import RulecError
from rulec.ir import Leaf, Node, Numbers, Stats, Tree
from rulec.passes.paths import two_way

TESTED_RELEASES = (
    "a release that rulec is tested with "
    "(scikit-learn 1.6 to 1.10, XGBoost 2.1 to 3.4, LightGBM 4.5 to 4.7, CatBoost 1.2)"
)

Fork = tuple[int, Numbers, int, int, Stats | None]
"""An input, its values that go left, the left and right links, and statistics."""


def linked_tree(root: int, node_at: Callable[[int], Leaf | Fork]) -> Tree:
    seen: set[int] = set()

    def expand(link: int) -> tuple[Node, Mapping[int, int]]:
        if link in seen:
            raise RulecError(f"its nodes do not form a tree: {link} is reached twice")
        seen.add(link)
        if isinstance(node := node_at(link), Leaf):
            return node, {}
        index, goes_left, left, right, stats = node
        if index < 0:
            raise IndexError(f"the feature {index}")
        return two_way(index, goes_left, stats), {0: left, 1: right}

    return Tree.grow(root, expand)


def check_fields(found: Iterable[str], known: Collection[str]) -> None:
    """A field that a later release adds may change what a tree predicts."""
    if strange := sorted(set(found).difference(known)):
        raise RulecError(
            f"its trees have the field {strange[0]!r}, which rulec does not know; "
            f"upgrade rulec, or train with {TESTED_RELEASES}"
        )


def set_bits(words: Sequence[int]) -> list[int]:
    """The members of a bit set held in 32-bit words."""
    bits = np.unpackbits(np.array(words, dtype="<u4").view(np.uint8), bitorder="little")
    members: list[int] = np.flatnonzero(bits).tolist()
    return members
