"""Each library's objectives, options and files. Loading checks the result against the library."""

import json
from functools import cache

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from tests.faults import BAD, FAULTS, FRAME, NUMBERS, RISK, cat, lgbm, xgb
from tests.support import assert_agrees, command, grades, verdicts

FILLED, WORDS = NUMBERS.fillna(0), FRAME.fillna({"job": "unknown"})
POSITIVE, GRADE = np.exp(RISK / 2), grades(RISK) // 10 - 1
TWO, BOTH = np.column_stack([RISK, -(RISK**2)]), np.column_stack([BAD, RISK > 1]).astype(int)
GROUPS = np.arange(len(RISK)) // 30


def table(make, setting, by_labels, **fit):
    return {
        f"{make.__name__} {value}": (make(kind, **{setting: value}), y, fit)
        for kind, y, values in by_labels
        for value in values.split()
    }


MODELS = {
    **table(
        xgb,
        "objective",
        [
            (
                "Regressor",
                POSITIVE,
                "reg:squarederror reg:squaredlogerror reg:absoluteerror reg:gamma",
            ),
            ("Regressor", POSITIVE, "reg:pseudohubererror reg:tweedie survival:cox"),
            ("Regressor", BAD, "reg:logistic"),
            ("Classifier", BAD, "binary:logistic binary:hinge binary:logitraw"),
            ("Classifier", GRADE, "multi:softprob multi:softmax"),
        ],
    ),
    **table(xgb, "objective", [("Ranker", GRADE, "rank:ndcg rank:pairwise")], qid=GROUPS),
    **table(
        lgbm,
        "objective",
        [
            ("Regressor", POSITIVE, "l1 huber fair quantile mape poisson gamma tweedie"),
            ("Regressor", BAD, "cross_entropy cross_entropy_lambda binary"),
            ("Classifier", GRADE, "multiclassova"),
        ],
    ),
    **table(lgbm, "objective", [("Ranker", GRADE, "lambdarank rank_xendcg")], group=[30] * 10),
    **table(lgbm, "boosting_type", [("Classifier", BAD, "dart")]),
    **table(
        cat,
        "loss_function",
        [
            (
                "Regressor",
                POSITIVE,
                "RMSE MAE Poisson Tweedie:variance_power=1.5 RMSEWithUncertainty",
            ),
            ("Regressor", TWO, "MultiRMSE"),
            ("Classifier", BAD, "Logloss CrossEntropy"),
            ("Classifier", BOTH, "MultiLogloss"),
            ("Classifier", grades(RISK), "MultiClass MultiClassOneVsAll"),
        ],
    ),
    **table(cat, "loss_function", [("Ranker", GRADE, "YetiRank")], group_id=GROUPS),
    "xgb quantiles": (xgb(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), RISK, {}),
    "xgb forest": (xgb("RFClassifier"), GRADE, {}),
    "xgb labels": (xgb("Classifier"), BOTH, {}),
    "xgb pruned": (xgb(tree_method="exact", gamma=8, max_depth=6), RISK, {}),
    "lgbm stopped": (
        lgbm(n_estimators=99, early_stopping_round=2, learning_rate=0.7),
        RISK,
        {"eval_set": [(FILLED[::-1], RISK[::-1] + np.sin(FILLED["age"][::-1]))]},
    ),
    "gb exponential": (
        ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=4),
        BAD,
        {},
    ),
    "gb from zero": (ensemble.GradientBoostingClassifier(init="zero", n_estimators=4), GRADE, {}),
    "gb quantile": (ensemble.GradientBoostingRegressor(loss="quantile", n_estimators=4), RISK, {}),
    "hgb poisson": (ensemble.HistGradientBoostingRegressor("poisson", max_iter=4), POSITIVE, {}),
    "bagging, lacking classes": (
        ensemble.BaggingClassifier(max_samples=3, random_state=0, n_jobs=2),
        GRADE,
        {},
    ),
    "bagging, two outputs": (
        ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=3), 3),
        TWO,
        {},
    ),
    "isolation": (
        ensemble.IsolationForest(n_estimators=9, max_features=2, contamination=0.2),
        None,
        {},
    ),
    "an estimator per label": (MultiOutputClassifier(lgbm("Classifier")), BOTH, {}),
    "an estimator per value": (MultiOutputRegressor(xgb()), TWO, {}),
}


