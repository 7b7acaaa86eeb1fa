"""A scikit-learn tree. It casts inputs to float32, and tests `x <= t` against a double."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from rulec.errors import RulecError
from rulec.importers.floats import through_float32
from rulec.importers.folding.columns import Column, or_missing
from rulec.importers.folding.maps import FINITE, at_most, points
from rulec.importers.linked import Fork, check_fields, linked_tree, set_bits
from rulec.importers.registry import ESTIMATORS, known_class
from rulec.importers.source import refuses
from rulec.ir import Leaf, Node, NumberSplit, Stats, Tree
from rulec.passes.flatten import Floats

_FIELDS = """left_child right_child feature threshold impurity n_node_samples
weighted_n_node_samples missing_go_to_left split_kind left_cat_bitset""".split()
_BY_SET = 1
"""The `split_kind` of a set of categories. Lower kinds are cuts and leaves."""


def structure(member: Any, *, alone: bool = False) -> Any:
    """The `tree_` of an ensemble's member, once it is known to be safe to follow."""
    known = known_class(ESTIMATORS, member, ("predict", "apply"))
    if not (known and known.__name__.startswith("DecisionTree")):
        raise RulecError(f"its members are {type(member).__name__}; fit it with decision trees")
    if not alone and getattr(member, "_preprocessor", None) is not None:
        raise RulecError("each of its trees encodes categories itself; put an encoder before it")
    tree = member.tree_
    if not 0 < tree.node_count <= tree.capacity:
        raise RulecError("a tree's node count is damaged")
    check_fields(tree.__getstate__()["nodes"].dtype.names, _FIELDS)
    check_links(
        tree.children_left != -1,
        tree.children_left,
        tree.children_right,
        tree.feature,
        member.n_features_in_,
    )
    return tree


def check_links(is_split: Any, left: Any, right: Any, feature: Any, width: int) -> None:
    """scikit-learn follows these unchecked, and a file may hold anything."""
    splits = np.flatnonzero(is_split)
    children = np.array([left[splits], right[splits]], dtype=np.int64)
    forward = (children > splits).all() and (children < len(is_split)).all()
    if not (forward and len(np.unique(children)) == children.size == len(is_split) - 1):
        raise RulecError("its nodes do not form a tree")
    if not ((feature[splits] >= 0) & (feature[splits] < width)).all():
        raise RulecError("a split reads a feature that does not exist")


def convert_tree(tree: Any, values: Floats, inputs: Any = None, say: float | None = 1.0) -> Tree:
    """`values` has a row for each node. `inputs` are the columns that the tree was given.

    Its gains are scaled to add up to `say`, which is its part in `feature_importances_`.
    """
    is_leaf = tree.children_left == -1
    columns = (
        tree.feature if inputs is None else np.take(inputs, np.where(is_leaf, 0, tree.feature)),
        through_float32(tree.threshold),
        tree.children_left,
        tree.children_right,
        np.where(tree.missing_go_to_left, tree.children_left, tree.children_right),
    )
    leaves = map(tuple, values.reshape(len(values), -1)[is_leaf].tolist())
    nodes: list[Node] = []
    fields = zip(*(each.tolist() for each in columns), _statistics(tree, say), strict=True)
    for index, cut, left, right, missing, stats in fields:
        if left == -1:
            nodes.append(Leaf(next(leaves), stats))
        elif cut == math.inf:  # This splits off the missing values alone.
            nodes.append(NumberSplit(index, (), (left,), right, stats))
        else:
            nodes.append(NumberSplit(index, (cut,), (left, right), missing, stats))
    stored = tree.__getstate__()["nodes"]
    if "split_kind" in stored.dtype.names and stored["split_kind"].max() >= _BY_SET:
        return _with_sets(nodes, stored)
    return Tree(tuple(nodes))


def _statistics(tree: Any, say: float | None) -> list[Stats]:
    weights, is_leaf = tree.weighted_n_node_samples, tree.children_left == -1
    with np.errstate(all="ignore"):
        impurity = weights * tree.impurity / weights[0]
        gains = impurity - impurity[tree.children_left] - impurity[tree.children_right]
        gains = np.where(is_leaf | ~np.isfinite(gains), 0, gains)
    if say is not None and gains.sum() > 0:
        gains *= say / gains.sum()
    at_leaf = cache(lambda rows, weight: Stats(rows, weight=None if weight == rows else weight))
    columns = is_leaf, tree.n_node_samples, np.nan_to_num(weights).clip(min=0), gains
    return [
        at_leaf(rows, weight) if leaf else Stats(rows, (), gain)
        for leaf, rows, weight, gain in zip(*(each.tolist() for each in columns), strict=True)
    ]


def _with_sets(nodes: Sequence[Node], stored: Any) -> Tree:
    """`nodes` took every split for a cut."""
    if stored["split_kind"].max() > _BY_SET:
        raise RulecError("splits categories at random, by a hash; put an encoder before it")

    def node_at(link: int) -> Leaf | Fork:
        if isinstance(node := nodes[link], Leaf):
            return node
        each = stored[link]
        missing = bool(each["missing_go_to_left"])
        if each["split_kind"] == _BY_SET:
            left = points([*map(float, set_bits(each["left_cat_bitset"])), *[math.nan] * missing])
        else:
            left = at_most(float(through_float32(each["threshold"][None])[0]), missing=missing)
        return node.input, left, int(each["left_child"]), int(each["right_child"]), node.stats

    return linked_tree(0, node_at)


def require_numbers(
    method: Callable[[Any], Any], columns: Sequence[Column], is_sparse: bool
) -> None:
    """Whether a missing value is taken depends on the release, settings and sparsity, so ask."""
    row = np.full((1, len(columns)), np.nan)
    accepted = or_missing(FINITE, not refuses(method, sparse.csr_matrix(row) if is_sparse else row))
    for column in columns:
        column.require(accepted)
