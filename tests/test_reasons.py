"""Contributions and decline reasons, against the libraries' own paths and in each real target."""

import io
import json
import re

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.attribution.contributions import Contributions
from rulec.attribution.lowering import reasons_model
from rulec.attribution.reasons import Reasons
from rulec.attribution.score import Score
from rulec.evaluate import Evaluator
from rulec.formats.glossary import Glossary
from rulec.verification.trial import Trial
from tests.support import (
    STRICT,
    applicants,
    assert_agrees,
    build,
    command,
    grades,
    loaded,
    seeds,
    verdicts,
    verified,
)

FRAME, RISK = applicants(1200)
STATUS = verdicts(RISK)
NUMBERS = FRAME.drop(columns="job")
WORDING = {
    "inputs": {
        "income": {
            "reason": {"code": "14", "text": "Income */ too low\n-- 'for' the <b>loan</b>"},
            "missing": {"code": 'it\'s "15" 收入', "text": "Income not given"},
        },
        "age": {"reason": {"code": 20, "text": "Short history"}},
        "balance": {"reason": {"code": 20, "text": "Short history"}},
    }
}
POLICY = """rulec 1
input age: number
input income: number, optional
input balance: number
input job: {fixed, freelance, none, "part-time", retired}, optional, unseen as missing
output status: {good, bad}, positive bad

table knockouts: first match
K1: age < 21 -> bad
K2: job = retired -> good
K3: income is missing -> bad

table model: one match
R1: balance <= -1 -> bad
R2: balance > -1 and income <= 12 -> bad
R3: balance > -1 and income > 12 -> good
"""


def moves(model, frame, place=1):
    """The baseline, and each row's contributions, in the score's own terms."""
    model = rulec.load(model)
    found = Contributions(score := Score.of(model.evaluator, None, place))
    return found.baseline, found.of_rows(model.encode(frame)) * found.unit * score.sign


def along_paths(tree, frame, place):
    """Each feature's steps in a scikit-learn tree, from its own nodes' values."""
    nodes, found = tree.tree_, np.zeros(frame.shape)
    parents = {
        c: at for side in (nodes.children_left, nodes.children_right) for at, c in enumerate(side)
    }
    for row, node in enumerate(nodes.apply(frame.to_numpy("f4"))):
        while node:
            child, node = node, parents[node]
            found[row, nodes.feature[node]] += (
                nodes.value[child, 0, place] - nodes.value[node, 0, place]
            )
    return found


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_a_forests_contributions_are_the_steps_of_its_paths(weights):
    forest = ensemble.RandomForestClassifier(5, max_depth=5, class_weight=weights, random_state=0)
    forest.fit(NUMBERS, STATUS)
    baseline, found = moves(forest, NUMBERS, 0)
    expected = np.mean([along_paths(each, NUMBERS, 0) for each in forest.estimators_], axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-7)
    np.testing.assert_allclose(
        baseline + found.sum(1), forest.predict_proba(NUMBERS)[:, 0], atol=1e-7
    )


@pytest.mark.parametrize("place", [0, 1])
def test_xgboosts_contributions_are_its_own(place):
    booster = xgboost.XGBClassifier(n_estimators=8, max_depth=3).fit(NUMBERS, STATUS == "bad")
    own = booster.get_booster().predict(
        xgboost.DMatrix(NUMBERS), pred_contribs=True, approx_contribs=True
    )
    baseline, found = moves(booster, NUMBERS, place)
    np.testing.assert_allclose(found, own[:, :-1], atol=1e-5)
    np.testing.assert_allclose(baseline, own[:, -1], atol=1e-5)


def test_contributions_add_up_to_each_librarys_score():
    full = NUMBERS.fillna(0)
    light = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(NUMBERS, grades(RISK))
    cat = catboost.CatBoostRegressor(iterations=5, verbose=0, allow_writing_files=False)
    booster = ensemble.GradientBoostingClassifier(n_estimators=4)
    folds = CalibratedClassifierCV(booster, cv=2).fit(full, STATUS)
    raw = light.predict(NUMBERS, raw_score=True)
    by_fold = [each.estimator.decision_function(full) for each in folds.calibrated_classifiers_]
    for model, frame, score in (
        (light, NUMBERS, raw[:, 1] - raw[:, [0, 2]].mean(axis=1)),
        (cat.fit(NUMBERS, RISK), NUMBERS, cat.predict(NUMBERS)),
        (folds, full, np.mean(by_fold, axis=0)),
    ):
        baseline, found = moves(model, frame)
        np.testing.assert_allclose(baseline + found.sum(axis=1), score, atol=1e-6)


