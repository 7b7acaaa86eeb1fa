"""SQL in its five engines: every form, large models, and tables as they really are."""

import itertools
import math
import re
from decimal import Decimal
from functools import cache

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from rulec.targets.sql.dialects import DIALECTS
from tests.cases import FRAME, NUMBERS, RISK
from tests.engines import connected
from tests.golden import GOLDEN
from tests.support import (
    ENGINES,
    assert_agrees,
    command,
    lacking,
    loaded,
    scripts,
    verdicts,
    verified,
)

STATUS = verdicts(RISK)
TREE = rulec.CARTClassifier(max_depth=4).fit(FRAME, STATUS)
TREES = ["awkward_names", "cart_no_answer", "derived_input", "sklearn_lone_leaf"]
FORMS = [
    *itertools.product(["view", "function"], [*TREES[:3], "xgboost_float32"]),
    *itertools.product(["expression"], TREES),
]


def sql(model, dialect, **options):
    (text,) = rulec.compile(model, "sql", dialect=dialect, **options).values()
    return text.decode()


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize(("form", "case"), FORMS)
def test_each_form_agrees(form, case, dialect, tmp_path, monkeypatch):
    model = GOLDEN / case / "model.json"
    if (form, dialect) == ("function", "sqlite"):
        with pytest.raises(rulec.RulecError, match="SQLite has no functions"):
            sql(model, dialect, form=form)
        return
    if dialect == "mysql" and (form == "function" or case == "awkward_names"):
        monkeypatch.setenv("RULEC_DATABASE", "")  # Only a private server may have them created.
    assert_agrees(model, f"sql:{dialect}", tmp_path, form=form)


@cache
def large(kind):
    if kind == "deep":
        tree = DecisionTreeClassifier().fit(np.arange(1001.0)[:, None], np.arange(1001) % 2)
        assert tree.get_depth() == 1000
        return rulec.load(tree)
    rows = NUMBERS.fillna(0) // 8
    if kind == "float32":
        return rulec.load(xgboost.XGBClassifier(n_estimators=3000, max_depth=1).fit(rows, RISK > 0))
    return rulec.load(
        lightgbm.LGBMRegressor(n_estimators=3000, num_leaves=2, verbose=-1).fit(rows, RISK)
    )


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize("kind", ["deep", "float32", "float64"])
def test_a_deep_tree_and_3000_trees_agree(kind, dialect, tmp_path):
    assert len(list(large(kind).ir.trees)) == (1 if kind == "deep" else 3000)
    assert_agrees(large(kind), f"sql:{dialect}", tmp_path)


@pytest.mark.parametrize("dialect", ENGINES)
def test_a_middling_tree_agrees_in_its_own_layout(dialect, tmp_path):
    tree = DecisionTreeRegressor(max_leaf_nodes=60, random_state=0).fit(NUMBERS, RISK)
    assert_agrees(tree, f"sql:{dialect}", tmp_path, NUMBERS)


@pytest.mark.parametrize(
    ("dialect", "options", "setting"),
    [
        ("postgres", {"form": "function"}, "max_function_args"),
        ("postgres", {}, "MaxTupleAttributeNumber"),
        ("sqlite", {}, "SQLITE_MAX_COLUMN"),
        ("mysql", {}, "WITH elements"),
        ("spark", {}, "spark.sql.analyzer.maxIterations"),
    ],
)
def test_a_limit_is_refused_by_its_setting(dialect, options, setting, tmp_path):
    inputs = "".join(f"input x{n}: number\n" for n in range(2001))
    chain = "".join(f"derived x{n + 1} = x{n} * 2\n" for n in range(2000, 2090))
    table = "table t: one match\nR1: x2090 > 0 -> 1\nR2: otherwise -> 0"
    text = f"rulec 1\n{inputs}{chain}output y: number\n{table}"
    with pytest.raises(rulec.RulecError, match=f"needs .* allows .*{setting}"):
        sql(loaded(tmp_path, "a.rules", text), dialect, **options)


@pytest.mark.parametrize("dialect", ENGINES)
def test_huge_scores_do_not_overflow_exp(dialect, tmp_path):
    for labels in (STATUS, np.digitize(RISK, [-1, 0])):
        booster = GradientBoostingClassifier(n_estimators=1, max_depth=2, learning_rate=3000)
        model = rulec.load(booster.fit(rows := NUMBERS.fillna(0), labels))
        assert np.ptp(np.clip(model.raw_scores(rows), -750, 750)) == 1500
        assert_agrees(model, f"sql:{dialect}", tmp_path, rows)


