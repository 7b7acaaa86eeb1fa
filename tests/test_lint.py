"""Each of lint's checks, where it should speak and where it should not."""

import json
from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulec
from tests.cases import FRAME, NUMBERS, RISK
from tests.support import command, loaded, verdicts

POLICY = """\
rulec 1
input age: integer
input income: number
input sex: number, optional
output y: {good, bad}, positive bad; decreasing with income
table knockouts: first match
K1: age < 21 -> bad
table model: one match
R1: income <= 100 -> bad
R2: income > 100 and age <= 40 -> good
R3: income > 100 and age >= 41 -> good
"""


def linted(tmp_path, text, **options):
    (tmp_path / "a.rules").write_text(text)
    return rulec.lint(tmp_path / "a.rules", **{"prohibit": ["Se*"], **options})


def test_a_sound_table_has_no_finding(tmp_path):
    assert not list(linted(tmp_path, POLICY))


@pytest.mark.parametrize(
    ("old", "new", "check", "line", "example"),
    [
        ("age >= 41", "age >= 42", "gap", 8, {"age": 41, "income": 101}),
        ("age >= 41", "age >= 40", "overlap", 10, {"age": 40, "income": 101}),
        ("table model", "K2: age < 18 -> good\ntable model", "hidden", 8, {"age": 17}),
        ("age < 21", "age < 21 and sex = 1", "prohibited", 7, None),
        ("output", "derived d = sex * 2\noutput", "prohibited", 4, None),
        ("decreasing", "increasing", "monotone", 10, {"age": 40}),
        ("age < 21", "income < 99.5", "near-cuts", 9, None),
    ],
)
def test_a_fault_is_found_on_its_line(old, new, check, line, example, tmp_path):
    found = linted(tmp_path, POLICY.replace(old, new))
    first, *others = found
    assert (first.check, first.line, first.example) == (check, line, example)
    assert {each.check for each in others} <= {check}
    assert found.ok == (check == "near-cuts")


def test_thin_and_contradicted_rules(tmp_path):
    groups = [(30, 50, 100, 60), (30, 200, 100, 5), (50, 200, 19, 1)]
    rows = [
        (a, i, "bad" if n < bad else "good") for a, i, count, bad in groups for n in range(count)
    ]
    data = pd.DataFrame(rows, columns=["age", "income", "y"]).assign(sex=0)
    assert [(each.check, each.rules) for each in linted(tmp_path, POLICY, data=data)] == [
        ("thin", ("R3",))
    ]
    swapped = data.assign(income=data["income"].map({50: 200, 200: 50}))
    found = linted(tmp_path, POLICY, data=swapped, min_rows=0)
    assert [(each.check, each.rules) for each in found] == [
        ("contradicted", (r,)) for r in ("R1", "R2")
    ]


@pytest.mark.parametrize(
    "tree",
    [
        rulec.CARTClassifier(max_depth=4, class_weight="balanced"),
        rulec.CARTClassifier(max_depth=4, cutoff=0.1),
        rulec.CARTRegressor(max_depth=3),
    ],
)
def test_training_rows_do_not_contradict_their_tree(tree):
    labels = RISK if isinstance(tree, rulec.CARTRegressor) else verdicts(RISK)
    found = rulec.lint(tree.fit(FRAME, labels), data=FRAME, label=labels)
    assert "contradicted" not in {each.check for each in found}
    opposite = -RISK if labels is RISK else verdicts(-RISK - 2)
    assert "contradicted" in {each.check for each in rulec.lint(tree, data=FRAME, label=opposite)}


