"""The dialects that are written from documentation. No test here runs their engines.

sqlglot parses their text. Put into DuckDB's terms, it is also run, which checks its logic and its
literals, but not what the engine makes of them.
"""

import math
import re
import sys
from dataclasses import replace
from functools import cache
from typing import ClassVar

import duckdb
import numpy as np
import pytest
import sqlglot
from sklearn.ensemble import RandomForestClassifier
from sqlglot import exp
from sqlglot.dialects.oracle import Oracle

import rulec
from rulec.ir import (
    CategorySplit,
    Ensemble,
    Feature,
    Formula,
    Leaf,
    Model,
    Name,
    NumberSplit,
    Output,
    Tree,
    call,
)
from rulec.targets.sql.dialects import DIALECTS
from rulec.targets.sql.dialects.dialect import Limit
from rulec.targets.sql.select import check_text
from rulec.targets.sql.swaps import write_swaps
from rulec.verification.report import Status
from tests.golden import GOLDEN, read_lines
from tests.support import applicants, grades


class OracleWithDoubles(Oracle):
    """sqlglot does not know Oracle's literal `0.1d`."""

    class Tokenizer(Oracle.Tokenizer):
        NUMERIC_LITERALS: ClassVar = {"D": "DOUBLE"}


READERS = {
    "bigquery": "bigquery",
    "snowflake": "snowflake",
    "sqlserver": "tsql",
    "oracle": OracleWithDoubles,
}
CASES = sorted(path.name for path in GOLDEN.iterdir() if path.is_dir())
RENAMED = {("awkward_names", "bigquery"): {"*/ -- ;": "comment"}}
TEXTS = [
    *("it's", "''", 'say "no"', "back\\", "\\'", "\\u0041", "\\0041", "a\\\nb", "a\r\nb", "\0\t"),
    *("a\nGO\nb", "a\n/\nb", "a\n\nb", "R&D", "$$", "$(x)", "<% x %>", "{0}", "-- /*", "END WHEN"),
    *("e", "E", "é", "e\u0301", "e ", "e|", " ", "收入", "😀"),
]

each_dialect = pytest.mark.parametrize("dialect", READERS)


@cache
def golden(case):
    return rulec.load(GOLDEN / case / "model.json")


def written(model, dialect, **options):
    model = rulec.LoadedModel(model) if isinstance(model, Model) else model
    return rulec.compile(model, "sql", dialect=dialect, **options)["model.sql"].decode()


def parsed(text, dialect):
    (tree,) = sqlglot.parse(text, read=READERS[dialect])
    assert not tree.find(exp.Command)
    return tree


def query_in(text, dialect, form):
    """The SELECT in a statement. sqlglot reads no PL/SQL, and takes $$ for the quotes of text."""
    if (dialect, form) == ("oracle", "function"):
        (body,) = re.findall(r"(?s)\nOPEN results FOR\n(.*);\nRETURN results;\nEND;\n/\n$", text)
        return parsed(body, dialect)
    tree = parsed(text, dialect)
    assert isinstance(tree, exp.Select if form == "query" else exp.Create)
    if (dialect, form) == ("snowflake", "function"):
        return parsed(tree.expression.name, dialect)
    return tree.find(exp.With).parent


def unescaped(text):
    """What Oracle's UNISTR gives."""
    units = re.sub(r"\\([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16")


def in_duckdb(tree, dialect):
    """Fills the gaps in sqlglot's translation. `run` defines the missing functions."""
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.National | exp.Literal) and not node.is_number:
            node.replace(exp.Anonymous(this="utf8", expressions=[exp.Literal.string(hex_of(node))]))
        elif isinstance(node, exp.Literal) and not node.name.isdigit():
            node.replace(exp.cast(exp.Literal.string(node.name), "double"))
        elif isinstance(node, exp.Collate | exp.ToChar):
            node.replace(node.this)
        elif isinstance(node, exp.Anonymous) and node.name == "UNISTR":
            node.replace(node.expressions[0])
        elif isinstance(node, exp.Cast) and node.to.is_type("variant"):
            node.replace(node.this)
        elif isinstance(node, exp.DataType) and dialect == "sqlserver":
            types = {"FLOAT(53)": "double", "BIT": "boolean"}
            node.replace(exp.DataType.build(types.get(node.sql(), node)))
        elif isinstance(node, exp.Length):
            node.set("this", exp.cast(node.this, "text"))
        elif isinstance(node, exp.Add) and is_text(node.expression):
            node.replace(exp.DPipe(this=node.this, expression=node.expression))
        elif isinstance(node, exp.Anonymous) and node.name == "NCHAR":
            node.set("this", "chr")
        elif isinstance(node, exp.Is) and node.expression.name == "NAN":
            node.replace(exp.IsNan(this=node.this))
    return tree.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def hex_of(node):
    is_escaped = isinstance(node.parent, exp.Anonymous) and node.parent.name == "UNISTR"
    return (unescaped(node.name) if is_escaped else node.name).encode().hex()


