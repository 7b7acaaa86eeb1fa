import math
from fractions import Fraction

from rulec.formats.notation import backticked
from rulec.targets.sql.dialects.dialect import Dialect, Limit, NotText, Words, spliced


def _double(value: float) -> str:
    """SQLite before 3.47 rounds twice, and so misreads a decimal that is nearly between doubles.

    Seventeen digits never are. Its scaling by a large power of ten is less exact still, so such a
    number is built from powers of two.
    """
    if value and not 1e-80 < abs(value) < 1e80:
        op, step = ("*", -200) if abs(value) > 1 else ("/", 200)
        return f"({_double(math.ldexp(value, step))} {op} {2.0**200:.16e})"
    text = repr(value)
    if len(text) < 16 and abs(Fraction(text) - Fraction(value)) < 0.49 * _gap(value):
        return text
    return f"{value:.17g}" if 1e-4 <= abs(value) < 1e15 and value % 1 else f"{value:.16e}"


def _gap(value: float) -> float:
    """The distance to the nearer neighbouring double."""
    return math.ulp(math.nextafter(value, 0)) if value else 1.0


DIALECT = Dialect(
    title="SQLite",
    bare_quote=backticked,
    double=_double,
    text=spliced("char({})"),
    read_number="CAST(NULLIF({0}, '') AS REAL)",
    # A bad JSON path is SQLite's one way to raise an error that shows the word.
    words=Words(
        "+{0} > '' AND {0} <> CAST({0} AS REAL)",
        "json_extract(0, 'not a number: ' || {0})",
        "WHEN +{0} < '' THEN CAST({0} AS REAL) ",  # Every number sorts before any text.
    ),
    read_text="CAST({0} AS TEXT) COLLATE BINARY",
    not_text=NotText(
        "typeof({0}) IN ('integer', 'real')",
        "typeof({0}) = 'real'",
        "json_extract(0, 'the categories are text, and this is not: ' || {0})",
    ),
    least="MIN",
    greatest="MAX",
    float32=None,
    fence="LIMIT -1 OFFSET 0",
    view="CREATE VIEW {name} AS\n{body};",
    view_beside_table=True,
    limits={
        "columns": Limit(2000, "SQLITE_MAX_COLUMN"),
        "stages": Limit(10_000, "its stack; a float32 sum takes a stage for each tree"),
    },
)