@pytest.mark.parametrize("constraint", [0, -1])
def test_a_boosters_breach_is_one_that_it_shows(constraint):
    booster = lightgbm.LGBMRegressor(
        n_estimators=20, monotone_constraints=[0, constraint, 0], verbose=-1
    )
    found = list(rulec.lint(booster.fit(NUMBERS, RISK), monotone={"income": "decreasing"}))
    expected = ("unchecked", False) if constraint else ("monotone", True)
    assert [(each.check, each.is_error) for each in found] == [expected]
    for finding in () if constraint else found:
        rows = pd.DataFrame({**finding.example, "income": np.arange(0, 100, 0.01)}, dtype=float)
        assert np.diff(booster.predict(rows[list(NUMBERS)])).max() > 0


def test_the_command_checks_several_files(tmp_path):
    texts = {"good": POLICY, "gap": POLICY.replace("41", "42"), "typo": POLICY.replace("K1:", "K1")}
    for name, text in texts.items():
        (tmp_path / f"{name}.rules").write_text(text)
    done = command("lint", "good.rules", "gap.rules", cwd=tmp_path)
    assert done.returncode == 1 and "gap.rules:8: error: table model: no rule" in done.stdout
    done = command("lint", "typo.rules", "good.rules", "--format", "json", cwd=tmp_path)
    assert done.returncode == 2 and "line 7" in done.stderr and json.loads(done.stdout)["ok"]


@pytest.mark.parametrize(
    ("name", "ok"), [("race,income", False), ("incom", False), ("incom?x*", True), ("race", True)]
)
def test_a_slip_in_a_prohibited_name_does_not_pass(name, ok, tmp_path):
    assert linted(tmp_path, POLICY, prohibit=[name]).ok == ok


def test_a_direction_needs_to_know_the_adverse_class(tmp_path):
    with pytest.raises(rulec.RulecError, match="--positive"):
        unnamed = POLICY.replace(", positive bad", "").replace("bad", "b").replace("good", "a")
        linted(tmp_path, unnamed, monotone={"age": "decreasing"})


def reading(name, cut=0.5):
    return (
        f'rulec 1\ninput "{name}": number\ninput debt: number\noutput y: {{good, bad}}\n'
        f'table t: first match\nR1: "{name}" > {cut} -> bad\nR2: otherwise -> good\n'
    )


@pytest.mark.parametrize(
    "name",
    """Sex_male sex.male SEX=M Sex-F cat__Sex_male num__sex is_sex_male SexMale Sexmale sex1
    C(Sex)[T.male] applicantSex""".split(),
)
def test_a_dummy_column_is_prohibited_with_its_source(name, tmp_path):
    (finding,) = linted(tmp_path, reading(name), prohibit=["Sex"])
    assert (finding.check, finding.is_error, finding.rules) == ("prohibited", True, ("R1",))
    through = reading(name).replace("output", f'derived d = debt * "{name}"\noutput')
    (finding,) = linted(tmp_path, through.replace(f'R1: "{name}"', "R1: d"), prohibit=["Sex"])
    assert finding.is_error and "the derived input d" in finding.message


@pytest.mark.parametrize(
    ("name", "cut", "prohibit", "levels"),
    [
        ("Essex_branch", 0.5, "Sex", []),
        ("Mortgage", 0.5, "Age", []),
        ("Agency_fees", 0.5, "Age", []),
        ("Sextant", 40, "Sex", []),
        ("Account_age", 24, "Age", [False]),
        ("num__Age", 24, "Age", [True]),
        ("Account_age", 24, "=Age", []),
        ("MaritalStatus_single", 0.5, "marital status", [True]),
        ("cat__Sex_male", 0.5, "Sex*", [True]),
    ],
)
def test_a_name_is_matched_by_its_words(name, cut, prohibit, levels, tmp_path):
    found = linted(tmp_path, reading(name, cut), prohibit=[prohibit])
    assert [each.is_error for each in found] == levels
    assert any(f"No input is called {prohibit.lstrip('=')}" in e for e in found.notes) != bool(
        levels
    )


