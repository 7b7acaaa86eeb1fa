"""Gradient boosting, plain and with histograms: a base, then each tree in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.folding.maps import at_most, points
from rulec.importers.linked import Fork, check_fields, linked_tree, set_bits
from rulec.importers.links import binary, largest, regression, sigmoid, softmax
from rulec.importers.registry import transform
from rulec.importers.sklearn.trees import check_links, convert_tree, require_numbers, structure
from rulec.ir import Expr, Leaf, Output, Stats, Tree, call
from rulec.ir.model import as_labels

_FIELDS = """value count feature_idx num_threshold missing_go_to_left left right gain depth is_leaf
bin_threshold is_categorical bitset_idx""".split()


def gradient(estimator: Any, table: Table, into: Assembly) -> Head:
    init = estimator.init_
    constant = type(init).__name__.startswith("Dummy") and init.strategy not in (
        "stratified",
        "uniform",
    )
    if not (constant or init == "zero"):
        raise RulecError(f"it starts from a {type(init).__name__}; fit it with init=None")
    columns = into.inputs.of(estimator, table)
    by_score = [
        [
            convert_tree(each, estimator.learning_rate * each.value, say=None)
            for each in map(structure, members)
        ]
        for members in estimator.estimators_.T
    ]
    require_numbers(estimator.predict, columns, table.sparse)
    (base,) = estimator._raw_predict_init(np.zeros((1, len(columns)), dtype=np.float32))
    scores = [into.add(trees, columns, [b])[0] for trees, b in zip(by_score, base, strict=True)]
    raw = getattr(estimator, "decision_function", estimator.predict)
    return Head(_outputs(estimator, scores, ">=", into), tuple(scores), raw)


def histogram(estimator: Any, table: Table, into: Assembly) -> Head:
    """Its inputs stay doubles. An inner encoder numbers the categories and moves them first."""
    columns = into.inputs.of(estimator, table)
    if estimator._preprocessor is not None:
        columns = transform(estimator._preprocessor, Table(columns), into).columns or ()
    scores = [
        into.add(
            [_predictor(each[k], len(columns)) for each in estimator._predictors], columns, [b]
        )[0]
        for k, b in enumerate(estimator._baseline_prediction.ravel())
    ]
    return Head(_outputs(estimator, scores, ">", into), tuple(scores), estimator._raw_predict)


def _predictor(predictor: Any, width: int) -> Tree:
    nodes = predictor.nodes
    check_fields(nodes.dtype.names, _FIELDS)
    check_links(nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], width)
    records = [dict(zip(nodes.dtype.names, each, strict=True)) for each in nodes.tolist()]

    def node_at(link: int) -> Leaf | Fork:
        node = records[link]
        if node["is_leaf"]:
            return Leaf((node["value"],), Stats(node["count"]))
        if node["is_categorical"]:
            codes = set_bits(predictor.raw_left_cat_bitsets[node["bitset_idx"]])
            left = points([*map(float, codes), *[np.nan] * node["missing_go_to_left"]])
        else:
            left = at_most(node["num_threshold"], missing=bool(node["missing_go_to_left"]))
        stats = Stats(node["count"], gain=node["gain"])
        return node["feature_idx"], left, node["left"], node["right"], stats

    return linked_tree(0, node_at)


def _outputs(estimator: Any, scores: Sequence[Expr], op: str, into: Assembly) -> tuple[Output, ...]:
    """`op` compares a lone score with zero: the two estimators differ on a score of exactly 0."""
    link, (score, *_) = type(estimator._loss.link).__name__, scores
    classes = as_labels(getattr(estimator, "classes_", ()))
    if len(classes) == 1:
        return (Output("y", 0.0, classes),)
    if link in ("IdentityLink", "LogLink"):
        return regression([score if link == "IdentityLink" else call("exp", score)])
    if link in ("LogitLink", "HalfLogitLink"):
        chance = sigmoid(score if link == "LogitLink" else 2 * score)
        return (binary(call(op, score, 0), chance, classes, into),)
    if link == "MultinomialLogit":
        return (largest(scores, softmax(scores, into), classes),)
    raise RulecError(f"rulec does not know the link {link} of its loss; fit it with another loss")
