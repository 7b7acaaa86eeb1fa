"""A connection to the user's PostgreSQL server, or to a private one that is thrown away."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rulec.errors import MissingToolError, RulecError
from rulec.formats.notation import sql_name
from rulec.optional import require
from rulec.runners.runner import execute, find_program
from rulec.runners.sql.script import Result, Script, fetched
from rulec.runners.sql.servers import free_port, unprivileged

_BUILT_IN = {
    "function": "SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace "
    "UNION SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'C')",
    "view": "SELECT relname FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace "
    "UNION SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')",
}
"""The names that the server finds before a user's own."""


def run(scripts: Sequence[Script], database: str | None) -> list[Result]:
    results = []
    with connect(database) as connection, connection.cursor() as cursor:
        for script in scripts:
            results.append(_run(cursor, script, is_private=not database))
            connection.rollback()
    return results


def _run(cursor: Any, script: Script, *, is_private: bool) -> Result:
    """On the user's server everything is temporary. On a private one it is made as a user would."""
    sql, schema = script.spelled(sql_name), "public" if is_private else "pg_temp"
    cursor.execute(f"SET LOCAL jit = off; SET LOCAL search_path = {schema}")
    faults = () if is_private else _shadowing(cursor, script)
    cursor.execute(f"CREATE TABLE {schema}.{sql.table} ({sql.declared('float8')})")
    with cursor.copy(f"COPY {schema}.{sql.table} FROM STDIN") as copy:
        for row in script.rows():
            copy.write_row(row)
    if sql.definition:
        # The binary protocol takes one statement at a time, so the file cannot commit.
        for statement in re.split(r"(?m)^(?=DO \$\$\r?\nDECLARE\b)", sql.definition, maxsplit=1):
            cursor.execute(statement, binary=True)
    cursor.execute("SET TRANSACTION READ ONLY")
    called = script.name if script.name.islower() else sql.name  # Capitals need quotes.
    if script.form == "function" and not is_private:  # No search path finds a temporary function.
        called = f"pg_temp.{called}"
    return fetched(cursor.execute(sql.select(called), binary=True))._replace(faults=faults)


def _shadowing(cursor: Any, script: Script) -> tuple[str, ...]:
    """A temporary function or view is never shadowed as a lasting one is, so ask the catalog."""
    if script.form not in _BUILT_IN:
        return ()
    query = f"SELECT %s::name IN ({_BUILT_IN[script.form]})"
    (is_taken,) = cursor.execute(query, [script.name]).fetchone()
    fault = (
        f"{script.name} is a keyword or the name of a built-in on your server, so a query that "
        f"uses it may not reach the {script.form}. Compile again with another --name."
    )
    return (fault,) if is_taken else ()


@contextmanager
def connect(database: str | None) -> Iterator[Any]:
    """A connection whose one transaction is never committed."""
    psycopg = require("psycopg")
    with ExitStack() as stack:
        try:
            connection = psycopg.connect(
                database or stack.enter_context(private_server()), client_encoding="utf8"
            )
        except psycopg.Error as error:
            # The library's message may quote any part of a malformed string, the password too.
            raise RulecError(f"cannot connect to PostgreSQL: {_cause(str(error))}") from None
        try:
            yield stack.enter_context(closing(connection))
        except psycopg.Error as error:
            raise RulecError(f"PostgreSQL: {str(error).splitlines()[0]}") from None


def _cause(message: str) -> str:
    causes = {
        "authentication failed": "the user name or password is wrong",
        "no password supplied": "it wants a password",
        "does not exist": "the database or role does not exist",
        "Is the server running": "no server answers at that host and port",
        "resolve host": "the host is unknown",
        "SSL": "it does not offer the SSL that was asked for, or its certificate is not trusted",
        "timeout": "it did not answer in time",
    }
    default = "check the connection string, such as postgresql://user@host/database"
    return next((cause for sign, cause in causes.items() if sign in message), default)


@contextmanager
def private_server() -> Iterator[str]:
    """Start a server that only this process can log in to, and give its connection string."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)  # Debian's place.
    if not (initdb := find_program("initdb") or find_program("initdb", installed)):
        raise MissingToolError(
            "needs PostgreSQL: install it with `apt install postgresql` or "
            "`brew install postgresql`, put its initdb on PATH, or name a server with --database"
        )
    pg_ctl = find_program("pg_ctl", [Path(initdb).resolve().parent])
    with TemporaryDirectory(prefix="rulec-pg-") as name:
        folder, password, port = Path(name), secrets.token_hex(16), free_port()
        (folder / "password").write_text(password)
        owner = unprivileged(folder, folder / "password")
        setup = ["-U", "rulec", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"]
        execute(
            [initdb, "-D", "data", *setup, "--no-locale", "--no-sync"], folder, "initdb", **owner
        )
        with (folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {port}\n")
            settings.write("unix_socket_directories = ''\nfsync = off\n")
        control = [pg_ctl, "-D", "data", "-w"]
        try:
            execute([*control, "-l", "log", "start"], folder, "starting PostgreSQL", **owner)
            yield f"postgresql://rulec:{password}@127.0.0.1:{port}/postgres"
        finally:
            with suppress(RulecError):
                # In a session of its own, a second Ctrl-C does not reach it.
                stop = [*control, "-m", "immediate", "stop"]
                execute(stop, folder, "stopping", start_new_session=True, **owner)
