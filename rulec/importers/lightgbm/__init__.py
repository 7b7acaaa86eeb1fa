"""LightGBM: its scikit-learn wrappers, its boosters and its text files."""

from collections.abc import Sequence
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from rulec.errors import RulecError
from rulec.evaluate import Answers
from rulec.evaluate.source import Source
from rulec.importers.estimator_source import as_matrix, estimator_source
from rulec.importers.imported import Imported, as_labels, finish, sum_names
from rulec.importers.lightgbm.features import Column, library_frame, read_columns
from rulec.importers.lightgbm.objectives import CLASSIFYING, make_outputs
from rulec.importers.lightgbm.text import parse_text
from rulec.importers.lightgbm.trees import convert_tree
from rulec.importers.links import Formulas
from rulec.ir import Ensemble, Expr, Label, Model, Name


def import_wrapper(estimator: Any) -> Imported:
    if estimator.get_params().get("pred_early_stop"):
        raise RulecError("pred_early_stop skips trees as it predicts; set it to False")
    classes = as_labels(estimator.classes_) if hasattr(estimator, "predict_proba") else ()
    model, columns = _read(estimator.booster_.model_to_string(), classes)
    source = estimator_source(
        estimator,
        model,
        _library(),
        prepare=partial(library_frame, columns=columns),
        raw=partial(estimator.predict, raw_score=True),
    )
    return finish(model, source)


def import_booster(booster: Any) -> Imported:
    model, columns = _read(booster.model_to_string())
    return finish(model, _booster_source(lambda: booster, model, columns))


def import_text(text: str) -> Imported:
    """The file is parsed here. LightGBM, if it is installed, only serves `verify`."""

    @cache
    def booster() -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=text)

    try:
        model, columns = _read(text)
    except RulecError:
        raise
    except (KeyError, IndexError, ValueError, ZeroDivisionError) as error:
        raise RulecError(f"the LightGBM model is damaged: {error!r}") from None
    return finish(
        model, _booster_source(booster, model, columns) if find_spec("lightgbm") else None
    )


def _read(content: str, classes: tuple[Label, ...] | None = None) -> tuple[Model, list[Column]]:
    """Without a wrapper to name them, classes are numbered from zero."""
    text = parse_text(content)
    columns, header = read_columns(text), text.header
    trees = [convert_tree(section, columns) for section in text.trees]
    width, objective = int(header["num_tree_per_iteration"]), header.get("objective", "custom")
    if (
        not trees
        or len(trees) % width
        or len(header.get("tree_sizes", "").split()) not in (0, len(trees))
    ):
        raise RulecError("the LightGBM model lacks some of its trees; train or save it again")
    if classes is None:
        classes = tuple(range(max(width, 2))) if objective.split()[0] in CLASSIFYING else ()
    names, formulas = sum_names(width), Formulas()
    scores: list[Expr] = [Name(name) for name in names]
    linked = (
        [score / (len(trees) // width) for score in scores]
        if "average_output" in header
        else scores
    )
    outputs = make_outputs(objective, linked, classes, formulas)
    model = Model(
        features=tuple(column.feature for column in columns),
        ensembles=tuple(
            Ensemble((n,), (0.0,), tuple(trees[k::width])) for k, n in enumerate(names)
        ),
        outputs=outputs,
        scores=tuple(scores),
        formulas=tuple(formulas.defined),
    )
    return model, columns


def _booster_source(booster: Any, model: Model, columns: Sequence[Column]) -> Source:
    def answer(frame: pd.DataFrame) -> Answers:
        table, rows = library_frame(frame, columns), len(frame)
        values = as_matrix(booster().predict(table), rows)
        scores = as_matrix(booster().predict(table, raw_score=True), rows)
        if not model.is_classifier:
            return Answers(values, scores=scores)
        chances = values if values.shape[1] > 1 else np.hstack([1 - values, values])
        return Answers(as_matrix(chances.argmax(axis=1), rows), chances, scores)

    return Source(_library(), answer, model.features)


def _library() -> str:
    from importlib.metadata import version

    return f"LightGBM {version('lightgbm')}"
