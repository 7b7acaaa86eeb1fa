"""GoogleSQL, from its documentation."""

import re
import unicodedata

from rulec.formats.notation import backticked
from rulec.targets.sql.dialects.dialect import Dialect, Limit

_DOUBLE = "IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))"
_MARKS_AND_DASHES = "".join(
    each
    for each in map(chr, range(0x300, 0x3100))
    if unicodedata.category(each) in {"Mn", "Mc", "Me", "Pc", "Pd"}
)


def _text(text: str) -> str:
    """Two quotes in a row are no escape, and a line break may not stand in a literal."""
    escaped = re.sub(r"[\\']", r"\\\g<0>", text)
    return "'" + re.sub(r"[\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", escaped) + "'"


DIALECT = Dialect(
    title="BigQuery",
    quote=backticked,
    # The rules for flexible column names: their characters, length and reserved prefixes.
    illegal=rf"[^\w{_MARKS_AND_DASHES} &%=+:'<>#|-]|^.{{301}}|(?i:^_(?=TABLE_|FILE_|PARTITION"
    "|ROW_TIMESTAMP|_ROOT__|COLIDENTIFIER|CHANGE_(?:SEQUENCE_NUMBER|TYPE|TIMESTAMP)))",
    text=_text,
    double_type="FLOAT64",
    text_type="STRING",
    integer_type="INT64",
    boolean_type="BOOL",
    read_number=_DOUBLE,
    # BOOL has no cast to FLOAT64. Every type has one to STRING.
    read_flag="CASE CAST({0} AS STRING) WHEN 'false' THEN 0e0 WHEN 'true' THEN 1e0 "
    f"ELSE {_DOUBLE.format('CAST({0} AS STRING)')} END",
    # NaN equals nothing, so NULLIF cannot find it.
    as_double="(SELECT v FROM UNNEST([CAST({0} AS FLOAT64)]) AS v WHERE NOT IS_NAN(v))",
    read_text="COLLATE(CAST({0} AS STRING), '')",
    exp="IF({0} > 709.782712893384e0, CAST('inf' AS FLOAT64), EXP({0}))",
    float32=None,
    element="[{items}][ORDINAL({index})]",
    # A table function cannot take a row's columns, and a lasting one needs a dataset's name.
    # The body of a lasting one may also be limited to 32 KB, which few ensembles would fit.
    function="CREATE TEMP FUNCTION {name}({parameters})\n"
    "AS ((SELECT AS STRUCT * FROM (\n{body}\n)));",
    limits={
        "columns": Limit(10_000, "maximum columns in a query result"),
        "bytes": Limit(2**20, "maximum unresolved GoogleSQL query length"),
        "parameters": Limit(256, "maximum number of arguments of a UDF"),
    },
    form_limits={"view": {"bytes": Limit(256_000, "maximum length of a view's query")}},
)
