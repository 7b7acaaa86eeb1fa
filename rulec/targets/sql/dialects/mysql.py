"""MySQL 8.0.17 and MariaDB 10.5, or later. The limits are the lower of the two."""

import re

from rulec.formats.notation import backticked
from rulec.targets.sql.dialects.dialect import Dialect, Limit, NotText, Words, standard_text

_COERCIBILITY = "COERCIBILITY(COALESCE({0}, 0))"
"""It equals that of 0 only for a numeric column: beside a number, a date becomes a string."""


def _literal(text: str, charset: str) -> str:
    """The same whatever the connection's character set, and whether a backslash escapes."""
    if re.search(r"[\\\x00-\x1f]", text):
        return f"_{charset} X'{text.encode().hex()}'"
    return (f"_{charset}" if not text.isascii() else "") + standard_text(text)


def _label(text: str) -> str:
    """Labels meet in a CASE, where one with a collation of its own settles that of the others."""
    literal = _literal(text, "utf8mb4")
    return f"{literal} COLLATE utf8mb4_bin" if literal[0] == "_" else literal


DIALECT = Dialect(
    title="MySQL",
    quote=backticked,
    illegal="[\U00010000-\U0010ffff]|\\s$",
    text=_label,
    category=lambda text: _literal(text, "binary"),
    text_type="TEXT CHARACTER SET utf8mb4",
    # Numbers have the character set binary. A bare ENUM would be cast to its position.
    read_number="IF(CHARSET({0}) = 'binary', CAST({0} AS DOUBLE), CAST(CONCAT({0}) AS DOUBLE))",
    # An overflow is the one error that a SELECT can raise.
    words=Words(
        f"{_COERCIBILITY} < COERCIBILITY(0) AND CONVERT({{0}} USING latin1) NOT REGEXP "
        "'^ *[-+]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][-+]?[0-9]+)? *$'",
        "EXP(1e3 + LENGTH(CONCAT('not a number: ', {0})))",
    ),
    as_double="CAST({0} AS DOUBLE)",
    read_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    not_text=NotText(
        f"{_COERCIBILITY} = COERCIBILITY(0)",
        "CONVERT({0} USING latin1) NOT REGEXP '^-?[0-9]+$'",
        "EXP(1e3 + LENGTH(CONCAT('the categories are text, and this is not: ', {0})))",
    ),
    # There is no infinity, and past this EXP is an error.
    exp="EXP(LEAST({0}, 709.782712893384e0))",
    float32="CAST({0} AS FLOAT)",
    adds_float32=False,
    fence="LIMIT 18446744073709551615",
    function="CREATE FUNCTION {name}({parameters})\n"
    "RETURNS JSON DETERMINISTIC\nRETURN (\n{body}\n);",
    packed=("JSON_OBJECT({0})", "{key}, {value}"),
    limits={
        "columns": Limit(2598, "the limit on columns in a table"),
        "stages": Limit(60, "MariaDB's 64 WITH elements; thread_stack keeps a stage short"),
        "bytes": Limit(16 * 2**20, "max_allowed_packet"),
    },
)
