"""What a file is, and which task and classes it has. The truth is the library's own predict."""

import ast
import gzip
import json
import zipfile
from pathlib import Path
from unittest import mock

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import rulec
from rulec.artifact import Manifest
from rulec.cli import app
from rulec.importers.catboost import objectives as catboost_objectives
from rulec.importers.lightgbm import objectives as lightgbm_objectives
from rulec.importers.xgboost import objectives as xgboost_objectives
from tests.faults import BAD, FRAME, NUMBERS, RISK, cat, lgbm, xgb
from tests.support import ROOT, assert_agrees, grades, verdicts

OLD = Path(__file__).parent / "old_releases"
"""Each file was written by the release in its name."""
OLD_ROWS = pd.read_csv(OLD / "rows.csv").to_numpy()
WORDS = FRAME.fillna({"job": "unknown"})
pytestmark = pytest.mark.filterwarnings("ignore")


class OwnLogloss:
    def calc_ders_range(self, scores, targets, weights):
        chances = 1 / (1 + np.exp(-np.array(list(scores))))
        return list(zip(np.array(list(targets)) - chances, -chances * (1 - chances), strict=True))


class OwnSoftmax:
    def calc_ders_multi(self, scores, target, weight):
        chances = np.exp(list(scores)) / np.exp(list(scores)).sum()
        slopes = np.eye(len(chances))[int(target)] - chances
        return slopes.tolist(), (np.outer(chances, chances) - np.diag(chances)).tolist()


def fit_uncompiled(estimator, y):
    """CatBoost would spend seconds on compiling the loss with numba."""
    with mock.patch("numba.njit", lambda function: function):
        return estimator.fit(NUMBERS, y)


def files_of(fitted, folder):
    for form in ("cbm", "json"):
        fitted.save_model(str(folder / f"m.{form}"), format=form)
        yield folder / f"m.{form}"


def assert_classifies_as(model, fitted, rows):
    assert model.classes == fitted.classes_.tolist()
    np.testing.assert_array_equal(model.predict(rows), fitted.predict(rows).ravel())
    np.testing.assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-12)


@pytest.mark.parametrize(
    ("loss", "metric", "y"),
    [
        (OwnLogloss, "Logloss", verdicts(RISK)),
        (OwnLogloss, "Accuracy", BAD),
        (OwnSoftmax, "MultiClass", grades(RISK)),
    ],
)
def test_catboost_with_a_loss_of_its_own_gives_labels(loss, metric, y, tmp_path):
    fitted = cat("Classifier", loss_function=loss(), eval_metric=metric, iterations=3)
    fit_uncompiled(fitted, y)
    for each in (fitted, *files_of(fitted, tmp_path)):
        assert_classifies_as(rulec.load(each), fitted, NUMBERS)
    assert_agrees(tmp_path / "m.json", "sql", tmp_path)


def test_a_catboost_classifier_that_kept_no_classes_is_refused():
    fitted = cat("Classifier", loss_function=OwnLogloss(), eval_metric="AUC")
    fit_uncompiled(fitted, BAD * 1)
    with pytest.raises(rulec.RulecError, match="recorded no classes"):
        rulec.load(fitted)


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        ("Logloss", verdicts(RISK)),
        ("CrossEntropy", BAD * 1),
        ("MultiClass", grades(RISK)),
        ("MultiClassOneVsAll", grades(RISK)),
    ],
)
def test_a_sum_of_catboost_classifiers(loss, y, tmp_path):
    parts = [cat("Classifier", loss_function=loss, random_seed=n).fit(NUMBERS, y) for n in (0, 1)]
    summed = catboost.sum_models(parts, weights=[0.3, 0.7])
    np.testing.assert_array_equal(rulec.load(summed).predict(NUMBERS), summed.predict(NUMBERS))
    for path in files_of(summed, tmp_path):
        reopened = catboost.CatBoostClassifier().load_model(str(tmp_path / "m.cbm"))
        assert_classifies_as(rulec.load(path), reopened, NUMBERS)


def test_a_sum_of_catboost_regressors(tmp_path):
    summed = catboost.sum_models([cat(loss_function="Poisson").fit(NUMBERS, BAD * 1)] * 2)
    for path in files_of(summed, tmp_path):
        reopened = catboost.CatBoostRegressor().load_model(str(tmp_path / "m.cbm"))
        np.testing.assert_array_equal(rulec.load(path).predict(NUMBERS), reopened.predict(NUMBERS))


