"""How much a model leans on each input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold

from rulec.attribution.contributions import leaf_counts, recorded_weights
from rulec.audit.audited import Audited
from rulec.audit.outline import Outline
from rulec.errors import RulecError
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.rows import decode, encode
from rulec.ir import Leaf
from rulec.passes.flatten import Flags, Floats, Ints
from rulec.passes.nodes import Nodes
from rulec.trainers.copies import originals
from rulec.trainers.sample import split_with_copies

Retrain = Callable[[Floats, Floats], Evaluator]
"""From encoded rows and outcomes, a model like the audited one."""
Measure = Callable[[Answers, Ints], float]
"""The quality of the answers to the rows at some places."""

FOLDS, REPEATS = 5, 5
_FEWEST_ROWS, _MOST_ROWS, _STEPS = 500, 10_000, 150_000_000
"""Shuffling takes a sample that costs about this many steps down trees."""
_FOLD_ROWS = {False: 50_000, True: 4_000}
"""The most rows to train on again, for a tree and for an ensemble."""


class Spread(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Importance:
    input: str
    impurity: float
    """Its share of the fall in impurity."""
    permutation: float | None
    """The fall in quality when its column is shuffled. A derived input has no column."""
    depth: int | None
    """Where it is first tested; the root is at 1."""
    impurity_over_folds: Spread | None = None
    permutation_over_folds: Spread | None = None


class Importances(NamedTuple):
    inputs: list[Importance]
    measure: str
    shuffled_rows: int
    fold_rows: int | None
    notes: list[str]


def weigh_inputs(
    audited: Audited, outline: Outline, where: Flags, retrain: Retrain | None
) -> Importances:
    """Columns are shuffled within `where`. Folds are drawn from all the labelled rows."""
    model, evaluator = audited.model, audited.subject.evaluator
    trees = outline.evaluator if outline.decides else evaluator
    nodes, (title, measure, usable) = Nodes.of(trees.model, trees.flat), _measure(audited)
    shares = impurity_shares(trees, nodes, audited.rows[audited.answers.valid])
    places = _sample(np.flatnonzero(where & usable), _affordable(evaluator, REPEATS))
    falls = permutation_falls(evaluator, audited.rows[places], places, measure, REPEATS)
    found = [
        Importance(
            each.name,
            float(shares[at]),
            float(falls[at]) if at < len(falls) else None,
            int(nodes.depth[nodes.input == at].min()) + 1 if at in nodes.input else None,
        )
        for at, each in enumerate(model.inputs)
    ]
    fold_rows, notes = None, []
    if retrain and audited.truth.is_labelled and not audited.truth.has_own_words:
        drawn = _sample(np.flatnonzero(usable), _FOLD_ROWS[not outline.decides])
        try:
            found, fold_rows = _with_spreads(found, audited, drawn, measure, retrain), len(drawn)
        except ValueError as error:  # From scikit-learn too.
            notes.append(f"The model could not be trained again on folds of these rows: {error}.")
    found.sort(key=lambda each: (-each.impurity, each.depth is None))
    return Importances(found, title, len(places), fold_rows, notes)


def impurity_shares(evaluator: Evaluator, nodes: Nodes, rows: Floats) -> Floats:
    """By the gains that training recorded, or else by how far each split sets the leaves apart.

    That is the fall in Gini impurity where leaves hold class shares, and else in squared error.
    """
    model, is_split = evaluator.model, nodes.input >= 0
    stats = [n.stats for tree in model.trees for n in tree.nodes if not isinstance(n, Leaf)]
    gains = [each.gain for each in stats if each and each.gain is not None]
    if len(gains) < len(stats):
        gains = _separations(evaluator, nodes, rows)[is_split].tolist()
    totals = np.bincount(nodes.input[is_split], np.maximum(gains, 0), len(model.inputs))
    return np.asarray(totals / (totals.sum() or 1))


def _separations(evaluator: Evaluator, nodes: Nodes, rows: Floats) -> Floats:
    weights = np.array(
        recorded_weights(evaluator) or leaf_counts(evaluator, rows), dtype=np.float64
    )
    heft, child = nodes.totals(weights), np.flatnonzero(nodes.parent >= 0)
    means = (
        nodes.totals(evaluator.flat.values * weights[:, None]) / np.maximum(heft, 1e-300)[:, None]
    )
    apart = heft[child] * ((means[child] - means[nodes.parent[child]]) ** 2).sum(axis=1)
    return np.bincount(nodes.parent[child], apart, len(heft)).astype(np.float64)


def permutation_falls(
    evaluator: Evaluator, rows: Floats, places: Ints, measure: Measure, repeats: int
) -> Floats:
    """For each feature. `places` tell `measure` which rows these are."""
    model, sample, falls = evaluator.model, rows.copy(), np.zeros(rows.shape[1])
    if len(places) < 2 or not (used := sorted(set(range(len(falls))) - model.unused_features)):
        return falls

    def score(_: Any, columns: Floats, __: Any) -> float:
        sample[:, used] = columns
        return measure(evaluator.answers(sample), places)

    # The scorer asks the model itself, so any estimator can stand in.
    found = permutation_importance(
        DummyRegressor(), sample[:, used], None, scoring=score, n_repeats=repeats, random_state=0
    )
    falls[used] = found.importances_mean
    return falls


def _measure(audited: Audited) -> tuple[str, Measure, Flags]:
    """Its name, and the rows that it can use. Without labels, the model's answers are the truth."""
    truth, valid, adverse = audited.truth, audited.answers.valid, audited.adverse or 0
    usable, true = valid & truth.known, truth.values
    if not truth.is_labelled:
        own = audited.answers.predictions[:, 0]
        if audited.output.classes:
            return "agreement with its own answers", _against(own, _agreement), valid
        return "R² against its own answers", _against(own, metrics.r2_score), valid
    if not audited.output.classes:
        return "R²", _against(true, metrics.r2_score), usable
    if len(audited.output.classes) > 2 and not truth.has_own_words:
        return "accuracy", _against(truth.classes, _agreement), usable
    if not truth.has_own_words:
        true = (truth.classes == adverse).astype(np.float64)
    if not audited.output.probabilities or len(np.unique(true[usable])) < 2:
        return "accuracy", _against(true, lambda a, b: _agreement(a, b == adverse)), usable

    def auc(answers: Answers, places: Ints) -> float:
        assert answers.probabilities is not None
        if true[places].min() == true[places].max():
            return 0.5
        return float(metrics.roc_auc_score(true[places], answers.probabilities[:, adverse]))

    return "AUC", auc, usable