@pytest.mark.parametrize("seed", seeds(3))
def test_no_reason_favoured_the_applicant(seed):
    frame, risk = applicants(800, seed)
    frame = frame.drop(columns="job")
    tree = DecisionTreeClassifier(max_leaf_nodes=12 + seed, random_state=0)
    tree.fit(frame, verdicts(risk))
    steps = pd.DataFrame(along_paths(tree, frame, 0), columns=frame.columns)
    given = rulec.reasons(tree, frame, positive="bad")
    declined = tree.predict(frame) == "bad"
    assert given[~declined].isna().all(axis=None)
    assert (steps[declined] < 0).any(axis=None), "no path has a step in the applicant's favour"
    for row in np.flatnonzero(declined):
        against = steps.iloc[row][steps.iloc[row] > 1e-9].sort_values(ascending=False)
        expected = [n + "_missing" * bool(np.isnan(frame[n][row])) for n in against.index]
        assert given.iloc[row].dropna().tolist() == expected


def test_a_table_with_its_rows_gives_the_trees_reasons():
    tree = rulec.CARTClassifier(max_leaf_nodes=4, positive="bad").fit(FRAME, STATUS)
    assert rulec.reasons(rulec.table(tree), FRAME, population=FRAME).equals(
        rulec.reasons(tree, FRAME)
    )
    with pytest.raises(rulec.RulecError, match="keeps no counts, so it needs 100 rows"):
        rulec.compile(rulec.table(tree), "sql", reasons=True)


def test_knockouts_and_worded_rules_stand_alone(tmp_path):
    model = loaded(tmp_path, "policy.rules", POLICY)
    rows = pd.DataFrame(
        [
            [19, None, -5, "fixed"],
            [40, None, 3, "none"],
            [19, 5, 0, "retired"],
            [40, 5, -5, "retired"],
            [40, 5, -5, "fixed"],
            [40, 5, 0, "fixed"],
        ],
        columns=FRAME.columns,
    )
    recipe = {"reasons": {n: {"code": n.lower(), "text": n} for n in ("K1", "R1", "R2")}}
    given = rulec.reasons(model, rows, recipe=recipe)
    codes = [row.dropna().tolist() for _, row in given.iterrows()]
    assert codes == [["k1", "K3", "r1"], ["K3"], ["k1", "r2"], [], ["r1"], ["r2"]]
    assert_agrees(model, "sql", tmp_path / "sql", rows, reasons=True, recipe=recipe)


def test_a_decline_without_a_step_against_it_has_the_overall_reason():
    tree = rulec.CARTClassifier(max_depth=1, positive="bad", cutoff=0.01).fit(FRAME, STATUS)
    assert set(rulec.reasons(tree, FRAME)["reason_1"]) == {"job", "overall"}


def _models(folder):
    coded = FRAME.assign(job=FRAME["job"].astype("category"))
    derived = {"ratio": "balance / income"}
    booster = lightgbm.LGBMClassifier(n_estimators=6, num_leaves=6, verbose=-1).fit(coded, STATUS)
    text = rulec.compile(booster, "rules")["model.rules"].decode()
    knocked = text.replace("\ntable ", "\ntable k: first match\nK1: age < 20 -> bad\n\ntable ", 1)
    return {
        "tree": rulec.CARTClassifier(max_leaf_nodes=12, derived=derived).fit(FRAME, STATUS),
        "c45": rulec.C45Classifier(max_depth=4).fit(FRAME, grades(RISK)),
        "table": loaded(folder, "policy.rules", POLICY),
        "booster": booster,
        "knocked booster": loaded(folder, "booster.rules", knocked),
    }


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return _models(tmp_path_factory.mktemp("reasons"))


def options(kind):
    positive = 30 if kind == "c45" else "bad"
    return {"reasons": True, "recipe": WORDING, "positive": positive}


