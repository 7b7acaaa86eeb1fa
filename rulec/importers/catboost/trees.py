"""CatBoost's trees. A row goes right where a test is true."""

from collections.abc import Sequence

import numpy as np

from rulec.errors import RulecError
from rulec.importers.catboost.categories import Document
from rulec.importers.catboost.features import Test
from rulec.importers.linked import Fork, check_fields, linked_tree
from rulec.ir import Leaf, Stats, Tree

_SPLITS = ("FloatFeature", "OneHotFeature", "OnlineCtr")


def symmetric_tree(tree: Document, tests: Sequence[Test]) -> Tree:
    """Every node of a level has the same test, and test `i` sets bit `i` of the leaf's number."""
    check_fields(tree, ("leaf_values", "leaf_weights", "splits"))
    levels = [_test(split, tests) for split in tree["splits"] or ()][::-1]
    leaves = np.array(tree["leaf_values"], dtype=float).reshape(1 << len(levels), -1).tolist()
    weights = tree.get("leaf_weights") or [None] * len(leaves)

    def node_at(link: int) -> Leaf | Fork:
        if (place := link - len(leaves)) >= 0:
            return Leaf(tuple(leaves[place]), _weighing(weights[place]))
        return *levels[link.bit_length() - 1], 2 * link, 2 * link + 1, None

    return linked_tree(1, node_at)


def nested_tree(root: Document, tests: Sequence[Test]) -> Tree:
    nodes = [root]

    def node_at(link: int) -> Leaf | Fork:
        check_fields(node := nodes[link], ("left", "right", "split", "value", "weight"))
        if "value" in node:
            values = np.array(node["value"], dtype=float, ndmin=1).tolist()
            return Leaf(tuple(values), _weighing(node.get("weight")))
        nodes.extend((node["left"], node["right"]))
        return *_test(node["split"], tests), len(nodes) - 2, len(nodes) - 1, None

    return linked_tree(0, node_at)


def _weighing(weight: float | None) -> Stats | None:
    return None if weight is None else Stats(0, weight=max(float(weight), 0.0))


def _test(split: Document, tests: Sequence[Test]) -> Test:
    if split["split_type"] not in _SPLITS:
        raise RulecError(f"rulec does not know the split {split['split_type']!r}; upgrade rulec")
    return tests[split["split_index"]]
