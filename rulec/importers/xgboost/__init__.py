"""XGBoost: its scikit-learn wrappers, its boosters, and its JSON and UBJSON files.

A wrapper and a booster predict differently from the same trees. The wrapper stops at the best
round of early stopping, knows its `missing` marker, and rounds DART's leaves in its own way.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.registry import note_if_installed
from rulec.importers.source import Labelled
from rulec.importers.xgboost.features import read_columns
from rulec.importers.xgboost.objectives import CLASSIFYING, make_outputs, margin
from rulec.importers.xgboost.trees import Singles, convert_tree, leaf_width
from rulec.importers.xgboost.ubjson import read_ubjson
from rulec.ir import Expr

Document = Mapping[str, Any]


def wrapper(estimator: Any, table: Table, into: Assembly) -> Head:
    document = read_ubjson(bytes(estimator.get_booster().save_raw("ubj")))
    missing = math.nan if estimator.missing is None else float(estimator.missing)
    classifies = hasattr(estimator, "predict_proba")
    head = _read(document, table, into, classifies=classifies, wrapped=True, missing=missing)
    if classifies and estimator.n_classes_ == 2 and estimator.objective == "multi:softprob":
        raise RulecError(
            "with multi:softprob and two classes it gives no labels; use binary:logistic"
        )
    return replace(head, raw=partial(estimator.predict, output_margin=True))


def booster(fitted: Any, table: Table, into: Assembly) -> Head:
    document = read_ubjson(bytes(fitted.save_raw("ubj")))
    return _as_booster(document, lambda: fitted, table, into, wrapped=False)


def saved(document: Document, content: bytes, into: Assembly) -> Head:
    """A file that a wrapper saved predicts as that wrapper does once it has loaded the file."""
    note_if_installed("xgboost", into)
    reopened = cache(lambda: import_module("xgboost").Booster(model_file=bytearray(content)))
    wrapped = "scikit_learn" in document["learner"]["attributes"]
    return _as_booster(document, reopened, Table(), into, wrapped=wrapped)


def _as_booster(
    document: Document, fitted: Callable[[], Any], table: Table, into: Assembly, *, wrapped: bool
) -> Head:
    learner = document["learner"]
    objective = learner["objective"]["name"]
    kind = (
        json.loads(learner["attributes"]["scikit_learn"]).get("_estimator_type")
        if wrapped
        else None
    )
    classifies = kind == "classifier" if kind else objective in CLASSIFYING
    head = _read(document, table, into, classifies=classifies, wrapped=wrapped)

    def ask(rows: Any, raw: bool = False) -> Any:
        if wrapped:
            rounds, kind = (0, _best_rounds(learner) or 0), "margin" if raw else "value"
            return fitted().inplace_predict(rows, iteration_range=rounds, predict_type=kind)
        matrix = import_module("xgboost").DMatrix(rows, enable_categorical=True)
        return fitted().predict(matrix, output_margin=raw)

    def softmax(rows: Any) -> Any:
        return import_module("scipy.special").softmax(ask(rows, raw=True), axis=1)

    values = softmax if classifies and objective == "multi:softmax" else ask
    stand_in = Labelled(values, head.outputs[0].classes, len(head.outputs))
    return replace(head, raw=partial(ask, raw=True), stand_in=stand_in)


def _best_rounds(learner: Document) -> int | None:
    best = learner["attributes"].get("best_iteration")
    return None if best is None else int(best) + 1


def _read(
    document: Document,
    table: Table,
    into: Assembly,
    *,
    classifies: bool,
    wrapped: bool,
    missing: float = math.nan,
) -> Head:
    learner = document["learner"]
    gradient, settings = learner["gradient_booster"], learner["learner_model_param"]
    if gradient["name"] not in ("gbtree", "dart"):
        raise RulecError(
            f"the booster {gradient['name']!r} has no trees; train with gbtree or dart"
        )
    model, objective = gradient.get("gbtree", gradient)["model"], learner["objective"]["name"]
    columns = read_columns(document, model, missing, table, into.inputs)
    width = max(int(settings["num_class"]), int(settings.get("num_target", 1)))
    bases = np.broadcast_to(json.loads(settings["base_score"]), width)
    bases = np.array([margin(objective, each) for each in bases], dtype=np.float32)

    rounds = _best_rounds(learner) if wrapped else None
    stored = model["trees"][: model["iteration_indptr"][rounds] if rounds else None]
    if not stored or len(model["trees"]) != int(model["gbtree_model_param"]["num_trees"]):
        raise RulecError("the XGBoost model lacks some of its trees; train or save it again")
    step, drops = leaf_width(stored[0]), gradient.get("weight_drop") or model.get("weight_drop")
    through_base = wrapped and gradient["name"] == "dart"  # Later releases have only gbtree.

    def weigh(number: int, base: Singles, leaves: Singles) -> Singles:
        if not drops:
            return leaves
        return ((base + leaves) - base if through_base else leaves) * np.float32(drops[number])

    scores: list[Expr] = []
    for first in range(0, width, step):
        base = bases[first : first + step]
        own = [number for number in range(len(stored)) if model["tree_info"][number] == first]
        trees = [convert_tree(stored[number], partial(weigh, number, base)) for number in own]
        scores += into.add(trees, columns, base.tolist(), "float32")
    return Head(make_outputs(objective, scores, classifies, into), tuple(scores), None, single=True)
