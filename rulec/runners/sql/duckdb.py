from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.formats.notation import sql_name
from rulec.optional import require
from rulec.runners.sql.script import Result, Script, fetched

_NUMBERS = {
    # DuckDB reads a DataFrame's NaN as NULL, so every other one is put back.
    "double": "COALESCE({}, CASE WHEN odd THEN 'NaN'::DOUBLE END)",
    "decimal": "CAST({} AS VARCHAR)",
    "integer": "{}",
}
"""How a column of doubles is put into a column of each type."""


def run(scripts: Sequence[Script], _: str | None) -> list[Result]:
    return list(map(_run, scripts))


def _run(script: Script) -> Result:
    duckdb, sql = require("duckdb"), script.spelled(sql_name)
    frame = script.frame.set_axis([f"c{place}" for place in range(len(sql.columns))], axis=1)
    number = _NUMBERS[script.numbers]
    values = [n if dtype.kind == "O" else number.format(n) for n, dtype in frame.dtypes.items()]
    try:
        with duckdb.connect(config={"enable_external_access": False}) as connection:
            connection.register("rulec rows", frame.assign(odd=frame.index % 2 == 1))
            connection.execute(f"CREATE TABLE {sql.table} ({sql.declared('DOUBLE')})")
            listed = ", ".join(map(str, values))
            connection.execute(f'INSERT INTO {sql.table} SELECT {listed} FROM "rulec rows"')
            if sql.definition:
                connection.execute(sql.definition)
            return fetched(connection.execute(sql.select()))
    except duckdb.Error as error:
        raise RulecError(f"DuckDB {duckdb.__version__}: {str(error).splitlines()[0]}") from None
