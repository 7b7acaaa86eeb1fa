"""From a classifier's shares to decisions: class weights, calibration and the cut-off."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rulec.errors import RulecError, unknown
from rulec.evaluate.adverse import needs_adverse
from rulec.ir import Label, Output
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.trainers.settings import Deciding


def per_class(given: Mapping[Any, float], classes: Sequence[Label]) -> Floats:
    """1 for a class that is not named."""
    for label in given:
        if label not in classes:
            raise unknown("class", label, classes)
    return np.array([given.get(label, 1.0) for label in classes], dtype=np.float64)


def class_weights(settings: Deciding, classes: Sequence[Label], sizes: Floats) -> Floats:
    """They keep the total weight, so that limits on size mean what they did."""
    weights = np.ones(len(classes))
    if settings.class_weight is None:
        return weights
    if settings.class_weight == "balanced":
        weights = 1 / np.where(sizes > 0, sizes, 1)
    else:
        given = settings.class_weight
        weights = _costs(settings, classes) if given == "cost" else per_class(given, classes)
    if not weights @ sizes:
        raise RulecError("class_weight leaves every row with a weight of zero")
    return np.asarray(weights * sizes.sum() / (weights @ sizes))


def _costs(settings: Deciding, classes: Sequence[Label]) -> Floats:
    if not settings.costs:
        raise RulecError("'cost' needs costs: what it costs to misjudge a row of each class")
    return per_class(settings.costs, classes)


def fit_calibration(
    method: str, shares: Floats, labels: Ints, weights: Floats
) -> Callable[[Floats], Floats]:
    """A map from shares to probabilities, from rows that the shares' trees did not see."""
    fit = _platt if method == "sigmoid" else _isotonic
    width = shares.shape[1]
    curves = {k: fit(shares[:, k], labels == k, weights) for k in range(width == 2, width)}

    def calibrate(raw: Floats) -> Floats:
        chances = np.column_stack([curve(raw[:, k]) for k, curve in curves.items()])
        if width == 2:
            return np.hstack([1 - chances, chances])
        chances[chances.sum(axis=1) == 0] = 1
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    return calibrate


def _isotonic(scores: Floats, hits: Flags, weights: Floats) -> Callable[[Floats], Floats]:
    from sklearn.isotonic import IsotonicRegression

    fitted = IsotonicRegression(out_of_bounds="clip").fit(scores, hits.astype(float), weights)
    return lambda raw: np.asarray(fitted.predict(raw)).clip(0, 1)


def _platt(scores: Floats, hits: Flags, weights: Floats) -> Callable[[Floats], Floats]:
    """With Platt's softened targets. A falling curve would turn the tree round, so it is level."""
    from scipy.special import expit
    from sklearn.linear_model import LogisticRegression

    yes, no = weights[hits].sum(), weights[~hits].sum()
    soft = np.where(hits, (yes + 1) / (yes + 2), 1 / (no + 2))
    both = np.concatenate([weights * soft, weights * (1 - soft)])
    fitted = LogisticRegression(C=1e9, tol=1e-8).fit(
        np.tile(scores, 2)[:, None], np.repeat([1, 0], len(scores)), both
    )
    slope, offset = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return lambda raw: (
        expit(slope * raw + offset) if slope > 0 else np.full(len(raw), yes / (yes + no))
    )


def choose_cutoff(
    settings: Deciding,
    classes: Sequence[Label],
    positive: int,
    risks: Floats,
    labels: Ints,
    weights: Floats,
) -> float:
    """The risk from which a row is given the adverse class: a short decimal between two risks."""
    levels, places = np.unique(risks, return_inverse=True)
    bad, good = (
        np.bincount(places, weights * ((labels == positive) == each)) for each in (True, False)
    )
    missed, approved = np.cumsum([0, *bad]), np.cumsum([0, *(bad + good)])
    caught, refused = bad.sum() - missed, approved[-1] - approved
    if settings.approval_rate:
        merit = -np.abs(approved / approved[-1] - settings.approval_rate)
    elif settings.cutoff == "f1":
        merit = 2 * caught / np.maximum(refused + bad.sum(), 1e-300)
    else:
        costs = _costs(settings, classes)
        merit = -(costs[positive] * missed + costs[1 - positive] * (refused - caught))
    best = int(np.argmax(merit))
    if best in (0, len(levels)):
        return 2.0 if best else 0.0
    low, high = float(levels[best - 1]), float(levels[best])
    return next((c for d in range(1, 17) if low < (c := round((low + high) / 2, d)) < high), high)


def wants_cutoff(settings: Deciding, output: Output) -> bool:
    given = (settings.cutoff is not None) + (settings.approval_rate is not None)
    if given and (given > 1 or len(output.classes) != 2):
        raise RulecError("a cut-off needs two classes, and either cutoff or approval_rate")
    if given and output.positive is None:
        raise needs_adverse("a cut-off")
    return bool(given)
