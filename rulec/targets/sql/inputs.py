"""From a table's columns, or a function's parameters, to the values that trees test."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase, ascii_uppercase

from rulec.errors import RulecError, unknown
from rulec.ir import Feature, Model
from rulec.passes.paths import cuts_by_input
from rulec.targets.sql.dialects import Dialect

_FOLD = str.maketrans(ascii_uppercase, ascii_lowercase)
_NUMBER_OR_FLAG = re.compile(r"(?i) *([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|true|false) *")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]*")


def table_name(table: str, dialect: Dialect) -> str:
    """Dots separate the schema from the table."""
    if not all(path := table.split(".")):
        raise RulecError(f"the table {table!r} must be a name, or schema.name")
    for part in path:
        check_names([part], dialect, "table")
    return ".".join(map(dialect.quote, path))


def table_columns(model: Model, renamed: Mapping[str, str], dialect: Dialect) -> list[str]:
    """The table's column for each feature."""
    names = [feature.name for feature in model.features]
    for name in renamed:
        if name not in names:
            raise unknown("feature", name, names)
    columns = [renamed.get(name, name) for name in names]
    used = [name for index, name in enumerate(columns) if index in model.used_inputs]
    check_names(used, dialect, "column", "; give it a column of its own with columns=")
    return columns


def check_names(names: Sequence[str], dialect: Dialect, kind: str, remedy: str = "") -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        if re.search(dialect.illegal, name):
            raise RulecError(f"{dialect.title} does not allow a {kind} named {name!r}{remedy}")
        key = (name.translate(_FOLD) if dialect.ignores_case else name).encode()
        if (key := key[: dialect.max_name_bytes]) in seen:
            if seen[key] == name:
                raise RulecError(f"there would be two {kind}s named {name!r}{remedy}")
            both = f"{seen[key]!r} and {name!r}"
            raise RulecError(f"{dialect.title} cannot tell apart the {kind}s {both}{remedy}")
        seen[key] = name


def readers(model: Model, dialect: Dialect) -> list[str]:
    """For each feature, the format that makes its column a double or text; without the check."""
    cuts = cuts_by_input(model) if dialect.read_flag else {}
    return [reader(each, cuts.get(at, set()), dialect) for at, each in enumerate(model.features)]


def reader(feature: Feature, cuts: set[float], dialect: Dialect) -> str:
    if feature.is_text:
        return (is_padded(feature) and dialect.read_padded) or dialect.read_text
    return (_may_be_flag(feature, cuts) and dialect.read_flag) or dialect.read_number


def is_padded(feature: Feature) -> bool:
    """Whether a category ends in a space, as those that were read from a CHAR column do."""
    return any(str(each).endswith(" ") for each in feature.codes)


def checked(reader: str, feature: Feature, dialect: Dialect) -> str:
    """The same, and a value of the wrong kind is an error where it could be misread."""
    if feature.is_text:
        return _checked_text(reader, feature, dialect)
    if not (words := dialect.words):
        return reader
    return f"CASE {words.shortcut}WHEN {words.test} THEN {words.error} ELSE {reader} END"


def _checked_text(reader: str, feature: Feature, dialect: Dialect) -> str:
    """A number whose text is not its category's would silently count as unseen.

    For the category "1", the integer 1 is safe, but a DOUBLE or DECIMAL may be spelled "1.0". For
    "01", "1.5" or "True", no number or boolean is safe. Python refuses all that is not text.
    """
    alike = [text for text in map(str, feature.codes) if _NUMBER_OR_FLAG.fullmatch(text)]
    if not (alike and (not_text := dialect.not_text)):
        return reader
    are_whole = all(map(_WHOLE_NUMBER.fullmatch, alike))
    value = not_text.misspelled if are_whole else "{0} IS NOT NULL"
    return f"CASE WHEN {not_text.test} AND {value} THEN {not_text.error} ELSE {reader} END"


def _may_be_flag(feature: Feature, cuts: set[float]) -> bool:
    """Libraries cut a column of false and true at 0, a half or 1, give or take a rounding."""
    if feature.categories:
        return set(feature.categories) <= {0, 1}
    if not cuts:  # It is only multiplied, or tested for being missing.
        return set(feature.range or ()) == {0, 1}
    return all(min(abs(cut - usual) for usual in (0, 0.5, 1)) < 1e-6 for cut in cuts)
