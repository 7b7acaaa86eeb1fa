"""Small models on which other exporters are known to go wrong, with the rows that show it.

Each maker gives a fitted model and rows. Where a fault needs a particular model, the maker
asserts that it got one.
"""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import applicants, grades, verdicts

FRAME, RISK = applicants()
NUMBERS, BAD = FRAME.drop(columns="job"), (RISK > 0).astype(int)
FAULTS = {}
TINY_LEAVES = {"min_child_samples": 1, "min_data_in_bin": 1, "verbose": -1}


def fault(make):
    FAULTS[make.__name__] = make
    return make


def needs_category_names():
    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 1):
        pytest.skip("XGBoost saves the names of categories from 3.1")


def column(values):
    return pd.DataFrame({"x": values})


def lgbm(kind="Regressor", **settings):
    return getattr(lightgbm, f"LGBM{kind}")(
        **{"n_estimators": 4, "num_leaves": 6, "verbose": -1, **settings}
    )


def xgb(kind="Regressor", **settings):
    return getattr(xgboost, f"XGB{kind}")(
        **{"n_estimators": 4, "max_depth": 3, "n_jobs": 1, **settings}
    )


def cat(kind="Regressor", **settings):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return getattr(catboost, f"CatBoost{kind}")(
        **{"iterations": 6, "depth": 3, **quiet, **settings}
    )


@fault
def input_precision():
    fitted = DecisionTreeClassifier().fit(column([0.1, 0.3]), [0, 1])
    assert fitted.tree_.threshold[0] < 0.200000008
    assert fitted.predict(column([0.200000008])) == 0
    return fitted, column([0.200000008, 0.2, 0.20000002])


@fault
def strict_test():
    fitted = xgb(n_estimators=1).fit(column([0.0, 0.1] * 9), [0, 1] * 9)
    assert fitted.predict(column([0.1])) == fitted.predict(column([9.0]))
    return fitted, column([0.1, 0.09999999, float(np.float32(0.1))])


@fault
def narrowed_thresholds_in_lightgbm():
    rows = column([1800000001.0, 1800000002.0] * 9)
    return lgbm(**TINY_LEAVES).fit(rows, [0, 1] * 9), rows


@fault
def narrowed_thresholds_in_histograms():
    rows = column([1800000001, 1800000002] * 30)
    return ensemble.HistGradientBoostingClassifier(max_iter=3).fit(rows, [0, 1] * 30), rows


@fault
def scalers():
    return make_pipeline(StandardScaler(), lgbm()).fit(NUMBERS, RISK), NUMBERS


@fault
def integer_targets():
    rows = pd.DataFrame(np.zeros((4, 130)), columns=[f"f{n}" for n in range(130)])
    rows["f129"] = [-3, -2, 70000, 70001]
    return DecisionTreeRegressor().fit(rows, [0, 1, 2, 3]), rows


@fault
def float32_sums():
    return xgb(n_estimators=120, max_depth=2).fit(NUMBERS, RISK * 1000), NUMBERS


@fault
def missing_direction():
    return ensemble.HistGradientBoostingRegressor(max_iter=4).fit(NUMBERS, RISK), NUMBERS


@fault
def nan_absent_from_training():
    fitted = lgbm(**TINY_LEAVES).fit(column([-9.0, -1.0] * 9), [0, 1] * 9)
    assert fitted.predict(column([np.nan])) == fitted.predict(column([0.0]))
    return fitted, column([np.nan, -9, 0])


@fault
def zero_as_missing():
    fitted = lgbm(zero_as_missing=True, **TINY_LEAVES).fit(column([0.0, 1, 2] * 9), [1, 0, 1] * 9)
    zero, tiny, small = fitted.predict(column([0, 1e-36, 1e-34]))
    assert zero == tiny != small
    return fitted, column([0, 1e-36, 1e-34, np.nan, -1e-36])


@fault
def marker_value():
    rows = NUMBERS.fillna(-999)
    return xgb(missing=-999).fit(rows, RISK + 3 * NUMBERS["income"].isna()), pd.concat(
        [rows, NUMBERS]
    )


