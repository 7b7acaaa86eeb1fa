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
from rulec.importers.folding.maps import FINITE
from rulec.importers.linked import check_fields
from rulec.importers.registry import ESTIMATORS, known_class
from rulec.importers.source import refuses
from rulec.ir import Leaf, Node, NumberSplit, Stats, Tree
from rulec.passes.flatten import Floats

_FIELDS = """left_child right_child feature threshold impurity n_node_samples
weighted_n_node_samples missing_go_to_left""".split()


def structure(member: Any) -> Any:
    """The `tree_` of an ensemble's member, once it is known to be safe to follow."""
    known = known_class(ESTIMATORS, member, ("predict", "apply"))
    if not (known and known.__name__.startswith("DecisionTree")):
        raise RulecError(f"its members are {type(member).__name__}; fit it with decision trees")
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


def convert_tree(tree: Any, values: Floats, inputs: Any = None) -> Tree:
    """`values` has a row for each node. `inputs` are the columns that the tree was given."""
    stats, is_leaf = cache(Stats), tree.children_left == -1
    columns = (
        tree.feature if inputs is None else np.take(inputs, np.where(is_leaf, 0, tree.feature)),
        through_float32(tree.threshold),
        tree.children_left,
        tree.children_right,
        np.where(tree.missing_go_to_left, tree.children_left, tree.children_right),
        tree.n_node_samples,
    )
    leaves = map(tuple, values.reshape(len(values), -1)[is_leaf].tolist())
    nodes: list[Node] = []
    for index, cut, left, right, missing, rows in zip(*(c.tolist() for c in columns), strict=True):
        if left == -1:
            nodes.append(Leaf(next(leaves), stats(rows)))
        elif cut == math.inf:  # This splits off the missing values alone.
            nodes.append(NumberSplit(index, (), (left,), right, stats(rows)))
        else:
            nodes.append(NumberSplit(index, (cut,), (left, right), missing, stats(rows)))
    return Tree(tuple(nodes))


def require_numbers(
    method: Callable[[Any], Any], columns: Sequence[Column], is_sparse: bool
) -> None:
    """Whether a missing value is taken depends on the release, settings and sparsity, so ask."""
    row = np.full((1, len(columns)), np.nan)
    accepted = or_missing(FINITE, not refuses(method, sparse.csr_matrix(row) if is_sparse else row))
    for column in columns:
        column.require(accepted)
