"""Imported models, against each library's own predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

import rulec
from tests.support import TARGETS, applicants, assert_agrees, grades, verdicts

FRAME, RISK = applicants(1500)
FRESH = applicants(500, seed=1)[0].drop(columns="job")
NUMBERS = FRAME.drop(columns="job")


def boosted(kind, **settings):
    return kind(**{"n_estimators": 12, "verbose": -1, **settings})


ESTIMATORS = {
    "tree": (DecisionTreeClassifier(random_state=0), verdicts(RISK)),
    "extra tree": (ExtraTreeRegressor(max_depth=8, random_state=0), RISK),
    "forest": (RandomForestClassifier(10, max_depth=7, random_state=0), grades(RISK)),
    "wide forest": (RandomForestRegressor(3, max_leaf_nodes=400, random_state=0), RISK),
    "two outputs": (
        ExtraTreesClassifier(3, max_depth=3, random_state=0),
        np.column_stack([grades(RISK), RISK > 0]),
    ),
    "binary": (boosted(lightgbm.LGBMClassifier), verdicts(RISK)),
    "multiclass": (boosted(lightgbm.LGBMClassifier, n_estimators=5), grades(RISK)),
    "big leaves": (boosted(lightgbm.LGBMRegressor, num_leaves=200, min_child_samples=2), RISK),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_predictions_are_the_librarys(name):
    fitted = clone(ESTIMATORS[name][0]).fit(NUMBERS, ESTIMATORS[name][1])
    model, shuffled = rulec.load(fitted), FRESH[FRESH.columns[::-1]].assign(extra="x")
    assert model.feature_names == list(NUMBERS)
    np.testing.assert_array_equal(model.predict(shuffled), fitted.predict(FRESH))
    if is_classifier(fitted):
        ours, theirs = model.predict_proba(FRESH), fitted.predict_proba(FRESH)
        np.testing.assert_allclose(np.hstack(ours), np.hstack(theirs), rtol=0, atol=1e-15)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_target_agrees(name, target, tmp_path):
    fitted = clone(ESTIMATORS[name][0]).fit(NUMBERS, ESTIMATORS[name][1])
    result = assert_agrees(fitted, target, tmp_path, FRESH)
    assert result.branches_covered == result.branches


def test_a_threaded_forest_is_held_to_one_thread(tmp_path):
    forest = RandomForestRegressor(30, max_depth=4, n_jobs=2, random_state=0).fit(NUMBERS, RISK)
    assert_agrees(forest, "onnx", tmp_path, FRAME)


def test_a_lightgbm_file_is_compared_with_lightgbm(tmp_path):
    frame = FRAME.astype(
        {"job": pd.CategoricalDtype(["retired", "none", "fixed", "part-time", "freelance"])}
    )
    booster = boosted(lightgbm.LGBMClassifier).fit(frame, verdicts(RISK)).booster_
    booster.save_model(tmp_path / "risk.txt")
    assert_agrees(tmp_path / "risk.txt", "sql", tmp_path, FRAME)
    assert rulec.verify(tmp_path / "risk.txt", tmp_path).compared_with.startswith("LightGBM")
    chances = rulec.load(tmp_path / "risk.txt").predict_proba(FRAME)[:, 1]
    np.testing.assert_allclose(chances, booster.predict(frame), rtol=0, atol=1e-15)


def test_a_cut_off_lightgbm_file_is_refused(tmp_path):
    text = boosted(lightgbm.LGBMRegressor).fit(NUMBERS, RISK).booster_.model_to_string()
    (tmp_path / "cut.txt").write_text(text[: len(text) // 2])
    with pytest.raises(rulec.RulecError, match=r"cut\.txt: .*cut short"):
        rulec.load(tmp_path / "cut.txt")


class Overriding(DecisionTreeClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DecisionTreeClassifier(), "not fitted"),
        (lightgbm.LGBMRegressor(), "not fitted"),
        (LogisticRegression().fit([[0], [1]], [0, 1]), "LogisticRegression: is not a tree model"),
        (Overriding().fit([[0], [1]], [0, 1]), "overrides predict"),
        (42, "int: is not a tree model"),
        ("absent.json", "absent.json: cannot be read"),
    ],
)
def test_what_cannot_be_imported_is_named(model, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.load(model)