@fault
def sparse_steps():
    rows = FRAME.assign(balance=FRAME["balance"].mask(RISK > 0.5, 0.0))
    step = make_column_transformer(
        (OneHotEncoder(), ["job"]), remainder="passthrough", sparse_threshold=1
    )
    fitted = make_pipeline(step, xgb("Classifier")).fit(rows, BAD)
    assert step.sparse_output_
    return fitted, rows


def _wide_sets():
    rows = column(np.tile(np.arange(40.0), 30))
    return (
        rows,
        rows["x"].isin([1, 33, 39]).astype(float),
        column([1, 33, 39, 1.9, 32, 65, -0.5, -1, np.nan]),
    )


@fault
def sets_in_lightgbm():
    rows, y, tried = _wide_sets()
    return lgbm(min_data_per_group=1, cat_smooth=1).fit(rows, y, categorical_feature=["x"]), tried


@fault
def sets_in_xgboost():
    rows, y, tried = _wide_sets()
    return xgb(feature_types=["c"], enable_categorical=True).fit(
        rows.to_numpy(), y
    ), tried.to_numpy()


def _recoded(estimator):
    trained = column(pd.Categorical(["a", "b"] * 30, ["a", "b"]))
    return estimator.fit(trained, [0, 1] * 30), column(pd.Categorical(["b", "a"], ["b", "a"]))


@fault
def codes_in_lightgbm():
    return _recoded(lgbm(min_data_per_group=1, **TINY_LEAVES))


@fault
def codes_in_xgboost():
    needs_category_names()
    return _recoded(xgb(enable_categorical=True))


@fault
def codes_in_histograms():
    rows = NUMBERS.assign(branch=np.take([10, 40, 300], np.digitize(RISK, [-1, 1])))
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=3, categorical_features=["branch"])
    return fitted.fit(rows, RISK), pd.concat([rows, rows.assign(branch=1)])


def _new_values(estimator):
    new = FRAME.replace({"job": {"retired": "student"}})
    return estimator.fit(FRAME.astype({"job": "category"}), BAD), new.astype({"job": "category"})


@fault
def new_values_in_histograms():
    return _new_values(ensemble.HistGradientBoostingClassifier(max_iter=4))


@fault
def new_values_in_lightgbm():
    return _new_values(lgbm("Classifier", min_data_per_group=5))


@fault
def new_values_in_xgboost():
    """XGBoost refuses one. `verify` tries that, and every target must give no answer."""
    needs_category_names()
    return _new_values(xgb("Classifier", enable_categorical=True))[0], FRAME.astype(
        {"job": "category"}
    )


@fault
def voting():
    fitted = ensemble.RandomForestClassifier(3, max_depth=2, random_state=0).fit(NUMBERS, BAD)
    votes = np.mean([each.predict(NUMBERS.to_numpy()) for each in fitted.estimators_], axis=0)
    assert ((votes > 0.5) != fitted.predict(NUMBERS)).any()
    return fitted, NUMBERS


@fault
def forest_mode():
    fitted = lgbm("Classifier", boosting_type="rf", subsample=0.6, subsample_freq=1)
    return fitted.fit(NUMBERS, BAD), NUMBERS


@fault
def dropout():
    return xgb(booster="dart", rate_drop=0.5, n_estimators=8).fit(NUMBERS, RISK), NUMBERS


@fault
def dropout_in_a_booster():
    return dropout()[0].get_booster(), NUMBERS


@fault
def early_stopping():
    fitted = xgb(n_estimators=99, early_stopping_rounds=4, learning_rate=0.6)
    fitted.fit(NUMBERS[:200], RISK[:200], eval_set=[(NUMBERS[200:], RISK[200:])], verbose=False)
    assert fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
    return fitted, NUMBERS


@fault
def early_stopping_in_a_booster():
    return early_stopping()[0].get_booster(), NUMBERS