def is_text(node):
    return isinstance(node, exp.Anonymous) and node.name in ("utf8", "chr")


@pytest.fixture(scope="module")
def run():
    """Gives the rows of a parsed query. `columns` has each column's DuckDB type and values."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(
            "CREATE MACRO nanvl(x, y) AS IF(isnan(x), y, x);"
            "CREATE MACRO utf8(x) AS decode(unhex(x));"
            "CREATE MACRO to_nchar(x) AS x::TEXT; CREATE MACRO rawtohex(x) AS hex(x::TEXT)"
        )

        def rows(tree, dialect, columns):
            quote = DIALECTS["duckdb"].quote
            listed = (f"unnest(?::{kind}[]) AS {quote(n)}" for n, (kind, _) in columns.items())
            values = [list(each) for _, each in columns.values()]
            connection.execute(f"CREATE OR REPLACE TABLE data AS SELECT {','.join(listed)}", values)
            return connection.execute(in_duckdb(tree, dialect)).fetchall()

        yield rows


def golden_columns(case, dialect):
    renamed, rows = RENAMED.get((case, dialect), {}), read_lines(GOLDEN / case / "rows.jsonl")
    return {
        renamed.get(each.name, each.name): ("TEXT" if each.is_text else "DOUBLE", values)
        for each, values in zip(golden(case).ir.features, zip(*rows, strict=True), strict=True)
    }


def model_of(nodes, features=None, classes=()):
    ensemble = Ensemble(("total",), (0.0,), (Tree(tuple(nodes)),))
    output = Output("y", Name("total"), tuple(classes))
    return Model(tuple(features or [Feature("x")]), (ensemble,), (output,), (Name("total"),))


def stump(cut=0.5, features=None):
    return model_of([NumberSplit(0, (cut,), (1, 2), 2), Leaf((1.0,)), Leaf((2.0,))], features)


def by_category(categories, groups, classes=()):
    """Gives the position of a category's group, and the next number for anything else."""
    children = tuple(range(1, len(groups) + 2))
    split = CategorySplit(0, tuple(map(frozenset, groups)), children, children[-1])
    leaves = [Leaf((child - 1.0,)) for child in children]
    return model_of([split, *leaves], [Feature("x", tuple(categories))], classes)


def grown(leaves, left):
    """A tree over x, in which `left(n)` of a node's n leaves are under its first child."""

    def expand(span):
        low, high = span
        if high - low == 1:
            return Leaf((float(low),)), {}
        middle = low + left(high - low)
        return NumberSplit(0, (middle - 0.5,), (0, 1), 1), {0: (low, middle), 1: (middle, high)}

    return model_of(Tree.grow((0, leaves), expand).nodes)


@each_dialect
@pytest.mark.parametrize("case", CASES)
def test_golden_query_gives_the_answers_in_duckdb(case, dialect, run):
    model, expected = golden(case), read_lines(GOLDEN / case / "answers.jsonl")
    artifact = rulec.compile(
        model, "sql", dialect=dialect, columns=RENAMED.get((case, dialect), {})
    )
    tree = parsed(artifact["model.sql"].decode(), dialect)
    names, layout = tree.named_selects, artifact.manifest.details["results"]
    after_exp = 1e-6 if model.ir.precision == "float32" else 1e-14
    for row, answer in zip(
        run(tree, dialect, golden_columns(case, dialect)), expected, strict=True
    ):
        got = {kind: [row[names.index(n)] for n in each] for kind, each in layout.items()}
        wanted = answer["prediction"]
        assert got["predictions"] == (wanted if isinstance(wanted, list) else [wanted])
        assert got["scores"] == answer.get("scores", got["scores"])
        if "probabilities" in answer:
            assert got["probabilities"] == pytest.approx(answer["probabilities"], 0, after_exp)


