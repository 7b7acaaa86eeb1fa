"""`rulec explain` and `rulec show`, against worked examples and the libraries' own `predict`."""

import json
import math

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulec
from tests.support import applicants, command, grades, loaded, seeds, verdicts
from tests.test_reasons import POLICY

FRAME, RISK = applicants(600)


@pytest.fixture(scope="module")
def worked():
    """Groups of arrears, income, rows and bad rows."""
    groups = [("yes", 50, 100, 90), ("no", 10, 100, 60), ("no", 50, 200, 20)]
    rows = [
        (a, income, "bad" if n < bad else "good")
        for a, income, size, bad in groups
        for n in range(size)
    ]
    frame = pd.DataFrame(rows, columns=["arrears", "income", "status"])
    return rulec.CARTClassifier(positive="bad").fit(frame.iloc[:, :2], frame["status"]), frame


def test_a_worked_example(worked):
    tree, frame = worked
    recipe = {
        "inputs": {"income": {"description": "Pay", "reason": {"code": 7, "text": "Low pay"}}}
    }
    found = rulec.explain(tree, frame, 150, recipe=recipe)
    assert found.prediction == "bad"
    assert found.rule[1:4] == (100, 0.25, 0.6)
    assert [(s.value, s.rows, s.rate) for s in found.path] == [
        ("no", 300, 80 / 300),
        (10, 100, 0.6),
    ]
    assert found.path[1].condition == "Pay is at most 30"
    assert found.reasons == [("7", "Low pay")], "having no arrears is no reason"
    assert found.breakdown.baseline == pytest.approx(170 / 400)
    amounts = {each.input: each.amount for each in found.breakdown.contributions}
    assert amounts == pytest.approx({"income": 0.6 - 80 / 300, "arrears": 80 / 300 - 170 / 400})
    (change,) = found.changes
    assert change[2:] == (math.nextafter(30, 31), "Pay rises above 30", "good")
    assert json.loads(found.report("json"))["model"]["fingerprint"] == rulec.load(tree).fingerprint


def test_values_that_training_did_not_see(worked):
    found = rulec.explain(worked[0], {"arrears": "maybe", "income": 3})
    assert found.outside == [("arrears", "maybe", None), ("income", 3, (10, 50))]
    assert "counts as missing" in found.path[0].condition
    assert "income is 3; the training rows run from 10 to 50" in str(found)


def test_an_imported_tree_takes_bad_rates_and_ranges_from_the_rows():
    frame, status = FRAME.drop(columns="job"), verdicts(RISK)
    tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced").fit(frame, status)
    row = int(frame["balance"].argmin())
    found = rulec.explain(tree, frame, row, label=status, positive="bad")
    same = tree.apply(frame) == tree.apply(frame)[row]
    assert found.rule[1:4] == (same.sum(), same.mean(), (status[same] == "bad").mean())
    assert "balance" in [each.input for each in found.outside]


@pytest.mark.parametrize("seed", seeds(3))
def test_each_change_alters_the_outcome_and_no_smaller_one_does(seed):
    frame, risk = applicants(400, seed)
    frame["job"] = frame["job"].astype("category")
    model = [
        lightgbm.LGBMClassifier(n_estimators=10, verbose=-1),
        rulec.CARTClassifier(max_depth=5, derived={"ratio": "balance / income"}),
        rulec.C45Classifier(),
    ][seed % 3].fit(frame, grades(risk))
    found_any = False
    for row in range(4):
        found, own = rulec.explain(model, frame, row), frame.iloc[[row]]
        changes = {each.input: each for each in found.changes}
        for name, change in changes.items():
            moved = own.assign(**{name: pd.Series([change.to], own.index, frame[name].dtype)})
            assert model.predict(moved)[0] == change.outcome != found.prediction
            found_any = True
        for name in ("age", "income", "balance"):
            if not np.isnan(value := own[name].item()):
                reach = abs(changes[name].to - value) - 1e-4 if name in changes else 100
                moves = np.linspace(-1, 1, 401) * reach
                values = (value + (np.trunc(moves) if name == "age" else moves)).clip(
                    *frame[name].agg(["min", "max"])
                )
                near = own.loc[own.index.repeat(len(values))].assign(**{name: values})
                assert (model.predict(near) == found.prediction).all()
    assert found_any


def test_a_knockout_is_the_whole_story(tmp_path):
    model = loaded(tmp_path, "p.rules", POLICY.replace("age: number", "age: integer"))
    found = rulec.explain(
        model, {"age": 19, "income": 50, "balance": 2, "job": "fixed"}, population=FRAME
    )
    assert (found.rule.id, found.rule.rows) == ("K1", (FRAME["age"] < 21).sum())
    assert found.reasons == [("K1", "age is below 21")]
    assert found.breakdown is None
    assert found.changes[0].to == 21