@fault
def intercept_per_class():
    return xgb("Classifier", n_estimators=2).fit(NUMBERS, grades(RISK) // 10 - 1), NUMBERS


@fault
def intercept_through_a_log():
    return xgb(objective="count:poisson").fit(NUMBERS, np.exp(RISK).round()), NUMBERS


@fault
def square_root_output():
    return lgbm(reg_sqrt=True).fit(NUMBERS, RISK * 9), NUMBERS


@fault
def sigmoid_factor():
    return lgbm("Classifier", sigmoid=0.37).fit(NUMBERS, BAD), NUMBERS


@fault
def models_in_leaves():
    return lgbm(linear_tree=True).fit(NUMBERS, RISK), NUMBERS


@fault
def labels_that_look_like_numbers():
    return DecisionTreeClassifier().fit(column([0, 0, 1, 2]), ["10", "9", "9", "10"]), column(
        [0, 1, 2]
    )


@fault
def boolean_labels():
    return ensemble.GradientBoostingClassifier(n_estimators=3).fit(column(RISK), RISK > 0), column(
        RISK
    )


@fault
def a_single_class():
    return ensemble.RandomForestClassifier(2).fit(NUMBERS, ["only"] * len(NUMBERS)), NUMBERS


@fault
def no_split():
    labels = np.where(np.arange(len(RISK)) == 0, "a rare class", verdicts(RISK))
    fitted = lgbm("Classifier", min_child_weight=5).fit(NUMBERS, labels)
    assert "num_leaves=1\n" in fitted.booster_.model_to_string()
    return fitted, NUMBERS


@fault
def recursion():
    rows = column(np.arange(1200.0))
    fitted = DecisionTreeClassifier().fit(rows, np.arange(1200) % 2)
    assert fitted.get_depth() == 1199
    return fitted, rows


@fault
def a_sum_past_sql_depth():
    fitted = ensemble.GradientBoostingRegressor(n_estimators=1100, max_depth=1)
    return fitted.fit(NUMBERS.fillna(0), RISK), NUMBERS.fillna(0)


@fault
def a_tree_past_a_java_method():
    rows = pd.DataFrame(np.random.default_rng(0).random((6000, 2)), columns=["a", "b"])
    fitted = DecisionTreeRegressor().fit(rows, rows["a"] + np.sin(9 * rows["b"]))
    assert fitted.get_n_leaves() > 5900
    return fitted, rows[:100]


@fault
def infinite_threshold():
    rows = column([1, 2, np.nan, np.nan])
    fitted = DecisionTreeClassifier().fit(rows, [0, 0, 1, 1])
    assert fitted.tree_.threshold[0] == np.inf
    return fitted, rows


@fault
def names():
    headers = ["select", "class", "2nd", "*/", 'it\'s "q"', "é收", "a b", "a_b"]
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (60, 8)), columns=headers)
    return DecisionTreeRegressor().fit(rows, rows.sum(axis=1)), rows


@fault
def a_tie_at_the_threshold():
    forest = ensemble.RandomForestClassifier(2, max_depth=7, random_state=0)
    fitted = FixedThresholdClassifier(forest, threshold=0.5).fit(NUMBERS, BAD)
    assert (fitted.predict(NUMBERS) != fitted.estimator_.predict(NUMBERS)).any()
    return fitted, NUMBERS


@fault
def calibration_over_folds():
    steps = make_pipeline(SimpleImputer(), xgb("Classifier"))
    return CalibratedClassifierCV(steps, method="isotonic").fit(
        NUMBERS, grades(RISK) // 10 - 1
    ), NUMBERS


@fault
def weighted_median():
    return ensemble.AdaBoostRegressor(random_state=0).fit(NUMBERS.fillna(0), RISK), NUMBERS.fillna(
        0
    )


@fault
def outliers():
    return ensemble.IsolationForest(n_estimators=5, max_samples=32, random_state=0).fit(
        NUMBERS
    ), NUMBERS


@fault
def vector_leaves():
    fitted = xgb(multi_strategy="multi_output_tree").fit(NUMBERS, np.column_stack([RISK, RISK**2]))
    return fitted, NUMBERS


@fault
def category_statistics():
    rows = FRAME.fillna({"job": "unknown"}).assign(
        young=(FRAME["age"] < 30).map({True: "y", False: "n"})
    )
    fitted = cat("Classifier", cat_features=["job", "young"], max_ctr_complexity=1, iterations=20)
    new = rows.replace({"job": {"retired": "student"}})
    return fitted.fit(rows, verdicts(RISK)), pd.concat([rows, new])
