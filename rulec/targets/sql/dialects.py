"""How engines differ, and SQL's spelling of formulas and conditions."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from rulec.formats.notation import Comparison, Notation
from rulec.ir import Feature, Label


def _sqlite_double(value: float) -> str:
    """SQLite before 3.47 rounds twice, and so misreads a decimal that is nearly between doubles.

    Seventeen digits never are. Its scaling by a large power of ten is less exact still, so such a
    number is built from powers of two.
    """
    if value and not 1e-80 < abs(value) < 1e80:
        op, step = ("*", -200) if abs(value) > 1 else ("/", 200)
        return f"({_sqlite_double(math.ldexp(value, step))} {op} {2.0**200:.16e})"
    text = repr(value)
    if len(text) < 16 and abs(Fraction(text) - Fraction(value)) < 0.49 * _gap(value):
        return text
    return f"{value:.17g}" if 1e-4 <= abs(value) < 1e15 and value % 1 else f"{value:.16e}"


def _gap(value: float) -> float:
    """The distance to the nearer neighbouring double."""
    return math.ulp(math.nextafter(value, 0)) if value else 1.0


def _with_exponent(value: float) -> str:
    """An exponent makes a literal a double, where it would otherwise be a decimal."""
    return repr(value) if "e" in repr(value) else f"{repr(value).removesuffix('.0')}e0"


def _standard_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _postgres_text(text: str) -> str:
    """An E string means the same whatever `standard_conforming_strings` is."""
    return ("E" if "\\" in text else "") + _standard_text(text.replace("\\", "\\\\"))


@dataclass(frozen=True)
class Dialect:
    title: str
    double: Callable[[float], str]
    cut: Callable[[float], str]
    """A number that a double is compared with."""
    read_number: str
    """Makes a column a double that is NULL if missing."""
    as_double: str
    """The same for a number that the query computes."""
    read_text: str
    """Makes a column text that compares byte by byte."""
    fence: str
    """Stops a stage from being inlined, and so computed again, at each use."""
    trees_per_stage: int
    max_columns: int
    max_name_bytes: int | None = None
    ignores_case: bool = True
    text: Callable[[str], str] = _standard_text
    character: str = "CHR"
    least: str = "LEAST"
    greatest: str = "GREATEST"
    exp: str = "EXP({0})"
    float32: str | None = "CAST({0} AS REAL)"
    """None if there is no such type."""


_DUCKDB_DOUBLE = "NULLIF(CAST({} AS DOUBLE), CAST('NaN' AS DOUBLE))"
_POSTGRES_DOUBLE = "NULLIF(CAST({} AS float8), 'NaN')"

DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        double=_sqlite_double,
        cut=_sqlite_double,
        # SQLite reads a word as 0. A bad JSON path is its one way to raise an error that names it.
        read_number="CASE WHEN typeof({0}) <> 'text' OR {0} = CAST({0} AS REAL) "
        "THEN CAST({0} AS REAL) WHEN {0} <> '' THEN json_extract(0, 'not a number: ' || {0}) END",
        as_double="{}",
        character="char",
        read_text="CAST({} AS TEXT) COLLATE BINARY",
        fence="LIMIT -1 OFFSET 0",
        trees_per_stage=100,
        max_columns=2000,
        least="MIN",
        greatest="MAX",
        float32=None,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        double=_with_exponent,
        cut=_with_exponent,
        read_number=_DUCKDB_DOUBLE,
        as_double=_DUCKDB_DOUBLE,
        read_text='CAST({} AS VARCHAR) COLLATE "binary"',
        fence="",
        trees_per_stage=25,
        max_columns=8192,
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        double=lambda value: f"'{value!r}'::float8",
        cut=lambda value: repr(value).removesuffix(".0"),
        read_number=_POSTGRES_DOUBLE,
        as_double=_POSTGRES_DOUBLE,
        read_text='CAST({} AS text) COLLATE "C"',
        fence="OFFSET 0",
        trees_per_stage=100,
        max_columns=1664,
        max_name_bytes=63,
        ignores_case=False,
        text=_postgres_text,
        # PostgreSQL raises an error where others give zero or infinity.
        exp="CASE WHEN {0} < -700 THEN 0 WHEN {0} > 709.782712893384 THEN 'Infinity' "
        "ELSE EXP({0}) END",
    ),
}


class SqlNotation(Notation):
    AND, OR = " AND ", " OR "
    RESOLVES_UNSEEN = False
    FUNCTIONS = {"log": "LN({})", "nonzero": "NULLIF({}, 0)"}  # noqa: RUF012

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def number(self, value: float) -> str:
        return self.dialect.double(value)

    def cut(self, value: float) -> str:
        return self.dialect.cut(value)

    def label(self, value: Label) -> str:
        if isinstance(value, str):
            # A line break is spelled by its code, since editors and git change line endings.
            parts = [
                f"{self.dialect.character}({ord(part)})" if place % 2 else self.dialect.text(part)
                for place, part in enumerate(re.split(r"([\r\n])", value))
            ]
            return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})"
        return self.number(value) if isinstance(value, float) else str(value).upper()

    def function(self, op: str, args: Sequence[str]) -> str:
        dialect = self.dialect
        match op:
            case "if":
                arms = zip(args[:-1:2], args[1::2], strict=True)
                whens = "".join(f"WHEN {test} THEN {value} " for test, value in arms)
                return f"CASE {whens}ELSE {args[-1]} END"
            case "min" | "max":
                if len(args) > 100:  # The most that every SQLite takes.
                    args = [self.function(op, args[start::2]) for start in (0, 1)]
                return f"{dialect.least if op == 'min' else dialect.greatest}({', '.join(args)})"
            case "exp":
                return dialect.exp.format(*args)
            case "float32":
                return self.round_to_float32(*args)
        return super().function(op, args)

    def round_to_float32(self, value: str) -> str:
        """Veltkamp's splitting, which needs no float32 type and raises no error on underflow."""
        scaled = f"({value}) * {self.number(2.0**29 + 1)}"
        return f"({scaled} - ({scaled} - ({value})))"

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        return self.AND.join(self.compare(subject, t) for t in tests) or self.is_present(subject)

    def is_missing(self, subject: str, *, alone: bool = True) -> str:
        return f"{subject} IS NULL"

    def is_present(self, subject: str) -> str:
        return f"{subject} IS NOT NULL"

    def category(self, feature: Feature, code: int) -> str:
        if feature.is_text:
            return self.label((feature.categories or ())[code])
        return self.cut(feature.category_numbers[code])

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        listed = ", ".join(self.category(feature, code) for code in codes)
        return f"{subject} = {listed}" if len(codes) == 1 else f"{subject} IN ({listed})"

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        listed = ", ".join(self.category(feature, code) for code in codes)
        return f"{subject} <> {listed}" if len(codes) == 1 else f"{subject} NOT IN ({listed})"