@pytest.mark.parametrize(
    ("settings", "y"),
    [
        ({"class_names": ["good", "bad"]}, verdicts(RISK)),
        ({}, BAD * 1.0),
        ({}, RISK > 0),
        ({"loss_function": "Logloss", "target_border": 0.2}, RISK),
    ],
)
def test_a_catboost_file_keeps_its_classes_threshold_scale_and_bias(settings, y, tmp_path):
    fitted = cat("Classifier", **settings).fit(NUMBERS, y)
    fitted.set_probability_threshold(0.35)
    fitted.set_scale_and_bias(1.7, 0.2)
    for path in files_of(fitted, tmp_path):
        assert_classifies_as(model := rulec.load(path), fitted, NUMBERS)
        assert model.fingerprint == rulec.load(fitted).fingerprint


def test_catboost_after_dropping_unused_features(tmp_path):
    rows = pd.concat([pd.DataFrame({"same": "a", "zero": 0.0}, WORDS.index), WORDS], axis=1)
    settings = {"cat_features": ["same", "job"], "max_ctr_complexity": 1, "iterations": 20}
    fitted = cat("Classifier", **settings).fit(rows.assign(last=1.0), verdicts(RISK))
    labels, scores = (fitted.predict(rows.assign(last=1.0), k) for k in ("Class", "RawFormulaVal"))
    fitted.drop_unused_features()
    for each in (fitted, *files_of(fitted, tmp_path)):
        model = rulec.load(each, data=rows)
        assert model.feature_names == fitted.feature_names_
        np.testing.assert_array_equal(model.predict(rows), labels)
        np.testing.assert_array_equal(model.raw_scores(rows)[:, 0], scores)
    assert_agrees(model, "sql", tmp_path, rows)


def test_catboost_without_names_keeps_the_positions_of_dropped_features():
    rows = np.column_stack([np.zeros(len(NUMBERS)), NUMBERS, np.ones(len(NUMBERS))])
    fitted = cat().fit(rows, RISK)
    fitted.drop_unused_features()
    np.testing.assert_array_equal(rulec.load(fitted).predict(rows), fitted.predict(rows))


def test_catboost_takes_digits_for_text_where_the_rows_tell():
    rows = NUMBERS.assign(code=np.where(BAD, "12", "7"))
    fitted = cat(cat_features=["code"]).fit(rows, RISK)
    new = rows.replace({"code": {"12": "012", "7": "07"}})
    model = rulec.load(fitted, data=rows[["code"]])
    np.testing.assert_array_equal(model.predict(new), fitted.predict(new))
    guessed = rulec.load(fitted)
    np.testing.assert_array_equal(guessed.predict(rows), fitted.predict(rows))
    for table in (new, new.iloc[0].to_dict()):
        with pytest.raises(rulec.RulecError, match=r"'code' holds the text '0\d+'.*data="):
            guessed.predict(table)
    np.testing.assert_array_equal(rulec.load(fitted, data=new).predict(new), fitted.predict(new))


def test_catboost_digits_that_are_taken_for_numbers_are_named_and_guarded(tmp_path):
    """The rows of another column tell nothing about this one."""
    rows = WORDS[["job"]].assign(code=np.where(BAD, "12", "7"))
    fitted = cat(cat_features=["job", "code"], max_ctr_complexity=1).fit(rows, RISK)
    guessed, new = rulec.load(fitted, data=rows[["job"]]), rows.assign(code="012")
    (files := rulec.compile(guessed, "python")).write(tmp_path)
    report = rulec.verify(guessed, tmp_path)
    assert report.ok
    assert "'code' are taken to be numbers" in files.notes[-1] == report.notes[-1]
    for use in (
        lambda: guessed.predict(new),
        lambda: rulec.compile(guessed, "python", data=new),
        lambda: rulec.verify(guessed, tmp_path, data=new),
    ):
        with pytest.raises(rulec.RulecError, match="holds the text '012'"):
            use()
    assert not rulec.compile(fitted, "python", data=rows.astype({"code": int})).notes


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_predict_keeps_the_padded_digits_of_a_file_for_catboost(name, tmp_path):
    rows = pd.DataFrame({"code": np.where(BAD, "12", "7")})
    fitted = cat(cat_features=["code"]).fit(rows, RISK)
    fitted.save_model(model := str(tmp_path / "m.cbm"))
    new, path = pd.DataFrame({"code": ["012", "07"]}), tmp_path / name
    (new.to_csv if path.suffix == ".csv" else new.to_parquet)(path, index=False)
    printed = CliRunner().invoke(app, ["predict", model, str(path)]).output
    assert list(map(float, printed.split()[1:])) == fitted.predict(new).tolist()


