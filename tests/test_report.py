"""Each figure of a report, `inspect` and `compare`, against scikit-learn or a worked example."""

import json
import math

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.stats import entropy, ks_2samp
from sklearn import ensemble, metrics
from sklearn.calibration import calibration_curve
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from rulec.api.train_options import TrainOptions
from rulec.api.training import train
from rulec.formats.data import Data
from rulec.formats.sources import DataFile
from tests.support import applicants, command, grades, loaded, verdicts
from tests.test_reasons import POLICY

FRAME, RISK = applicants(900)
NUMBERS, STATUS = FRAME.drop(columns="job").fillna(20), verdicts(RISK)
NEW, NEW_RISK = applicants(700, seed=1)
NEW_NUMBERS, NEW_STATUS = NEW.drop(columns="job").fillna(20), verdicts(NEW_RISK)


def by_input(report, field):
    found = {each.input: getattr(each, field) for each in report.importance.inputs}
    return [found[name] for name in NUMBERS]


def test_two_classes():
    tree = DecisionTreeClassifier(max_depth=5, random_state=0).fit(NUMBERS, STATUS)
    report = rulec.report(tree, NEW_NUMBERS, label=NEW_STATUS, positive="bad", costs={"bad": 5})
    said, chance, bad = (
        tree.predict(NEW_NUMBERS),
        tree.predict_proba(NEW_NUMBERS)[:, 0],
        NEW_STATUS == "bad",
    )
    quality, confusion = report.quality, metrics.confusion_matrix(NEW_STATUS, said)
    assert quality.confusion == confusion.tolist()
    assert quality.accuracy == tree.score(NEW_NUMBERS, NEW_STATUS)
    assert quality.headline[2:] == pytest.approx(
        (
            metrics.precision_score(NEW_STATUS, said, pos_label="bad"),
            metrics.recall_score(NEW_STATUS, said, pos_label="bad"),
            metrics.f1_score(NEW_STATUS, said, pos_label="bad"),
            metrics.roc_auc_score(bad, chance),
            ks_2samp(chance[bad], chance[~bad]).statistic,
        )
    )
    assert quality.money.lost == 5 * confusion[0, 1] + confusion[1, 0]
    assert quality.money.best_constant == min(5 * bad.sum(), (~bad).sum())
    (curves,) = quality.curves
    np.testing.assert_array_equal(curves.roc, metrics.roc_curve(bad, chance)[:2])
    area = metrics.auc(*curves.precision_recall)
    assert area == pytest.approx(metrics.average_precision_score(bad, chance))
    np.testing.assert_allclose(
        curves.calibration, calibration_curve(bad, chance, n_bins=10, strategy="uniform")[::-1]
    )

    leaves, every = tree.apply(NEW_NUMBERS), np.flatnonzero(tree.tree_.children_left < 0)
    for rule, leaf in zip(report.rules, every, strict=True):
        assert (rule.rows, rule.coverage) == ((leaves == leaf).sum(), (leaves == leaf).mean())
        assert rule.rate == (bad[leaves == leaf].mean() if rule.rows else None)
    shuffled = permutation_importance(
        tree, NEW_NUMBERS.astype(float), NEW_STATUS, scoring="roc_auc", random_state=0
    )
    assert by_input(report, "permutation") == pytest.approx(shuffled.importances_mean)
    depths = tree.tree_.compute_node_depths()
    assert by_input(report, "depth") == [depths[tree.tree_.feature == at].min() for at in range(3)]


def test_several_classes():
    forest = ensemble.RandomForestClassifier(5, max_depth=4, random_state=0).fit(
        NUMBERS, grades(RISK)
    )
    true, said = grades(NEW_RISK), forest.predict(NEW_NUMBERS)
    quality = rulec.report(forest, NEW_NUMBERS, label=true).quality
    assert quality.confusion == metrics.confusion_matrix(true, said).tolist()
    expected = metrics.precision_recall_fscore_support(true, said, average="macro")[:3]
    auc = metrics.roc_auc_score(true, forest.predict_proba(NEW_NUMBERS), multi_class="ovr")
    assert quality.headline[2:6] == pytest.approx((*expected, auc))


def test_regression():
    tree = DecisionTreeRegressor(max_depth=4).fit(NUMBERS, RISK)
    quality, errors = (
        rulec.report(tree, NEW_NUMBERS, label=NEW_RISK).quality,
        tree.predict(NEW_NUMBERS) - NEW_RISK,
    )
    sizes = errors.abs()
    found = (
        quality.rmse,
        quality.mae,
        quality.median_error,
        quality.largest_error,
        quality.bias,
        quality.r2,
    )
    expected = (errors**2).mean() ** 0.5, sizes.mean(), sizes.median(), sizes.max(), errors.mean()
    assert found == pytest.approx((*expected, tree.score(NEW_NUMBERS, NEW_RISK)))