@cache
def loaded(name):
    estimator, y, fit = MODELS[name]
    return rulec.load(estimator.fit(FILLED, y, **fit))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", ["c", "c-fixed", "onnx", "rules", "sql", "sql:postgres"])
@pytest.mark.parametrize("name", MODELS)
def test_objective_or_option(name, target, tmp_path):
    assert_agrees(loaded(name), target, tmp_path, FILLED)


def test_the_isolation_score_gives_score_samples():
    forest, rows = FAULTS["outliers"]()
    scores = rulec.load(forest).raw_scores(rows)[:, 0]
    np.testing.assert_array_equal(-(2**-scores), forest.score_samples(rows))


def test_catboost_follows_its_threshold_scale_and_plain_class():
    fitted = cat("Classifier").fit(NUMBERS, verdicts(RISK))
    fitted.set_probability_threshold(0.3)
    fitted.set_scale_and_bias(1.7, 0.2)
    np.testing.assert_array_equal(rulec.load(fitted).predict(NUMBERS), fitted.predict(NUMBERS))
    plain = catboost.CatBoost(cat(loss_function="Poisson").get_params()).fit(NUMBERS, POSITIVE)
    np.testing.assert_array_equal(rulec.load(plain).predict(NUMBERS), plain.predict(NUMBERS))


