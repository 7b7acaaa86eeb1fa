"""Asks each engine for the names under which a view or a function cannot be called.

`python -m tests.reserved_names [URL ...]` adds them to the lists in rulec/targets/sql/reserved.
No name is removed, so run it with each release of an engine that is at hand.
"""

import re
import sys
import textwrap
from contextlib import ExitStack, suppress

import duckdb

from rulec.runners.sql import mysql, postgres, spark
from rulec.runners.sql.servers import by_dialect
from rulec.targets.sql.dialects import DIALECTS
from rulec.targets.sql.reserved import reserved_names
from tests.engines import connected
from tests.support import ENGINES, ROOT

FORMS = [(d, f) for d in ENGINES for f in ("view", "function") if (d, f) != ("sqlite", "function")]
_CANDIDATES = {
    "duckdb": [
        "SELECT keyword_name FROM duckdb_keywords()",
        "SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'",
        "SELECT view_name FROM duckdb_views()",
    ],
    "postgres": ["SELECT word FROM pg_get_keywords()"],
    "mysql": [
        "SELECT word FROM information_schema.keywords",
        "SELECT `function` FROM information_schema.sql_functions",
        "SELECT name FROM mysql.help_topic",
    ],
    "spark": ["SELECT keyword FROM sql_keywords()"],
}
_IN_CATALOG = "SELECT {0}name FROM pg_{1} WHERE {0}namespace = 'pg_catalog'::regnamespace"
_BUILT_IN = {
    # Whether these win depends on the types of the arguments. A type's name is a cast.
    ("postgres", "function"): [
        _IN_CATALOG.format("pro", "proc"),
        _IN_CATALOG.format("typ", "type"),
    ],
    ("postgres", "view"): [_IN_CATALOG.format("rel", "class")],
    ("spark", "function"): ["SHOW SYSTEM FUNCTIONS"],
}
_FUNCTIONS = {
    "duckdb": ("MACRO {0}(x) AS TABLE SELECT 42", "MACRO TABLE {0}"),
    "postgres": (
        "FUNCTION {0}(x float8) RETURNS TABLE (y int) LANGUAGE sql AS 'SELECT 42'",
        "FUNCTION {0}",
    ),
}


def unlisted_names(dialect, form, run):
    """Those that the list lacks. `run` is from `connected`."""
    known = reserved_names(dialect, form)
    built_in = _names(run, _BUILT_IN.get((dialect, form), [])) - known
    if dialect == "sqlite":  # It lists its keywords only to C, so try those of another engine.
        candidates = _names(lambda text: duckdb.sql(text).fetchall(), _CANDIDATES["duckdb"])
        candidates |= {"autoincrement", *reserved_names("mysql", "view")}
    else:
        candidates = _names(run, _CANDIDATES[dialect])
    if dialect in ("postgres", "mysql"):
        run("SET search_path = credit" if dialect == "postgres" else "USE credit")
    works = {"spark": _parses_in_spark, "mysql": _is_looked_up}.get(dialect, _can_be_called)
    assert works("loan", dialect, form, run)
    tried = sorted(candidates - known - built_in)
    return built_in | {name for name in tried if not works(name, dialect, form, run)}


def _names(run, queries):
    found = set()
    for query in queries:
        if "sql_functions" not in query or "MariaDB" in run("SELECT VERSION()")[0][0]:
            found |= {word for row in run(query) for word in re.findall(r"\w+", row[0].lower())}
    assert found or not queries
    return {each for each in found if re.fullmatch("[a-z][a-z0-9_]*", each)}


def _call(name, dialect, form):
    """As the manual shows it."""
    if form == "view":
        return f"SELECT * FROM {name}"
    if dialect == "mysql":
        return f"SELECT {name}(t.x) FROM (SELECT 1 AS x) t"
    return f"SELECT s.* FROM (SELECT 1 AS x) t, {'LATERAL ' * (dialect == 'spark')}{name}(t.x) s"


def _can_be_called(name, dialect, form, run):
    quoted = DIALECTS[dialect].quote(name)
    create, drop = ("VIEW {0} AS SELECT 42", "VIEW {0}") if form == "view" else _FUNCTIONS[dialect]
    with suppress(Exception):  # Each driver has errors of its own.
        run(f"CREATE {create.format(quoted)}")
        try:
            return list(map(tuple, run(_call(name, dialect, form)))) == [(42,)]
        finally:
            run(f"DROP {drop.format(quoted)}")
    return False


def _is_looked_up(name, dialect, form, run):
    """MySQL is slow to create things, but says when it has looked for one in the user's schema."""
    try:
        run(_call(name, dialect, form))
    except Exception as error:
        return bool(re.search(rf"credit\.{name}'? does(n't| not) exist", error.args[-1]))
    return False


def _parses_in_spark(name, dialect, form, _):
    """Running each call would take minutes."""
    with suppress(Exception):
        parser = spark.session()._jsparkSession.sessionState().sqlParser()
        node = "UnresolvedRelation" if form == "view" else "UnresolvedTableValuedFunction"
        return f"{node} [{name}]" in parser.parsePlan(_call(name, dialect, form)).toString()
    return False


def main(urls):
    with ExitStack() as stack:
        servers = by_dialect(urls)
        for dialect, engine in (("postgres", postgres), ("mysql", mysql)):
            if dialect not in servers:
                servers[dialect] = stack.enter_context(engine.private_server())
        for dialect, form in FORMS:
            with connected(dialect, servers) as run:
                new = unlisted_names(dialect, form, run)
            text = textwrap.fill(" ".join(sorted(new | reserved_names(dialect, form))), 100)
            if new:
                (ROOT / f"rulec/targets/sql/reserved/{dialect}-{form}.txt").write_text(f"{text}\n")
            print(f"{dialect} {form}: {len(new)} new")


if __name__ == "__main__":
    main(sys.argv[1:])
