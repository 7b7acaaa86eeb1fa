"""Training from a data file, for `rulec train` and recipes."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from rulec.api.loading import LoadedModel, load
from rulec.api.train_options import TrainOptions
from rulec.errors import RulecError, located, unknown
from rulec.evaluate.rows import decode
from rulec.formats.data import Data
from rulec.formats.notation import label
from rulec.ir import Feature, Output, validate
from rulec.passes.flatten import Floats
from rulec.trainers import estimators
from rulec.trainers.arguments import check_weights
from rulec.trainers.ensembles import fit_ensemble, make_ensemble
from rulec.trainers.inputs import by_input, read_inputs
from rulec.trainers.metrics import measure
from rulec.trainers.models import saved_cutoff
from rulec.trainers.monotone import directions
from rulec.trainers.outcomes import class_weights
from rulec.trainers.row_ids import row_ids
from rulec.trainers.sample import held_out
from rulec.trainers.settings import Deciding, check_parameters

_MOST_CLASSES = 20
"""A column of whole numbers with more values than this is a quantity."""

_TREES = {
    ("cart", True): estimators.CARTClassifier,
    ("cart", False): estimators.CARTRegressor,
    ("c45", True): estimators.C45Classifier,
    ("id3", True): estimators.ID3Classifier,
}
_DECIDING = {field.name for field in fields(Deciding)}
_FOR_ENSEMBLES = set(
    """trees max_depth min_samples_leaf min_category_size monotonic_cst derived unseen n_folds
    random_state""".split()
)


@dataclass(frozen=True)
class Training:
    model: LoadedModel
    rows: int
    held_out: int
    metrics: dict[str, float]
    """On the rows held out."""
    notes: list[str]


def train(data: Data, options: TrainOptions, progress: Callable[[str], None]) -> Training:
    features, labels = data.for_training(label=options.label, ignore=options.ignore)
    weights = features.pop(data.find([options.weight])[0]) if options.weight else None
    wanted = data.find(options.use) if options.use else []
    ids = [name for name in row_ids(features) if name not in wanted]
    notes = [f"Left out {label(name)}, which looks like a row id; --use keeps it." for name in ids]
    features = features.drop(columns=ids)
    with located(data.path):
        classifies = options.task == "classification" if options.task else _holds_classes(labels)
        groups = pd.factorize(labels)[0] if classifies else np.zeros(len(labels), dtype=int)
        held = held_out(groups, options.holdout, options.seed)
        parameters = _parameters(options, labels[~held], classifies)
        rows = features[~held], labels[~held], check_weights(weights, len(labels))[~held]
        if options.algorithm in ("forest", "boosting"):
            progress(f"Training the {options.algorithm}")
            model = _train_ensemble(options, parameters, classifies, *rows)
        else:
            model = load(_tree(options, parameters, classifies).fit(*rows, progress=progress))
    (output,) = model.ir.outputs
    if classifies and options.positive is None:
        notes.append(
            f"The adverse class is taken to be {output.positive}, the rarest; --positive sets it."
        )
    if (cutoff := saved_cutoff(output)) is not None:
        notes.append(f"A row is {output.positive} from a probability of {cutoff:g}.")
    metrics = measure(model, features[held], labels[held])
    return Training(model, int((~held).sum()), int(held.sum()), metrics, notes)


def _holds_classes(labels: "pd.Series[Any]") -> bool:
    kind = labels.dtype.kind
    return kind != "f" and (kind != "i" or labels.nunique() <= _MOST_CLASSES)


def _parameters(
    options: TrainOptions, labels: "pd.Series[Any]", classifies: bool
) -> dict[str, Any]:
    """A direction here is for the adverse class; an estimator's is for the last class."""
    if not classifies:
        return options.parameters(flip=False)
    sizes = labels.value_counts().sort_index()
    classes = sizes.index.tolist()
    positive = (
        classes[int(sizes.argmin())]
        if options.positive is None
        else _class(options.positive, classes, "positive class")
    )
    parameters = options.parameters(flip=positive != classes[-1]) | {"positive": positive}
    if options.costs:
        parameters["costs"] = {
            _class(name, classes, "class"): cost for name, cost in options.costs.items()
        }
    return parameters


def _class(wanted: object, classes: list[Any], kind: str) -> Any:
    """The class that `wanted` spells: the command line has only text."""
    exact = [each for each in classes if str(each) == str(wanted)]
    loose = [each for each in classes if str(each).casefold() == str(wanted).casefold()]
    if not loose:
        raise unknown(kind, wanted, classes)
    return (exact or loose)[0]


def _tree(options: TrainOptions, parameters: dict[str, Any], classifies: bool) -> Any:
    if (options.algorithm, classifies) not in _TREES:
        raise RulecError(f"{options.algorithm} only classifies; use cart, or --task classification")
    estimator = _TREES[options.algorithm, classifies]()
    options.refuse_others(parameters, set(estimator.get_params()), _task(classifies))
    if options.algorithm == "cart" and not options.max_rules:  # A budget prunes better alone.
        estimator.set_params(pruning="cv")
    if options.pruning == "none":
        parameters = parameters | dict.fromkeys({"pruning", "confidence"} & vars(estimator).keys())
    return estimator.set_params(**parameters)


def _task(classifies: bool) -> str:
    return "classification" if classifies else "regression"


def _train_ensemble(
    options: TrainOptions,
    parameters: dict[str, Any],
    classifies: bool,
    frame: pd.DataFrame,
    labels: "pd.Series[Any]",
    weights: Floats,
) -> LoadedModel:
    options.refuse_others(
        parameters, _FOR_ENSEMBLES | (_DECIDING if classifies else set()), _task(classifies)
    )
    deciding = Deciding(**{name: parameters.pop(name) for name in _DECIDING & parameters.keys()})
    check_parameters(deciding)
    features, derived, columns = read_inputs(frame, parameters.pop("derived", {}), "missing")
    inputs = [*features, *(Feature(each.name) for each in derived)]
    classes = tuple(sorted(labels.unique().tolist())) if classifies else ()
    given = by_input(parameters.pop("monotonic_cst", {}), inputs, "monotone")
    direction = directions(given, inputs, derived, len(classes))
    output = Output(str(labels.name), 0.0, classes, positive=deciding.positive)
    if deciding.class_weight:
        sizes = np.bincount(np.searchsorted(classes, labels), weights).astype(float)
        output = replace(
            output, class_weights=tuple(class_weights(deciding, classes, sizes).tolist())
        )

    table = decode(np.column_stack(columns), inputs).fillna(np.nan)
    folds = StratifiedKFold(parameters.pop("n_folds", 5), shuffle=True, random_state=options.seed)
    pipeline = make_ensemble(options.algorithm, inputs, direction, output, parameters)
    try:
        fitted = fit_ensemble(pipeline, table, labels.to_numpy(), weights, output, deciding, folds)
    except ValueError as error:
        raise RulecError(f"scikit-learn cannot train this: {error}") from None
    imported = load(fitted)
    named = replace(imported.ir.outputs[0], name=output.name, positive=output.positive)
    model = replace(
        imported.ir,
        features=imported.ir.features[: len(features)],
        derived=derived,
        outputs=(named,),
    )
    return LoadedModel(validate(model), None if derived else imported.source)
