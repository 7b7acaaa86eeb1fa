"""How well a model's answers match the true outcomes. scikit-learn computes the figures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.calibration import calibration_curve

from rulec.audit.audited import Audited
from rulec.errors import RulecError
from rulec.evaluate.tallies import find_class
from rulec.passes.flatten import Flags, Floats, Ints

Points = tuple[list[float], list[float]]

_POINTS, _DOTS, _BINS, _DISTINCT_CHANCES = 300, 1500, 10, 25


class ClassFigures(NamedTuple):
    """One class against the rest. A figure that these rows do not define is NaN."""

    name: str
    rows: int
    precision: float
    recall: float
    f1: float
    auc: float
    ks: float


class Curves(NamedTuple):
    name: str
    roc: Points
    precision_recall: Points
    calibration: Points


class Money(NamedTuple):
    costs: dict[str, float]
    """Of misjudging a row of each true class."""
    lost: float
    by_class: dict[str, float]
    best_constant: float
    """What the best single answer for every row would lose."""


@dataclass(frozen=True)
class Classification:
    rows: int
    accuracy: float
    true_classes: list[str]
    outcomes: list[str]
    confusion: list[list[int]]
    """A row for each true class, and a column for each outcome."""
    classes: list[ClassFigures]
    headline: ClassFigures
    """The adverse class of two, or else the plain mean over the classes."""
    money: Money | None
    curves: list[Curves] = field(repr=False)


@dataclass(frozen=True)
class Regression:
    rows: int
    rmse: float
    mae: float
    median_error: float
    largest_error: float
    bias: float
    r2: float
    sample: Points = field(repr=False)
    histogram: Points = field(repr=False)


def judge(
    audited: Audited, where: Flags, costs: Mapping[Any, float | str] | None
) -> Classification | Regression | None:
    """Over those of the rows that have a label and an answer."""
    prices = _prices(audited, costs)
    where = where & audited.answers.valid & audited.truth.known
    if where.sum() < 2:
        return None
    said = audited.answers.predictions[where, 0]
    if not audited.output.classes:
        return _regression(audited.truth.values[where], said)
    return _classification(audited, where, said.astype(np.int64), prices)


def _prices(audited: Audited, costs: Mapping[Any, float | str] | None) -> Floats | None:
    classes, training = audited.output.classes, audited.model.training
    if not costs:
        return (
            np.array(training.costs)
            if training and 0 < len(training.costs) == len(classes)
            else None
        )
    if not classes:
        raise RulecError("costs are for classes, and this model gives numbers")
    prices = np.ones(len(classes))
    for name, cost in costs.items():
        place = find_class(name, classes, "class")
        try:
            prices[place] = float(cost)
        except (TypeError, ValueError):
            raise RulecError(f"the cost of {name} must be a number, not {cost!r}") from None
    if not (np.isfinite(prices) & (prices >= 0)).all():
        raise RulecError("a cost must be a finite number, zero or more")
    return prices


def _classification(
    audited: Audited, where: Flags, said: Ints, prices: Floats | None
) -> Classification:
    outcomes, adverse = list(map(str, audited.output.classes)), audited.adverse or 0
    chances = audited.answers.probabilities
    chances = None if chances is None else chances[where, : len(outcomes)]
    names, true, matched = outcomes, audited.truth.classes[where], said
    if audited.truth.has_own_words:
        names, true = ["not bad", "bad"], audited.truth.values[where].astype(np.int64)
        matched, others = (said == adverse).astype(np.int64), np.arange(len(outcomes)) != adverse
        chances = (
            None
            if chances is None
            else np.column_stack([1 - chances[:, adverse], chances[:, adverse]])
        )
        prices = (
            None if prices is None else np.array([prices[others].max(initial=0), prices[adverse]])
        )
        adverse = 1
    has_bad = audited.adverse is not None or audited.truth.has_own_words
    places = np.arange(len(names))
    scores = metrics.precision_recall_fscore_support(
        true, matched, labels=places, average=None, zero_division=np.nan
    )
    classes, curves = [], []
    for place, precision, recall, f1, rows in zip(
        places, *(each.tolist() for each in scores), strict=True
    ):
        auc = ks = math.nan
        if chances is not None and 0 < rows < len(true):
            auc, ks, drawn = _ranking(names[place], true == place, chances[:, place])
            curves += [drawn] * int(len(names) > 2 or place == adverse)
        classes.append(ClassFigures(names[place], int(rows), precision, recall, f1, auc, ks))
    square = metrics.confusion_matrix(true, said, labels=np.arange(max(len(outcomes), 2)))
    return Classification(
        rows=len(true),
        accuracy=float(metrics.accuracy_score(true, matched)),
        true_classes=names,
        outcomes=outcomes,
        confusion=square[: len(names), : len(outcomes)].tolist(),
        classes=classes,
        headline=classes[adverse] if len(names) <= 2 and has_bad else _mean(classes),
        money=None if prices is None else _money(names, prices, true, matched),
        curves=curves,
    )


def _mean(classes: list[ClassFigures]) -> ClassFigures:
    """Over the classes that occur. One that is never predicted has a precision of zero."""
    table = np.array([each[1:] for each in classes if each.rows], dtype=np.float64)
    table[:, 1] = np.nan_to_num(table[:, 1])
    return ClassFigures("mean", int(table[:, 0].sum()), *table[:, 1:].mean(axis=0).tolist())


def _ranking(name: str, is_own: Flags, chance: Floats) -> tuple[float, float, Curves]:
    false, true, _ = metrics.roc_curve(is_own, chance)
    precision, recall, _ = metrics.precision_recall_curve(is_own, chance)
    strategy = "quantile" if len(np.unique(chance)) > _DISTINCT_CHANCES else "uniform"
    seen, said = calibration_curve(is_own, chance.clip(0, 1), n_bins=_BINS, strategy=strategy)
    # The curve ends in a made-up point at no recall. Between points, precision is a step.
    steps = np.repeat(recall, 2)[1:-1], np.repeat(precision[:-1], 2)
    curves = Curves(name, _thinned(false, true), _thinned(*steps), _thinned(said, seen))
    return float(metrics.auc(false, true)), float(np.abs(true - false).max()), curves


def _thinned(x: Floats, y: Floats, most: int = _POINTS) -> Points:
    kept = np.linspace(0, len(x) - 1, min(len(x), most)).round().astype(int)
    return x[kept].tolist(), y[kept].tolist()


def _money(names: list[str], prices: Floats, true: Ints, said: Ints) -> Money:
    lost = np.bincount(true[true != said], minlength=len(names)) * prices
    at_stake = np.bincount(true, minlength=len(names)) * prices
    return Money(
        dict(zip(names, prices.tolist(), strict=True)),
        float(lost.sum()),
        dict(zip(names, lost.tolist(), strict=True)),
        float(at_stake.sum() - at_stake.max()),
    )


def _regression(true: Floats, said: Floats) -> Regression:
    if not np.isfinite(errors := said - true).all():
        raise RulecError("a true or predicted value is infinite, so the errors cannot be measured")
    counts, edges = np.histogram(errors, bins=40)
    return Regression(
        rows=len(true),
        rmse=float(metrics.root_mean_squared_error(true, said)),
        mae=float(metrics.mean_absolute_error(true, said)),
        median_error=float(metrics.median_absolute_error(true, said)),
        largest_error=float(metrics.max_error(true, said)),
        bias=float(errors.mean()),
        r2=float(metrics.r2_score(true, said)),
        sample=_thinned(said, true, _DOTS),
        histogram=(edges.tolist(), counts.tolist()),
    )