_REAL = {"mysql": "FLOAT", "spark": "FLOAT"}
_CARELESS = {
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "VARCHAR COLLATE NOCASE.NOACCENT",
    "postgres": "varchar(9) COLLATE credit.careless",
    "mysql": "VARCHAR(9) CHARACTER SET latin1 COLLATE latin1_swedish_ci",
    "spark": "STRING COLLATE UNICODE_CI_AI_RTRIM",
}


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize("form", ["query", "expression"])
def test_columns_of_every_type_are_read_as_python_reads_them(form, dialect, run, tmp_path):
    values = {
        "narrow": ["0.1", "0.09999999", "NULL"],
        "money": ["1234567.89", "1234567.90", "NULL"],
        "big": [str(2**53 + 1), str(2**53 + 2)],
        "flag": ["TRUE", "FALSE", "NULL"],
        "word": ["'e'", "'E'", "'e '", "'é'", "NULL"],
    }
    tests = ["narrow <= 0.1", "money <= 1234567.89", f"big <= {2**53}", "flag > 0.5", "word = e"]
    inputs = "".join(f"input {name}: number, optional\n" for name in list(values)[:4])
    rules = [
        f"R{n}: {' and '.join(itertools.compress(tests, flags)) or 'always'} -> {31 - n}"
        for n, flags in enumerate(itertools.product((1, 0), repeat=5))
    ]
    head = f"rulec 1\n{inputs}input word: {{e}}, optional, unseen as other\noutput y: number\n"
    model = loaded(tmp_path, "a.rules", head + "table t: first match\n" + "\n".join(rules))

    quote, rows = DIALECTS[dialect].quote, list(itertools.product(*values.values()))
    odd, table = 'a "b` c; --', f"credit.{quote('step1')}"
    if dialect == "postgres":
        run(
            "CREATE COLLATION credit.careless "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    run(
        f"CREATE TABLE {table} (id INTEGER, narrow {_REAL.get(dialect, 'REAL')}, "
        f"money DECIMAL(12, 2), {quote(odd)} BIGINT, flag BOOLEAN, word {_CARELESS[dialect]})"
    )
    run(
        f"INSERT INTO {table} VALUES "
        + ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(rows))
    )

    def scored(**columns):
        if form == "query":
            return run(sql(model, dialect, table="credit.step1", keep=["id"], columns=columns))
        return run(f"SELECT id,\n{sql(model, dialect, form=form, columns=columns)} FROM {table}")

    def expected(narrow, money, big, flag, word):
        width = float if dialect == "sqlite" else np.float32  # SQLite's REAL is a double.
        passes = [
            narrow != "NULL" and float(width(narrow)) <= 0.1,
            money != "NULL" and float(Decimal(money)) <= 1234567.89,
            float(big) <= 2**53,
            flag == "TRUE",
            word == "'e'",
        ]
        return sum(2**power for power, each in enumerate(reversed(passes)) if each)

    assert [row[1] for row in sorted(map(tuple, scored(big=odd)))] == [
        expected(*row) for row in rows
    ]
    with pytest.raises(Exception, match="bigg"):
        scored(big="bigg")


@pytest.mark.parametrize("dialect", ENGINES)
@pytest.mark.parametrize("form", ["query", "expression"])
def test_a_number_kept_as_text_is_read_and_a_word_is_an_error(form, dialect, run):
    tree = DecisionTreeRegressor().fit(pd.DataFrame({"x": [9, 10]}), [1, 2])
    query = sql(tree, dialect, form=form, **({"table": "credit.t"} if form == "query" else {}))
    query = query if form == "query" else f"SELECT\n{query} FROM credit.t"
    run("CREATE TABLE credit.t (x VARCHAR(9))")
    run("INSERT INTO credit.t VALUES ('10'), ('9.25'), ('-1e2')")
    assert sorted(row[0] for row in run(query)) == [1, 1, 2]
    run("INSERT INTO credit.t VALUES ('ten')")
    with pytest.raises(Exception, match=r"['\"]ten['\"]|not a number"):
        run(query)


@pytest.mark.parametrize("dialect", ["mysql", "duckdb"])
def test_an_enum_of_numbers_is_read_by_its_values(dialect, run):
    tree = DecisionTreeRegressor().fit(pd.DataFrame({"term": [12, 24, 60]}), [1, 2, 3])
    run("CREATE TABLE credit.t (term ENUM('12', '24', '60'))")
    run("INSERT INTO credit.t VALUES ('60'), ('24')")
    assert [row[0] for row in run(sql(tree, dialect, table="credit.t"))] == [3, 2]
    assert list(run(f"SELECT\n{sql(tree, dialect, form='expression')} FROM credit.t")) == [
        (3,),
        (2,),
    ]