def test_catboost_numbers_stay_numbers_beside_a_text_column_with_the_same_digits():
    rows = pd.DataFrame({"word": np.where(RISK > 1, "12", "x"), "code": np.where(BAD, 12, 7)})
    fitted = cat(cat_features=["word", "code"], max_ctr_complexity=1).fit(rows, RISK)
    np.testing.assert_array_equal(rulec.load(fitted, data=rows).predict(rows), fitted.predict(rows))


def test_a_parquet_column_of_text_digits_is_compiled_as_text(tmp_path):
    rows = pd.DataFrame({"code": np.where(BAD, "12", "7")})
    cat(cat_features=["code"]).fit(rows, RISK).save_model(model := str(tmp_path / "m.cbm"))
    rows.to_parquet(data := str(tmp_path / "rows.parquet"))
    CliRunner().invoke(app, ["compile", model, "-t", "python", "--data", data, "-o", str(tmp_path)])
    assert Manifest.read(next(tmp_path.rglob("*.rulec.json"))).signature.text_features == ("code",)


def logistic_slopes(y, scores):
    chances = 1 / (1 + np.exp(-scores))
    return chances - y, chances * (1 - chances)


def test_files_of_boosters_with_an_objective_of_their_own(tmp_path):
    fitted = xgb("Classifier", objective=logistic_slopes).fit(NUMBERS, BAD)
    fitted.save_model(tmp_path / "x.json")
    np.testing.assert_array_equal(
        rulec.load(tmp_path / "x.json").predict(NUMBERS), fitted.predict(NUMBERS)
    )
    booster = lgbm("Classifier", objective=logistic_slopes).fit(NUMBERS, BAD).booster_
    booster.save_model(tmp_path / "l.txt")
    np.testing.assert_array_equal(
        rulec.load(tmp_path / "l.txt").predict(NUMBERS), booster.predict(NUMBERS)
    )


def test_a_misread_file_is_shown_up_by_its_library(monkeypatch, tmp_path):
    """Each reader is given a fault, which must not pass for agreement."""
    cat("Classifier").fit(NUMBERS, BAD * 1).save_model(str(tmp_path / "c.json"), format="json")
    xgb(objective="count:poisson").fit(NUMBERS, BAD).save_model(tmp_path / "x.json")
    lgbm(objective="poisson").fit(NUMBERS, BAD).booster_.save_model(tmp_path / "l.txt")
    monkeypatch.setattr(catboost_objectives, "saved_classes", lambda *_: ())
    monkeypatch.setattr(xgboost_objectives, "_RAW", ["count:poisson"])
    monkeypatch.setattr(lightgbm_objectives, "_RAW", ["poisson"])
    with pytest.raises(rulec.RulecError, match=r"differs from CatBoost's \[0, 1\]"):
        rulec.load(tmp_path / "c.json")
    for name in ("x.json", "l.txt"):
        rulec.compile(tmp_path / name, "sql").write(folder := tmp_path / name[0])
        assert rulec.verify(tmp_path / name, folder).results[0].mismatches


@pytest.mark.skipif(xgboost.__version__ < "3.3", reason="XGBoost has expectiles from 3.3")
@pytest.mark.parametrize("alpha", [0.8, [0.1, 0.5, 0.9]], ids=str)
def test_xgboost_expectiles(alpha, tmp_path):
    fitted = xgb(objective="reg:expectileerror", expectile_alpha=alpha).fit(NUMBERS, RISK)
    np.testing.assert_allclose(
        rulec.load(fitted).predict(NUMBERS), fitted.predict(NUMBERS), rtol=0, atol=1e-6
    )
    for target in ("c", "python", "onnx", "sql"):
        assert_agrees(fitted, target, tmp_path / target, NUMBERS)


def test_lightgbm_text_from_before_the_end_of_trees_line(tmp_path):
    path = OLD / "lightgbm-2.0.10.txt"
    np.testing.assert_allclose(
        rulec.load(path).predict_proba(OLD_ROWS)[:, 1],
        lightgbm.Booster(model_file=path).predict(OLD_ROWS),
        rtol=1e-15,
    )
    (tmp_path / "cut.txt").write_text(path.read_text().partition("Tree=1")[0])
    with pytest.raises(rulec.RulecError, match="cut short"):
        rulec.load(tmp_path / "cut.txt")


def test_lightgbm_text_that_is_cut_before_its_categories_is_refused(tmp_path):
    text = lgbm().fit(FRAME.astype({"job": "category"}), RISK).booster_.model_to_string()
    for end in ("end of trees", "[max_bin"):
        (tmp_path / "cut.txt").write_text(text.partition(end)[0])
        with pytest.raises(rulec.RulecError, match="cut short"):
            rulec.load(tmp_path / "cut.txt")


