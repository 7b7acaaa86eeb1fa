"""LightGBM: its scikit-learn wrappers, its boosters and its text files."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly, Head, Replies
from rulec.importers.folding.columns import Table
from rulec.importers.lightgbm.features import read_columns
from rulec.importers.lightgbm.integers import note_wide_integers
from rulec.importers.lightgbm.link import library_link
from rulec.importers.lightgbm.objectives import CLASSIFYING, make_outputs
from rulec.importers.lightgbm.text import parse_text
from rulec.importers.lightgbm.trees import convert_tree
from rulec.importers.registry import note_if_installed
from rulec.importers.source import Labelled, as_matrix
from rulec.ir import Expr, Label
from rulec.ir.model import as_labels
from rulec.ir.offsets import offset_tree
from rulec.passes.flatten import Floats


def wrapper(estimator: Any, table: Table, into: Assembly) -> Head:
    if estimator.get_params().get("pred_early_stop"):
        raise RulecError("pred_early_stop skips trees as it predicts; set it to False")
    classes = as_labels(estimator.classes_) if hasattr(estimator, "predict_proba") else ()
    raw = partial(estimator.predict, raw_score=True)
    return _read(estimator.booster_.model_to_string(), classes, raw, table, into)


def booster(fitted: Any, table: Table, into: Assembly) -> Head:
    return _as_booster(fitted.model_to_string(), lambda: fitted, table, into)


def saved(text: str, into: Assembly) -> Head:
    """The file is parsed here. LightGBM, if it is installed, only serves `verify`."""
    note_if_installed("lightgbm", into)
    # Given the trees' sizes, LightGBM reads them in threads, where an error ends the process.
    unsized = re.sub(r"\ntree_sizes=.*", "", text, count=1)
    reopened = cache(lambda: import_module("lightgbm").Booster(model_str=unsized))
    return _as_booster(text, reopened, Table(), into)


def _as_booster(content: str, fitted: Callable[[], Any], table: Table, into: Assembly) -> Head:
    head = _read(content, None, lambda rows: fitted().predict(rows, raw_score=True), table, into)
    stand_in = Labelled(lambda rows: fitted().predict(rows), head.outputs[0].classes)
    return replace(head, stand_in=stand_in)


def _read(
    content: str,
    classes: tuple[Label, ...] | None,
    raw: Callable[[Any], Any],
    table: Table,
    into: Assembly,
) -> Head:
    """Without a wrapper to name them, classes are numbered from zero."""
    text = parse_text(content)
    columns, header = read_columns(text, table, into), text.header
    trees = list(map(convert_tree, text.trees))
    note_wide_integers(text, table, columns, into)
    width, objective = int(header["num_tree_per_iteration"]), header.get("objective", "custom")
    listed = len(header.get("tree_sizes", "").split())
    if not trees or len(trees) % width or listed not in (0, len(trees)):
        raise RulecError("the LightGBM model lacks some of its trees; train or save it again")
    if classes is None:
        classes = tuple(range(max(width, 2))) if objective.split()[0] in CLASSIFYING else ()
    is_forest, offsets = "average_output" in header, into.offsets.columns(width, underscored=True)
    if is_forest and offsets:
        raise RulecError("LightGBM trains no forest with an init_score; leave out the offset")
    scores: list[Expr] = []
    for place in range(width):
        last = [offset_tree(len(columns) + place)] if offsets else []
        scores += into.add([*trees[place::width], *last], [*columns, *offsets], [0.0])
    # In forest mode the link takes the mean, although the raw score is still the sum.
    linked = [s / (len(trees) // width) for s in scores] if is_forest else scores

    def with_offsets(rows: Any, margins: Floats) -> Replies:
        """LightGBM's predict takes no init_score, so users add it to the raw score."""
        shifted = as_matrix(raw(rows), len(margins)) + margins
        return Labelled(library_link(header), classes).replies(shifted, shifted)

    outputs = make_outputs(objective, linked, classes, into)
    return Head(outputs, tuple(scores), raw, with_offsets=with_offsets)
