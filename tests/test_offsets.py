"""Offsets as inputs. The truth is each library's own predict, given the same offset."""

import catboost
import numpy as np
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from rulec.ir import Linear, offsets
from tests.faults import BAD, NUMBERS, RISK, cat, lgbm, xgb
from tests.support import assert_agrees, grades, verified

RANDOM = np.random.default_rng(0)
LOG = np.log(RANDOM.uniform(0.1, 9, len(RISK)))
CLAIMS, GRADE = RANDOM.poisson(np.exp(RISK / 3 + LOG)), grades(RISK) // 10 - 1
ROWS = NUMBERS.assign(log_exposure=LOG)
MARGINS, NAMES = RANDOM.normal(size=(len(RISK), 3)), ["m0", "m1", "m2"]
WIDE = NUMBERS.assign(**dict(zip(NAMES, MARGINS.T, strict=True)))


def in_xgboost():
    fitted = xgb(objective="count:poisson").fit(NUMBERS, CLAIMS, base_margin=LOG)
    raw = fitted.predict(NUMBERS, base_margin=LOG, output_margin=True)
    return fitted, raw, fitted.predict(NUMBERS, base_margin=LOG)


def in_lightgbm():
    fitted = lgbm(objective="poisson").fit(NUMBERS, CLAIMS, init_score=LOG)
    return fitted, (raw := fitted.predict(NUMBERS, raw_score=True) + LOG), np.exp(raw)


def in_catboost():
    pool = catboost.Pool(NUMBERS, CLAIMS, baseline=LOG)
    fitted = cat(loss_function="Poisson").fit(pool)
    fitted.set_scale_and_bias(1.3, 0.1)
    return fitted, fitted.predict(pool, "RawFormulaVal"), fitted.predict(pool)


@pytest.fixture(scope="module", params=[in_xgboost, in_lightgbm, in_catboost])
def poisson(request):
    fitted, raw, values = request.param()
    return fitted, rulec.load(fitted, offset="log_exposure"), raw, values


def test_the_offset_is_added_as_the_library_adds_it(poisson, tmp_path):
    fitted, model, raw, values = poisson
    path = tmp_path / ("m.cbm" if isinstance(fitted, catboost.CatBoost) else "m.json")
    getattr(fitted, "booster_", fitted).save_model(str(path))
    model.save(tmp_path / "own.json")
    for each in (model, rulec.load(path, offset="log_exposure"), rulec.load(tmp_path / "own.json")):
        assert each.feature_names == list(ROWS)
        assert each.fingerprint == model.fingerprint != rulec.load(fitted).fingerprint
        np.testing.assert_array_equal(each.raw_scores(ROWS)[:, 0], raw)
        np.testing.assert_allclose(each.predict(ROWS), values, rtol=1e-6)
    with pytest.raises(rulec.RulecError, match=r"'log_exposure'.*missing"):
        model.predict(ROWS.assign(log_exposure=np.nan))


@pytest.mark.parametrize(
    "target",
    ["c", "java", "python", "javascript", "onnx", "sql", "sql:duckdb", "sql:postgres", "sql:mysql"],
)
def test_each_target_adds_the_offset(poisson, target, tmp_path):
    assert_agrees(poisson[1], target, tmp_path, ROWS)


@pytest.mark.parametrize("target", ["rules", "csv", "markdown", "dmn", "c-fixed"])
def test_a_target_without_a_form_for_it_names_the_offset(poisson, target):
    with pytest.raises(rulec.RulecError, match="the offset 'log_exposure'"):
        rulec.compile(poisson[1], target)


def test_the_library_is_given_the_offset(poisson, monkeypatch):
    """A reading that takes half of the offset differs from the library's."""
    monkeypatch.setattr("rulec.api.loading.offset_names", lambda _: ["log_exposure"])
    monkeypatch.setattr(offsets, "Linear", lambda _, terms: Linear(0.0, ((terms[0][0], 0.5),)))
    with pytest.raises(rulec.RulecError, match="differs from"):
        rulec.load(poisson[0], offset="log_exposure")


def test_verify_finds_code_that_drops_the_offset(poisson, tmp_path):
    rulec.compile(poisson[1], "python").write(tmp_path)
    text = (tmp_path / "model.py").read_text()
    (tmp_path / "model.py").write_text(text.replace("1.0 * x_log_exposure", "0.0"))
    assert verified(poisson[1], tmp_path).results[0].mismatches


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_xgboost_with_an_offset_for_each_class(strategy):
    fitted = xgb("Classifier", multi_strategy=strategy).fit(NUMBERS, GRADE, base_margin=MARGINS)
    np.testing.assert_array_equal(
        rulec.load(fitted, offset=NAMES).predict(WIDE), fitted.predict(NUMBERS, base_margin=MARGINS)
    )
    with pytest.raises(rulec.RulecError, match="3 raw scores, and is given 1 offset"):
        rulec.load(fitted, offset="m0")


