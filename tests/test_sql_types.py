"""Columns whose type is not the plain double or text that the model has."""

import random
from decimal import Decimal

import pandas as pd
import pytest

import rulec
from rulec.verification.report import Status
from tests.support import ENGINES, loaded, verified

HEAD = "rulec 1\ninput x: number\noutput y: number\ntable t: first match\n"


def scored(run, model, dialect, form="query"):
    """The predictions for the table `credit.t`, in ascending order."""
    options = {"table": "credit.t"} if form == "query" else {"form": form}
    (text,) = rulec.compile(model, f"sql:{dialect}", name="loan", **options).values()
    text = text.decode()
    if form == "function":
        if dialect == "postgres":
            run("SET search_path = credit")
        run(text)
        text = "SELECT s.* FROM credit.t t, loan(t.x) s"
    elif form == "expression":
        text = f"SELECT\n{text} FROM credit.t"
    return sorted(row[0] for row in run(text))


def fill(run, kind, values):
    run("DROP TABLE IF EXISTS credit.t")
    run(f"CREATE TABLE credit.t (x {kind})")
    run(f"INSERT INTO credit.t VALUES {', '.join(f'({each})' for each in values)}")


def finder(numbers, folder):
    """Gives each number's position, and -1 for any other double."""
    rules = "".join(f"R{n}: x = {float(each)!r} -> {n}\n" for n, each in enumerate(numbers))
    return loaded(folder, "a.rules", f"{HEAD}{rules}E: otherwise -> -1")


@pytest.mark.parametrize(
    ("dialect", "form"),
    [(each, "query") for each in ENGINES[1:]]
    + [("duckdb", "function"), ("duckdb", "expression"), ("postgres", "function")],
)
def test_a_wide_decimal_is_read_as_the_nearest_double(dialect, form, run, tmp_path):
    draw = random.Random(0)
    numbers = [Decimal(n) / 100 for n in range(101, 130)]
    numbers += [Decimal(f"{draw.randrange(10**22)}e-18") for _ in range(30)]
    fill(run, "DECIMAL(38, 18)", numbers)
    assert scored(run, finder(numbers, tmp_path), dialect, form) == list(range(len(numbers)))


@pytest.mark.parametrize(
    ("dialect", "kind", "bits"),
    [
        *(("duckdb", kind, 66) for kind in ("HUGEINT", "UHUGEINT", "BIGNUM", "DECIMAL(38, 0)")),
        ("duckdb", "UBIGINT", 64),
        ("postgres", "numeric", 66),
        ("mysql", "BIGINT UNSIGNED", 64),
        ("mysql", "DECIMAL(65, 0)", 66),
    ],
)
def test_a_wide_integer_is_read_as_the_nearest_double(dialect, kind, bits, run, tmp_path):
    # Each is just above halfway between two doubles, which rounding twice takes for a tie.
    numbers = [2 ** (bits - 1) + 2**62 + (4 * n + 1) * 2 ** (bits - 54) + 1 for n in range(20)]
    fill(run, kind, (f"'{each}'" for each in numbers))
    assert scored(run, finder(numbers, tmp_path), dialect) == list(range(len(numbers)))


@pytest.mark.parametrize("dialect", ["duckdb"])
def test_duckdb_plans_no_cast_through_text_for_a_double(dialect, run, tmp_path):
    (query,) = rulec.compile(finder([1], tmp_path), "sql:duckdb", table="credit.t").values()
    literal = query.decode().replace("'", "''")
    plans = {}
    for kind in ("DOUBLE", "DECIMAL(38, 18)"):
        fill(run, kind, [1, 2])
        ((plan,),) = run(f"SELECT json_serialize_plan('{literal}', optimize := true)")
        plans[kind] = plan.count('"id":"VARCHAR"')
        assert '"name":"typeof"' not in plan
    assert 0 < plans["DOUBLE"] < plans["DECIMAL(38, 18)"]


