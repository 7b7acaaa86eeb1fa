"""scikit-learn's trees and forests.

They cast inputs to float32 and test `x <= t` against a double. A forest adds its trees' class
fractions from zero, divides by their number, and then takes the first largest.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import sklearn

from rulec.importers.estimator_source import estimator_source, on_one_thread
from rulec.importers.imported import Imported, as_labels, finish, numeric_features, sum_names
from rulec.importers.links import FLOAT32_MAX, through_float32
from rulec.ir import Ensemble, Expr, Leaf, Model, Name, Node, NumberSplit, Output, Stats, Tree, call
from rulec.passes.flatten import Floats


def import_forest(estimator: Any) -> Imported:
    """A lone tree is a forest of one."""
    members = getattr(estimator, "estimators_", [estimator])
    class_lists = _class_lists(estimator)
    widths = [len(classes) or 1 for classes in class_lists]
    trees = [convert_tree(each.tree_, _values(each.tree_, widths)) for each in members]
    names = sum_names(sum(widths))
    means: list[Expr] = [Name(n) / len(members) if len(members) > 1 else Name(n) for n in names]

    outputs, remaining = [], iter(means)
    for name, classes, width in zip(sum_names(len(widths), "y"), class_lists, widths, strict=True):
        own = tuple(next(remaining) for _ in range(width))
        outputs.append(
            Output(name, call("argmax", *own), classes, own) if classes else Output(name, own[0])
        )
    features = numeric_features(
        getattr(estimator, "feature_names_in_", None),
        estimator.n_features_in_,
        required=not _takes_missing(estimator),
    )
    ensemble = Ensemble(names, (0.0,) * len(names), tuple(trees))
    model = Model(features, (ensemble,), tuple(outputs), tuple(means))
    name = f"scikit-learn {sklearn.__version__}"
    return finish(model, estimator_source(estimator, model, name, limit=FLOAT32_MAX))


def convert_tree(tree: Any, values: Floats) -> Tree:
    """`tree` is a `tree_`, and `values` has a row for each of its nodes."""
    stats = cache(Stats)
    columns = (
        tree.feature,
        through_float32(tree.threshold),
        tree.children_left,
        tree.children_right,
        np.where(tree.missing_go_to_left, tree.children_left, tree.children_right),
        tree.n_node_samples,
    )
    leaves = iter(values[tree.children_left < 0].tolist())
    nodes: list[Node] = []
    for feature, cut, left, right, missing, rows in zip(
        *(c.tolist() for c in columns), strict=True
    ):
        if left < 0:
            nodes.append(Leaf(tuple(next(leaves)), stats(rows)))
        elif cut == math.inf:  # This splits off the missing values alone.
            nodes.append(NumberSplit(feature, (), (left,), right, stats(rows)))
        else:
            nodes.append(NumberSplit(feature, (cut,), (left, right), missing, stats(rows)))
    return Tree(tuple(nodes))


def _class_lists(estimator: Any) -> list[tuple[Any, ...]]:
    if not hasattr(estimator, "classes_"):
        return [()] * estimator.n_outputs_
    several = estimator.n_outputs_ > 1
    return [as_labels(each) for each in (estimator.classes_ if several else [estimator.classes_])]


def _values(tree: Any, widths: Sequence[int]) -> Floats:
    return np.hstack([tree.value[:, output, :width] for output, width in enumerate(widths)])


def _takes_missing(estimator: Any) -> bool:
    """This depends on the release, the criterion and the constraints, so ask."""
    try:
        with on_one_thread():
            estimator.predict(np.full((1, estimator.n_features_in_), np.nan))
    except ValueError:
        return False
    return True
