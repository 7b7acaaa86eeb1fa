"""Oracle Database 12.2 or later, from its documentation."""

import re

from rulec.errors import RulecError
from rulec.formats.notation import sql_name
from rulec.targets.sql.dialects.dialect import Dialect, Limit, standard_text

_DOUBLE = "CASE WHEN CAST({0} AS BINARY_DOUBLE) IS NOT NAN THEN CAST({0} AS BINARY_DOUBLE) END"
"""NANVL(x, NULL) would be shorter, but it is reported to give NULL for every x of some types."""
_UNSAFE = re.compile(r"[^ -~]|[&\\]")
"""A client may recode what is not ASCII. SQL*Plus acts on &name, and on / and blank lines."""


def _quote(name: str) -> str:
    if len(name.encode()) > 128:
        raise RulecError(f"Oracle allows a name 128 bytes (ORA-00972), and {name!r} has more")
    return sql_name(name)


def _escape(found: re.Match[str]) -> str:
    return "\\" + found[0].encode("utf-16-be").hex("\\", 2)


def _national(text: str) -> str:
    if not text:
        raise RulecError("Oracle takes empty text for NULL; rename the category or class ''")
    if len(escaped := _UNSAFE.sub(_escape, text)) > 4000:
        raise RulecError(f"the text {text[:20]!r}... is too long for Oracle (ORA-01704)")
    return f"N{standard_text(text)}" if escaped == text else f"UNISTR({standard_text(escaped)})"


def _label(text: str) -> str:
    """The arms of a CASE must share a character set."""
    national = _national(text)
    return national[1:] if national[0] == "N" else f"TO_CHAR({national})"


DIALECT = Dialect(
    title="Oracle",
    quote=_quote,
    illegal=r'[\x00\r\n"&]|^ROWID$',
    ignores_case=False,
    double=lambda value: f"{repr(value).removesuffix('.0')}d",
    text=_label,
    category=lambda text: f"RAWTOHEX({_national(text)})",
    # SQL has BOOLEAN only from release 23.
    booleans=("0", "1"),
    double_type="BINARY_DOUBLE",
    text_type="NVARCHAR2",
    integer_type="NUMBER",
    boolean_type="NUMBER",
    read_number=_DOUBLE,
    as_double=_DOUBLE,
    # Hex digits compare alike under any NLS_SORT. COLLATE may need MAX_STRING_SIZE = EXTENDED.
    read_text="RAWTOHEX(TO_NCHAR({0}))",
    float32="CAST({0} AS BINARY_FLOAT)",
    hint="/*+ NO_MERGE */",
    no_table="FROM dual",
    # A SQL macro's WITH cannot read its parameters, and a table function needs types of its own.
    function="CREATE OR REPLACE FUNCTION {name}({parameters})\nRETURN SYS_REFCURSOR IS\n"
    "  results SYS_REFCURSOR;\nBEGIN\nOPEN results FOR\n{body};\nRETURN results;\nEND;\n/",
    limits={
        "columns": Limit(1000, "ORA-01792"),
        "arms": Limit(32_767, "ORA-00939"),
        "listed": Limit(1000, "ORA-01795"),
    },
)