@pytest.mark.parametrize("dialect", ["postgres"])
@pytest.mark.parametrize("width", [0, 8])
def test_a_char_column_matches_categories_with_or_without_padding(width, dialect, run):
    jobs = pd.DataFrame({"job": ["fixed".ljust(width), "none".ljust(width), None]})
    tree = rulec.CARTRegressor().fit(jobs, [1, 2, 3])
    run("CREATE TABLE credit.t (job char(8))")
    run("INSERT INTO credit.t VALUES ('fixed'), ('none'), (NULL)")
    assert [row[0] for row in run(sql(tree, dialect, table="credit.t"))] == [1, 2, 3]


@pytest.mark.parametrize("dialect", ENGINES)
def test_a_feature_can_be_kept(dialect, tmp_path):
    assert_agrees(TREE, f"sql:{dialect}", tmp_path, keep=["age", "job"])


@pytest.mark.parametrize("dialect", ["postgres", "duckdb", "spark"])
def test_a_where_picks_its_rows_before_they_are_scored(dialect, run):
    booster = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(NUMBERS[["age"]], RISK)
    run("CREATE TABLE credit.t (id INTEGER, age VARCHAR(9))")
    run("INSERT INTO credit.t VALUES (1, 'an error'), (2, '30')")
    query = sql(booster, dialect, table="credit.t", keep=["id"])
    ((found,),) = run(f"SELECT prediction FROM (\n{query}) q WHERE id = 2")
    assert found == booster.predict(pd.DataFrame({"age": [30]}))[0]


def fill(run, frame):
    kinds = ("VARCHAR(20)" if dtype.kind not in "fi" else "DECIMAL(9, 2)" for dtype in frame.dtypes)
    run(f"CREATE TABLE credit.t ({', '.join(map(' '.join, zip(frame, kinds, strict=True)))})")
    cells = frame.map(lambda cell: "NULL" if pd.isna(cell) else repr(cell))
    run(
        "INSERT INTO credit.t VALUES "
        + ", ".join(f"({', '.join(row)})" for row in cells.to_numpy())
    )


@pytest.mark.parametrize("dialect", ENGINES)
def test_the_swap_set_query_counts_as_the_libraries_do(dialect, run):
    new = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(NUMBERS, STATUS)
    labels = STATUS.mask(STATUS.index % 5 == 0)
    fill(run, FRAME.assign(truth=labels))
    query = rulec.diff_sql(TREE, new, dialect, table="credit.t", label="truth", positive="BAD")
    groups = labels.groupby([TREE.predict(FRAME), new.predict(NUMBERS)])
    expected = [(*key, len(part), part.count(), (part == "bad").sum()) for key, part in groups]
    assert list(map(tuple, run(query))) == expected


@pytest.mark.parametrize("dialect", ENGINES)
def test_the_flag_marks_what_training_did_not_see(dialect, run, tmp_path):
    rows = FRAME.iloc[[0] * 5].assign(id=range(5), job=["fixed"] * 3 + ["new", None])
    rows["income"] = [FRAME["income"].max(), FRAME["income"].max() + 1, math.nan, 20, 20]
    fill(run, rows)
    found = run(sql(TREE, dialect, table="credit.t", keep=["id"], flag_outside=True))
    assert [row[-2] for row in sorted(map(tuple, found))] == [0, 1, 0, 1, 0]
    assert_agrees(TREE, f"sql:{dialect}", tmp_path, flag_outside=True)


def test_the_flag_needs_ranges_and_verify_checks_it(tmp_path):
    tree = DecisionTreeClassifier(max_depth=2).fit(NUMBERS, STATUS)
    with pytest.raises(rulec.RulecError, match="give its training rows as data"):
        sql(tree, "sqlite", flag_outside=True)
    rulec.compile(tree, "sql", flag_outside=True, data=NUMBERS).write(tmp_path)
    assert rulec.verify(tree, tmp_path).ok
    path = tmp_path / "model.sql"
    path.write_text(path.read_text().replace("NOT BETWEEN", "BETWEEN"))
    assert "outside_training is wrong" in str(rulec.verify(tree, tmp_path))


@pytest.mark.parametrize("dialect", ["postgres"])
@pytest.mark.parametrize("case", ["cart_no_answer", "cart_sets_and_missing", "lightgbm_softmax"])
def test_a_view_finds_one_row_by_its_index(case, dialect, run):
    run("SET search_path = credit")
    run(
        "CREATE TABLE data AS SELECT n AS id, n AS age, n AS income, n AS balance, 0 AS branch, "
        "'fixed' AS job FROM generate_series(1, 9999) n; CREATE INDEX ON data (id); ANALYZE data"
    )
    run(sql(GOLDEN / case / "model.json", dialect, form="view", keep=["id"]))
    plan = str(run("EXPLAIN SELECT * FROM model WHERE id = 5"))
    assert "Index Scan" in plan and "Seq Scan" not in plan


