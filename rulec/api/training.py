"""Training from a data file, for `rulec train` and recipes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulec.api import fitting
from rulec.api.loading import LoadedModel
from rulec.api.train_options import TrainOptions
from rulec.errors import RulecError, located
from rulec.evaluate.adverse import NO_ADVERSE, Assumed, assume_adverse, needs_adverse
from rulec.evaluate.answers import positions
from rulec.evaluate.bands import bands_of, scores_of
from rulec.evaluate.tallies import find_class
from rulec.formats.data import Data
from rulec.formats.notation import label
from rulec.ir import Output
from rulec.ir.model import as_labels
from rulec.passes.flatten import Flags, Floats
from rulec.trainers.arguments import check_weights
from rulec.trainers.copies import originals_in
from rulec.trainers.metrics import measure
from rulec.trainers.record import split_checksum
from rulec.trainers.sample import held_out
from rulec.trainers.unusable import unusable

_MOST_CLASSES = 20
"""A column of whole numbers with more values than this is a quantity."""
_MANY_RARE = 20
_FEWEST_FOR_BANDS = 50


@dataclass(frozen=True)
class Trained:
    model: LoadedModel
    rows: int
    held_out: int
    metrics: dict[str, float]
    """On the rows held out."""
    notes: list[str]


def train(data: Data, options: TrainOptions, progress: Callable[[str], None]) -> Trained:
    ignored = (*options.ignore, *filter(None, [options.weight]))
    features, labels = data.for_training(label=options.label, ignore=ignored)
    features, notes = usable_columns(features, data.find(options.use) if options.use else [])
    weights = check_weights(data.weights(options.weight), len(labels))
    with located(data.source), options.in_own_words():
        classifies = holds_classes(labels, options.task)
        groups = pd.factorize(labels)[0] if classifies else np.zeros(len(labels), dtype=int)
        originals = originals_in(features, labels, classifies=classifies)
        held = held_out(groups, originals, options.holdout, options.seed)
        if options.holdout and (copies := int((originals != np.arange(len(labels))).sum())):
            notes.append(
                f"Copies of an earlier row: {copies:,}. Each is held out only with its original."
            )
        if not options.min_category_size and (least := rare_size(features)):
            options = options.model_copy(update={"min_category_size": least})
            notes.append(
                f"Categories of under {least} rows stay together; --min-category-size sets that."
            )
        model = fit_as(
            options, classifies, features[~held], labels[~held], weights[~held], progress
        )
    model = _noted(model, options, features, labels, held)
    metrics = measure(model, features[held], labels[held], weights[held])
    notes += _remarks(model, options, features[~held], labels[~held], weights[~held])
    return Trained(model, int((~held).sum()), int(held.sum()), metrics, notes)


def fit_as(
    options: TrainOptions,
    classifies: bool,
    features: pd.DataFrame,
    labels: "pd.Series[Any]",
    weights: Floats,
    progress: Callable[[str], None] = lambda _: None,
    *,
    is_trial: bool = False,
) -> LoadedModel:
    if classifies and labels.nunique() < 2:
        raise RulecError(f"every row has the label {labels.iloc[0]}; training needs two classes")
    parameters = _complete(options, _parameters(options, labels, weights, classifies), classifies)
    return fitting.fit(
        options.algorithm,
        classifies,
        parameters,
        features,
        labels,
        weights,
        progress,
        is_trial=is_trial,
    )


def usable_columns(features: pd.DataFrame, wanted: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """Also a note for each column that is left out unasked."""
    left = {name: kind for name, kind in unusable(features).items() if name not in wanted}
    notes = [f"Left out {label(n)}, which looks like {k}; --use keeps it." for n, k in left.items()]
    return features.drop(columns=list(left)), notes


def rare_size(features: pd.DataFrame) -> int:
    """Some grouping of many small categories fits any labels, and would crowd out real splits."""
    least = min(len(features) // 100, 30)
    sizes = (each.value_counts() for _, each in features.select_dtypes(exclude="number").items())
    return least if any((each < least).sum() > _MANY_RARE for each in sizes) else 0


def _remarks(
    model: LoadedModel,
    options: TrainOptions,
    rows: pd.DataFrame,
    labels: "pd.Series[Any]",
    weights: Floats,
) -> Iterator[str]:
    (output,) = model.ir.outputs
    if output.classes and options.positive is None:
        assumed = _assumed(labels, weights)
        yield assumed.note if assumed else NO_ADVERSE
    if output.cutoff is not None:
        approved = np.average(model.predict(rows) != output.positive, weights=weights)
        rule = f"A row is {output.positive} from a probability of {output.cutoff:g}"
        rule = rule if output.cutoff <= 1 else f"No row is {output.positive}"
        yield f"{rule}, which approves {approved:.1%} of the training rows."
    if (tree := model.ir.single_tree) and len(tree.leaves) == 1:
        yield "Every row gets one answer: no split fits the limits, or survives pruning."
        if options.max_rules and options.algorithm in ("c45", "id3"):
            yield "A split needs a rule for each category or bin; raise --max-rules, or use cart."


def holds_classes(labels: "pd.Series[Any]", task: str | None) -> bool:
    if task or labels.dtype.kind not in "iuf":
        return task != "regression"
    return bool((labels.dropna() % 1 == 0).all()) and labels.nunique() <= _MOST_CLASSES


def _assumed(labels: "pd.Series[Any]", weights: Floats) -> Assumed | None:
    places, classes = pd.factorize(labels, sort=True)
    output = Output(str(labels.name), 0.0, as_labels(classes))
    return assume_adverse(
        output, np.bincount(places).tolist(), np.bincount(places, weights).tolist()
    )


def _parameters(
    options: TrainOptions, labels: "pd.Series[Any]", weights: Floats, classifies: bool
) -> dict[str, Any]:
    """A direction here is for the adverse class; an estimator's is for the last class."""
    if not classifies:
        return options.parameters(flip=False)
    classes, positive = sorted(labels.unique().tolist()), None
    if options.positive is not None:
        positive = classes[find_class(options.positive, classes)]
    elif assumed := _assumed(labels, weights):
        positive = assumed.label
    elif options.monotone and len(classes) == 2:
        raise needs_adverse("a direction")
    parameters = options.parameters(flip=positive != classes[-1]) | {"positive": positive}
    if options.costs:
        parameters["costs"] = {
            classes[find_class(name, classes, "class")]: cost
            for name, cost in options.costs.items()
        }
    return parameters


