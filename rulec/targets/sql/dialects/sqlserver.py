"""SQL Server 2022, the first with LEAST and GREATEST, from its documentation."""

import re
import sys

from rulec.errors import RulecError
from rulec.targets.sql.dialects.dialect import Dialect, Limit, standard_text, with_exponent


def _double(value: float) -> str:
    if 0 < abs(value) < sys.float_info.min:
        raise RulecError(f"SQL Server's float cannot hold {value!r}, which is too near to zero")
    return with_exponent(value)


def _text(text: str) -> str:
    """The server drops a backslash with its line break. sqlcmd acts on GO lines and on $(name)."""
    parts = [
        f"NCHAR({ord(part)})" if place % 2 else f"N{standard_text(part)}"
        for place, part in enumerate(re.split(r"([\x00-\x1f]|\$(?=\())", text))
    ]
    return parts[0] if len(parts) == 1 else f"({' + '.join(parts)})"


DIALECT = Dialect(
    title="SQL Server",
    # Double quotes make text where QUOTED_IDENTIFIER is off, as it is in sqlcmd.
    quote=lambda name: f"[{name.replace(']', ']]')}]",
    illegal=r"[\x00\r\n\uffff]|\$(?=\()| $|^.{129}",
    double=_double,
    text=_text,
    # Every collation ignores trailing spaces, so both sides get an end mark.
    category=lambda text: _text(f"{text}|"),
    booleans=("CAST(0 AS bit)", "CAST(1 AS bit)"),
    double_type="float(53)",
    text_type="nvarchar(max)",
    integer_type="bigint",
    boolean_type="bit",
    # There is no NaN. Blank text would be cast to 0.
    read_number="CASE WHEN LEN({0}) > 0 THEN CAST({0} AS float(53)) END",
    as_double="CAST({0} AS float(53))",
    read_text="(CAST({0} AS nvarchar(max)) + N'|') COLLATE Latin1_General_BIN2",
    # There is no infinity, and no number between zero and 2.23e-308.
    exp="CASE WHEN {0} < -708 THEN 0e0 ELSE EXP(LEAST({0}, 709.782712893384e0)) END",
    log="LOG({0})",
    float32="CAST({0} AS real)",
    adds_float32=False,
    hint="TOP (9223372036854775807)",
    view="CREATE OR ALTER VIEW {name} AS\n{body};",
    function="CREATE OR ALTER FUNCTION {name}({parameters})\nRETURNS TABLE AS RETURN\n{body};",
    parameter="@{bare} {type}",
    argument="@{bare}",
    limits={
        "columns": Limit(4096, "columns per SELECT statement"),
        "operands": Limit(65_535, "error 8632"),
        "bytes": Limit(65_536 * 4096 // 2, "batch size, in UTF-16"),
        "nesting": Limit(10, "error 125"),
        "parameters": Limit(2100, "parameters per user-defined function"),
    },
    form_limits={"view": {"columns": Limit(1024, "columns per view")}},
)
