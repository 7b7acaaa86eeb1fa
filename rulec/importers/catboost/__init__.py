"""CatBoost: its estimators, and its cbm and JSON files. Everything is read through its JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from rulec.errors import MissingToolError, RulecError
from rulec.importers.assembly import Assembly, Head, Replies
from rulec.importers.catboost import objectives
from rulec.importers.catboost.categories import Document
from rulec.importers.catboost.features import read_tests
from rulec.importers.catboost.layout import Layout
from rulec.importers.catboost.trees import nested_tree, symmetric_tree
from rulec.importers.folding.columns import Table
from rulec.importers.links import narrow, regression
from rulec.importers.registry import note_if_installed
from rulec.ir import Label, call
from rulec.ir.model import as_labels
from rulec.ir.offsets import offset_tree
from rulec.optional import require
from rulec.passes.flatten import Floats

JSON_SLACK = 1e-12
"""CatBoost writes exact JSON, but reads it back with errors in the last bits."""


def estimator(fitted: Any, table: Table, into: Assembly) -> Head:
    """The plain `CatBoost` class and the ranker give the raw score, whatever the loss."""
    kinds = {kind.__name__ for kind in type(fitted).__mro__}
    classes = as_labels(fitted.classes_) if "CatBoostClassifier" in kinds else ()
    if "CatBoostClassifier" in kinds and not classes:
        raise RulecError(
            "CatBoost has recorded no classes, so its own predict fails; "
            "with a loss of your own, train with a class metric such as eval_metric='Logloss'"
        )
    document = _export(fitted)
    layout = Layout.of(document, getattr(fitted, "n_features_in_", 0))
    head = _read(document, layout, lambda: fitted, classes, table, into)
    if not kinds & {"CatBoostClassifier", "CatBoostRegressor"}:
        return replace(head, outputs=regression(head.scores))
    return head


def saved(document: Document, path: Path, into: Assembly) -> Head:
    note_if_installed("catboost", into)
    reopened = cache(lambda: _open(path, "json"))
    head = _read(document, Layout.of(document), reopened, None, Table(), into)
    if "catboost" in into.libraries:
        _check_classes(document, len(head.scores))
    return head


def _check_classes(document: Document, width: int) -> None:
    """Have CatBoost tell the classes too. It gets the file's notes, and none of its trees."""
    feature = {"feature_index": 0, "flat_feature_index": 0, "borders": [0.5], "has_nans": False}
    split = {
        "float_feature_index": 0,
        "border": 0.5,
        "split_index": 0,
        "split_type": "FloatFeature",
    }
    stump = {
        "model_info": document["model_info"],
        "features_info": {"float_features": [{**feature, "nan_value_treatment": "AsIs"}]},
        "oblivious_trees": [{"leaf_values": [0.0] * 2 * width, "splits": [split]}],
        "scale_and_bias": [1, [0.0] * width],
    }
    with TemporaryDirectory(prefix="rulec-") as folder:
        (path := Path(folder, "stump.json")).write_text(json.dumps(stump), encoding="utf-8")
        theirs = as_labels(_open(path, "json").classes_)
    if theirs != (ours := tuple(objectives.saved_classes(document, width))):
        raise RulecError(
            f"rulec finds the classes {list(ours)} in it, which differs from CatBoost's "
            f"{list(theirs)}; save it as cbm, and please report this"
        )


def open_binary(path: Path) -> Any:
    return _open(path, "cbm")


def _open(path: Path, form: str) -> Any:
    """As a classifier if CatBoost finds classes in the file, and as a regressor otherwise."""
    library = require("catboost")
    try:
        classifier = library.CatBoostClassifier().load_model(str(path), form)
        if len(classifier.classes_):
            return classifier
        return library.CatBoostRegressor().load_model(str(path), form)
    except library.CatBoostError as error:
        raise RulecError(f"CatBoost cannot open it: {error}") from None


def _export(fitted: Any, pool: Any = None) -> Document:
    with TemporaryDirectory(prefix="rulec-") as folder:
        try:
            fitted.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        except require("catboost").CatBoostError as error:
            raise RulecError(
                f"CatBoost cannot export it; train on numbers and categories: {error}"
            ) from None
        document: Document = json.loads(path.read_bytes())
    return document


def _hashes(fitted: Callable[[], Any], layout: Layout, texts: Sequence[str]) -> dict[str, int]:
    """CatBoost gives the hashes of a pool's categories when it exports a model with the pool."""
    try:
        model = fitted()
    except MissingToolError:
        return {}
    rows = layout.frame(dict.fromkeys(layout.categorical, texts))
    pool = require("catboost").Pool(rows, cat_features=layout.categorical)
    listed = _export(model, pool)["features_info"]["cat_features_hash"]
    return {each["value"]: each["hash"] for each in listed}


def _read(
    document: Document,
    layout: Layout,
    fitted: Callable[[], Any],
    classes: Sequence[Label] | None,
    table: Table,
    into: Assembly,
) -> Head:
    """`classes` is empty for a regressor, and None if the document must tell."""
    columns, tests = read_tests(document, layout, partial(_hashes, fitted, layout), table, into)
    trees = [symmetric_tree(each, tests) for each in document.get("oblivious_trees", ())]
    trees += [nested_tree(each, tests) for each in document.get("trees", ())]
    scale, biases = document["scale_and_bias"]
    sums = into.add(trees, columns, [0.0] * len(trees[0].leaves[0].values))
    scaled = [each if scale == 1 else float(scale) * each for each in sums]
    scores = tuple(
        s + float(b) if b else s for s, b in zip(scaled, biases or [0] * len(sums), strict=True)
    )
    if offsets := into.offsets.columns(len(scores)):  # CatBoost adds it last, as a float32.
        baselines = [into.add([offset_tree(0)], [each], [0.0])[0] for each in offsets]
        scores = tuple(call("+", s, narrow(b)) for s, b in zip(scores, baselines, strict=True))
    if classes is None:
        classes = objectives.saved_classes(document, len(scores))
    if classes:
        outputs = objectives.classification(document, scores, classes, into)
    else:
        outputs = objectives.regression_outputs(document, scores)

    def raw(rows: Any) -> Any:
        return require("catboost").CatBoost.predict(fitted(), rows, "RawFormulaVal")

    def with_offsets(rows: Any, margins: Floats) -> Replies:
        pool = require("catboost").Pool(
            layout.padded(rows), cat_features=layout.categorical, baseline=margins
        )
        chances = fitted().predict_proba(pool) if classes else None
        return Replies(fitted().predict(pool), chances, raw(pool))

    stand_in = SimpleNamespace(
        predict=lambda rows: fitted().predict(layout.padded(rows)),
        predict_proba=lambda rows: fitted().predict_proba(layout.padded(rows)),
    )
    return Head(
        outputs,
        scores,
        lambda rows: raw(layout.padded(rows)),
        stand_in=stand_in if table.columns is None else None,
        with_offsets=with_offsets,
    )
