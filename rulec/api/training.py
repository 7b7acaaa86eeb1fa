"""Training from a data file, for `rulec train` and recipes."""

from collections.abc import Callable, Iterator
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
from rulec.trainers.inputs import read_inputs
from rulec.trainers.metrics import measure
from rulec.trainers.monotone import directions
from rulec.trainers.outcomes import class_weights
from rulec.trainers.sample import held_out
from rulec.trainers.settings import Deciding, check_parameters
from rulec.trainers.unusable import unusable

_MOST_CLASSES = 20
"""A column of whole numbers with more values than this is a quantity."""
_MANY_RARE = 20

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
    features, labels, notes = _columns(data, options)
    weights = check_weights(data.weights(options.weight), len(labels))
    with located(data.path), options.in_own_words():
        classifies = options.task == "classification" if options.task else _holds_classes(labels)
        if classifies and labels.nunique() < 2:
            raise RulecError(
                f"every row has the label {labels.iloc[0]}; training needs two classes"
            )
        groups = pd.factorize(labels)[0] if classifies else np.zeros(len(labels), dtype=int)
        held = held_out(groups, options.holdout, options.seed)
        parameters = _parameters(options, labels[~held], classifies)
        if not options.min_category_size and (least := _rare_size(features)):
            parameters["min_category_size"] = least
            notes.append(
                f"Categories of under {least} rows stay together; --min-category-size sets that."
            )
        rows = features[~held], labels[~held], weights[~held]
        if options.algorithm in ("forest", "boosting"):
            progress(f"Training the {options.algorithm}")
            model = _train_ensemble(options, parameters, classifies, *rows)
        else:
            model = load(_tree(options, parameters, classifies).fit(*rows, progress=progress))
    metrics = measure(model, features[held], labels[held], weights[held])
    notes += _remarks(model, options, features[~held], weights[~held])
    return Training(model, int((~held).sum()), int(held.sum()), metrics, notes)


def _columns(data: Data, options: TrainOptions) -> "tuple[pd.DataFrame, pd.Series[Any], list[str]]":
    """The features, the labels, and a note for each column that is left out unasked."""
    ignored = (*options.ignore, *filter(None, [options.weight]))
    features, labels = data.for_training(label=options.label, ignore=ignored)
    wanted = data.find(options.use) if options.use else []
    left = {name: kind for name, kind in unusable(features).items() if name not in wanted}
    notes = [f"Left out {label(n)}, which looks like {k}; --use keeps it." for n, k in left.items()]
    return features.drop(columns=list(left)), labels, notes


def _rare_size(features: pd.DataFrame) -> int:
    """Some grouping of many small categories fits any labels, and would crowd out real splits."""
    least = min(len(features) // 100, 30)
    sizes = (each.value_counts() for _, each in features.select_dtypes(exclude="number").items())
    return least if any((each < least).sum() > _MANY_RARE for each in sizes) else 0


def _remarks(
    model: LoadedModel, options: TrainOptions, rows: pd.DataFrame, weights: Floats
) -> Iterator[str]:
    (output,) = model.ir.outputs
    if output.classes and options.positive is None:
        yield f"The adverse class is taken to be {output.positive}, the rarest; --positive sets it."
    if output.cutoff is not None:
        approved = np.average(model.predict(rows) != output.positive, weights=weights)
        rule = f"A row is {output.positive} from a probability of {output.cutoff:g}"
        rule = rule if output.cutoff <= 1 else f"No row is {output.positive}"
        yield f"{rule}, which approves {approved:.1%} of the training rows."
    if (tree := model.ir.single_tree) and len(tree.leaves) == 1:
        yield "Every row gets one answer: no split fits the limits, or survives pruning."
        if options.max_rules and options.algorithm in ("c45", "id3"):
            yield "A split needs a rule for each category or bin; raise --max-rules, or use cart."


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
    output = Output(str(labels.name), 0.0, classes, positive=deciding.positive)
    monotone = parameters.pop("monotonic_cst", None)
    direction, output = directions(monotone, inputs, derived, columns, output)
    if deciding.class_weight:
        sizes = np.bincount(np.searchsorted(classes, labels), weights).astype(float)
        output = replace(
            output, class_weights=tuple(class_weights(deciding, classes, sizes).tolist())
        )

    table = decode(np.column_stack(columns), inputs).fillna(np.nan)
    table[table.columns[table.isna().all()]] = 0.0  # Boosting cannot bin an empty column.
    folds = StratifiedKFold(parameters.pop("n_folds", 5), shuffle=True, random_state=options.seed)
    pipeline = make_ensemble(options.algorithm, inputs, direction, output, parameters)
    try:
        fitted, cutoff = fit_ensemble(
            pipeline, table, labels.to_numpy(), weights, output, deciding, folds
        )
    except RulecError:
        raise
    except ValueError as error:
        raise RulecError(f"scikit-learn cannot train this: {error}") from None
    imported = load(fitted)
    (found,) = imported.ir.outputs
    named = replace(output, value=found.value, probabilities=found.probabilities, cutoff=cutoff)
    model = replace(
        imported.ir,
        features=imported.ir.features[: len(features)],
        derived=derived,
        outputs=(named,),
    )
    return LoadedModel(validate(model), None if derived else imported.source)
