"""What the trainers share: conventions, controls, pruning and decisions."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.metrics import brier_score_loss, f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import rulec
from rulec.ir import Leaf
from rulec.ir.tree import successors
from rulec.verification.trial import Trial
from tests.support import TARGETS, applicants, assert_agrees, grades, seeds, verdicts

FRAME, RISK = applicants(1200)
FRESH, FRESH_RISK = applicants(4000, seed=1)
STATUS, FRESH_STATUS, NUMBERS = verdicts(RISK), verdicts(FRESH_RISK), FRAME.drop(columns="job")
CLASSIFIERS = ["CARTClassifier", "C45Classifier", "ID3Classifier"]


def make(kind, **settings):
    return getattr(rulec, kind)(**settings)


def labels_for(kind):
    return RISK if kind == "CARTRegressor" else STATUS


def tree_of(estimator):
    return next(estimator.model_.trees)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*CLASSIFIERS, "CARTRegressor"])
def test_scikit_learns_checks_pass(kind):
    check_estimator(make(kind))


@pytest.mark.parametrize("kind", [*CLASSIFIERS, "CARTRegressor"])
def test_it_works_in_a_pipeline_and_a_search(kind, tmp_path):
    grid = {f"{kind.lower()}__max_depth": np.array([1, 3])}
    search = GridSearchCV(make_pipeline(StandardScaler(), make(kind)), grid, cv=2)
    assert search.fit(NUMBERS, labels_for(kind)).best_estimator_[-1].get_depth() > 1
    assert_agrees(search, "sql", tmp_path, NUMBERS)


@pytest.mark.parametrize("seed", seeds(40))
def test_the_model_is_the_estimator(seed):
    """The estimator predicts from its arrays, and targets are compiled from the model."""
    random = np.random.default_rng(seed)

    def some(**choices):
        return {
            name: each[random.integers(len(each))]
            for name, each in choices.items()
            if random.random() < 0.4
        }

    kind = [*CLASSIFIERS, "CARTRegressor"][seed % 4]
    settings = some(
        max_depth=[1, 4],
        max_leaf_nodes=[1, 7, 30],
        min_samples_leaf=[5, 0.02],
        pruning=["cv", "reduced-error"],
        min_category_size=[100, 0.19],
        derived=[{"ratio": "balance / (age - 30)"}],
        monotonic_cst=[{"income": 1}],
    )
    if kind.startswith("CART"):
        settings |= some(max_bins=[4, 255])
    if kind != "CARTRegressor":
        settings |= some(
            class_weight=["balanced"], calibration=["sigmoid", "isotonic"], cutoff=["f1", 0.3]
        )
    weights = random.integers(0, 3, 500)
    fitted = make(kind, **settings).fit(FRAME[:500], labels_for(kind)[:500], weights)
    model = rulec.load(fitted)
    rows = Trial(model.evaluator, None, FRESH[:300]).frame
    np.testing.assert_array_equal(model.predict(rows), fitted.predict(rows))
    np.testing.assert_array_equal(model.raw_scores(rows), fitted.raw_scores(rows))
    reached = pd.Series(fitted.apply(FRAME[:500])[weights > 0]).value_counts()
    counted = [leaf.stats.rows for leaf in tree_of(fitted).leaves if leaf.stats.rows]
    assert sorted(reached) == sorted(counted)
    assert (
        fitted.get_n_leaves() == len(tree_of(fitted).leaves) <= settings.get("max_leaf_nodes", 500)
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_bins_that_lose_nothing_give_the_exact_tree(criterion):
    frame = FRAME.round()
    exact, binned = (
        rulec.CARTClassifier(criterion=criterion, max_bins=n).fit(frame, grades(RISK))
        for n in (None, 255)
    )
    assert rulec.load(binned).fingerprint == rulec.load(exact).fingerprint


def test_histogram_mode_uses_few_cuts_and_loses_little():
    exact, binned = (
        rulec.CARTRegressor(max_depth=4, max_bins=n).fit(FRAME, RISK) for n in (None, 16)
    )
    assert binned.score(FRESH, FRESH_RISK) > exact.score(FRESH, FRESH_RISK) - 0.03


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_class_weights_move_the_shares_but_not_the_counts(kind):
    costs = {"class_weight": "cost", "costs": {"bad": 5}}
    plain, balanced, costly = (
        make(kind, max_leaf_nodes=1, **s).fit(FRAME, STATUS)
        for s in ({}, {"class_weight": "balanced"}, costs)
    )
    bad, good = STATUS.value_counts().sort_index()
    shares = [each.predict_proba(FRAME[:1])[0, 0] for each in (plain, balanced, costly)]
    assert shares == pytest.approx([bad / (bad + good), 0.5, 5 * bad / (5 * bad + good)])
    assert tree_of(costly).nodes[0].stats.counts == (bad, good)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_rare_categories_share_a_rule(kind):
    frame = pd.DataFrame({"c": ["a"] * 20 + ["b"] * 20 + ["x"] * 3 + ["y"] * 4})
    y = [0] * 20 + [1] * 20 + [0] * 3 + [1] * 4
    tried = {"c": ["x", "y"]}
    assert make(kind).fit(frame, y).predict(tried).tolist() == [0, 1]
    assert make(kind, min_category_size=5).fit(frame, y).predict(tried).tolist() == [1, 1]


@pytest.mark.parametrize("settings", [{}, {"max_leaf_nodes": 40}, {"pruning": "reduced-error"}])
@pytest.mark.parametrize("kind", [*CLASSIFIERS, "CARTRegressor"])
def test_more_income_never_hurts(kind, settings):
    direction = -1 if kind == "CARTRegressor" else 1
    grid = pd.concat([FRESH[:150].assign(income=value) for value in np.arange(0, 80, 0.5)])

    def worst_step(fitted):
        return (direction * np.diff(fitted.raw_scores(grid)[:, -1].reshape(-1, 150), axis=0)).min()

    held = make(kind, monotonic_cst={"income": direction}, **settings).fit(FRAME, labels_for(kind))
    assert worst_step(held) >= 0
    assert held.feature_importances_[1] > 0
    if not settings:
        assert worst_step(make(kind).fit(FRAME, labels_for(kind))) < 0
        noisy = labels_for(kind).sample(frac=1, random_state=0).to_numpy()
        assert worst_step(rulec.refit(held, FRAME, noisy).model) >= 0


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_computes_a_derived_input(target, tmp_path):
    frame = FRAME.assign(age=FRAME["age"].mask(RISK > 2.5, 0.0))
    y = (frame["balance"] * 12 / frame["age"]).replace([np.inf, -np.inf], 9) > 0.4
    tree = rulec.CARTClassifier(derived={"load": "balance * 12 / age"}).fit(frame, y)
    assert (tree.get_n_leaves(), tree.score(frame, y)) == (2, 1)
    if target == "c-fixed":
        with pytest.raises(rulec.RulecError, match="derived inputs"):
            rulec.compile(tree, target)
    else:
        assert_agrees(tree, target, tmp_path, frame)


@pytest.mark.parametrize("alpha", [0.002, 0.01, 0.1])
def test_cost_complexity_is_scikit_learns(alpha):
    X, settings = NUMBERS.fillna(0), {"ccp_alpha": alpha, "min_samples_leaf": 8}
    ours, theirs = (
        rulec.CARTRegressor(**settings).fit(X, RISK),
        DecisionTreeRegressor(**settings).fit(X, RISK),
    )
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("pruning", ["cv", "reduced-error"])
@pytest.mark.parametrize("kind", ["CARTClassifier", "CARTRegressor"])
def test_pruning_gives_a_smaller_and_better_tree(kind, pruning):
    full, pruned = (
        make(kind, pruning=each).fit(FRAME, labels_for(kind)) for each in (None, pruning)
    )
    truth = FRESH_RISK if kind == "CARTRegressor" else FRESH_STATUS
    assert pruned.get_n_leaves() < full.get_n_leaves() / 2
    assert pruned.score(FRESH, truth) > full.score(FRESH, truth)


def test_reduced_error_uses_the_rows_that_it_is_given():
    tree = rulec.CARTClassifier(pruning="reduced-error")
    assert tree.fit(FRAME, STATUS, validation=(FRAME, STATUS)).score(FRAME, STATUS) == 1
    assert tree.fit(FRAME, STATUS, validation=(FRAME, ["good"] * len(FRAME))).get_n_leaves() == 1


@pytest.mark.parametrize("kind", ["CARTClassifier", "ID3Classifier"])
def test_a_budget_gives_the_best_subtree(kind):
    depth = {"max_depth": 4 if kind == "CARTClassifier" else 2}
    frame = FRAME.fillna({"income": 20, "job": "other"})
    nodes = tree_of(make(kind, **depth).fit(frame, STATUS)).nodes

    def merit(nodes, index):
        """As docs/training.md defines it. This data has no missing value, so counts are weights."""
        counts = np.array([nodes[each].stats.counts for each in successors(nodes[index])])
        sizes = counts.sum(axis=1)
        gain = sizes.sum() * entropy(counts.sum(axis=0)) - sum(
            c.sum() * entropy(c) for c in counts if c.any()
        )
        smaller = (sizes.sum() - (sizes**2).sum() / sizes.sum()) / 2
        return gain * smaller / (smaller + 20)

    def subtrees(index):
        """The leaves and the merit of every way to prune."""
        if isinstance(nodes[index], Leaf):
            return [(1, 0.0)]
        own, ways = merit(nodes, index), product(*map(subtrees, successors(nodes[index])))
        return [(1, 0.0), *((sum(n for n, _ in w), own + sum(m for _, m in w)) for w in ways)]

    every = subtrees(0)
    for budget in range(1, 16):
        pruned = tree_of(make(kind, max_leaf_nodes=budget, **depth).fit(frame, STATUS))
        splits = [index for index, node in enumerate(pruned.nodes) if not isinstance(node, Leaf)]
        best = max(total for leaves, total in every if leaves <= budget)
        assert len(pruned.leaves) <= budget
        assert sum(merit(pruned.nodes, index) for index in splits) == pytest.approx(best)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_undoes_class_weights_and_overfitting(method):
    def loss(**settings):
        tree = rulec.CARTClassifier(class_weight={"bad": 6}, max_depth=7, **settings).fit(
            FRAME, STATUS
        )
        return brier_score_loss(FRESH_STATUS == "bad", tree.predict_proba(FRESH)[:, 0])

    assert loss(calibration=method) < 0.9 * loss()
    several = rulec.CARTClassifier(max_depth=3, calibration=method).fit(FRAME, grades(RISK))
    np.testing.assert_allclose(several.predict_proba(FRESH).sum(axis=1), 1)


def test_each_way_to_choose_a_cut_off(tmp_path):
    def fitted(**settings):
        return rulec.CARTClassifier(min_samples_leaf=25, **settings).fit(FRAME, STATUS)

    def cost(tree):
        wrong = tree.predict(FRESH) != FRESH_STATUS
        return (wrong * np.where(FRESH_STATUS == "bad", 9, 1)).sum()

    def f1(tree):
        return f1_score(FRESH_STATUS, tree.predict(FRESH), pos_label="bad")

    assert cost(fitted(cutoff="cost", costs={"bad": 9})) < 0.7 * cost(fitted())
    assert f1(fitted(cutoff="f1")) > max(f1(fitted(cutoff=0.05)), f1(fitted(cutoff=0.9)))
    approving = fitted(approval_rate=0.4)
    assert (approving.predict(FRAME) == "good").mean() == pytest.approx(0.4, abs=0.03)
    rulec.load(approving).save(tmp_path / "m.json")
    assert f">= {approving.cutoff_}" in (tmp_path / "m.json").read_text()
    assert (
        rulec.load(tmp_path / "m.json").predict(FRESH).tolist() == approving.predict(FRESH).tolist()
    )


@pytest.mark.parametrize("suffix", [".json", ".rules"])
def test_refit_keeps_the_rules_and_the_cut_off(suffix, tmp_path):
    tree = rulec.CARTClassifier(max_leaf_nodes=12, cutoff=0.2).fit(FRAME, STATUS)
    rulec.load(tree).save(path := tmp_path / f"m{suffix}")
    assert rulec.refit(path, FRAME.assign(status=STATUS)).changed == 0
    new = rulec.refit(path, FRESH, FRESH_STATUS).model
    rates = (FRESH_STATUS == "bad").groupby(tree.apply(FRESH)).transform("mean")
    np.testing.assert_allclose(new.predict_proba(FRESH)[:, 0], rates)
    assert (new.predict(FRESH) == "bad").tolist() == (rates >= 0.2).tolist()


def test_refit_keeps_class_weights_and_rules_without_rows():
    tree = rulec.CARTClassifier(max_depth=3, class_weight="balanced").fit(FRAME, STATUS)
    np.testing.assert_allclose(
        rulec.refit(tree, FRAME, STATUS).model.predict_proba(FRESH), tree.predict_proba(FRESH)
    )
    values = rulec.CARTRegressor(max_depth=2).fit(FRAME, RISK)
    result, apart = (
        rulec.refit(values, FRAME[:1], [7.0]),
        values.apply(FRAME) != values.apply(FRAME[:1]),
    )
    assert len(result.unreached) == 3
    np.testing.assert_array_equal(
        result.model.predict(FRAME), np.where(apart, values.predict(FRAME), 7)
    )


def test_distill_reports_its_fidelity_honestly():
    teacher = rulec.C45Classifier().fit(FRAME, STATUS)
    small, large = (rulec.distill(teacher, FRESH, max_rules=rules) for rules in (3, 60))
    unseen = applicants(4000, seed=2)[0]
    assert len(next(small.model.ir.trees).leaves) == 3
    assert small.fidelity < large.fidelity
    for each in (small, large):
        assert each.fidelity == pytest.approx(
            (each.model.predict(unseen) == teacher.predict(unseen)).mean(), abs=0.03
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": {"incme": 1}}, "did you mean 'income'"),
        ({"monotonic_cst": {"job": 1}}, "'job' needs to be a number"),
        ({"monotonic_cst": {"age": 1}, "derived": {"r": "age * balance"}}, "rises and falls"),
        ({"monotonic_cst": {"age": 1, "r": 1}, "derived": {"r": "1 / age"}}, "conflicts"),
        ({"cutoff": "0.3"}, "give 0.3, not '0.3'"),
        ({"max_depth": 3.0}, "give 3, not 3.0"),
        ({"derived": {"r": "exp(age)"}}, "unknown operation 'exp'"),
        ({"derived": {"r": "age / job"}}, "'job' holds categories"),
        ({"derived": {"age": "1"}}, "has that name already"),
        ({"cutoff": "cost"}, "needs costs"),
        ({"cutoff": 0.3, "approval_rate": 0.5}, "either cutoff or approval_rate"),
        ({"class_weight": {"worse": 2}}, "unknown class 'worse'"),
        ({"pruning": "some"}, "pruning: Input should be"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.CARTClassifier(**settings).fit(FRAME, STATUS)


@pytest.mark.parametrize("bins", [None, 16])
def test_a_leaf_has_its_share_of_the_weight(bins):
    weights = np.random.default_rng(0).exponential(size=len(FRAME))
    tree = rulec.CARTRegressor(min_weight_fraction_leaf=0.1, max_bins=bins)
    shares = np.bincount(tree.fit(FRAME, RISK, weights).apply(FRAME), weights) / weights.sum()
    assert tree.get_n_leaves() > 4
    assert shares[shares > 0].min() >= 0.1


@pytest.mark.parametrize("suffix", [".json", ".rules"])
def test_directions_pass_to_derived_inputs_refits_and_students(suffix, tmp_path):
    settings = {"monotonic_cst": {"income": 1}, "derived": {"cutoff": "age / income"}}
    tree = rulec.CARTClassifier(max_leaf_nodes=60, class_weight="balanced", cutoff=0.45, **settings)
    rulec.load(tree.fit(FRAME, STATUS)).save(path := tmp_path / f"m{suffix}")
    assert tree.feature_importances_[-1] > 0
    assert rulec.refit(path, FRAME, STATUS).changed == 0
    refitted = rulec.refit(path, FRESH[:300], FRESH_STATUS[:300]).model
    for model in (tree, refitted, rulec.distill(path, FRESH, max_rules=40).model):
        good = [model.predict_proba(FRAME.assign(income=each))[:, 1] for each in range(1, 80, 2)]
        assert np.diff(good, axis=0).min() >= 0


def test_refit_takes_weights():
    weights = np.where(STATUS == "bad", 1, 10)
    tree = rulec.CARTClassifier(max_depth=3).fit(FRAME, STATUS, weights)
    new = rulec.refit(tree, FRAME, STATUS, weights).model
    np.testing.assert_allclose(new.predict_proba(FRESH), tree.predict_proba(FRESH))


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_weights_may_be_shares(kind):
    plain, shares = (
        make(kind, max_depth=3, calibration="sigmoid").fit(FRAME, STATUS, weights)
        for weights in (None, np.full(len(FRAME), 2**-10))
    )
    np.testing.assert_allclose(shares.predict_proba(FRESH), plain.predict_proba(FRESH))