def test_an_old_xgboost_file_tells_its_classes_missing_marker_and_best_round():
    """The expected values are what XGBoost 1.2.1 gave. The first and last rows hold -999."""
    model = rulec.load(OLD / "xgboost-1.2.1.json")
    assert model.predict(OLD_ROWS).tolist() == ["good", "bad", "good", "bad", "good", "good"]
    chances = [0.5361089, 0.3474397, 0.67494905, 0.29831964, 0.7202411, 0.5361089]
    np.testing.assert_allclose(model.predict_proba(OLD_ROWS)[:, 1], chances, rtol=1e-6)
    stopped = rulec.load(OLD / "xgboost-1.2.1-stopped.json")
    chances = [0.67456615, 0.15959224, 0.86752605, 0.02010591, 0.96761626, 0.67456615]
    np.testing.assert_allclose(stopped.predict_proba(OLD_ROWS)[:, 1], chances, rtol=1e-6)


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    folder, booster = tmp_path_factory.mktemp("foreign"), xgb().fit(NUMBERS, RISK).get_booster()
    tree = DecisionTreeClassifier(max_depth=2).fit(NUMBERS, BAD)
    for target in ("onnx", "dmn", "markdown", "c", "python", "sql"):
        rulec.compile(tree, target, name="m").write(folder)
    booster.dump_model(folder / "dump.txt")
    booster.dump_model(folder / "dump.json", dump_format="json")
    (folder / "config.json").write_text(booster.save_config())
    (folder / "l.json").write_text(json.dumps(lgbm().fit(NUMBERS, RISK).booster_.dump_model()))
    (folder / "m.xml").write_text('<?xml version="1.0"?>\n<PMML version="4.4"><Header/></PMML>')
    (folder / "old.model").write_bytes(binary := (OLD / "xgboost-1.2.1.bin").read_bytes())
    (folder / "older.model").write_bytes(binary.removeprefix(b"binf"))
    (folder / "other.bin").write_bytes(b"\x89HDF\r\n\x1a\n\0\0")
    (folder / "empty.json").touch()
    (folder / "m.json.gz").write_bytes(gzip.compress(booster.save_raw("json")))
    NUMBERS.to_parquet(folder / "rows.parquet")
    for name in ("rows.csv", "rows.csv.gz"):
        NUMBERS.to_csv(folder / name)
    with zipfile.ZipFile(folder / "m.zip", "w") as archive:
        archive.write(folder / "m.onnx", "m.onnx")
    return folder


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("m.onnx", "is an ONNX model.*give the model that it was made from"),
        ("old.model", "XGBoost's old binary format.*save_model"),
        ("older.model", "XGBoost's old binary format"),
        ("dump.txt", "XGBoost's dump_model.*save_model"),
        ("dump.json", "XGBoost's dump_model.*save_model"),
        ("config.json", "XGBoost's save_config.*save_model"),
        ("l.json", "LightGBM's dump_model.*save_model"),
        ("m.xml", "is PMML.*give the model"),
        ("m.dmn", "is a DMN decision.*rule table"),
        ("m.md", "Markdown view.*compiled from"),
        ("m.c.rulec.json", "is the manifest.*compiled from"),
        *((f"m.{end}", "code that rulec generated") for end in ("c", "h", "py", "sql")),
        *((f"rows.{end}", "a data file.*rulec train") for end in ("csv", "csv.gz", "parquet")),
        ("m.json.gz", "gzip; unpack it"),
        ("m.zip", "zip file; unpack it"),
        ("empty.json", "is empty"),
        ("other.bin", "is not a model; give"),
    ],
)
def test_a_file_of_another_kind_is_told_what_it_is(name, message, foreign):
    with pytest.raises(rulec.RulecError, match=f"{name}: .*{message}"):
        rulec.load(foreign / name)


def test_no_message_points_to_the_manual():
    """An installed rulec has no docs folder. Only docstrings, which are for developers, may."""
    for path in (ROOT / "rulec").rglob("*.py"):
        if "docs/" in (text := path.read_text(encoding="utf-8")):
            nodes = list(ast.walk(ast.parse(text)))
            docstrings = [each.value for each in nodes if isinstance(each, ast.Expr)]
            texts = [n for n in nodes if isinstance(n, ast.Constant) and "docs/" in str(n.value)]
            assert all(each in docstrings for each in texts), path
