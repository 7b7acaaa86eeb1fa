"""Trees that are averaged: added from zero, divided by their number, and then the first largest."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from rulec.importers.assembly import Assembly, Head
from rulec.importers.decisions import cut_on
from rulec.importers.folding.columns import Column, Table, or_missing
from rulec.importers.folding.maps import FINITE
from rulec.importers.links import largest, regression
from rulec.importers.registry import transform
from rulec.importers.sklearn.trees import convert_tree, require_numbers, structure
from rulec.ir import Label, Output, Tree
from rulec.ir.model import as_labels
from rulec.passes.flatten import Flags, Floats


def tree(estimator: Any, table: Table, into: Assembly) -> Head:
    return forest(estimator, table, into, [estimator])


def forest(estimator: Any, table: Table, into: Assembly, members: Any = None) -> Head:
    class_lists = _class_lists(estimator, estimator.n_outputs_)
    trees = []
    for member in members or estimator.estimators_:
        each = structure(member, alone=member is estimator)
        values = [each.value[:, at, : len(classes) or 1] for at, classes in enumerate(class_lists)]
        trees.append(convert_tree(each, np.hstack(values)))
    return _average(estimator, trees, class_lists, table, into)


def bagging(estimator: Any, table: Table, into: Assembly) -> Head:
    """Each member has its own columns, and may not have seen every class."""
    (classes,) = class_lists = _class_lists(estimator, 1)
    trees = []
    for member, inputs in zip(estimator.estimators_, estimator.estimators_features_, strict=True):
        values = (each := structure(member)).value
        if classes:
            values = np.zeros((each.node_count, len(classes)))
            values[:, member.classes_] = each.value[:, 0]
        trees.append(convert_tree(each, values, inputs))
    return _average(
        estimator, trees, [classes] if classes else class_lists * each.n_outputs, table, into
    )


def isolation(estimator: Any, table: Table, into: Assembly) -> Head:
    """The raw score is the mean path length, normalised: `score_samples` is `-2 ** -score`."""
    from sklearn.ensemble._iforest import _average_path_length

    columns, trees = into.inputs.of(estimator, table), []
    subsampled = estimator._max_features != len(columns)
    for number, member in enumerate(estimator.estimators_):
        lengths = estimator._decision_path_lengths[number]
        lengths = lengths + estimator._average_path_length_per_tree[number] - 1.0
        inputs = estimator.estimators_features_[number] if subsampled else None
        trees.append(convert_tree(structure(member), lengths, inputs))
    require_numbers(estimator.predict, columns, table.sparse)
    (depth,) = into.add(trees, columns, [0.0])
    expected = float(len(trees) * _average_path_length([estimator._max_samples])[0])

    def is_outlier(depths: Floats) -> Flags:
        scores = depths / expected if expected else np.ones_like(depths)
        return np.asarray(-(2**-scores) - estimator.offset_ < 0)

    first, last = is_outlier(np.array([0.0, 1e12]))
    decision = float(not first) if first == last else cut_on(depth, is_outlier, 0.0, 1e12)
    return Head((Output("y", decision, (-1, 1)),), (depth / expected if expected else 1.0,), None)


def _class_lists(estimator: Any, outputs: int) -> list[tuple[Label, ...]]:
    if not hasattr(estimator, "classes_"):
        return [()] * outputs
    return [
        as_labels(each) for each in (estimator.classes_ if outputs > 1 else [estimator.classes_])
    ]


def _average(
    estimator: Any,
    trees: Sequence[Tree],
    class_lists: Sequence[tuple[Label, ...]],
    table: Table,
    into: Assembly,
) -> Head:
    columns = into.inputs.of(estimator, table)
    if getattr(estimator, "_preprocessor", None) is None:
        require_numbers(estimator.predict, columns, table.sparse)
    else:
        columns = _encoded(estimator, columns, into)
    sums = into.add(trees, columns, [0.0] * sum(len(classes) or 1 for classes in class_lists))
    means = tuple(each / len(trees) if len(trees) > 1 else each for each in sums)
    if not class_lists[0]:
        return Head(regression(means), means, estimator.predict)
    remaining = iter(means)
    shares = [[next(remaining) for _ in classes] for classes in class_lists]
    return Head(tuple(map(largest, shares, shares, class_lists)), means, estimator.predict_proba)


def _encoded(estimator: Any, columns: Sequence[Column], into: Assembly) -> tuple[Column, ...]:
    """With `categorical_features`, an inner encoder numbers those columns where they stand."""
    marked = estimator.is_categorical_
    words = Table(tuple(compress(columns, marked)))
    codes = iter(transform(estimator._categorical_encoder, words, into).columns or ())
    encoded = [next(codes) if mark else each for each, mark in zip(columns, marked, strict=True)]
    first, *_ = getattr(estimator, "estimators_", [estimator])
    for column in encoded:
        column.require(or_missing(FINITE, first._support_missing_values(np.zeros((1, 1)))))
    return tuple(encoded)