def test_a_booster_has_contributions_in_place_of_a_path():
    frame = FRAME.drop(columns="job")
    booster = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(frame, verdicts(RISK))
    row = int(booster.predict_proba(frame)[:, 0].argmax())
    found = rulec.explain(booster, frame, row, positive="bad")
    assert not found.path
    assert found.breakdown.score == pytest.approx(booster.predict(frame, raw_score=True)[row])
    # A lower score is worse here, since bad is the first class.
    against = [each.input for each in found.breakdown.contributions if each.amount < 0]
    assert [each.code.removesuffix("_missing") for each in found.reasons] == against


def test_show(worked):
    assert str(rulec.show(worked[0])) == (
        "All rows  (400 rows, 42.5% bad)\n"
        "├─ arrears is “yes” → R1: bad  (100 rows, 90.0% bad)\n"
        "└─ arrears is “no” (or missing)  (300 rows, 26.7% bad)\n"
        "   ├─ income ≤ 30 → R2: bad  (100 rows, 60.0% bad)\n"
        "   └─ income > 30 (or missing) → R3: good  (200 rows, 10.0% bad)\n"
    )
    assert "2 rules below" in str(rulec.show(worked[0], depth=1))
    assert "R3: good" in rulec.load(worked[0])._repr_html_()
    with pytest.raises(rulec.RulecError, match="no tree 2"):
        rulec.show(worked[0], tree=2)


def test_a_very_deep_tree_is_shown_from_the_top():
    x = np.arange(1500.0)[:, None]
    tree = DecisionTreeClassifier().fit(x, np.arange(1500) % 2)
    assert "rules below" in rulec.show(tree).svg
    assert len(rulec.explain(tree, x, 700).path) == 1


def test_the_command(worked, tmp_path):
    tree, frame = worked
    rulec.load(tree).save(tmp_path / "m.json")
    frame.rename_axis("id").rename(index="A{}".format).to_csv(tmp_path / "d.csv")
    done = command(
        "explain", "m.json", "d.csv", "--where", "id=A150", "--format", "json", cwd=tmp_path
    )
    assert json.loads(done.stdout)["inputs"] == {"arrears": "no", "income": 10}
    done = command("explain", "m.json", "d.csv", "--row", "400", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "numbered from 0 to 399" in done.stderr


def test_the_adverse_class_does_not_depend_on_the_batch():
    frame, status = FRAME.drop(columns="job"), verdicts(RISK)
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(frame, status)
    declines = frame[tree.predict(frame) == "bad"]
    named = rulec.explain(tree, declines, positive="bad")
    for batch in (declines[:1], declines):
        found = rulec.explain(tree, batch, label=None)
        assert (found.adverse, found.reasons, found.rule) == ("bad", named.reasons, named.rule)
    even = DecisionTreeClassifier(max_depth=4, class_weight="balanced")
    even.fit(frame, status.map({"bad": "A", "good": "B"}))
    found = rulec.explain(even, declines[:1], label=["A"])
    assert (found.adverse, found.reasons) == (None, [])
    assert "favour" not in str(found)


def test_a_table_is_not_weighed_by_declines_alone_and_counts_what_gets_to_a_rule(tmp_path):
    model = loaded(tmp_path, "p.rules", POLICY.replace("{good, bad}", "{good, fair, poor, bad}"))
    rules = model.evaluator.answers(model.encode(FRAME)).rules
    found = rulec.explain(model, FRAME, int(np.argmax(rules == "R1")), population=FRAME)
    assert found.path[-1].rows == found.rule.rows == (rules == "R1").sum()
    assert [each.code for each in found.reasons] == ["balance"]
    with pytest.raises(rulec.RulecError, match="all kinds of applicant"):
        rulec.reasons(model, FRAME, population=FRAME[np.isin(rules, ["R1", "R2"])])


def test_a_missing_number_is_given_a_range_and_a_flag_its_own_value(tmp_path):
    text = "rulec 1\ninput x: number, optional\ninput f: {false, true}\noutput y: {a, b}\n"
    rules = "table t: first match\nR1: x > 5 and f = false -> a\nR2: otherwise -> b\n"
    found = rulec.explain(loaded(tmp_path, "t.rules", text + rules), {"x": None, "f": False})
    assert found.changes[0].condition == "x is given and is above 5"
    assert found.inputs["f"] is False
