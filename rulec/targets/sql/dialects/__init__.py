"""How engines differ. Each module is one table of differences from `Dialect`'s defaults."""

from dataclasses import replace

from rulec.errors import unknown
from rulec.targets.sql.dialects import (
    bigquery,
    duckdb,
    mysql,
    oracle,
    postgres,
    snowflake,
    spark,
    sqlite,
    sqlserver,
)
from rulec.targets.sql.dialects.dialect import Dialect

__all__ = ["DIALECTS", "Dialect", "find_dialect"]

DIALECTS: dict[str, Dialect] = {
    "sqlite": sqlite.DIALECT,
    "duckdb": duckdb.DIALECT,
    "postgres": postgres.DIALECT,
    "mysql": mysql.DIALECT,
    "spark": spark.DIALECT,
    "bigquery": bigquery.DIALECT,
    "snowflake": snowflake.DIALECT,
    "sqlserver": sqlserver.DIALECT,
    "oracle": oracle.DIALECT,
}


def find_dialect(name: str, form: str = "query") -> Dialect:
    if name not in DIALECTS:
        raise unknown("dialect", name, DIALECTS)
    dialect = DIALECTS[name]
    if form == "function" and dialect.typed_parameters:
        dialect = replace(
            dialect, read_number=dialect.as_double, read_flag=None, words=None, not_text=None
        )
    return replace(dialect, limits={**dialect.limits, **dialect.form_limits.get(form, {})})
