import sqlite3
from collections.abc import Sequence
from contextlib import closing

from rulec.errors import MissingToolError, RulecError
from rulec.formats.notation import sql_name
from rulec.runners.sql.script import Result, Script, fetched


def run(scripts: Sequence[Script], _: str | None) -> list[Result]:
    return list(map(_run, scripts))


def _run(script: Script) -> Result:
    sql = script.spelled(sql_name, keep_schema=True)
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            if script.path[0].lower() not in ("main", "temp") and len(script.path) > 1:
                connection.execute(f"ATTACH ':memory:' AS {sql_name(script.path[0])}")
                # A query that leaves out the schema finds this empty table first.
                connection.execute(f"CREATE TABLE {sql_name(script.path[-1])} (other)")
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # So that it can write no file.
            connection.execute(f"CREATE TABLE {sql.table} ({sql.declared('REAL')})")
            marks = ", ".join("?" * len(sql.columns))
            connection.executemany(f"INSERT INTO {sql.table} VALUES ({marks})", script.rows())
            if sql.definition:
                connection.execute(sql.definition)
            connection.execute("PRAGMA query_only = ON")
            return fetched(connection.execute(sql.select()))
    except sqlite3.Error as error:
        if str(error) in ("no such function: EXP", "no such function: LN"):
            raise MissingToolError("needs a Python whose SQLite has the math functions") from None
        raise RulecError(f"SQLite {sqlite3.sqlite_version}: {error}") from None
