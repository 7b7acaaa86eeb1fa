"""CatBoost: its estimators, and its cbm and JSON files. Everything is read through its JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from rulec.deferred import pd
from rulec.errors import MissingToolError, RulecError
from rulec.importers.assembly import Assembly, Head
from rulec.importers.catboost import objectives
from rulec.importers.catboost.categories import Document
from rulec.importers.catboost.features import read_tests
from rulec.importers.catboost.trees import nested_tree, symmetric_tree
from rulec.importers.folding.columns import Table
from rulec.importers.links import regression
from rulec.importers.registry import note_if_installed
from rulec.ir import Label
from rulec.ir.model import as_labels
from rulec.optional import require

JSON_SLACK = 1e-12
"""CatBoost writes exact JSON, but reads it back with errors in the last bits."""


def estimator(fitted: Any, table: Table, into: Assembly) -> Head:
    """The plain `CatBoost` class and the ranker give the raw score, whatever the loss."""
    kinds = {kind.__name__ for kind in type(fitted).__mro__}
    classes = as_labels(fitted.classes_) if "CatBoostClassifier" in kinds else ()
    head = _read(_export(fitted), lambda: fitted, classes, table, into)
    if not kinds & {"CatBoostClassifier", "CatBoostRegressor"}:
        return replace(head, outputs=regression(head.scores))
    return head


def saved(document: Document, path: Path, into: Assembly) -> Head:
    note_if_installed("catboost", into)
    reopened = cache(lambda: _open(path, "json"))
    head = _read(document, reopened, None, Table(), into)
    stand_in = SimpleNamespace(
        predict=lambda rows: reopened().predict(rows),
        predict_proba=lambda rows: reopened().predict_proba(rows),
    )
    return replace(head, stand_in=stand_in)


def open_binary(path: Path) -> Any:
    return _open(path, "cbm")


def _open(path: Path, form: str) -> Any:
    library = require("catboost")
    try:
        loss = (
            library.CatBoost().load_model(str(path), form).get_all_params().get("loss_function", "")
        )
        classifies = loss.partition(":")[0] in objectives.CLASSIFYING
        kind = library.CatBoostClassifier if classifies else library.CatBoostRegressor
        return kind().load_model(str(path), form)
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


def _hashes(fitted: Callable[[], Any], texts: Sequence[str]) -> dict[str, int]:
    """CatBoost gives the hashes of a pool's categories when it exports a model with the pool."""
    try:
        model = fitted()
    except MissingToolError:
        return {}
    places = model.get_cat_feature_indices()
    columns = {name: texts if at in places else 0.0 for at, name in enumerate(model.feature_names_)}
    pool = require("catboost").Pool(pd.DataFrame(columns), cat_features=places)
    listed = _export(model, pool)["features_info"]["cat_features_hash"]
    return {each["value"]: each["hash"] for each in listed}


def _read(
    document: Document,
    fitted: Callable[[], Any],
    classes: Sequence[Label] | None,
    table: Table,
    into: Assembly,
) -> Head:
    """`classes` is empty for a regressor, and None if the document must tell."""
    columns, tests = read_tests(document, lambda texts: _hashes(fitted, texts), table, into)
    trees = [symmetric_tree(each, tests) for each in document.get("oblivious_trees", ())]
    trees += [nested_tree(each, tests) for each in document.get("trees", ())]
    scale, biases = document["scale_and_bias"]
    sums = into.add(trees, columns, [0.0] * len(trees[0].leaves[0].values))
    scaled = [each if scale == 1 else float(scale) * each for each in sums]
    scores = tuple(
        s + float(b) if b else s for s, b in zip(scaled, biases or [0] * len(sums), strict=True)
    )
    if classes is None:
        classes = objectives.saved_classes(document, len(scores))
    if classes:
        outputs = objectives.classification(document, scores, classes, into)
    else:
        outputs = objectives.regression_outputs(document, scores)

    def raw(rows: Any) -> Any:
        return require("catboost").CatBoost.predict(fitted(), rows, "RawFormulaVal")

    return Head(outputs, scores, raw)
