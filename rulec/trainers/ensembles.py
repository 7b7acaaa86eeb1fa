"""Forests and boosting, which scikit-learn trains. The result is a pipeline for `rulec.load`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from rulec.errors import RulecError
from rulec.ir import Feature, Output
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.copies import originals_in
from rulec.trainers.outcomes import choose_cutoff, wants_cutoff
from rulec.trainers.sample import split_with_copies
from rulec.trainers.settings import Deciding


class FoldsWithCopies:
    """A splitter for scikit-learn that keeps the copies of a row in one fold.

    It finds them anew in the rows that it is given, since calibration splits a fold again.
    """

    def __init__(self, splitter: StratifiedKFold) -> None:
        self._splitter = splitter

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return int(self._splitter.get_n_splits())

    def split(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        yield from split_with_copies(self._splitter, y, originals_in(X, y, classifies=True))


def make_ensemble(
    algorithm: str,
    inputs: Sequence[Feature],
    direction: Ints,
    output: Output,
    settings: Mapping[str, Any],
) -> Any:
    """Categories are numbered ahead of the trees, and an unseen one becomes missing."""
    settings = dict(settings)
    words = [index for index, each in enumerate(inputs) if each.categories]
    order = words + [index for index in range(len(inputs)) if index not in words]
    unseen = {"handle_unknown": "use_encoded_value", "unknown_value": np.nan}
    encoder = OrdinalEncoder(
        min_frequency=settings.pop("min_category_size", None),
        max_categories=250,
        **(unseen if settings.pop("unseen", "missing") == "missing" else {}),
    )
    kind, count = "Classifier" if output.classes else "Regressor", settings.pop("trees", 100)
    if direction.any():
        settings["monotonic_cst"] = direction[order]
    if algorithm == "forest":
        limits = {"max_depth": 10, "min_samples_leaf": 5, "max_features": "sqrt", **settings}
        trees = getattr(ensemble, f"RandomForest{kind}")(count, n_jobs=-1, **limits)
    else:
        marked = [index in words for index in order]
        trees = getattr(ensemble, f"HistGradientBoosting{kind}")(
            max_iter=count, categorical_features=marked, early_stopping=True, **settings
        )
    return make_pipeline(make_column_transformer((encoder, words), remainder="passthrough"), trees)


def fit_ensemble(
    pipeline: Any,
    frame: pd.DataFrame,
    labels: Any,
    weights: Floats,
    output: Output,
    deciding: Deciding,
    splitter: StratifiedKFold,
) -> tuple[Any, float | None]:
    """Fit, and then calibrate and choose a cut-off on the predictions of other folds' trees."""
    groups = (
        np.searchsorted(output.classes, labels) if output.classes else np.zeros(len(labels), int)
    )
    step, factors = (
        pipeline.steps[-1][0],
        np.array(output.class_weights or [1.0] * (groups.max() + 1)),
    )
    if "early_stopping" in pipeline[-1].get_params() and np.bincount(groups).min() < 50:
        pipeline[-1].set_params(early_stopping=False)  # Too few rows to spare some.
    folds = FoldsWithCopies(splitter)
    fitted, weighting = pipeline, {f"{step}__sample_weight": weights * factors[groups]}
    if deciding.calibration:
        if (weights != 1).any():
            raise RulecError("a forest or boosting cannot be calibrated with weights; use one tree")
        fitted = CalibratedClassifierCV(
            pipeline, method=deciding.calibration, cv=folds, ensemble=False
        )
    fitted.fit(frame, labels, **weighting)
    if deciding.calibration == "sigmoid" and output.directions:
        (curve,) = fitted.calibrated_classifiers_[0].calibrators
        if curve.a_ > 0:
            raise RulecError(
                "calibration: the model does worse than chance on unseen rows, so a sigmoid would "
                "turn its monotone directions round; use isotonic, or no calibration"
            )
    if not wants_cutoff(deciding, output):
        return fitted, None
    positive, cutoff = output.classes.index(output.positive), deciding.cutoff
    if cutoff is None or isinstance(cutoff, str):
        chances = cross_val_predict(
            fitted, frame, labels, cv=folds, method="predict_proba", params=weighting
        )
        cutoff = choose_cutoff(
            deciding, output.classes, positive, chances[:, positive], groups, weights
        )
    decider = FixedThresholdClassifier(
        FrozenEstimator(fitted), threshold=cutoff, pos_label=output.positive
    )
    return decider.fit(frame, labels), cutoff
