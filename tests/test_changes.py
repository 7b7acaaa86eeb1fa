"""What `explain` and `show` print of a limit or a change is true as it is printed."""

import json
import math
import re

import lightgbm
import pytest
import xgboost
from sklearn.tree import DecisionTreeClassifier

import rulec
from tests.support import applicants, loaded

HEAD = "rulec 1\ninput x: {}\noutput y: {{approve, decline}}\ntable t: first match\n"
NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"


def table(folder, condition, kind="number"):
    rules = f"R1: {condition} -> approve\nR2: otherwise -> decline\n"
    return loaded(folder, "t.rules", HEAD.format(kind) + rules)


@pytest.mark.parametrize(
    ("condition", "kind", "value", "change"),
    [
        ("x <= 9.1999998", "number", 12.5, "x falls to 9.1999998"),
        ("x <= 9.199999809265137", "number", 12.5, "x falls to 9.199999"),
        ("x >= 9.200000190734863", "number", 1.5, "x rises above 9.200001"),
        ("x > 1234567.25", "number", 1.5, "x rises above 1234567.25"),
        ("9.19999971 <= x <= 9.1999997212345678", "number", 12.5, "x falls to 9.19999972"),
        ("x <= 9.1999998", "decimal(1)", 12.5, "x falls to 9.1"),
        ("x <= 9.199999809265137", "number, optional", None, "x is given and is at most 9.199999"),
        ("x <= 2.5", "number", 4, "x falls to 2"),
        ("x < 0", "integer", 3, None),
        ("x <= -0.5", "integer", 3, "x falls to -1"),
    ],
)
def test_a_change_is_rounded_towards_its_outcome(condition, kind, value, change, tmp_path):
    model = table(tmp_path, condition, kind)
    found = rulec.explain(model, {"x": value})
    assert [each.condition for each in found.changes] == [change] * bool(change)
    assert all(model.predict({"x": each.to})[0] == "approve" for each in found.changes)


@pytest.mark.parametrize(
    "kind",
    [
        DecisionTreeClassifier(max_depth=6, random_state=0),
        lightgbm.LGBMClassifier(n_estimators=10, verbose=-1),
        xgboost.XGBClassifier(n_estimators=8, max_depth=3),
        rulec.CARTClassifier(max_depth=6, derived={"load": "income / age"}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_library_gives_each_printed_change_its_outcome(kind):
    frame, risk = applicants(400)
    frame = frame.drop(columns="job")
    model, tried = rulec.load(kind.fit(frame, (risk > -0.5).astype(int))), 0
    for row in range(12):
        for change in json.loads(rulec.explain(model, frame, row).report("json"))["changes"]:
            name, values = change["input"], [change["to"]]
            assert frame[name].min() <= change["to"] <= frame[name].max()
            assert name != "age" or change["to"] % 1 == 0
            for words, text in re.findall(rf"(\w+) {NUMBER}", change["condition"]):
                toward = {"above": math.inf, "below": -math.inf}.get(words, float(text))
                values.append(math.nextafter(float(text), toward))
            moved = frame.iloc[[row] * len(values)].assign(**{name: values})
            assert (kind.predict(moved) == change["outcome"]).all(), change
            tried += 1
    assert tried > 10


def test_xgboosts_cuts_show_a_count_to_be_whole():
    counts = [[each] for each in range(6)] * 20
    booster = xgboost.XGBClassifier(n_estimators=2).fit(counts, [each >= 4 for (each,) in counts])
    (change,) = rulec.explain(booster, [[5]]).changes
    assert (change.condition, change.to) == ("x0 falls to 3", 3)


@pytest.mark.parametrize(
    ("condition", "shown"),
    [
        ("x <= 9.199999809265137", "x < 9.2"),
        ("x <= 9.300000190734863", "x ≤ 9.3"),
        ("x <= 9.1999998", "x ≤ 9.1999998"),
        ("x <= 12345678.512345678", "x ≤ 12345678.51"),
    ],
)
def test_a_shortened_limit_is_itself_on_the_right_side(condition, shown, tmp_path):
    model = table(tmp_path, condition)
    assert f"{shown} → R1" in str(rulec.show(model))
    limit = float(shown.split()[-1])
    assert (model.predict({"x": limit})[0] == "approve") == ("≤" in shown)
    assert f"x {'>' if '≤' in shown else '≥'} {shown.split()[-1]} → R2" in str(rulec.show(model))


def test_a_limit_is_not_shortened_past_the_rows_value(tmp_path):
    model = table(tmp_path, "x <= 1.00000004000001")
    assert rulec.explain(model, {"x": 0.5}).path[0].condition == "x is at most 1"
    assert rulec.explain(model, {"x": 1.00000002}).path[0].condition.endswith(" 1.00000004")