@pytest.mark.parametrize(
    ("dialect", "old", "new", "way"),
    [
        ("duckdb", "::VARCHAR::DOUBLE", "::FLOAT::DOUBLE", "On decimal columns"),
        ("sqlite", """< '' THEN CAST(t."x" AS REAL)""", "< '' THEN t.x", "On integer columns"),
    ],
)
def test_verify_tries_decimal_and_integer_columns(dialect, old, new, way, tmp_path):
    head = HEAD.replace("output", "derived r = x / (x + x)\noutput")
    rules = "R1: x <= 1.14 -> 1\nR2: r > 0.4 -> 2\nR3: otherwise -> 3"
    model, folder = loaded(tmp_path, "a.rules", head + rules), tmp_path / "build"
    path, _ = rulec.compile(model, f"sql:{dialect}").write(folder)
    path.write_text(path.read_text().replace(old, new))
    (result,) = verified(model, folder, pd.DataFrame({"x": [1.13, 2.0]})).results
    assert (result.status, result.mismatches) == (Status.DIFFERS, 0)
    assert result.notes[0].startswith(way)


@pytest.mark.parametrize(
    ("dialect", "kind", "value"),
    [
        ("mysql", "VARBINARY(9)", "'ten'"),
        ("mysql", "BLOB", "'ten'"),
        ("mysql", "TIME", "'10:00:00'"),
        *((each, "DATE", "'2020-01-01'") for each in ENGINES[:4]),
        ("spark", "TIMESTAMP", "TIMESTAMP '2020-01-01'"),
    ],
)
def test_a_date_or_a_binary_word_is_no_number(dialect, kind, value, run, tmp_path):
    fill(run, kind, [value])
    with pytest.raises(Exception, match=r"not a number|cast|out of range"):
        scored(run, finder([1], tmp_path), dialect)


@pytest.mark.parametrize("dialect", ["mysql"])
@pytest.mark.parametrize(("kind", "value"), [("VARBINARY(9)", "'1'"), ("BIT(1)", "1")])
def test_mysql_reads_a_number_in_a_binary_column(dialect, kind, value, run, tmp_path):
    fill(run, kind, [value])
    assert scored(run, finder([1], tmp_path), dialect) == [0]


@pytest.mark.parametrize("dialect", ["spark"])
def test_a_word_is_an_error_in_spark_without_ansi_mode(dialect, run, tmp_path):
    run("SET spark.sql.ansi.enabled = false")
    fill(run, "STRING", ["'ten'"])
    with pytest.raises(Exception, match="not a number: ten"):
        scored(run, finder([1], tmp_path), dialect)


def by_text(*categories):
    return rulec.CARTRegressor().fit(pd.DataFrame({"x": categories}), range(len(categories)))


@pytest.mark.parametrize(
    ("dialect", "form"), [*((each, "query") for each in ENGINES), ("postgres", "expression")]
)
def test_a_number_matches_its_text_category_or_is_an_error(dialect, form, run):
    plain, padded = by_text("1", "2", "3"), by_text("01", "02", "3")
    fill(run, "INTEGER", [1, 2, 3])
    assert scored(run, plain, dialect, form) == [0, 1, 2]
    with pytest.raises(Exception, match=r"the categories are text|out of range"):
        scored(run, padded, dialect, form)
    fill(run, "REAL" if dialect == "sqlite" else "DECIMAL(3, 1)", [1, 2, 3])
    with pytest.raises(Exception, match=r"the categories are text|out of range"):
        scored(run, plain, dialect, form)
    fill(run, "VARCHAR(9)", ["'01'", "'02'", "'3'"])
    assert scored(run, padded, dialect, form) == [0, 1, 2]


@pytest.mark.parametrize("dialect", ["postgres"])
def test_a_function_keeps_the_padding_that_the_categories_have(dialect, run):
    for kind in ("char(3)", "text"):
        fill(run, kind, ["'WD '", "'New'", "'C  '"])
        assert scored(run, by_text("WD ", "New", "C  "), dialect, "function") == [0, 1, 2]