@each_dialect
@pytest.mark.parametrize("case", CASES)
def test_golden_forms_parse(case, dialect):
    model, columns = golden(case), RENAMED.get((case, dialect), {})
    view = query_in(written(model, dialect, form="view", columns=columns), dialect, "view")
    function = query_in(written(model, dialect, form="function"), dialect, "function")
    assert view.named_selects == function.named_selects
    assert view.named_selects[-1] == "model_fingerprint"
    tables = {each.name for each in function.find_all(exp.Table)}
    assert tables - {each.alias for each in function.ctes} == (
        {"dual"} if dialect == "oracle" else set()
    )


@each_dialect
@pytest.mark.parametrize(
    "case", ["awkward_names", "cart_no_answer", "derived_input", "sklearn_missing_alone"]
)
def test_expression(case, dialect, run):
    columns = RENAMED.get((case, dialect), {})
    text = written(golden(case), dialect, form="expression", columns=columns)
    rows = run(parsed(f"SELECT\n{text}FROM data", dialect), dialect, golden_columns(case, dialect))
    assert rows == [(each["prediction"],) for each in read_lines(GOLDEN / case / "answers.jsonl")]


@each_dialect
def test_swap_set(dialect, run):
    old, new = (by_category("ab", [group], ("yes", "it's no")) for group in ({0}, {1}))
    text = write_swaps((old, new), DIALECTS[dialect], "data", {}, ("status", "bad"))
    columns = {"x": ("TEXT", "aabc"), "status": ("TEXT", ["bad", "bad ", None, "bad"])}
    assert run(parsed(text, dialect), dialect, columns) == [
        ("yes", "it's no", 2, 2, 1),
        ("it's no", "yes", 1, 0, 0),
        ("it's no", "it's no", 1, 1, 1),
    ]


@each_dialect
def test_text_stays_text(dialect, run):
    model = by_category(TEXTS, [{code} for code in range(len(TEXTS))], [*TEXTS, "other"])
    tree = parsed(written(model, dialect), dialect)
    rows = run(tree, dialect, {"x": ("TEXT", [*TEXTS, "e  ", None])})
    assert [row[0] for row in rows] == [*TEXTS, "other", "other"]

    function = written(model, dialect, form="function")
    assert query_in(function, dialect, "function").named_selects[0] == "prediction"
    for_the_client = {
        "bigquery": r"[\0\r]",
        "snowflake": r"[\0\r&]|<%",
        "sqlserver": r"(?m)[\0\r]|^GO$|\$\(|\\$",
        "oracle": r"[\0\r&]|\n\n|\n/\n.",
    }
    assert not re.search(for_the_client[dialect], function)


@each_dialect
def test_doubles_read_back(dialect, run):
    values = [0.1, -1 / 3, 4849.876181621255, 1e22, 2.0**53 + 2, 1e-7, -7e-46, 3.0]
    values += [sys.float_info.max, sys.float_info.min]
    text = f"SELECT {', '.join(map(DIALECTS[dialect].double, values))}"
    assert run(parsed(text, dialect), dialect, {"x": ("INT", [0])}) == [tuple(values)]


@each_dialect
@pytest.mark.parametrize(
    ("kind", "values"), [("BOOLEAN", [False, True]), ("DECIMAL(3, 2)", [0.5, 0.51])]
)
def test_column_types(dialect, kind, values, run):
    rows = run(parsed(written(stump(), dialect), dialect), dialect, {"x": (kind, [*values, None])})
    assert [row[0] for row in rows] == [1, 2, 2]


@pytest.mark.parametrize(
    ("dialect", "kind", "missing"),
    [(each, "DOUBLE", math.nan) for each in ("bigquery", "snowflake", "oracle")]
    + [("sqlserver", "TEXT", "")],
)
def test_missing_values(dialect, kind, missing, run):
    model = stump(features=[Feature("x", required=True)])
    rows = run(parsed(written(model, dialect), dialect), dialect, {"x": (kind, [missing])})
    assert rows[0][0] is None