def test_names_that_the_engine_confuses_are_refused(tmp_path):
    frame = pd.DataFrame({"a_b": [0, 0, 1, 1], "A_B": [0, 1, 0, 1]})
    tree = rulec.CARTRegressor().fit(frame, [0, 1, 2, 4])
    with pytest.raises(rulec.RulecError, match=r"SQLite cannot tell apart .* columns="):
        rulec.compile(tree, "sql")
    assert_agrees(tree, "sql", tmp_path, columns={"A_B": "other"})
    assert_agrees(tree, "sql:postgres", tmp_path)
    assert_agrees(tree, "sql:duckdb", tmp_path, form="function")


@pytest.mark.parametrize("dialect", ENGINES)
def test_text_that_could_end_a_function_or_be_substituted_stays_text(dialect, tmp_path):
    words = ["$rulec$", "${env:HOME}", "a\\", "{x}", "%s", "?", "😀", "NULL"]
    frame = pd.DataFrame({"{0} %s ?": words * 3})
    tree = rulec.CARTClassifier().fit(frame, words * 3)
    assert_agrees(tree, f"sql:{dialect}", tmp_path / "query", frame)
    if dialect not in ("sqlite", "mysql"):
        assert_agrees(tree, f"sql:{dialect}", tmp_path / "function", frame, form="function")


@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
@pytest.mark.parametrize("form", ["query", "view", "function"])
def test_verify_leaves_a_users_server_as_it_was(form, dialect, run, tmp_path):
    def objects():
        kinds = {"tables": "table_name", "routines": "routine_name"}
        return [
            sorted(run(f"SELECT {name} FROM information_schema.{kind}"))
            for kind, name in kinds.items()
        ]

    fill(run, FRAME[:1])
    before = objects()
    options = {} if form == "function" else {"table": "credit.t"}
    rulec.compile(TREE, f"sql:{dialect}", form=form, **options).write(tmp_path)
    if (form, dialect) == ("function", "mysql"):
        assert "no temporary functions" in str(rulec.verify(TREE, tmp_path, database="mysql://x/y"))
        return
    assert "on your server" in str(report := verified(TREE, tmp_path)) and report.ok
    for statement in (
        "DELETE FROM credit.t RETURNING age",
        "DROP TABLE credit.t",
        "COMMIT; DROP TABLE credit.t",
    ):
        (tmp_path / "model.sql").write_text(statement)
        assert not verified(TREE, tmp_path).ok
    assert objects() == before and run("SELECT COUNT(*) FROM credit.t")[0][0] == 1


def test_no_password_reaches_a_message(servers, tmp_path):
    if len(servers) < 2:
        lacking("needs PostgreSQL and MariaDB")
    for dialect in servers:
        rulec.compile(TREE, f"sql:{dialect}").write(tmp_path / dialect)
    wrong = [
        ("postgres", re.sub(r":\w+@", ":hunter2@", servers["postgres"])),
        ("postgres", "password=x hunter2"),
        ("mysql", "mysql://me:hunter2/x@localhost/db"),
        ("mysql", "mysql://me:x@localhost/db?password=hunter2"),
        ("mysql", f"mysql://me:hunter2@localhost/db?unix_socket={tmp_path}/none"),
    ]
    for dialect, url in wrong:
        report = rulec.verify(TREE, tmp_path / dialect, database=url)
        assert "cannot connect" in str(report) and "hunter2" not in str(report)
    with pytest.raises(rulec.RulecError, match=r"must start with postgresql:// or mysql://$"):
        rulec.verify(TREE, tmp_path, database="oracle://me:hunter2@localhost")


def test_the_approval_example(shell, servers, tmp_path):
    assert command("example", "approval", tmp_path).returncode == 0
    with connected("postgres", servers):
        url = servers["postgres"] + "?options=-csearch_path%3Dcredit"
        built, one, table, swaps = (
            shell(each, DATABASE_URL=url) for each in scripts(tmp_path / "README.md")
        )
    assert "agrees" in built
    assert re.search(
        rf"approve +\| R2 +\| {rulec.load(tmp_path / 'policy.rules').fingerprint}", one
    )
    decided = " ".join(map(":".join, re.findall(r"\d \| (\w+) +\| (\w+)", table)))
    assert decided == "approve:R1 refer:R3 decline:K1 refer:K3 decline:K2 decline:R4"
    assert re.search(r"refer +\| approve +\| +1", swaps)


def test_duckdb_makes_no_join_of_a_list():
    rows = pd.DataFrame({"x": np.arange(700.0)})
    tree = DecisionTreeClassifier().fit(rows, np.arange(700) % 2)
    query = rulec.compile(tree, "sql:duckdb", table="rows")["model.sql"].decode()
    ((_, plan),) = duckdb.sql(f"EXPLAIN (FORMAT json) {query}").fetchall()
    assert " IN (" in query and "JOIN" not in plan
