"""Views and functions under the names that users call, and what verify makes of their results."""

import pandas as pd
import pytest

import rulec
from rulec.targets.sql import forms
from rulec.verification.report import Status
from tests.golden import GOLDEN
from tests.reserved_names import FORMS, unlisted_names
from tests.support import ENGINES, assert_agrees, loaded, verified

QUICK = [each for each in ENGINES if each != "spark"]
TABLE = """\
rulec 1
input age: number
input income: number
output y: {no, yes}
table t: first match
R1: age < 21 -> no
R2: income <= 1.14 -> no
R3: otherwise -> yes
"""


@pytest.fixture
def policy(tmp_path):
    return loaded(tmp_path, "loan.rules", TABLE)


def installed(run, model, dialect, **options):
    (text,) = rulec.compile(model, f"sql:{dialect}", **options).values()
    run(text.decode())


def after_edit(model, dialect, folder, old, new, **options):
    """The result of verifying a file in which `old` was replaced."""
    (path, _) = rulec.compile(model, f"sql:{dialect}", **options).write(folder / "build")
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    (result,) = verified(model, folder / "build").results
    return result


@pytest.mark.parametrize(("dialect", "form"), FORMS)
def test_the_lists_hold_every_name_that_the_engine_keeps_for_itself(dialect, form, run):
    assert not unlisted_names(dialect, form, run), "run `python -m tests.reserved_names`"


@pytest.mark.parametrize(
    ("dialect", "form", "name"),
    [
        ("postgres", "function", "power"),
        ("postgres", "function", "Power"),
        ("postgres", "function", "coalesce"),
        ("postgres", "view", "user"),
        ("postgres", "view", "pg_stats"),
        ("mysql", "function", "power"),
        ("duckdb", "function", "coalesce"),
        ("spark", "function", "stack"),
        ("sqlite", "view", "default"),
    ],
)
def test_a_shadowed_name_is_refused(dialect, form, name, policy):
    with pytest.raises(rulec.RulecError, match=f"'{name}' is a keyword or .* --name"):
        rulec.compile(policy, f"sql:{dialect}", form=form, name=name)
    assert rulec.compile(policy, f"sql:{dialect}", name=name)


@pytest.mark.parametrize("server", ["private", "the user's"])
def test_verify_finds_a_shadowed_name_in_older_files(server, policy, tmp_path, monkeypatch):
    monkeypatch.setattr(forms, "check_callable", lambda *_: None)
    if server == "private":
        monkeypatch.setenv("RULEC_DATABASE", "")
    rulec.compile(policy, "sql:postgres", form="function", name="power").write(tmp_path / "build")
    (result,) = verified(policy, tmp_path / "build").results
    assert result.status is (Status.FAILED if server == "private" else Status.DIFFERS)


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
@pytest.mark.parametrize("name", ["Loan", "t", "step1"])
def test_other_names_can_be_called(dialect, name, policy, tmp_path):
    assert_agrees(policy, f"sql:{dialect}", tmp_path / "build", form="function", name=name)


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_verify_calls_a_function_by_its_parameters_names(dialect, policy, tmp_path):
    (path, _) = rulec.compile(policy, f"sql:{dialect}", form="function").write(tmp_path / "build")
    text = path.read_text().replace('"age"', "@").replace('"income"', '"age"')
    path.write_text(text.replace("@", '"income"'))
    (result,) = verified(policy, tmp_path / "build").results
    assert (result.status, result.mismatches) == (Status.DIFFERS, 0)
    assert result.notes[0].startswith("With named arguments, prediction is")


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('t."a" AS "a"', 't."b" AS "a"', "changes the kept column 'a'"),
        ('t."a" AS "a"', 'CAST(t."a" AS INTEGER) AS "a"', "changes the kept column 'a'"),
        ('t."AGE" AS', 't."income" AS', "changes the kept column 'AGE'"),
        ("' AS \"model_f", "0' AS \"model_f", "The column model_fingerprint is"),
        ('"model_fingerprint"', '"model_fingerprint", 1 AS extra', "The result columns are"),
        ('AS "outside_training"', 'AS "outside"', "The result columns are"),
        ("AND 70.0", "AND 70.5", "outside_training is wrong: it should be 1 for age = 70.0000"),
        ("BETWEEN 18.0", "BETWEEN 18.5", "outside_training is wrong: it should be 0 for age = 18"),
    ],
)
def test_verify_judges_every_result_column(old, new, fault, policy, tmp_path):
    rows = pd.DataFrame({"age": [18, 70], "income": [0, 9]})
    options = {"keep": ["a", "b", "AGE"], "flag_outside": True, "data": rows}
    result = after_edit(policy, "sqlite", tmp_path, old, new, **options)
    assert result.status is Status.DIFFERS and fault in result.notes[0]