@pytest.mark.parametrize(
    "statistic", ["Borders:TargetBorderCount=3", "Buckets", "BinarizedTargetMeanValue", "Counter"]
)
def test_catboost_statistics_become_sets(statistic, tmp_path):
    rows = WORDS.assign(band=(WORDS["age"] // 10).astype(int), constant="same")
    settings = {"simple_ctr": statistic, "max_ctr_complexity": 1, "iterations": 25}
    fitted = cat(cat_features=["job", "band", "constant"], **settings).fit(rows, RISK)
    assert_agrees(rulec.load(fitted, data=rows), "sql", tmp_path, rows)
    assert b"job in {" in rulec.compile(fitted, "rules", data=rows)["model.rules"]


def test_catboost_needs_names_only_for_text():
    rows = NUMBERS.assign(band=(FRAME["age"] // 10).astype(int)).drop(columns="age")
    fitted = cat(cat_features=["band"], one_hot_max_size=9, iterations=20).fit(rows, RISK)
    np.testing.assert_array_equal(rulec.load(fitted).predict(rows), fitted.predict(rows))
    fitted, rows = FAULTS["category_statistics"]()
    for data in (None, rows[rows["job"] != "fixed"]):
        with pytest.raises(rulec.RulecError, match=r"hashes of the categories of 'job'.*--data"):
            rulec.load(fitted, data=data)


@pytest.mark.parametrize("terms", [[12, 24, 36], [12, 24, 36, 48]], ids=str)
def test_lightgbm_categories_are_never_put_on_the_wrong_column(terms):
    random = np.random.default_rng(0)
    plain = pd.DataFrame({"region": random.integers(0, 3, 500), "term": random.choice(terms, 500)})
    rows, y = plain.astype({"term": "category"}), (plain["region"] == 1) ^ (plain["term"] > 24)
    fitted = lgbm("Classifier").fit(rows, y, categorical_feature=["region"])
    with pytest.raises(rulec.RulecError, match="ambiguous"):
        rulec.load(fitted)
    for data in (rows, plain):
        np.testing.assert_array_equal(
            rulec.load(fitted, data=data).predict(rows), fitted.predict(rows)
        )


@pytest.mark.parametrize(
    ("kind", "objective"), [("Regressor", "binary:logistic"), ("Classifier", "reg:logistic")]
)
def test_an_xgboost_file_is_of_its_wrappers_kind(kind, objective, tmp_path):
    fitted = xgb(kind, objective=objective).fit(NUMBERS, BAD)
    model = rulec.load(saved(fitted, tmp_path / "m.json"))
    np.testing.assert_allclose(model.predict(NUMBERS), fitted.predict(NUMBERS), rtol=1e-6)
    assert_agrees(model, "sql", tmp_path)


@pytest.mark.parametrize("levels", [[True, False], [10, 40], [0.5, 2.5]], ids=str)
@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbm_categories_that_are_not_text(levels, ordered, tmp_path):
    rows = NUMBERS.assign(kind=pd.Categorical(np.take(levels, BAD), levels, ordered))
    assert_agrees(lgbm().fit(rows, RISK), "c", tmp_path, rows)


def saved(fitted, path):
    if path.suffix == ".skops":
        skops.io.dump(fitted, path)
    elif isinstance(fitted, catboost.CatBoost):
        fitted.save_model(str(path), format=path.suffix[1:])
    else:
        getattr(fitted, "booster_", fitted).save_model(path)
    return path


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        *((name, ".json") for name in ("dropout", "dropout_in_a_booster", "new_values_in_xgboost")),
        *(
            (name, ".ubj")
            for name in ("early_stopping", "early_stopping_in_a_booster", "vector_leaves")
        ),
        ("intercept_per_class", ".ubj"),
        ("models_in_leaves", ".txt"),
        ("category_statistics", ".cbm"),
        *(
            (name, ".skops")
            for name in ("sparse_steps", "codes_in_histograms", "calibration_over_folds")
        ),
        *(
            (name, ".skops")
            for name in ("category_statistics", "scalers", "a_tie_at_the_threshold")
        ),
    ],
)
def test_a_file_is_the_model_that_was_saved(name, suffix, tmp_path):
    fitted, rows = FAULTS[name]()
    model = rulec.load(saved(fitted, tmp_path / f"model{suffix}"), data=rows)
    assert model.fingerprint == rulec.load(fitted, data=rows).fingerprint
    assert model.source is not None
    assert_agrees(model, "onnx", tmp_path, rows)


def test_catboost_json_with_a_pool_needs_no_data(tmp_path):
    fitted, rows = FAULTS["category_statistics"]()
    pool = catboost.Pool(rows, cat_features=["job", "young"])
    fitted.save_model(str(path := tmp_path / "model.json"), format="json", pool=pool)
    np.testing.assert_array_equal(
        rulec.load(path).raw_scores(rows)[:, 0], fitted.predict(rows, "RawFormulaVal")
    )
    assert_agrees(path, "sql", tmp_path, rows)


def test_files_are_read_without_their_libraries(tmp_path):
    blocker = "import sys\nsys.modules.update(xgboost=None, lightgbm=None, catboost=None)"
    (tmp_path / "sitecustomize.py").write_text(blocker)
    NUMBERS.to_csv(tmp_path / "rows.csv", index=False)
    for fitted, name in ((xgb(), "x.ubj"), (lgbm(), "l.txt"), (cat(), "c.json"), (cat(), "c.cbm")):
        saved(fitted.fit(NUMBERS, RISK), tmp_path / name)
        done = command("predict", name, "rows.csv", cwd=tmp_path, PYTHONPATH=str(tmp_path))
        if name == "c.cbm":
            assert "pip install catboost" in done.stderr
        else:
            assert list(map(float, done.stdout.split()[1:])) == fitted.predict(NUMBERS).tolist(), (
                done.stderr
            )


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(("name", "compress"), [("m.pkl", 0), ("m.json", 0), ("m.bin", 3)])
def test_a_pickle_is_not_opened_without_trust(name, compress, tmp_path):
    joblib.dump(Marks(tmp_path / "opened"), tmp_path / name, compress)
    with pytest.raises(rulec.RulecError, match=r"runs code.*--trust"):
        rulec.load(tmp_path / name)
    assert not (tmp_path / "opened").exists()


def test_only_the_command_line_grants_trust(tmp_path):
    joblib.dump(DecisionTreeClassifier(max_depth=2).fit(NUMBERS, BAD), tmp_path / "m.joblib")
    recipe = 'name = "m"\nmodel = "m.joblib"\n[targets.sql]\n'
    (tmp_path / "rulec.toml").write_text(recipe)
    assert "--trust" in command("build", cwd=tmp_path).stderr
    assert "Compared with scikit-learn" in command("build", "--trust", cwd=tmp_path).stdout
    (tmp_path / "rulec.toml").write_text("trust = true\n" + recipe)
    assert "trust: unknown key" in command("build", cwd=tmp_path).stderr


def test_skops_is_held_to_a_fixed_list(tmp_path):
    fitted = DecisionTreeClassifier().fit(NUMBERS, BAD)
    fitted.extra = json.loads
    with pytest.raises(rulec.RulecError, match=r"holds json\.loads"):
        rulec.load(saved(fitted, tmp_path / "m.skops"))


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**6), ("feature", 10**6)]
)
def test_a_damaged_tree_is_refused_before_it_is_run(field, value, tmp_path):
    fitted = CalibratedClassifierCV(ensemble.RandomForestClassifier(2), cv=2).fit(NUMBERS, BAD)
    getattr(fitted.calibrated_classifiers_[1].estimator.estimators_[1].tree_, field)[0] = value
    with pytest.raises(rulec.RulecError, match=r"do not form a tree|does not exist"):
        rulec.load(saved(fitted, tmp_path / "m.skops"))


