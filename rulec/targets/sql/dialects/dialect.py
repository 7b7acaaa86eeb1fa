"""What an engine may do in its own way. Each text with `{0}` or `{name}` is a format."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rulec.formats.notation import sql_name
from rulec.ir import Label

Measure = Literal[
    "columns", "operands", "stages", "bytes", "nesting", "arms", "listed", "parameters"
]
"""What an engine may limit. `select.py` says what each of them counts."""


class Limit(NamedTuple):
    most: int
    setting: str
    """What the engine's documentation calls it."""


class Words(NamedTuple):
    """How to refuse a word in a numeric column."""

    test: str
    error: str
    """A value that fails when it is computed."""
    shortcut: str = ""
    """An arm of a CASE that reads the usual values sooner."""


class NotText(NamedTuple):
    """How to refuse a number or a boolean in a column of text categories."""

    test: str
    """Holds if the column has such a type."""
    misspelled: str
    """Holds for such a value if its text is not that of a whole number, as with `1.0`."""
    error: str
    """A value that fails when it is computed, and can stand in a CASE beside text."""


def with_exponent(value: float) -> str:
    """An exponent makes a literal a double, where it would otherwise be a decimal."""
    return repr(value) if "e" in repr(value) else f"{repr(value).removesuffix('.0')}e0"


def standard_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spliced(
    character: str, literal: Callable[[str], str] = standard_text, joint: str = " || "
) -> Callable[[str], str]:
    """Spells a line break by its code, since editors and git change line endings."""

    def text(value: str) -> str:
        parts = [
            character.format(ord(part)) if place % 2 else literal(part)
            for place, part in enumerate(re.split(r"([\r\n])", value))
        ]
        return parts[0] if len(parts) == 1 else f"({joint.join(parts)})"

    return text


_TEXT = spliced("CHR({})")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str

    # Names
    quote: Callable[[str], str] = sql_name
    bare_quote: Callable[[str], str] | None = None
    """For a column without its table, where `quote` could make a misspelt one mean text."""
    illegal: str = "\0"
    """A pattern for what no name may hold."""
    max_name_bytes: int | None = None
    ignores_case: bool = True

    # Values
    double: Callable[[float], str] = with_exponent
    cut: Callable[[float], str] | None = None
    """A number that a double is compared with, if that can be shorter than `double`."""
    text: Callable[[str], str] = _TEXT
    category: Callable[[str], str] | None = None
    """What the result of `read_text` is compared with, if that is not `text`."""
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    double_type: str = "DOUBLE"
    text_type: str = "TEXT"
    integer_type: str = "BIGINT"
    boolean_type: str = "BOOLEAN"

    # Reading columns
    read_number: str
    """Makes a column of any numeric type a double that is NULL if missing."""
    words: Words | None = None
    """Needed where `read_number` would take a word or a date for a number."""
    read_flag: str | None = None
    """For an input that may be boolean, if `read_number` does not take that type."""
    as_double: str = "{0}"
    """Makes a computed number a double that is NULL if it is NaN."""
    nan_is_largest: bool = False
    """Whether NaN compares as above infinity, so that some tests need not make it NULL first."""
    read_text: str
    """Makes a column text that compares byte by byte."""
    read_padded: str | None = None
    """For categories that end in spaces, if `read_text` drops those of a CHAR column."""
    padded_type: str | None = None
    """The type of a parameter that keeps those spaces, if `text_type` does not."""
    not_text: NotText | None = None

    # Arithmetic
    least: str = "LEAST"
    greatest: str = "GREATEST"
    exp: str = "EXP({0})"
    log: str = "LN({0})"
    float32: str | None = "CAST({0} AS REAL)"
    """None if there is no such type."""
    adds_float32: bool = True
    """Whether the sum of two such numbers is one. If not, each sum is cast."""

    # Stages
    fence: str = ""
    """Ends a stage, so that it is not inlined, and so computed again, at each use."""
    hint: str = ""
    """The same, where it follows SELECT."""
    carry: str = "{0}"
    """Reads the running total of the stage before."""
    lateral: bool = False
    """Whether fenced stages go in a lateral subquery, so that a WHERE still finds one row first."""
    common_last: bool = False
    """Whether a CASE is faster with most rows in ELSE, as where THEN's rows are copied."""
    slow_lists: range = range(0)
    """The lengths of IN list that run faster as several shorter ones."""
    trees_per_stage: int = 100
    element: str | None = None
    """Gives entry `{index}`, from 1, of the constants `{items}`."""
    items: Callable[[Sequence[Label]], str] | None = None
    """Spells those constants, if not as a list with commas."""
    no_table: str = ""
    """The FROM clause of a SELECT that reads none."""

    # Statements
    view: str = "CREATE OR REPLACE VIEW {name} AS\n{body};"
    view_beside_table: bool = False
    """Whether a view can only read a table in its own schema."""
    function: str | None = None
    """Also has `{parameters}`; their `{types}` alone; `{results}` with their types; and a `{tag}`
    that `{body}` lacks."""
    typed_parameters: bool = True
    """Whether the engine converts a function's arguments to the types that it declares."""
    parameter: str = "{name} {type}"
    argument: str = "{name}"
    """How a function's body reads a parameter. Both also have `{bare}`, the name unquoted."""
    packed: tuple[str, str] | None = None
    """Where a function gives one value: it, made of `{0}` pairs; and a `{key}` and `{value}`."""

    limits: Mapping[Measure, Limit] = field(default_factory=dict)
    form_limits: Mapping[str, Mapping[Measure, Limit]] = field(default_factory=dict)
    """Lower ones, for a view or a function."""