def _against(true: Any, metric: Callable[[Any, Any], Any]) -> Measure:
    return lambda answers, places: float(metric(true[places], answers.predictions[:, 0]))


def _agreement(true: Floats, said: Floats) -> float:
    return float(np.mean(true == said))


def _affordable(evaluator: Evaluator, repeats: int) -> int:
    flat, model = evaluator.flat, evaluator.model
    steps = float((flat.leaf_share * (flat.leaf_depth + flat.values.shape[1])).sum())
    each_row = (steps + len(model.features)) * max(len(model.used_inputs), 1) * repeats
    return int(np.clip(_STEPS / each_row, _FEWEST_ROWS, _MOST_ROWS))


def _sample(places: Ints, most: int) -> Ints:
    drawn = np.random.default_rng(0).choice(places, min(most, len(places)), replace=False)
    return np.sort(drawn)


def _with_spreads(
    found: list[Importance], audited: Audited, places: Ints, measure: Measure, retrain: Retrain
) -> list[Importance]:
    truth, rows, shares, falls = audited.truth, audited.rows, [], []
    outcomes = truth.classes.astype(np.float64) if audited.output.classes else truth.values
    splitter = KFold(FOLDS, shuffle=True, random_state=0)
    copies = originals(list(rows.T), outcomes, classifies=bool(audited.output.classes))
    for own, held in split_with_copies(splitter, places, copies[places]):
        again = retrain(rows[places[own]], outcomes[places[own]])
        shares.append(impurity_shares(again, Nodes.of(again.model, again.flat), rows[:0]))
        tried = _sample(places[held], _affordable(again, REPEATS))
        if again.model.outputs[0].classes != audited.output.classes:
            raise RulecError("a class has too few rows")
        # A fold may lack a category, which moves the codes of the others.
        recoded = encode(decode(rows[tried], audited.model.features), again.model.features)
        falls.append(permutation_falls(again, recoded, tried, measure, 1))

    def spread(by_fold: list[Floats], at: int) -> Spread | None:
        values = [float(each[at]) for each in by_fold if at < len(each)]
        return Spread(min(values), max(values)) if values else None

    return [
        replace(
            each, impurity_over_folds=spread(shares, at), permutation_over_folds=spread(falls, at)
        )
        for at, each in enumerate(found)
    ]