def first_tree(document):
    return document["learner"]["gradient_booster"]["model"]["trees"][0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: first_tree(d).update(new_kind_of_split=[1]), "the field 'new_kind_of_split'"),
        (lambda d: first_tree(d)["left_children"].__setitem__(1, 0), "do not form a tree"),
        (lambda d: first_tree(d)["split_indices"].__setitem__(0, 99), "no input 99"),
        (lambda d: first_tree(d).pop("default_left"), "is damaged"),
        (lambda d: d["learner"]["objective"].update(name="reg:future"), "objective 'reg:future'"),
    ],
)
def test_an_xgboost_file_that_rulec_does_not_know_is_refused(damage, message, tmp_path):
    document = json.loads(xgb().fit(NUMBERS, RISK).get_booster().save_raw("json"))
    damage(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(rulec.RulecError, match=message):
        rulec.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("make", "suffix"), [(xgb, ".ubj"), (xgb, ".json"), (cat, ".cbm"), (xgb, ".skops")]
)
def test_a_file_that_is_cut_short_is_refused(make, suffix, tmp_path):
    path = saved(make().fit(NUMBERS, RISK), tmp_path / f"m{suffix}")
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(rulec.RulecError, match=path.name):
        rulec.load(path)


def test_a_release_that_predicts_differently_is_caught(monkeypatch):
    fitted = xgb().fit(NUMBERS, RISK)
    inner = xgboost.Booster.inplace_predict

    def with_nan_as_zero(booster, data, **options):
        return inner(booster, data.fillna(0), **options)

    monkeypatch.setattr(xgboost.Booster, "inplace_predict", with_nan_as_zero)
    with pytest.raises(rulec.RulecError, match=r"(?s)differs from XGBoost.* = missing"):
        rulec.load(fitted)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: xgboost.XGBRegressor(booster="gblinear", n_estimators=1).fit(FILLED, RISK),
            "'gblinear' has no trees",
        ),
        (
            lambda: xgb(enable_categorical=True).fit(
                pd.DataFrame({"c": pd.Categorical(["é", "ü"])}), [0, 1]
            ),
            "non-ASCII|before 3.1",
        ),
        (lambda: lgbm(pred_early_stop=True).fit(NUMBERS, RISK), "pred_early_stop"),
        (
            lambda: cat(cat_features=["job"], iterations=300, depth=6).fit(WORDS, RISK),
            "max_ctr_complexity=1",
        ),
        (
            lambda: ensemble.BaggingRegressor(lightgbm.LGBMRegressor(verbose=-1), 2).fit(
                FILLED, RISK
            ),
            "its members are LGBMRegressor",
        ),
        (
            lambda: ensemble.GradientBoostingRegressor(init=DecisionTreeRegressor()).fit(
                FILLED, RISK
            ),
            "init=None",
        ),
    ],
)
def test_what_cannot_be_exact_is_refused_with_a_remedy(make, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.load(make())


@pytest.mark.parametrize("classes", [8, 19, 140])
def test_calibration_adds_many_classes_in_numpys_order(classes):
    rows = np.random.default_rng(0).normal(size=(6 * classes, 2))
    forest = ensemble.RandomForestClassifier(3, max_depth=4, random_state=0)
    fitted = CalibratedClassifierCV(forest, method="isotonic", cv=2)
    fitted.fit(rows, np.arange(len(rows)) % classes)
    np.testing.assert_array_equal(
        rulec.load(fitted).predict_proba(rows), fitted.predict_proba(rows)
    )