@pytest.mark.parametrize("target", ["sql", "sql:duckdb", "sql:postgres", "sql:mysql", "c", "java"])
@pytest.mark.parametrize("kind", ["tree", "c45", "table", "booster", "knocked booster"])
def test_targets_give_the_same_codes(models, kind, target, tmp_path):
    rulec.compile(models[kind], target, data=FRAME, **options(kind)).write(tmp_path)
    report = verified(models[kind], tmp_path, FRAME[:200])
    assert report.ok, str(report)
    assert "Reason codes are compared too" in str(report)
    if target == "c":
        assert not build(tmp_path, *STRICT, "-fsyntax-only", *tmp_path.glob("*.c")).stderr


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_a_function_gives_them(models, dialect, tmp_path):
    assert_agrees(models["tree"], f"sql:{dialect}", tmp_path, form="function", **options("tree"))


@pytest.mark.parametrize("seed", seeds(6))
def test_the_compiled_ranking_is_the_plain_one(seed):
    frame, risk = applicants(400, seed, missing=0.3)
    frame = frame.assign(more=frame["income"].sample(frac=1, random_state=seed).to_numpy(), x=risk)
    frame["x"] += np.random.default_rng(seed).normal(0, 3, len(frame))
    fitted = rulec.CARTClassifier(max_leaf_nodes=40).fit(frame, verdicts(risk))
    if seed % 2:
        fitted = ensemble.RandomForestClassifier(3, max_depth=6, random_state=seed)
        fitted.fit(frame.drop(columns="job"), verdicts(risk))
    evaluator = rulec.load(fitted).evaluator
    reasons = Reasons.of(evaluator, None, Glossary(**WORDING), "bad", None)
    rows = Trial(evaluator, None, frame).rows
    rows = rows[evaluator.answers(rows).predictions[:, 0] == reasons.adverse]
    found = Evaluator(reasons_model(reasons)).answers(rows).predictions
    assert (found == reasons.places(rows)).all()


@pytest.mark.parametrize(("target", "name"), [("sql", "model.sql"), ("c", "model.c")])
def test_verify_catches_a_wrong_code(models, target, name, tmp_path):
    rulec.compile(models["tree"], target, **options("tree")).write(tmp_path)
    path = tmp_path / name
    path.write_bytes(re.sub(rb"""(['"])14\1""", rb"\g<1>41\1", path.read_bytes()))
    (result,) = verified(models["tree"], tmp_path).results
    assert result.mismatches
    assert re.search('reasons: expected .*"14".*, got .*"41"', str(result.first_mismatch))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recipe": {"inputs": {"incme": {}}}}, "did you mean 'income'"),
        ({"recipe": {"input": {}}}, "input: unknown key"),
        ({"recipe": {"reasons": {"R99": {"code": 1, "text": ""}}}}, "unknown rule 'R99'"),
        ({"recipe": {"reasons": {n: {"code": 1, "text": n} for n in ("R1", "R2")}}}, "two texts"),
        ({"positive": "awful"}, "unknown positive class"),
        ({"form": "expression"}, "reasons does not apply to the form expression"),
    ],
)
def test_refusals(models, changes, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.compile(models["tree"], "sql", **options("tree") | changes)


def test_models_that_have_no_reasons_are_refused_by_name():
    linear = lightgbm.LGBMClassifier(n_estimators=2, linear_tree=True, verbose=-1)
    for model, positive, message in (
        (DecisionTreeClassifier(max_depth=1).fit(NUMBERS, RISK > -1), None, "--positive"),
        (rulec.CARTRegressor(max_depth=2).fit(FRAME, RISK), None, "gives numbers"),
        (linear.fit(NUMBERS, STATUS), "bad", "linear leaves"),
    ):
        with pytest.raises(rulec.RulecError, match=message):
            rulec.compile(model, "c", reasons=True, positive=positive)


def test_the_commands_find_the_recipe(models, tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "policy.rules").write_text(POLICY)
    (tmp_path / "rulec.toml").write_text(
        'name = "p"\nmodel = "policy.rules"\ndata = "rows.csv"\n[targets.sql]\n'
        '[reasons]\nK1 = { code = "AGE", text = "Too young" }\n'
    )
    done = command("predict", "policy.rules", "rows.csv", "--reasons", cwd=tmp_path)
    given = pd.read_csv(io.StringIO(done.stdout))
    assert ((given["reason_1"] == "AGE") == (FRAME["age"] < 21)).all()
    assert "Using the recipe rulec.toml" in done.stderr
    command("compile", "policy.rules", "-t", "sql", "--reasons", "-o", "out", cwd=tmp_path)
    manifest = json.loads((tmp_path / "out/sql/policy.sql.rulec.json").read_text())
    assert sum(manifest["reasons"]["counts"]) == len(FRAME)
