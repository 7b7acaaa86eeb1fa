"""The user's MySQL or MariaDB server, or a private MariaDB that is thrown away."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from rulec.errors import MissingToolError, RulecError
from rulec.formats.notation import backticked
from rulec.optional import require
from rulec.runners.runner import execute, find_program
from rulec.runners.sql.script import Result, Script, Spelled, fetched
from rulec.runners.sql.servers import unprivileged

_PROGRAMS = "mariadbd", "mariadb-install-db", "my_print_defaults"
_START_SECONDS = 60
_SETTINGS = (
    "--skip-networking --skip-grant-tables --skip-innodb --default-storage-engine=Aria".split()
)
_URL_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_CAUSES = {
    1044: "the user may not use that database",
    1045: "the user name or password is wrong",
    1049: "the database does not exist",
    2003: "no server answers at that host and port",
}
_MALFORMED = "check the URL, such as mysql://user@host/database"
_NO_VIEW = "MySQL has no temporary views, so on your server only the view's query was run."


def run(scripts: Sequence[Script], database: str | None) -> list[Result]:
    if scripts[0].form == "function" and database:
        raise MissingToolError(
            "MySQL has no temporary functions, and verify writes nothing else to your server; "
            "leave out --database, or verify the form query there"
        )
    results = []
    with nullcontext(database) if database else private_server() as url:
        for number, script in enumerate(scripts):
            with connect(url) as connection, connection.cursor() as cursor:
                if not database:
                    cursor.execute(f"CREATE DATABASE rulec{number} CHARACTER SET utf8mb4")
                    cursor.execute(f"USE rulec{number}")
                results.append(_run(cursor, script, is_private=not database))
    return results


def _run(cursor: Any, script: Script, *, is_private: bool) -> Result:
    sql = script.spelled(backticked)
    # There is no infinity here. The largest double is on the same side of every cut.
    largest = sys.float_info.max
    rows = [
        [min(max(each, -largest), largest) if isinstance(each, float) else each for each in row]
        for row in script.rows(nan=False)
    ]
    columns = sql.declared("DOUBLE", "TEXT CHARACTER SET utf8mb4")
    cursor.execute(f"CREATE {'' if is_private else 'TEMPORARY '}TABLE {sql.table} ({columns})")
    marks = ", ".join(["%s"] * len(sql.columns))
    cursor.executemany(f"INSERT INTO {sql.table.replace('%', '%%')} VALUES ({marks})", rows)
    if script.form == "function":
        return _call(cursor, sql)
    only_query = script.form == "view" and not is_private
    if sql.definition and is_private:
        cursor.execute(sql.definition)
    cursor.execute("SET SESSION TRANSACTION READ ONLY")
    cursor.connection.commit()  # Only temporary rows; the next transaction is the read-only one.
    cursor.execute(sql.view_query if only_query else sql.select())
    return fetched(cursor)._replace(not_run=(_NO_VIEW,) * only_query)


def _call(cursor: Any, sql: Spelled) -> Result:
    cursor.execute(sql.text)
    cursor.execute(f"SELECT {sql.script.name}({sql.arguments}) FROM {sql.table} t")
    objects = [json.loads(each) if isinstance(each, str) else each for (each,) in cursor.fetchall()]
    if not all(isinstance(each, dict) for each in objects):
        raise RulecError(f"{sql.script.name}() gives no JSON object; it may be a built-in's name")
    return Result(list(objects[0]), [list(each.values()) for each in objects])


@contextmanager
def connect(database: str | None) -> Iterator[Any]:
    pymysql = require("pymysql")
    with ExitStack() as stack:
        url = database or stack.enter_context(private_server())
        try:
            connection = pymysql.connect(**_arguments(url), charset="utf8mb4")
        except (pymysql.Error, OSError, RuntimeError, ValueError) as error:
            # The library's message may quote any part of a malformed URL, the password too.
            cause = _CAUSES.get(next(iter(error.args), 0), _MALFORMED)
            raise RulecError(f"cannot connect to MySQL: {cause}") from None
        try:
            yield stack.enter_context(closing(connection))
        except pymysql.Error as error:
            raise RulecError(f"MySQL: {str(error.args[-1]).splitlines()[0]}") from None


def _arguments(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    options: dict[str, Any] = dict(parse_qsl(parts.query))
    if options.keys() - set(_URL_OPTIONS) or "@" in parts.path or parts.fragment:
        raise ValueError("malformed")
    if "ssl_ca" in options:
        options |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
    return options | {
        "host": parts.hostname,
        "port": parts.port or 3306,
        "user": unquote(parts.username or ""),
        "password": unquote(parts.password or "").encode(),
        "database": unquote(parts.path.removeprefix("/")) or None,
    }


@contextmanager
def private_server() -> Iterator[str]:
    """Start a server on a socket in a folder that only this user can enter, and give its URL."""
    if os.name != "posix":
        raise MissingToolError("needs a MySQL or MariaDB server; name one with --database")
    program, install, helper = (find_program(each, [Path("/usr/sbin")]) for each in _PROGRAMS)
    if not (program and install and helper):
        raise MissingToolError(
            "needs MariaDB: install it with `apt install mariadb-server-core mariadb-client-core` "
            "or `brew install mariadb`, or name a server with --database"
        )
    pymysql = require("pymysql")
    with TemporaryDirectory(prefix="rulec-my-") as folder:
        socket, quiet = f"{folder}/socket", subprocess.DEVNULL
        places = ["--no-defaults", *(f"--{each}={folder}" for each in ("datadir", "tmpdir"))]
        command, owner = (
            [program, *places, f"--socket={socket}", *_SETTINGS],
            unprivileged(Path(folder)),
        )
        setup = [install, *places, "--skip-test-db", "--force", "--innodb-log-file-size=4M"]
        execute(setup, Path(folder), "setting up MariaDB", **owner)
        with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, **owner) as server:
            try:
                deadline = time.monotonic() + _START_SECONDS
                while not _set_up(pymysql, socket):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RulecError("MariaDB did not start; name a server with --database")
                    time.sleep(0.02)
                yield f"mysql://rulec@localhost/rulec?unix_socket={quote(socket)}"
            finally:
                server.kill()


def _set_up(pymysql: Any, socket: str) -> bool:
    """False until the server answers."""
    with suppress(pymysql.OperationalError), pymysql.connect(unix_socket=socket) as connection:
        connection.cursor().execute("CREATE DATABASE rulec CHARACTER SET utf8mb4")
        return True
    return False