def test_a_table_is_judged_on_labels_in_other_words(tmp_path):
    model = loaded(tmp_path, "p.rules", POLICY)
    repaid = STATUS.map({"bad": "defaulted", "good": "repaid"})
    report = rulec.report(model, FRAME, label=repaid, positive="defaulted")
    declined = model.predict(FRAME) == "bad"
    assert report.quality.confusion == metrics.confusion_matrix(STATUS == "bad", declined).tolist()
    assert report.rules[0][3] == (FRAME["age"] < 21).sum()
    assert report.drift is None
    assert "K1: bad" in report.report("html")


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=4, criterion="entropy"),
        ensemble.RandomForestClassifier(4, max_depth=4),
        ensemble.GradientBoostingClassifier(n_estimators=4),
        ensemble.AdaBoostClassifier(n_estimators=6),
        lightgbm.LGBMClassifier(n_estimators=4, importance_type="gain", verbose=-1),
        xgboost.XGBClassifier(n_estimators=4, importance_type="total_gain"),
        rulec.CARTClassifier(max_depth=4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_impurity_importance_is_the_librarys(model):
    own = model.fit(NUMBERS, STATUS == "bad").feature_importances_
    assert by_input(rulec.report(model, NUMBERS[:50]), "impurity") == pytest.approx(
        own / own.sum(), abs=1e-5
    )


def test_a_model_without_gains_has_the_fall_in_gini():
    tree = DecisionTreeClassifier(max_depth=2).fit(NUMBERS, STATUS)
    report = rulec.report(rulec.table(tree), NUMBERS)
    assert by_input(report, "impurity") == pytest.approx(tree.feature_importances_)
    cat = catboost.CatBoostRegressor(iterations=1, depth=1, verbose=0, allow_writing_files=False)
    own = cat.fit(NUMBERS, RISK).feature_importances_
    assert by_input(rulec.report(cat, NUMBERS), "impurity") == pytest.approx(own / 100)


def test_the_spread_is_over_trees_trained_on_folds():
    tree = rulec.CARTClassifier(max_depth=3).fit(NUMBERS, STATUS)
    folds = KFold(5, shuffle=True, random_state=0).split(NUMBERS)
    shares = [
        DecisionTreeClassifier(max_depth=3).fit(NUMBERS.iloc[own], STATUS[own]).feature_importances_
        for own, _ in folds
    ]
    report = rulec.report(tree, NUMBERS, label=STATUS)
    expected = np.transpose([np.min(shares, axis=0), np.max(shares, axis=0)])
    np.testing.assert_allclose(by_input(report, "impurity_over_folds"), expected)
    assert report.judged_on == "training"
    assert "trained on these rows" in str(report)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_each_candidates_gain_is_that_of_its_best_stump(criterion, tmp_path):
    wide = NUMBERS.assign(a=NEW_NUMBERS["age"].reindex(NUMBERS.index, fill_value=30), b=RISK % 1)
    rulec.load(rulec.CARTClassifier(max_depth=2, criterion=criterion).fit(wide, STATUS)).save(
        tmp_path / "m.json"
    )
    gains = {}
    for name in wide:
        stump = (
            DecisionTreeClassifier(max_depth=1, criterion=criterion).fit(wide[[name]], STATUS).tree_
        )
        gains[name] = stump.impurity[0] - stump.impurity[1:] @ stump.n_node_samples[1:] / len(wide)
    root, *below = rulec.report(tmp_path / "m.json", wide[:60]).splits
    best = sorted(gains, key=gains.get, reverse=True)[:4]
    assert [each[:2] for each in root.candidates] == [
        (n, pytest.approx(gains[n], rel=1e-5)) for n in best
    ]
    assert sum(each.rows for each in below) == root.rows == len(wide)


def test_the_gains_of_quinlans_weather():
    rows = "SHHFn SHHTn OHHFy RMHFy RCNFy RCNTn OCNTy SMHFn SCNFy RMNFy SMNTy OMHTy OHNFy RMHTn"
    frame = pd.DataFrame(
        map(list, rows.split()), columns=["outlook", "heat", "humidity", "wind", "play"]
    )
    gains = {}
    for tree in (rulec.ID3Classifier(), rulec.C45Classifier()):
        report = rulec.report(tree.fit(frame.iloc[:, :4], frame["play"]), frame)
        gains[tree.algorithm] = [
            (c.input, round(c.gain, 3), c.ratio) for c in report.splits[0].candidates
        ]
    assert [each[:2] for each in gains["id3"]] == [
        ("outlook", 0.247),
        ("humidity", 0.152),
        ("wind", 0.048),
        ("heat", 0.029),
    ]
    assert [each[2] for each in gains["c45"]] == pytest.approx([0.156, 0.152], abs=5e-4)


def test_drift():
    x = pd.DataFrame({"x": [0.0] * 800 + [1.0] * 200})
    tree = rulec.CARTClassifier(positive=1).fit(x, [1] * 80 + [0] * 720 + [1] * 160 + [0] * 40)
    now = pd.DataFrame({"x": [0.0] * 500 + [1.0] * 500})
    drift = rulec.report(tree, now, label=[1] * 50 + [0] * 450 + [1] * 250 + [0] * 250).drift
    assert drift.psi == pytest.approx(
        entropy([0.8, 0.2], [0.5, 0.5]) + entropy([0.5, 0.5], [0.8, 0.2])
    )
    assert drift.psi == pytest.approx(0.3 * math.log(4))
    assert [each[1:5] for each in drift.rules] == [(0.8, 0.5, 0.1, 0.1), (0.2, 0.5, 0.8, 0.5)]
    assert [each.moved for each in drift.rules] == [["coverage"], ["coverage", "bad rate"]]
    assert drift.verdict == "a large shift"


@pytest.mark.parametrize(
    ("label", "options", "figure"),
    [
        (STATUS, {"costs": {"bad": 3}, "cutoff": "cost", "max_rules": 6}, "accuracy"),
        (RISK, {"algorithm": "boosting", "trees": 3}, "rmse"),
    ],
)
def test_the_training_file_is_judged_on_the_rows_held_out(label, options, figure, tmp_path):
    FRAME.assign(y=label).to_csv(tmp_path / "d.csv", index=False)
    data = Data(DataFile(tmp_path / "d.csv"))
    trained = train(data, TrainOptions(label="y", seed=3, **options), lambda _: None)
    trained.model.save(tmp_path / "m.json")
    report = rulec.report(tmp_path / "m.json", data.with_labels(trained.model.ir, None))
    assert (report.judged_on, report.quality.rows) == ("held-out", trained.held_out)
    printed = {name.lower(): value for name, value in trained.metrics.items()}
    assert getattr(report.quality, figure) == pytest.approx(printed[figure])
    assert report.importance.fold_rows == len(FRAME)
    assert "costs" not in options or report.quality.money.costs == {"bad": 3, "good": 1}


def test_inspect(tmp_path):
    recovered = (RISK + 9).where(STATUS == "bad")
    frame = FRAME.assign(
        ref=[f"A{n}" for n in FRAME.index],
        months=FRAME["age"] * 12,
        work=FRAME["job"].str.upper(),
        recovered=recovered,
        branch="north",
        typed=[*NUMBERS["balance"][:-1].sample(frac=1, random_state=0), "unknown"],
        status=STATUS,
    )
    frame.to_csv(tmp_path / "d.csv", index=False)
    found = json.loads(command("inspect", tmp_path / "d.csv", "--format", "json").stdout)
    assert (found["label"], found["classes"]) == ("status", STATUS.value_counts().to_dict())
    columns = {each["name"]: each for each in found["columns"]}
    assert [columns[n]["type"] for n in FRAME] == ["integer", "number", "number", "category"]
    for name in FRAME:
        assert (columns[name]["missing"], columns[name]["distinct"]) == (
            FRAME[name].isna().sum(),
            FRAME[name].nunique(),
        )
    assert {(each["column"], each["kind"]) for each in found["findings"]} == {
        ("ref", "id"),
        ("months", "duplicate"),
        ("work", "duplicate"),
        ("recovered", "leak"),
        ("recovered", "missing"),
        ("branch", "constant"),
        ("typed", "type"),
    }
    assert not rulec.inspect(FRAME, STATUS).findings


def test_compare():
    frame, status = NUMBERS[:240], STATUS[:240]
    found = rulec.compare(frame, status, folds=2)
    entrants = {(each.algorithm, each.max_rules): each for each in found.entrants}
    assert {algorithm for algorithm, _ in entrants} == {"id3", "c45", "cart", "forest", "boosting"}
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    forest = ensemble.RandomForestClassifier(max_depth=10, min_samples_leaf=5, random_state=0)
    for key, model in {("forest", None): forest, ("c45", None): rulec.C45Classifier()}.items():
        weights = {"sample_weight": np.ones(len(frame))}  # They change how a forest draws rows.
        expected = cross_val_score(
            model, frame, status, cv=folds, scoring="roc_auc", params=weights
        )
        assert entrants[key].metrics["AUC"] == pytest.approx(expected)
    assert max(entrants["cart", 4].rules) <= 4
    assert found.simplest.options in str(found)
