"""`rulec.explain`, `reasons`, `report` and `show`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import index
from typing import TYPE_CHECKING, Any

import numpy as np

from rulec.api.loading import LoadedModel, load, without_cycle_collection
from rulec.artifact import MOST_REASONS
from rulec.attribution.reasons import Reasons
from rulec.audit.audited import Audited, Identity
from rulec.audit.explainer import Explainer
from rulec.audit.explanation import Explanation
from rulec.audit.outline import Outline
from rulec.audit.view import TreeView
from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate import Evaluator
from rulec.evaluate.answers import labels
from rulec.evaluate.rows import Table, as_frame, select
from rulec.formats.glossary import glossary_of
from rulec.layouts.results import result_columns
from rulec.passes.flatten import Floats
from rulec.passes.unread import NOT_LISTED
from rulec.review.lint import Subject

if TYPE_CHECKING:
    from rulec.audit.handbook import Handbook

_FOREST_TREES = 20
"""In a forest that is grown again, five times, to see how its importances vary."""


@without_cycle_collection()
def explain(
    model: Any,
    data: Table,
    row: int = 0,
    *,
    recipe: Any = None,
    label: Any = None,
    positive: Any = None,
    population: Table = None,
) -> Explanation:
    """Why the row at a position in `data`, from 0, gets its answer.

    `recipe` has the wording. `population` stands in for what the model did not keep of its
    training, and `label` is its true outcomes. Without it, coverage and ranges come from `data`,
    but reasons never do.
    """
    loaded = load(model, data=(frame := as_frame(data)))
    if not 0 <= (row := index(row)) < len(frame):
        raise RulecError(f"there is no row {row}; the rows are numbered from 0 to {len(frame) - 1}")
    applicant = frame.iloc[[row]]
    if refusal := loaded.refusal(applicant, loaded.encode(applicant)):
        raise RulecError(refusal)
    audited = _audited(loaded, frame if population is None else population, recipe, label, positive)
    own = f" ({frame.index.name} {frame.index[row]})" if frame.index.name else ""
    explainer = Explainer(audited, loaded.evaluator, applicant, row if population is None else None)
    return explainer.explain(f"row {row}{own}")


def reasons(
    model: Any, data: Table, *, recipe: Any = None, positive: Any = None, population: Table = None
) -> pd.DataFrame:
    """The codes of up to four reasons for each declined row, as the targets give them.

    `recipe` has the wording. A model that keeps no counts, such as a rule table, needs
    `population`: the rows that it was compiled with. No row's reasons depend on the rest of `data`.
    """
    loaded = load(model, data=(frame := as_frame(data)))
    rows = loaded.encode(frame)
    counted = None if population is None else loaded.encode(population)
    why = Reasons.of(loaded.evaluator, loaded.policy, glossary_of(recipe), positive, counted)
    codes = why.codes(rows, loaded.evaluator.answers(rows).predictions)
    names = result_columns(loaded.ir, reasons=MOST_REASONS)["reasons"]
    return pd.DataFrame(codes, frame.index, names, dtype=object)


@without_cycle_collection()
def report(
    model: Any,
    data: Table,
    *,
    recipe: Any = None,
    label: Any = None,
    positive: Any = None,
    costs: Mapping[Any, float | str] | None = None,
    population: Table = None,
) -> Handbook:
    """The handbook of a model, with figures from `data`.

    `costs` are what it costs to misjudge a row of each class; by default, those of training.
    `population` is the rows to measure drift from, for a model that keeps nothing of its own.
    """
    from rulec.audit.handbook import write_handbook

    loaded = _with_all_categories(load(model, data=data), data)
    audited = _audited(loaded, data, recipe, label, positive)
    if not len(audited.rows):
        raise RulecError("a report needs rows")
    retrain = partial(_retrained, loaded) if loaded.ir.training else None
    baseline = None if population is None else loaded.encode(population)
    return write_handbook(audited, costs, retrain, baseline)


@without_cycle_collection()
def show(
    model: Any,
    data: Table = None,
    *,
    tree: int = 1,
    depth: int | None = None,
    recipe: Any = None,
    label: Any = None,
    positive: Any = None,
) -> TreeView:
    """One tree, from 1, down to `depth`; by default, as deep as stays readable."""
    if data is None and label is not None:
        raise RulecError("a label needs data")
    audited = _audited(load(model, data=data), data, recipe, label, positive)
    return TreeView(Outline(audited, tree), tree, depth)


def _audited(model: LoadedModel, data: Table, recipe: Any, label: Any, positive: Any) -> Audited:
    subject, identity = Subject(model.ir, model.document), Identity(model.name, model.fingerprint)
    frame = None if data is None else as_frame(data)
    return Audited(subject, identity, glossary_of(recipe), frame, label, positive)


def _with_all_categories(model: LoadedModel, data: Table) -> LoadedModel:
    """Folds may split on text that the model does not read, whose categories its file lacks."""
    if not model.ir.training:
        return model
    features = list(model.ir.features)
    for place, (_, column) in enumerate(select(data, features).items()):
        if features[place].categories == (NOT_LISTED,):
            texts = sorted({each for each in column.unique() if isinstance(each, str)})
            features[place] = replace(features[place], categories=tuple(texts) or (NOT_LISTED,))
    whole = LoadedModel(replace(model.ir, features=tuple(features)), name=model.name)
    whole.fingerprint = model.fingerprint
    return whole


def _retrained(model: LoadedModel, rows: Floats, outcomes: Floats) -> Evaluator:
    from rulec.api import fitting
    from rulec.trainers.record import frame_of, parameters_of

    training = model.ir.training
    assert training
    classes, parameters = model.ir.outputs[0].classes, parameters_of(model.ir)
    if training.algorithm == "forest":
        parameters["trees"] = _FOREST_TREES
    truth, weights = (
        pd.Series(labels(outcomes, classes) if classes else outcomes),
        np.ones(len(rows)),
    )
    frame = frame_of(rows, model.ir.features)
    how = training.algorithm, bool(classes), parameters
    return fitting.fit(*how, frame, truth, weights, is_trial=True).evaluator