@each_dialect
def test_exp_is_guarded_or_unbounded(dialect, run):
    model = model_of([NumberSplit(0, (0.0,), (1, 2), 2), Leaf((-800.0,)), Leaf((800.0,))])
    chance = Formula("chance", 1.0 / (1.0 + call("exp", Name("total"))))
    model = replace(model, formulas=(chance,), outputs=(Output("y", Name("chance")),))
    twice = replace(model.ensembles[0], trees=model.ensembles[0].trees * 2)
    text = written(replace(model, ensembles=(twice,)), dialect)
    rows = run(parsed(text, dialect), dialect, {"x": ("DOUBLE", [-1, 1])})
    assert [row[0] for row in rows] == pytest.approx([1, 0], abs=1e-300)
    assert ("709.78" in text) == (dialect != "oracle")


@pytest.mark.parametrize(
    ("dialect", "allowed", "refused"),
    [
        ("bigquery", ["it's <5% & #1", "आय", "2nd"], ["a`b", "a.b", "a\\", "€", "_table_x"]),
        ("snowflake", ['a"b', "a\\", "a$", "-- it's"], ["a$$b", "a\nb", "a" * 256]),
        ("sqlserver", ["a]b", "[a]", 'it\'s "a"', "a$"], ["$(a)", "a\nGO\n", "a ", "a" * 129]),
        ("oracle", ["it's", "a\\", "/* a", "收" * 42], ['a"b', "R&D", "a\n/\n", "收" * 43]),
    ],
)
def test_names(dialect, allowed, refused):
    for name in allowed:
        tree = parsed(written(stump(features=[Feature(name)]), dialect, table=name), dialect)
        assert {each.name for each in tree.find_all(exp.Column) if each.table == "t"} == {name}
        assert name in {each.name for each in tree.find_all(exp.Table)}
    for name in refused:
        model = stump(features=[Feature(name)])
        with pytest.raises(rulec.RulecError, match=re.escape(repr(name))):
            written(model, dialect)
        assert query_in(written(model, dialect, columns={name: "x"}), dialect, "query").ctes


@pytest.mark.parametrize(
    ("dialect", "model", "cause"),
    [
        ("oracle", by_category(["", "a"], [{0}]), "empty text"),
        ("oracle", by_category("ab", [{0}], ("", "a")), "empty text"),
        ("oracle", by_category(["é" * 801, "a"], [{0}]), "ORA-01704"),
        ("sqlserver", stump(1e-310), "cannot hold 1e-310"),
    ],
)
def test_values_that_the_engine_cannot_hold(dialect, model, cause):
    with pytest.raises(rulec.RulecError, match=cause):
        written(model, dialect)


@pytest.mark.parametrize(
    ("dialect", "most", "setting"),
    [
        ("bigquery", 10_000, "maximum columns"),
        ("sqlserver", 4096, "columns per SELECT"),
        ("oracle", 1000, "ORA-01792"),
    ],
)
def test_limit_on_columns(dialect, most, setting):
    with pytest.raises(rulec.RulecError, match=f"allows {most:,} .*{setting}"):
        written(stump(), dialect, keep=[f"c{n}" for n in range(most)])


@pytest.mark.parametrize(
    ("dialect", "most", "setting"),
    [
        ("bigquery", 256, "arguments of a UDF"),
        ("snowflake", 500, "input arguments"),
        ("sqlserver", 2100, "parameters per user-defined function"),
    ],
)
def test_limit_on_parameters(dialect, most, setting):
    features = [Feature(f"x{n}") for n in range(most + 1)]
    assert f"x{most - 1}" in written(stump(features=features[:-1]), dialect, form="function")
    with pytest.raises(rulec.RulecError, match=setting):
        written(stump(features=features), dialect, form="function")


