"""An algorithm, by its name, fitted to a frame."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from rulec.api.loading import LoadedModel, load
from rulec.errors import RulecError
from rulec.evaluate.rows import decode
from rulec.importers import import_object
from rulec.ir import Output, validate
from rulec.passes.flatten import Floats
from rulec.passes.simplify import map_trees
from rulec.trainers import estimators
from rulec.trainers.derived_source import behind_derived
from rulec.trainers.ensembles import fit_ensemble, make_ensemble
from rulec.trainers.guards import above_splits_on
from rulec.trainers.inputs import read_inputs
from rulec.trainers.ordering import order_inputs
from rulec.trainers.outcomes import class_weights
from rulec.trainers.record import describe
from rulec.trainers.settings import DECIDING, Deciding, check_parameters

ENSEMBLES = ("forest", "boosting")

_TREES = {
    ("cart", True): estimators.CARTClassifier,
    ("cart", False): estimators.CARTRegressor,
    ("c45", True): estimators.C45Classifier,
    ("id3", True): estimators.ID3Classifier,
}
_FOR_ENSEMBLES = frozenset(
    """trees max_depth min_samples_leaf min_category_size monotonic_cst derived unseen n_folds
    random_state""".split()
)


def parameter_names(algorithm: str, classifies: bool) -> set[str]:
    if algorithm in ENSEMBLES:
        return set(_FOR_ENSEMBLES | DECIDING if classifies else _FOR_ENSEMBLES)
    if (algorithm, classifies) not in _TREES:
        raise RulecError(f"{algorithm} only classifies; use cart, or --task classification")
    return set(_TREES[algorithm, classifies]().get_params())


def fit(
    algorithm: str,
    classifies: bool,
    parameters: Mapping[str, Any],
    frame: pd.DataFrame,
    labels: "pd.Series[Any]",
    weights: Floats,
    progress: Callable[[str], None] = lambda _: None,
    *,
    is_trial: bool = False,
) -> LoadedModel:
    """A trial is only measured, so its import is spared the check against scikit-learn."""
    if strange := parameters.keys() - parameter_names(algorithm, classifies):
        raise RulecError(f"{algorithm} has no parameter {min(strange)!r}")
    if algorithm in ENSEMBLES:
        progress(f"Training the {algorithm}")
        return _fit_ensemble(algorithm, classifies, parameters, frame, labels, weights, is_trial)
    estimator = _TREES[algorithm, classifies](**parameters)
    return load(estimator.fit(frame, labels, weights, progress=progress))


def _fit_ensemble(
    algorithm: str,
    classifies: bool,
    given: Mapping[str, Any],
    frame: pd.DataFrame,
    labels: "pd.Series[Any]",
    weights: Floats,
    is_trial: bool,
) -> LoadedModel:
    parameters, seed = dict(given), given.get("random_state", 0)
    deciding = Deciding(**{name: parameters.pop(name) for name in DECIDING & parameters.keys()})
    check_parameters(deciding)
    features, derived, columns = read_inputs(frame, parameters.pop("derived", {}), "missing")
    classes = tuple(sorted(labels.unique().tolist())) if classifies else ()
    output = Output(str(labels.name), 0.0, classes, positive=deciding.positive)
    monotone = parameters.pop("monotonic_cst", None)
    ordering = order_inputs(monotone, features, derived, columns, output)
    inputs, derived, output = ordering.inputs, ordering.derived, ordering.output
    groups = np.searchsorted(classes, labels) if classes else labels.to_numpy()
    if deciding.class_weight:
        sizes = np.bincount(groups, weights).astype(float)
        output = replace(
            output, class_weights=tuple(class_weights(deciding, classes, sizes).tolist())
        )

    table = decode(np.column_stack(ordering.columns_to_train_on()), inputs).fillna(np.nan)
    table[table.columns[table.isna().all()]] = 0.0  # Boosting cannot bin an empty column.
    folds = StratifiedKFold(parameters.pop("n_folds", 5), shuffle=True, random_state=seed)
    pipeline = make_ensemble(algorithm, inputs, ordering.direction, output, parameters)
    try:
        fitted, cutoff = fit_ensemble(
            pipeline, table, labels.to_numpy(), weights, output, deciding, folds
        )
    except RulecError:
        raise
    except ValueError as error:
        raise RulecError(f"scikit-learn cannot train this: {error}") from None
    imported = LoadedModel(import_object(fitted, None).model) if is_trial else load(fitted)
    (found,) = imported.ir.outputs
    named = replace(output, value=found.value, probabilities=found.probabilities, cutoff=cutoff)
    model = replace(
        imported.ir,
        features=tuple(
            replace(theirs, range=own.range)
            for theirs, own in zip(imported.ir.features, features, strict=False)
        ),
        derived=derived,
        outputs=(named,),
        training=describe(algorithm, given, output, groups),
    )
    if ordering.guards:
        guards, tested = ordering.guards, ordering.guarded_inputs
        model = map_trees(model, lambda tree: above_splits_on(tree, guards, tested))
    model, source = validate(model), imported.source
    if source and derived:
        source = behind_derived(source, model, ordering.guards)
    return LoadedModel(model, source)
