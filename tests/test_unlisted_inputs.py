"""An input whose categories were left out, because no rule read it, still serves its users."""

import sqlite3

import pandas as pd
import pytest

import rulec
from tests.fixed.support import printed
from tests.support import loaded, verified

ROWS = pd.DataFrame({"age": [20, 30, 40, 50], "home": ["rent", "owner", "boat", "rent"]})


def policy(folder, homes='"(not listed)"', knockout="home = boat", rule="age < 25"):
    lines = [
        "rulec 1",
        "input age: integer, optional",
        f"input home: {{{homes}}}, optional, unseen as other",
        "output status: {good, bad}, positive bad",
        "table knockouts: first match",
        f"K1: {knockout} -> bad",
        "table model: first match",
        f"R1: {rule} -> bad",
        "R2: otherwise -> good",
    ]
    return loaded(folder, "model.rules", "\n".join([*lines, ""]))


@pytest.mark.parametrize(("rule", "flags"), [("age < 25", [0, 1]), ("home is missing", [0, 0])])
def test_a_knockout_on_it_does_not_put_every_row_outside_training(tmp_path, rule, flags):
    model = policy(tmp_path, rule=rule)
    (files := rulec.compile(model, "sql", flag_outside=True, data=ROWS)).write(tmp_path / "sql")
    query = files["model.sql"].decode()
    database = sqlite3.connect(":memory:")
    pd.DataFrame({"age": [30, 90], "home": ["rent", "owner"]}).to_sql("data", database)
    assert pd.read_sql(query, database)["outside_training"].tolist() == flags
    database.close()
    assert verified(model, tmp_path / "sql", ROWS).ok


def test_nor_does_it_in_the_integer_header(tmp_path):
    rulec.compile(model := policy(tmp_path), "c-fixed", data=ROWS).write(tmp_path / "c")
    assert verified(model, tmp_path / "c", ROWS).ok
    call = "show(model_outside(x))"
    calls = f"model_value_t x[] = {{30, 77}}; {call}; x[0] = 90; {call}"
    assert printed(tmp_path / "c", calls) == [-1, 0]


def test_explain_does_not_offer_the_stand_in_as_a_value(tmp_path):
    text = str(rulec.explain(policy(tmp_path), ROWS, 2))
    assert "home is not “boat”" in text
    assert "not listed" not in text


def test_explain_calls_a_category_unknown_only_where_there_is_a_list(tmp_path):
    assert rulec.explain(policy(tmp_path), ROWS, 0).outside == []
    assert len(rulec.explain(policy(tmp_path, "boat, owner"), ROWS, 0).outside) == 1


def test_diff_does_not_report_the_stand_in_as_a_lost_category(tmp_path):
    report = rulec.diff(policy(tmp_path), policy(tmp_path, "boat, rent")).report("text")
    assert "home gains {rent}" in report
    assert "not listed" not in report


@pytest.mark.parametrize("target", ["c", "c-fixed"])
def test_a_build_says_once_that_the_constants_of_its_categories_are_gone(tmp_path, target):
    def notes(knockout):
        files = rulec.compile(policy(tmp_path, "boat, rent", knockout), target, data=ROWS)
        (files := files.for_folder(tmp_path / "c")).write(tmp_path / "c")
        return [each for each in files.notes if "constants" in each]

    assert notes("home = boat") == []
    (note,) = notes("age > 45")
    assert note.endswith("any value will do: home.")
    assert notes("age > 35") == []
