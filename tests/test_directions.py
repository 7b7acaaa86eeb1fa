"""lint's check of directions: through derived inputs, among three classes, and in each output."""

import itertools
import random
import re

import numpy as np
import pandas as pd
import pytest

import rulec
from tests.support import loaded, seeds

RATIO = """\
rulec 1
input Debt: KIND
input Income: KIND
input Rent: number
derived r = FORMULA
output y: {approve, decline}, positive decline; decreasing with Income
table t: first match
RULES
Z: otherwise -> approve
"""
NO_INCOME = "K: Income <= 0 -> decline\n"


def ratio(tmp_path, rules, formula="Debt / Income", kind="number"):
    text = RATIO.replace("RULES", rules).replace("FORMULA", formula).replace("KIND", kind)
    return loaded(tmp_path, "a.rules", text)


def levels(found):
    return sorted({(str(each.check), each.is_error) for each in found})


@pytest.mark.parametrize("kind", ["number", "integer"])
@pytest.mark.parametrize(
    ("formula", "band"),
    [
        ("Debt / Income", "0.3 < r <= 0.32"),
        ("Debt / Income", "0.3 < r <= 0.3001 and 5000 < Income < 5100"),
        ("Debt / Income", "0.3 < r <= 0.32 and 700 < Debt < 720 and Rent > 3"),
        ("(Debt + Rent) / (Income / 12)", "3.1 < r <= 3.2"),
        ("Income - Rent", "700 < r <= 703"),
        ("Debt / (Income - Rent)", "0.3 < r <= 0.32 and Rent > 500"),
    ],
)
def test_a_narrow_band_of_a_derived_input_is_a_breach(formula, band, kind, tmp_path):
    found = rulec.lint(model := ratio(tmp_path, f"{NO_INCOME}A: {band} -> decline", formula, kind))
    (error,) = (each for each in found if each.is_error)
    assert (error.check, error.rules) == ("monotone", ("Z", "A"))
    low, *high = map(float, re.findall(r"(?:passes|from|to) ([\d.e+-]+) ", error.message))
    around = [low, *high] if high else [low * (1 - 1e-9), low * (1 + 1e-9)]
    rows = pd.DataFrame({"Debt": 0, "Rent": 0, **error.example, "Income": around})
    assert model.predict(rows).tolist() == ["approve", "decline"]


@pytest.mark.parametrize(
    ("formula", "rule"),
    [
        ("Debt / Income", "r > 0.4"),
        ("100 * (Debt + Rent) / Income", "r > 40 and Income < 9000"),
        ("Debt / (Income + 1)", "r > 0.4"),
        ("Income - Debt - Rent", "r < 500"),
        ("Income / 12 * 0.3", "r < 500"),
    ],
)
def test_a_sound_direction_through_a_derived_input_is_proved(formula, rule, tmp_path):
    assert not list(rulec.lint(ratio(tmp_path, f"{NO_INCOME}A: {rule} -> decline", formula)))


def test_no_income_must_not_do_better_than_a_little(tmp_path):
    model = ratio(tmp_path, "A: r > 0.4 -> decline")
    (finding,) = rulec.lint(model)
    rows = pd.DataFrame({"Rent": 0, **finding.example, "Income": [0, 0.001]})
    assert finding.is_error and model.predict(rows).tolist() == ["approve", "decline"]
    negative = rulec.lint(ratio(tmp_path, "A: (r > 0.4 or missing) -> decline"))
    assert levels(negative) == [("monotone", False)] and "negative" in negative.report()


def test_a_direction_that_is_neither_proved_nor_breached_is_a_warning(tmp_path):
    rules = f"{NO_INCOME}L: Debt <= 0 -> decline\nA: r < 0.6 -> decline"
    found = rulec.lint(ratio(tmp_path, rules, "Income / (Income + Debt)"))
    assert levels(found) == [("unchecked", False)] and "0 errors" not in found.report()