def test_verify_judges_the_score(tmp_path):
    model, old = GOLDEN / "xgboost_float32" / "model.json", ' AS "score",\n  \''
    assert after_edit(model, "sqlite", tmp_path, old, f" + 1{old}").mismatches


@pytest.mark.parametrize("dialect", QUICK)
def test_verify_misses_no_change_of_table_or_view(dialect, policy, tmp_path):
    options = {"table": "credit.t"}
    schema, view = ("`credit`.", "`loan`") if dialect == "mysql" else ('"credit".', '"loan"')
    assert (
        after_edit(policy, dialect, tmp_path / "a", schema, "", **options).status is Status.FAILED
    )
    renamed = after_edit(policy, dialect, tmp_path / "b", view, "other", form="view", **options)
    assert renamed.status is Status.FAILED


def test_verify_says_that_it_made_no_view_on_a_mysql_server(policy, tmp_path):
    result = assert_agrees(policy, "sql:mysql", tmp_path / "build", form="view")
    assert "only the view's query was run" in result.notes[0]


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_a_sqlite_view_reads_a_table_in_an_attached_file(dialect, run, policy, tmp_path):
    run("CREATE TABLE credit.t AS SELECT 30 AS age, 2 AS income")
    installed(run, policy, dialect, form="view", table="credit.t")
    assert run("SELECT prediction FROM loan") == [("yes",)]
    assert_agrees(policy, "sql", tmp_path / "build", form="view", table="credit.t")


@pytest.mark.parametrize("dialect", ["postgres"])
def test_a_new_function_leaves_no_earlier_version_to_answer(dialect, run, policy, tmp_path):
    run("SET search_path = credit")
    run("CREATE FUNCTION loan(text) RETURNS text LANGUAGE sql AS $$ SELECT 'mine' $$")
    installed(run, policy, dialect, form="function")
    run("CREATE VIEW one AS SELECT * FROM loan(30, 2)")
    installed(run, policy, dialect, form="function")  # With the same parameters, views are kept.
    assert run("SELECT prediction FROM one") == [("yes",)]
    run("DROP VIEW one")

    wider = loaded(tmp_path, "loan.rules", TABLE.replace("output", "input debt: number\noutput"))
    installed(run, wider, dialect, form="function")
    assert run("SELECT prediction, loan('a'::text) FROM loan(30, 2, 0)") == [("yes", "mine")]
    with pytest.raises(Exception, match="does not exist"):
        run("SELECT * FROM loan(30, 2)")


@pytest.mark.parametrize("dialect", QUICK)
def test_line_breaks_in_names_and_categories_stay(dialect, tmp_path):
    words = ["a\rb", "a\nb", "a\r\nb", "a\x0bb", "a\x1ab", "a\x85b", "a\u2028b"]
    frame = pd.DataFrame({"x\ry": words * 3, "x\r\ny": range(21)})
    tree = rulec.CARTClassifier().fit(frame, words * 2 + ["other"] * 7)
    options = {"table": "t\rt", "keep": ["i\rd"]}
    assert_agrees(tree, f"sql:{dialect}", tmp_path / "view", frame, form="view", **options)
    if dialect in ("duckdb", "postgres"):
        assert_agrees(tree, f"sql:{dialect}", tmp_path / "function", frame, form="function")


@pytest.mark.parametrize("dialect", QUICK)
def test_a_file_with_windows_line_endings_agrees(dialect, policy, tmp_path):
    form = "function" if dialect in ("duckdb", "postgres") else "view"
    result = after_edit(policy, dialect, tmp_path, "\n", "\r\n", form=form)
    assert result.status is Status.AGREES, result.notes
