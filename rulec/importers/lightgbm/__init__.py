"""LightGBM: its scikit-learn wrappers, its boosters and its text files."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.lightgbm.features import read_columns, refuse_wide_integers
from rulec.importers.lightgbm.objectives import CLASSIFYING, make_outputs
from rulec.importers.lightgbm.text import parse_text
from rulec.importers.lightgbm.trees import convert_tree
from rulec.importers.registry import note_if_installed
from rulec.importers.source import Labelled
from rulec.ir import Label
from rulec.ir.model import as_labels


def wrapper(estimator: Any, table: Table, into: Assembly) -> Head:
    if estimator.get_params().get("pred_early_stop"):
        raise RulecError("pred_early_stop skips trees as it predicts; set it to False")
    classes = as_labels(estimator.classes_) if hasattr(estimator, "predict_proba") else ()
    head = _read(estimator.booster_.model_to_string(), classes, table, into)
    return replace(head, raw=partial(estimator.predict, raw_score=True))


def booster(fitted: Any, table: Table, into: Assembly) -> Head:
    return _asking(lambda: fitted, _read(fitted.model_to_string(), None, table, into))


def saved(text: str, into: Assembly) -> Head:
    """The file is parsed here. LightGBM, if it is installed, only serves `verify`."""
    note_if_installed("lightgbm", into)
    reopened = cache(lambda: import_module("lightgbm").Booster(model_str=text))
    return _asking(reopened, _read(text, None, Table(), into))


def _asking(fitted: Callable[[], Any], head: Head) -> Head:
    stand_in = Labelled(lambda rows: fitted().predict(rows), head.outputs[0].classes)
    return replace(head, raw=lambda rows: fitted().predict(rows, raw_score=True), stand_in=stand_in)


def _read(content: str, classes: tuple[Label, ...] | None, table: Table, into: Assembly) -> Head:
    """Without a wrapper to name them, classes are numbered from zero."""
    text = parse_text(content)
    columns, header = read_columns(text, table, into), text.header
    trees = list(map(convert_tree, text.trees))
    if table.columns and not table.sparse and all(each.is_direct for each in columns):
        refuse_wide_integers(text)
    width, objective = int(header["num_tree_per_iteration"]), header.get("objective", "custom")
    listed = len(header.get("tree_sizes", "").split())
    if not trees or len(trees) % width or listed not in (0, len(trees)):
        raise RulecError("the LightGBM model lacks some of its trees; train or save it again")
    if classes is None:
        classes = tuple(range(max(width, 2))) if objective.split()[0] in CLASSIFYING else ()
    scores = [into.add(trees[k::width], columns, [0.0])[0] for k in range(width)]
    # In forest mode the link takes the mean, although the raw score is still the sum.
    linked = [s / (len(trees) // width) for s in scores] if "average_output" in header else scores
    return Head(make_outputs(objective, linked, classes, into), tuple(scores), None)