def test_a_derived_input_moves_those_that_are_made_from_it(tmp_path):
    model = ratio(tmp_path, f"{NO_INCOME}A: q < -3 -> decline", "Debt * 2\nderived q = 1 - r")
    assert rulec.lint(model, monotone={"r": "increasing"}).findings == ()
    assert not rulec.lint(model, monotone={"r": "decreasing"}).ok


@pytest.mark.parametrize("seed", seeds(25))
def test_a_breach_that_brute_force_finds_is_found(seed, tmp_path):
    draw = random.Random(seed)
    formula = draw.choice(
        [
            "Debt / Income",
            "Income / Debt",
            "Income - Debt",
            "Debt * Income",
            "Debt / (Income - Rent)",
        ]
    )
    rules = NO_INCOME * draw.randint(0, 1) + "L: Debt <= 0 -> decline\n" * draw.randint(0, 1)
    for number in range(draw.randint(1, 2)):
        names = ["r", *draw.sample(["r", "Debt", "Income", "Rent"], draw.randint(0, 1))]
        tests = {
            f"{n} {draw.choice('<>')} {draw.choice([0.5, 2, 3])}" for n in dict.fromkeys(names)
        }
        rules += f"A{number}: {' and '.join(sorted(tests))} -> decline\n"
    model, axis = ratio(tmp_path, rules, formula), np.arange(-16, 33) / 4
    grid = pd.DataFrame(
        itertools.product([0, 1, 2.5, 4], axis[::2], axis), columns=["Rent", "Debt", "Income"]
    )
    rises = np.diff((model.predict(grid) == "decline").reshape(-1, len(axis)).astype(int)) > 0
    is_plain = (grid >= 0).all(axis=1).to_numpy().reshape(-1, len(axis))[:, :-1]
    found = [each for each in rulec.lint(model) if each.check == "monotone"]
    assert found or not rises.any()
    assert any(each.is_error for each in found) or not (rises & is_plain).any()


def graded(tmp_path, classes, low, high):
    text = (
        f"rulec 1\ninput Income: number\noutput y: {classes}; decreasing with Income\n"
        f"table t: one match\nR1: Income <= 50 -> {low}\nR2: Income > 50 -> {high}\n"
    )
    return rulec.lint(loaded(tmp_path, "a.rules", text))


@pytest.mark.parametrize("order", [*itertools.permutations(["approve", "refer", "decline"])])
def test_refer_lies_between_approve_and_decline(order, tmp_path):
    classes = f"{{{', '.join(order)}}}, positive decline"
    (finding,) = graded(tmp_path, classes, "approve", "refer")
    assert finding.is_error and "from approve to refer" in finding.message
    assert not list(graded(tmp_path, classes, "refer", "approve"))


@pytest.mark.parametrize(
    ("classes", "low", "high", "expected"),
    [
        ("{A, B, C, D}, positive D", "B", "C", [("monotone", True)]),
        ("{A, B, C, D}, positive D", "C", "B", []),
        ("{high, medium, low}, positive high", "low", "medium", [("monotone", True)]),
        ("{high, low, medium}, positive high", "medium", "low", [("unchecked", True)]),
        ("{high, low, medium}, positive high", "high", "low", []),
    ],
)
def test_other_classes_rank_as_listed_or_are_not_checked(classes, low, high, expected, tmp_path):
    assert levels(graded(tmp_path, classes, low, high)) == expected


def test_each_output_keeps_its_own_direction(tmp_path):
    text = (
        "rulec 1\ninput Income: number\noutput rate: number\n"
        "output limit: number; increasing with Income\n"
        "table t: one match\nR1: Income <= 50 -> 9; 100\nR2: Income > 50 -> 5; {}\n"
    )
    assert not list(rulec.lint(loaded(tmp_path, "a.rules", text.format(200))))
    (finding,) = rulec.lint(loaded(tmp_path, "a.rules", text.format(50)))
    assert finding.message.startswith("limit must not fall as Income rises")
