"""What `diff` must not pass or print: other reasons, classes in other words, applicants' values."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
import xgboost
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from rulec.formats.parser import parse
from rulec.passes import boxes
from tests.cases import NUMBERS, RISK
from tests.support import loaded, verdicts

POLICY = """\
rulec 1
input age: integer
input income: number
output y: {approve, decline}, positive decline
table knockouts: first match
K1: age < 21 -> decline
K2: income < 10 -> decline
K3: age > 90 -> approve
table model: one match
R1: income <= 20 and age <= 40 -> decline
R2: income <= 20 and age > 40 -> decline
R3: income > 20 -> approve
"""
SCORECARD = (
    POLICY.partition("table model")[0]
    .replace("output", "sum s from 0\nscore s\noutput")
    .replace("positive decline", "positive decline = if(s > 0, 1, 0)")
    + "table t: one match, adds to s\nT1: income <= 20 -> 1\nT2: income > 20 -> -1\n"
)
ROWS = pd.DataFrame(
    [(age, income) for age in range(18, 98, 4) for income in range(2, 42, 4)],
    columns=["age", "income"],
)
WORDING = {"reasons": {name: {"code": f"c{name}", "text": name} for name in ("R1", "R2")}}
STATUS = verdicts(RISK)


def swapped(text, one, other):
    return text.replace(one, "\0").replace(other, one).replace("\0", other)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def files(folder, old, new, rows=ROWS):
    for name, text in (
        ("old.rules", old),
        ("new.rules", new),
        ("rows.csv", rows.to_csv(index=False)),
    ):
        (folder / name).write_text(text)
    return folder / "old.rules", folder / "new.rules", "--data", folder / "rows.csv"


@pytest.mark.parametrize(
    ("old", "new", "recipe"),
    [
        (POLICY, swapped(POLICY, "K1", "K2"), None),
        (POLICY, swapped(POLICY, "K1: age < 21", "K2: income < 10"), None),
        (POLICY, POLICY.replace("K1", "K7"), None),
        (POLICY, POLICY.replace("K3", "K4: age < 19 -> decline\nK3"), None),
        (POLICY, swapped(POLICY, "R1", "R2"), WORDING),
        (SCORECARD, swapped(SCORECARD, "K1", "K2"), None),
    ],
    ids=["swapped", "reordered", "renamed", "hidden", "worded", "above an ensemble"],
)
def test_other_reasons_are_a_difference(old, new, recipe, tmp_path):
    models = [loaded(tmp_path, "a.rules", each) for each in (old, new)]

    def reasons(rows):
        found = (rulec.reasons(m, rows, recipe=recipe, population=ROWS).fillna("") for m in models)
        return [[tuple(filter(None, row)) for row in each.to_numpy()] for each in found]

    change = rulec.diff(*models, data=ROWS, recipe=recipe)
    assert (change.verdict, change.impact.changed) == ("different", 0)
    assert change.impact.reasons == sum(a != b for a, b in zip(*reasons(ROWS), strict=True)) > 0
    for each in change.reasons:
        assert reasons(each.example) == [[each.old], [each.new]]
    assert "the reasons for a decline change" in rulec.diff(*models, recipe=recipe).report()


def test_ids_that_are_no_reasons_may_change(tmp_path):
    old = loaded(tmp_path, "a.rules", POLICY)
    for text in (swapped(POLICY, "R1", "R2"), POLICY.replace("K3", "K9")):
        assert rulec.diff(old, loaded(tmp_path, "a.rules", text), data=ROWS).equivalent
    old.save(tmp_path / "a.json")
    assert rulec.diff(old, tmp_path / "a.json").equivalent
    every = {"reasons": {e: {"code": e, "text": e} for e in ("K1", "K2", "R1", "R2")}}
    split = loaded(tmp_path, "a.rules", POLICY.replace("age < 21", "age < 21 and income < 15"))
    split.save(tmp_path / "a.json")
    assert rulec.diff(split, tmp_path / "a.json", recipe=every).equivalent
    same_code = {"reasons": dict.fromkeys(["K1", "K2"], WORDING["reasons"]["R1"])}
    new = loaded(tmp_path, "a.rules", swapped(POLICY, "K1", "K2"))
    assert rulec.diff(old, new, recipe=same_code).equivalent


def test_other_counts_give_other_reasons(tmp_path):
    old = rulec.load(rulec.CARTClassifier(max_depth=4).fit(NUMBERS, STATUS))
    old.save(tmp_path / "old.json")
    document = json.loads((tmp_path / "old.json").read_text())
    for factor, node in enumerate(n for n in document["ensembles"][0]["trees"][0] if "values" in n):
        node.update(rows=node["rows"] * 3**factor, counts=[n * 3**factor for n in node["counts"]])
    new = loaded(tmp_path, "new.json", json.dumps(document))
    moved = rulec.reasons(old, NUMBERS).fillna("") != rulec.reasons(new, NUMBERS).fillna("")
    change = rulec.diff(old, new, data=NUMBERS)
    assert not change.equivalent and change.impact.reasons == moved.any(axis=1).sum() > 0
    assert rulec.diff(old, rulec.table(old), data=NUMBERS).equivalent


def test_a_booster_has_the_reasons_of_its_own_file(tmp_path):
    booster = xgboost.XGBClassifier(n_estimators=5).fit(NUMBERS, STATUS == "bad")
    booster.save_model(tmp_path / "a.json")
    assert rulec.diff(booster, tmp_path / "a.json", positive=1).equivalent


def test_the_gate_counts_reasons_and_needs_answers(tmp_path):
    gate = "diff", *files(tmp_path, POLICY, swapped(POLICY, "K1", "K2")), "--max-changed"
    assert run(*gate, "30%").exit_code == 0
    done = run(*gate, "2%")
    assert done.exit_code == 1 and "for other reasons, which is over the limit" in done.stdout
    files(tmp_path, POLICY, POLICY.replace("21", "60"), ROWS.assign(income=np.nan))
    assert run(*gate, "2%").exit_code == 1


def test_the_command_finds_the_recipe_of_the_model(tmp_path):
    arguments = files(tmp_path, POLICY, swapped(POLICY, "R1", "R2"))
    assert run("diff", *arguments).exit_code == 0
    (tmp_path / "rulec.toml").write_text(
        'name = "a"\nmodel = "new.rules"\n[targets.sql]\n[reasons]\nR1 = {code = "7", text = "Low"}'
    )
    assert run("diff", *arguments).exit_code == 1


def test_a_search_that_gives_up_rules_nothing_out(tmp_path, monkeypatch):
    text = POLICY.replace("age < 21", "age < 21 and income < 30")
    old, new = (loaded(tmp_path, "a.rules", each) for each in (text, text.replace("40", "50")))
    other = loaded(tmp_path, "a.rules", swapped(text, "K1", "K2"))
    alike = loaded(tmp_path, "a.rules", text.replace("R3", "R4"))
    assert rulec.diff(old, alike).equivalent
    monkeypatch.setattr(boxes, "_MAX_STEPS", 0)
    assert rulec.diff(old, alike).verdict == "undecided"
    both = (ROWS["age"] < 21) & (ROWS["income"] < 30) | (ROWS["income"] < 10) & (ROWS["age"] > 20)
    assert rulec.diff(old, other, data=ROWS).impact.reasons == both.sum()
    assert rulec.diff(old, new, recipe=WORDING).verdict == "different"


def coded(text, bad=1, named=True):
    text = text.replace("decline", str(bad)).replace("approve", str(1 - bad))
    return text if named else text.replace(f", positive {bad}", "")


@pytest.mark.parametrize("bad", [0, 1])
@pytest.mark.parametrize("words", [("approve", "decline"), None])
@pytest.mark.parametrize("order", [1, -1])
def test_classes_are_matched_through_the_adverse_one(bad, words, order, tmp_path):
    texts = POLICY, coded(POLICY.replace("20", "25"), bad)
    models = [loaded(tmp_path, "a.rules", each) for each in texts]
    approved = [m.predict(ROWS) != m.ir.outputs[0].positive for m in models][::order]
    is_bad = (ROWS["age"] + ROWS["income"]) % 3 == 0
    labels = np.where(is_bad, *(words or (1 - bad, bad))[::-1])
    change = rulec.diff(*models[::order], data=ROWS, label=labels)
    assert change.impact.changed == (approved[0] != approved[1]).sum() > 0
    assert [each.mean for each in change.impact.approved] == [is_bad[e].mean() for e in approved]


def test_classes_that_cannot_be_matched_are_refused(tmp_path):
    old, new = (loaded(tmp_path, "a.rules", e) for e in (POLICY, coded(POLICY, named=False)))
    for compare in (rulec.diff, rulec.diff_sql):
        with pytest.raises(rulec.RulecError, match="--positive"):
            compare(old, new)
    change = rulec.diff(old, new, positive=1)
    assert not (change.equivalent or change.regions) and "other names" in change.report()
    referring = loaded(tmp_path, "a.rules", POLICY.replace("approve", "refer"))
    assert rulec.diff(old, referring, data=ROWS).impact.changed
    with pytest.raises(rulec.RulecError, match="is not an outcome"):
        rulec.refit(old, ROWS, label=new.predict(ROWS))


def test_the_query_matches_classes_too(tmp_path):
    old, new = (loaded(tmp_path, "a.rules", each) for each in (coded(POLICY), POLICY))
    with pytest.raises(rulec.RulecError, match="--positive"):
        rulec.diff_sql(old, new, label="y")
    ROWS.assign(y=old.predict(ROWS)).to_sql("data", database := sqlite3.connect(":memory:"))
    found = database.execute(rulec.diff_sql(old, new, label="y", positive=1)).fetchall()
    assert [(was, now, bad / rows) for was, now, rows, _, bad in found] == [
        ("approve", "approve", 0),
        ("decline", "decline", 1),
    ]


@pytest.mark.parametrize("bad", [0, 1])
def test_positive_lets_a_model_in_other_words_succeed_a_table(bad, tmp_path):
    bare = "\n".join(e for e in POLICY.splitlines() if not e.startswith(("K", "table knockouts")))
    previous, model, *_ = files(tmp_path, POLICY, coded(bare, bad, named=False))
    with pytest.raises(rulec.RulecError, match="--positive"):
        rulec.table(model, previous=previous)
    done = run("table", model, "--previous", previous, "--positive", bad)
    assert rulec.diff(previous, loaded(tmp_path, "a.rules", done.stdout)).equivalent


@pytest.mark.parametrize("format", ["text", "markdown", "json"])
def test_no_report_quotes_a_value_of_the_rows(format, tmp_path):
    known = ", ".join(f'"user{n}@example.org"' for n in range(3))
    old = POLICY.replace("output", f"input email: {{{known}}}, optional\noutput")
    new = old.replace("20", "25").replace("user2", "user3")
    rows = ROWS.assign(age=ROWS["age"] + 0.7731, email="a", y="secret", z=ROWS.index + 0.7731)
    arguments = *files(tmp_path, old, new, rows), "--format", format
    shown = run("diff", *arguments).stdout
    shown += run("diff", *arguments, "--label", "z", "--positive", "1.7731").stdout.replace(
        "1.7731", ""
    )
    shown += run("lint", *arguments[1:4]).stdout
    assert "age is declared integer" in shown and "No labels are used" in shown
    assert not [each for each in ("7731", "secret", "example.org") if each in shown]


def test_the_driver_does_not_quote_a_cell_that_it_cannot_read(tmp_path):
    old, new, *data = files(tmp_path, POLICY, POLICY.replace("21", "25"), ROWS.assign(age="secret"))
    shown = run("git-diff", *data, "--", "a.rules", old, 0, 0, new, 0, 0).stdout
    assert "Different" in shown and "No rows were counted" in shown and "secret" not in shown


def test_categories_that_come_from_the_rows_are_withheld(tmp_path):
    catboost = pytest.importorskip("catboost")
    rows = ROWS.assign(name=[f"person{n % 5}" for n in ROWS.index])
    for trees in (1, 2):
        model = catboost.CatBoostRegressor(
            trees, depth=2, cat_features=["name"], verbose=0, allow_writing_files=False
        )
        model.fit(rows, ROWS.index % 5 + rows["age"] / 50).save_model(tmp_path / f"{trees}.cbm")
    change = rulec.diff(tmp_path / "1.cbm", tmp_path / "2.cbm", data=rows)
    shown = "".join(change.report(each) for each in ("text", "markdown", "json"))
    assert "(withheld)" in shown and "person" not in shown
    found = rulec.lint(tmp_path / "2.cbm", data=rows, monotone={"age": "decreasing"})
    assert "(withheld)" in found.report() and "person" not in found.report("json")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("output y: {a, b} = if(s > 0, 1, 0), positive b", "found 'positive'.*right after the"),
        ("output y: {a, b} positive b", "found 'positive'.*right after the"),
        ("input a: numbers", "found 'numbers'.*did you mean 'number'"),
        ("inputs a: number", "found 'inputs'"),
    ],
)
def test_a_syntax_error_names_the_whole_word(line, message):
    with pytest.raises(rulec.RulecError, match=message):
        parse(line, "line")