def test_lightgbm_and_catboost_with_an_offset_for_each_class():
    fitted = lgbm("Classifier").fit(NUMBERS, grades(RISK), init_score=MARGINS)
    best = (fitted.predict(NUMBERS, raw_score=True) + MARGINS).argmax(axis=1)
    np.testing.assert_array_equal(
        rulec.load(fitted, offset=NAMES).predict(WIDE), fitted.classes_[best]
    )
    fitted = cat("Classifier").fit(pool := catboost.Pool(NUMBERS, GRADE, baseline=MARGINS))
    np.testing.assert_array_equal(
        rulec.load(fitted, offset=NAMES).predict(WIDE), fitted.predict(pool).ravel()
    )


def test_a_pipeline_a_booster_and_an_offset_that_is_also_a_feature(tmp_path):
    steps = make_pipeline(StandardScaler(), xgb("Classifier"))
    steps.fit(ROWS, BAD, xgbclassifier__base_margin=LOG)
    model = rulec.load(steps, offset="log_exposure")
    np.testing.assert_array_equal(model.predict(ROWS), steps.predict(ROWS, base_margin=LOG))
    assert_agrees(model, "c", tmp_path, ROWS)
    matrix = xgboost.DMatrix(NUMBERS, RISK, base_margin=LOG)
    booster = xgboost.train({"booster": "dart", "rate_drop": 0.5, "nthread": 1}, matrix, 4)
    np.testing.assert_array_equal(
        rulec.load(booster, offset="log_exposure").predict(ROWS), booster.predict(matrix)
    )


def test_a_lightgbm_feature_with_a_space_in_its_name_may_be_the_offset():
    rows = ROWS.rename(columns={"log_exposure": "log exposure"})
    fitted = lgbm().fit(rows, RISK, init_score=LOG)
    np.testing.assert_array_equal(
        rulec.load(fitted, offset="log exposure").predict(rows), fitted.predict(rows) + LOG
    )


@pytest.mark.skipif(xgboost.__version__ >= "3.3", reason="later releases have no separate DART")
def test_the_dart_wrapper_which_adds_the_offset_many_times_is_refused():
    fitted = xgb(booster="dart").fit(NUMBERS, RISK, base_margin=LOG)
    shift = fitted.predict(NUMBERS, base_margin=LOG + 1) - fitted.predict(NUMBERS, base_margin=LOG)
    np.testing.assert_allclose(shift, 1 + fitted.n_estimators, rtol=1e-4)
    with pytest.raises(rulec.RulecError, match="get_booster"):
        rulec.load(fitted, offset="log_exposure")


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeRegressor(max_depth=2),
        rulec.CARTClassifier(max_depth=2),
        CalibratedClassifierCV(xgb("Classifier"), cv=2),
        FixedThresholdClassifier(xgb("Classifier")),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_model_whose_predict_takes_no_offset_refuses_one(estimator):
    with pytest.raises(rulec.RulecError, match="takes no offset"):
        rulec.load(estimator.fit(NUMBERS, BAD), offset="log_exposure")


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_commands_and_a_recipe_take_an_offset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted, _, values = in_xgboost()
    fitted.save_model(tmp_path / "m.json")
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    flag = ("--offset-column", "log_exposure")
    done = command("predict", "m.json", "rows.csv", *flag)
    np.testing.assert_allclose(list(map(float, done.stdout.split()[1:])), values, rtol=1e-6)
    recipe = 'name = "m"\nmodel = "m.json"\noffset = "log_exposure"\n[targets.python]\n'
    (tmp_path / "rulec.toml").write_text(recipe)
    assert command("build").exit_code == 0
    assert command("predict", "m.json", "rows.csv").stdout == done.stdout
    assert "log_exposure" in (tmp_path / "build/python/m.py").read_text()


def test_a_forgotten_or_misplaced_offset_is_told_where_it_goes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted, *_ = in_xgboost()
    rulec.compile(rulec.load(fitted, offset="log_exposure"), "sql").write("build")
    report = rulec.verify(fitted, "build")
    assert not report.ok
    assert "also take log_exposure. If that is an offset" in str(report)
    with pytest.raises(rulec.RulecError, match=r"rulec\.load\(model, offset="):
        rulec.compile(fitted, "sql", offset="log_exposure")
    fitted.save_model("m.json")
    with pytest.raises(rulec.RulecError, match="give --offset-column"):
        command("compile", "m.json", "-t", "sql", "-o", "out", "--offset", "log_exposure")


def test_explain_offers_no_change_to_the_offset_of_a_regressor(poisson):
    changed = {each[0] for each in rulec.explain(poisson[1], ROWS, 0).changes}
    assert changed
    assert changed <= set(NUMBERS)