def _complete(
    options: TrainOptions, parameters: dict[str, Any], classifies: bool
) -> dict[str, Any]:
    """Refuse what the algorithm has no use for, and add the command's own defaults."""
    known = fitting.parameter_names(options.algorithm, classifies)
    options.refuse_others(parameters, known, "classification" if classifies else "regression")
    if options.pruning == "none":
        return parameters | dict.fromkeys({"pruning", "confidence"} & known)
    # A budget of rules prunes better alone.
    by_folds = options.algorithm == "cart" and not options.max_rules
    return {"pruning": "cv", **parameters} if by_folds else parameters


def _noted(
    model: LoadedModel,
    options: TrainOptions,
    features: pd.DataFrame,
    labels: "pd.Series[Any]",
    held: Flags,
) -> LoadedModel:
    """Add what tells which of these rows were held out, and how an ensemble scored them."""
    assert model.ir.training
    classes = model.ir.outputs[0].classes
    outcomes = positions(labels, classes) if classes else labels.to_numpy(np.float64)
    checksum = split_checksum(model.ir, rows := model.encode(features), outcomes, held)
    note = replace(model.ir.training, checksum=checksum, holdout=options.holdout, seed=options.seed)
    if not model.ir.single_tree:
        # An ensemble is too sure of its own rows, so any other rows would seem to have drifted.
        answers = model.evaluator.answers(rows[held if held.sum() >= _FEWEST_FOR_BANDS else ~held])
        scores = scores_of(answers, output := model.ir.outputs[0])[answers.valid]
        note = replace(note, bands=bands_of(scores, np.ones(len(scores), dtype=np.int64), output))
    return LoadedModel(replace(model.ir, training=note), model.source)