@pytest.mark.parametrize(
    ("dialect", "frame", "part", "most", "setting"),
    [
        ("bigquery", "{}", " ", 2**20, "unresolved GoogleSQL query length"),
        ("snowflake", "x IN (1{})", ",1", 199_999, "expressions in a list"),
        ("oracle", "x IN (1{})", ",1", 999, "ORA-01795"),
        ("oracle", "CASE {}END", "WHEN x THEN 1 ", 32_767, "ORA-00939"),
    ],
)
def test_limits_on_text(dialect, frame, part, most, setting):
    check_text(DIALECTS[dialect], frame.format(part * most))
    with pytest.raises(rulec.RulecError, match=setting):
        check_text(DIALECTS[dialect], frame.format(part * (most + 1)))


def test_sql_server_limits_a_batch():
    with pytest.raises(rulec.RulecError, match="batch size"):
        check_text(DIALECTS["sqlserver"], " " * (2**27 + 1))


def test_sql_server_nests_ten_levels():
    assert "1023e0" in written(grown(2**10, lambda n: n // 2), "sqlserver")
    with pytest.raises(rulec.RulecError, match=r"11 levels of CASE.*error 125"):
        written(grown(2**11, lambda n: n // 2), "sqlserver")


def select_list_sizes(tree):
    """Counted by another parser than rulec's."""
    operands = exp.Column, exp.Literal, exp.National, exp.Null
    return [
        sum(len(list(each.find_all(*operands))) for each in select.expressions)
        for select in tree.find_all(exp.Select)
    ]


def test_sql_server_spreads_a_forest_over_stages(run, monkeypatch):
    """With a lower limit than the real one, since sqlglot is slow."""
    rows, risk = applicants()
    rows = rows[["age", "balance"]]
    forest = RandomForestClassifier(8, max_depth=5, random_state=0).fit(rows, grades(risk))
    assert max(select_list_sizes(parsed(written(forest, "sqlserver"), "sqlserver"))) > 1000
    limits = {"columns": Limit(40, ""), "operands": Limit(400, "error 8632")}
    monkeypatch.setitem(DIALECTS, "sqlserver", replace(DIALECTS["sqlserver"], limits=limits))
    tree = parsed(written(forest, "sqlserver"), "sqlserver")
    assert max(select_list_sizes(tree)) <= 400
    found = run(tree, "sqlserver", {name: ("DOUBLE", rows[name]) for name in rows})
    assert [list(row[1:4]) for row in found] == forest.predict_proba(rows).tolist()


@pytest.mark.parametrize("form", ["query", "expression"])
def test_sql_server_refuses_one_tree_with_too_many_constants(form):
    names = [f"c{n}" for n in range(65_536)]
    model = by_category(names, [range(len(names))])
    with pytest.raises(rulec.RulecError, match=r"identifiers and constants.*65,535 .error 8632"):
        written(model, "sqlserver", form=form)


def test_a_bigquery_function_is_temporary_and_may_pass_32_kb():
    text = written(grown(1024, lambda n: n // 2), "bigquery", form="function")
    assert len(text) > 2**15 and "CREATE TEMP FUNCTION" in text


def test_oracle_finds_nan_without_nanvl():
    for form in ("query", "function"):
        text = written(golden("derived_input"), "oracle", form=form)
        assert "NANVL" not in text and "IS NOT NAN" in text


def test_oracle_splits_a_long_list(run):
    names = [f"c{n}" for n in range(2004)]
    model = by_category(names, [range(1002)])
    model = replace(model, features=(Feature("x", tuple(names), unseen="error"),))
    tree = parsed(written(model, "oracle"), "oracle")
    assert max(len(each.expressions) for each in tree.find_all(exp.In)) == 1000
    rows = run(tree, "oracle", {"x": ("TEXT", ["c0", "c1001", "c1002", "c2003", "new"])})
    assert [row[0] for row in rows] == [0, 0, 1, 1, None]


@each_dialect
def test_deep_and_large_trees_compile(dialect):
    random = np.random.default_rng(0)
    for leaves, left in ((1001, lambda n: n - 1), (3000, lambda n: int(random.integers(1, n)))):
        assert f"{leaves - 1.5}" in written(grown(leaves, left), dialect)


@each_dialect
def test_verify_says_not_run(dialect, tmp_path):
    rulec.compile(model := golden("multiway"), "sql", dialect=dialect).write(tmp_path)
    (result,) = rulec.verify(model, tmp_path).results
    assert result.status is Status.NOT_RUN
    assert "documentation" in result.notes[0]
