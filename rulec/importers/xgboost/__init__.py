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
from rulec.importers.assembly import Assembly, Head, Replies
from rulec.importers.folding.columns import Table
from rulec.importers.registry import note_if_installed
from rulec.importers.source import Labelled
from rulec.importers.xgboost.features import read_columns
from rulec.importers.xgboost.objectives import CLASSIFYING, make_outputs, starting_margins
from rulec.importers.xgboost.trees import Singles, convert_tree, leaf_width
from rulec.importers.xgboost.ubjson import read_ubjson
from rulec.ir import Expr, Tree
from rulec.ir.model import as_labels
from rulec.ir.offsets import offset_tree
from rulec.passes.flatten import Floats
from rulec.passes.simplify import map_leaves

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

    def with_offsets(rows: Any, margins: Floats) -> Replies:
        given = {"base_margin": _squeezed(margins)}
        return Replies(
            estimator.predict(rows, **given),
            estimator.predict_proba(rows, **given) if classifies else None,
            estimator.predict(rows, output_margin=True, **given),
        )

    raw = partial(estimator.predict, output_margin=True)
    return replace(head, raw=raw, with_offsets=with_offsets)


def booster(fitted: Any, table: Table, into: Assembly) -> Head:
    document = read_ubjson(bytes(fitted.save_raw("ubj")))
    return _as_booster(document, lambda: fitted, table, into, None)


def saved(document: Document, content: bytes, into: Assembly) -> Head:
    """A file that a wrapper saved predicts as that wrapper did."""
    note_if_installed("xgboost", into)
    noted = document["learner"]["attributes"].get("scikit_learn")
    notes = None if noted is None else json.loads(noted)

    @cache
    def reopened() -> Any:
        library = import_module("xgboost")
        if notes and notes.get("_estimator_type") and head.outputs[0].classes:
            # XGBoost confirms that the file is a classifier, by refusing to load any other as one.
            library.XGBClassifier().load_model(bytearray(content))
        return library.Booster(model_file=bytearray(content))

    head = _as_booster(document, reopened, Table(), into, notes)
    return head


def _as_booster(
    document: Document,
    fitted: Callable[[], Any],
    table: Table,
    into: Assembly,
    notes: Document | None,
) -> Head:
    """`notes` is what a wrapper saved of itself: its kind, and before 2.0 all of its settings."""
    learner, wrapped, notes = document["learner"], notes is not None, notes or {}
    objective, kind = learner["objective"]["name"], notes.get("_estimator_type", notes.get("type"))
    classifies = kind.lower().endswith("classifier") if kind else objective in CLASSIFYING
    missing = math.nan if notes.get("missing") is None else float(notes["missing"])
    head = _read(document, table, into, classifies=classifies, wrapped=wrapped, missing=missing)
    first, *others = head.outputs
    if not others and len(names := as_labels(notes.get("classes_", ()))) == len(first.classes):
        head = replace(head, outputs=(replace(first, classes=names),))

    def ask(rows: Any, margins: Floats | None = None, *, raw: bool = False) -> Any:
        given = {"missing": missing, "base_margin": None if margins is None else _squeezed(margins)}
        if wrapped:
            rounds, kind = (0, _best_rounds(learner) or 0), "margin" if raw else "value"
            return fitted().inplace_predict(
                rows, iteration_range=rounds, predict_type=kind, **given
            )
        matrix = import_module("xgboost").DMatrix(rows, enable_categorical=True, **given)
        return fitted().predict(matrix, output_margin=raw)

    def labelled(margins: Floats | None = None) -> Labelled:
        def values(rows: Any) -> Any:
            if classifies and objective == "multi:softmax":
                return import_module("scipy.special").softmax(ask(rows, margins, raw=True), axis=1)
            return ask(rows, margins)

        return Labelled(values, head.outputs[0].classes, len(head.outputs))

    def with_offsets(rows: Any, margins: Floats) -> Replies:
        return labelled(margins).replies(rows, ask(rows, margins, raw=True))

    return replace(head, raw=partial(ask, raw=True), stand_in=labelled(), with_offsets=with_offsets)


def _squeezed(margins: Floats) -> Floats:
    return margins[:, 0] if margins.shape[1] == 1 else margins


def _best_rounds(learner: Document) -> int | None:
    best = learner["attributes"].get("best_iteration")
    return None if best is None else int(best) + 1


def _trees_in(rounds: int, model: Document, width: int) -> int:
    """Files before 2.0 do not list where each round ends."""
    if "iteration_indptr" in model:
        return int(model["iteration_indptr"][rounds])
    return rounds * width * int(model["gbtree_model_param"].get("num_parallel_tree", 1))


def _one_value(tree: Tree, place: int) -> Tree:
    return map_leaves(tree, lambda leaf: leaf._replace(values=(leaf.values[place],)))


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
    bases = np.array(starting_margins(objective, bases), dtype=np.float32)
    offsets = into.offsets.columns(width)

    rounds = _best_rounds(learner) if wrapped else None
    stored = model["trees"][: _trees_in(rounds, model, width) if rounds else None]
    if not stored or len(model["trees"]) != int(model["gbtree_model_param"]["num_trees"]):
        raise RulecError("the XGBoost model lacks some of its trees; train or save it again")
    step, drops = leaf_width(stored[0]), gradient.get("weight_drop") or model.get("weight_drop")
    through_base = wrapped and gradient["name"] == "dart"  # Later releases have only gbtree.
    if through_base and offsets:
        raise RulecError(
            "with DART, XGBoost's wrapper adds a base_margin once more for every tree; "
            "load its get_booster(), which adds it once"
        )

    def weigh(number: int, base: Singles, leaves: Singles) -> Singles:
        if not drops:
            return leaves
        return ((base + leaves) - base if through_base else leaves) * np.float32(drops[number])

    scores: list[Expr] = []
    for first in range(0, width, step):
        base = bases[first : first + step]
        own = [number for number in range(len(stored)) if model["tree_info"][number] == first]
        trees = [convert_tree(stored[number], partial(weigh, number, base)) for number in own]
        if not offsets:
            scores += into.add(trees, columns, base.tolist(), "float32")
            continue
        # The sum starts at the offset, in place of the base score. A linear leaf has one value,
        # so trees with vector leaves are taken apart.
        for place in range(step):
            start = offset_tree(len(columns) + first + place)
            added = [start, *(_one_value(tree, place) for tree in trees)]
            scores += into.add(added, [*columns, *offsets], [0.0], "float32")
    return Head(make_outputs(objective, scores, classifies, into), tuple(scores), None, single=True)