def test_a_model_without_names_cannot_pass_a_prohibition():
    tree = DecisionTreeClassifier(max_depth=1).fit([[0, 0], [0, 1]], [0, 1])
    found = rulec.lint(tree, prohibit=["Sex"])
    assert not found.ok and "no names for its inputs x1" in found.report()
    assert rulec.lint(tree, prohibit=["x0"]).ok and not rulec.lint(tree, prohibit=["x1"]).ok
    with pytest.raises(rulec.RulecError, match="is empty"):
        rulec.lint(tree, prohibit=[""])


def test_a_dead_rule_is_found_in_a_table_that_adds_to_a_sum(tmp_path):
    text = (
        "rulec 1\ninput income: number\nsum s from 0\noutput y: number = s\n"
        "table points: first match, adds to s\n"
        "A: income < 74174 -> 51\nB: income < {} -> 54\nC: otherwise -> 60\n"
    )
    (finding,) = linted(tmp_path, text.format(69998))
    assert (finding.check, finding.rules, finding.line) == ("hidden", ("B", "A"), 7)
    assert finding.is_error and not list(linted(tmp_path, text.format(80000)))


def test_a_search_that_gives_up_is_an_error(tmp_path):
    """Of nine pigeons in eight holes two share one, so R1 is dead. A search takes long to tell."""
    holes = [f"h{each}" for each in range(8)]
    inputs = [f"input p{each}: {{{', '.join(holes)}}}" for each in range(9)]
    shared = [f"p{a} = {h} and p{b} = {h}" for a, b in combinations(range(9), 2) for h in holes]
    rules = [f"K{at}: {each} -> bad" for at, each in enumerate(shared)]
    head = ["rulec 1", *inputs, "output y: {good, bad}", "table model: first match"]
    found = linted(tmp_path, "\n".join([*head, *rules, "R1: otherwise -> good\n"]))
    assert [(each.check, each.rules) for each in found] == [("unchecked", ("R1",))]
    assert not found.ok and "0 errors" not in found.report()


@pytest.mark.parametrize(
    ("first", "second", "is_dead"),
    [
        ("r > 0.4", "debt > 5000 and 0 < income < 1000", True),
        ("r > 0.4", "debt > 399 and 0 < income < 1000", False),
        ("income <= 0", "debt > 0 and r < 0", True),
        ("income <= 0", "r < 0", False),
        ("income < 1000", "debt <= 2000 and r > 2.01", True),
        ("income < 1000", "debt <= 2000 and r > 1.99", False),
        ("income <= 0", "0.3 < r < 0.30001", False),
        ("income <= 0", "r is missing", False),
    ],
)
def test_a_rule_that_a_ratio_leaves_no_row_is_a_warning(first, second, is_dead, tmp_path):
    found = linted(
        tmp_path,
        "rulec 1\ninput debt: number\ninput income: number\nderived r = debt / income\n"
        "output y: {good, bad}\ntable model: first match\n"
        f"R1: {first} -> bad\nR2: {second} -> bad\nR3: otherwise -> good\n",
    )
    assert [each.rules for each in found if each.check == "unchecked"] == [("R2",)] * is_dead
    assert found.ok and ("0 errors" in found.report()) != is_dead


def test_rows_that_could_not_be_used_are_a_warning(tmp_path):
    def skipped(model, **options):
        found = rulec.lint(model, min_rows=0, **options)
        assert ("0 errors" in found.report()) == (not found.findings)
        return [each.message for each in found if each.check == "unchecked" and not each.is_error]

    table, rows = loaded(tmp_path, "a.rules", POLICY), {"age": [30], "income": [1], "sex": [0]}
    assert not skipped(table, data=rows)
    assert skipped(table, data=rows | {"y": ["lost"]}) and skipped(table, data=rows, label=[None])
    (tmp_path / "gap.rules").write_text(POLICY.replace("41", "42"))
    assert "a gap" in skipped(tmp_path / "gap.rules", data=rows)[0]
    booster = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(NUMBERS, RISK)
    assert not skipped(booster) and "single tree" in skipped(booster, data=NUMBERS)[0]
