"""Spark SQL 4."""

from rulec.formats.notation import backticked
from rulec.targets.sql.dialects.dialect import Dialect, Limit, NotText, Words

_DOUBLE = "NANVL(CAST({0} AS DOUBLE), NULL)"
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "$": r"\u0024"})
"""Spark replaces ${name} anywhere in a statement before it parses it."""

DIALECT = Dialect(
    title="Spark",
    quote=backticked,
    illegal=r"\$(?=\{)",
    text=lambda text: f"'{text.translate(_ESCAPES)}'",
    text_type="STRING",
    read_number=_DOUBLE,
    # A timestamp would be cast to seconds. With ANSI mode off, a word would be cast to NULL.
    words=Words(
        "{0} IS NOT NULL AND (TYPEOF({0}) = 'timestamp' OR CAST({0} AS DOUBLE) IS NULL)",
        "RAISE_ERROR('not a number: ' || CAST({0} AS STRING))",
    ),
    as_double=_DOUBLE,
    read_text="CAST({0} AS STRING) COLLATE UTF8_BINARY",
    not_text=NotText(
        "TYPEOF({0}) RLIKE '^([a-z]*int|decimal.*|float|double|boolean)$'",
        "CAST({0} AS STRING) NOT RLIKE '^-?[0-9]+$'",
        "RAISE_ERROR('the categories are text, and this is not: ' || CAST({0} AS STRING))",
    ),
    float32="CAST({0} AS FLOAT)",
    # Spark merges a stage into the next, without end, unless that reads its result twice.
    carry="NANVL({0}, {0})",
    element="ELEMENT_AT(ARRAY({items}), {index})",
    function="CREATE OR REPLACE TEMPORARY FUNCTION {name}({parameters})\n"
    "RETURNS TABLE ({results})\nRETURN\n{body};",
    limits={"stages": Limit(80, "spark.sql.analyzer.maxIterations")},
)
