"""Checksums that tell whether a generated file was edited, and whether the edit touched its code.

The second kind ignores comments and spacing, so a licence header or new indentation leaves
it as it was. Where a language might run what looks like a comment, that text counts as code.
"""

import hashlib
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from rulec.errors import RulecError
from rulec.formats.rules.spreadsheet import spreadsheet_as_text

_LITERAL, _BREAK = "\0", "\1"
"""Stand in the code for a string literal, and for a line break that has a meaning."""

_DOUBLE_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_QUOTED = rf"{_DOUBLE_QUOTED}|'(?:[^'\\\n]|\\.)*'"
_CURLY_COMMENT = r"//[^\n\r\u2028\u2029]*|/\*(?s:.*?)\*/"

# Languages disagree on other blanks, such as a lone carriage return or a no-break space.
_SPACING = re.compile(r"[ \t\n]+")
# C joins such lines before it looks for comments, and gcc allows blanks after the backslash.
_JOINED_LINE = re.compile(r"\\[ \t]*\n")
# A space matters between two words, and where two signs would join into one, as in `a - -b`.
_MEANINGFUL_SPACE = re.compile(
    r" (?:(?<=\w )(?=\w)|(?<=[-+*/<>=!&|] )(?==)|(?<=([-+*/<>&|]) )(?=\1)|(?<=[-<=] )(?=>))"
)


class _Language(NamedTuple):
    pattern: re.Pattern[str]
    """Finds each string literal as its first group, and each comment as its second."""
    mark_breaks: Callable[[str], str]
    live: re.Pattern[str] | None
    """Finds what makes a comment more than a comment."""


def file_checksum(content: bytes) -> str:
    """Of a whole file, whatever git or an editor did to its line endings and byte-order mark."""
    return _digest(_as_written(content))


def table_crc(content: bytes) -> int:
    """What the manifests of the first release recorded of a rule table."""
    return zlib.crc32(_as_written(content))


def code_checksum(name: str, content: bytes, dialect: str | None = None) -> str:
    """Of a file's code, without comments and spacing. A file in an unknown language is all code."""
    suffix = PurePath(name).suffix
    if suffix not in _LANGUAGES:
        return file_checksum(content)
    text = _as_written(content).decode(errors="surrogateescape")
    if suffix == ".csv":
        with suppress(RulecError):
            text = spreadsheet_as_text(text)
    if suffix in (".c", ".h"):
        text = _JOINED_LINE.sub("", text)
    language, literals = _DIALECTS.get(dialect, _LANGUAGES[suffix]), list[str]()

    def set_aside(found: re.Match[str]) -> str:
        if found[2] and not (language.live and language.live.search(found[2])):
            return " "
        literals.append(found[0])
        return _LITERAL

    code = _SPACING.sub(" ", language.mark_breaks(language.pattern.sub(set_aside, text))).strip(" ")
    code = _MEANINGFUL_SPACE.sub("\t", code).replace(" ", "")
    return _digest(_LITERAL.join([code, *literals]).encode("utf-8", "surrogateescape"))


def _as_written(content: bytes) -> bytes:
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _mark_after(pattern: str) -> Callable[[str], str]:
    ending = re.compile(pattern, re.MULTILINE)
    return lambda code: ending.sub(rf"\g<0>{_BREAK}", code)


def _mark_python_lines(code: str) -> str:
    """Start each statement with its depth of nesting, whatever the width of the indentation."""
    marked, widths, open_brackets = [], [0], 0
    for line in filter(str.strip, code.replace("\\\n", " ").split("\n")):
        if not open_brackets:
            width = len(line.expandtabs()) - len(line.expandtabs().lstrip())
            widths = [*(each for each in widths if each < width), width]
            marked.append(_BREAK * len(widths))
        marked.append(line)
        open_brackets += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
    return " ".join(marked)


def _language(
    literal: str, comment: str, mark_breaks: Callable[[str], str] = str, live: str | None = None
) -> _Language:
    # The look-ahead lets the search skip plain code quickly.
    pattern = re.compile(rf"""(?=["'`[/#<-])(?:({literal})|({comment}))""")
    return _Language(pattern, mark_breaks, re.compile(live) if live else None)


# The trigraph `??/` is a backslash, which can carry a comment on to the next line.
_C = _language(_QUOTED, _CURLY_COMMENT, _mark_after(r"^[ \t]*#.*"), live=r"\?\?/\s*$")
# Java reads `\u000a` as a line break, even in a comment.
_JAVA = _language(_QUOTED, _CURLY_COMMENT, live=r"\\u+00(0[aAdD]|2[aAfF])")
# JavaScript ends a `return` statement at a line break.
_JAVASCRIPT = _language(
    rf"{_QUOTED}|`(?:[^`\\]|\\.)*`", _CURLY_COMMENT, _mark_after(r"\breturn[ \t]*$")
)
# A docstring counts as a comment, and a comment can name the file's encoding.
_PYTHON = _language(
    rf'(?!""")(?:{_QUOTED})',
    r'#[^\n\r]*|"""(?:[^"\\]|\\(?s:.)|"(?!""))*"""',
    _mark_python_lines,
    live=r"^#.*coding[:=]\s*(?!\s|utf-?8)",
)
# Engines disagree on a backslash in quotes, so the rest of such a line is taken as it stands.
# A doubled quote is part of its text.
_SQL_QUOTED = "|".join(rf"(?:{quote}[^{quote}\\]*(?:{quote}|\\.*))+" for quote in "'\"`")
_SQL_COMMENT = r"--[^\n\r]*|/\*(?s:.*?)\*/"
# In PostgreSQL, DuckDB and SQL Server, comments nest. In Spark, a backslash carries one on.
_SQL_LIVE = r"^/\*(?s:.*)/\*|\\$"
_SQL = _language(_SQL_QUOTED, _SQL_COMMENT, live=_SQL_LIVE)
_SQL_SERVER = _language(rf"{_SQL_QUOTED}|\[(?:[^\]]|\]\])*\]", _SQL_COMMENT, live=_SQL_LIVE)
# MySQL reads `--1` as arithmetic, and runs what is in `/*! ... */`.
_MYSQL = _language(_SQL_QUOTED, r"(?:#|--(?=\s))[^\n\r]*|/\*(?s:.*?)\*/", live=r"^/\*M?!")
_TABLE = _language(_DOUBLE_QUOTED, r"#[^\n\r]*", _mark_after(r"\S.*"))

_DIALECTS: dict[str | None, _Language] = {"mysql": _MYSQL, "sqlserver": _SQL_SERVER}
_LANGUAGES = {
    ".c": _C,
    ".h": _C,
    ".java": _JAVA,
    ".mjs": _JAVASCRIPT,
    ".mts": _JAVASCRIPT,
    ".py": _PYTHON,
    ".sql": _SQL,
    ".rules": _TABLE,
    ".csv": _TABLE,
    ".dmn": _language(r'"[^"\n]*"|&quot;.*&quot;', r"<!--(?s:.*?)-->"),
}
