"""A rule table as CSV: a row for each line of the text, and a column for each input.

No cell that matters starts like a formula, a number or a date, which a spreadsheet would rewrite.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from rulec.errors import RulecError, nearest
from rulec.formats.notation import word
from rulec.formats.rules.document import Document, Statement
from rulec.formats.rules.reader import NAME, STRING, read_document
from rulec.ir import Rule

FIGURES = ("rows", "coverage", "bad rate", "mean")
"""Columns that may follow the comment. They are not read back."""

_ANY, _THEN = "any", "then"
_BOUND = rf"(?:{NAME}|-?\s*(?:\d+(?:\.\d+|\.(?!\.))?|\.\d+)(?:[eE][-+]?\d+)?)"
_BETWEEN = re.compile(rf"({_BOUND})\s*(<=?)\s*{NAME}\s*(<=?)\s*({_BOUND})")
_INTERVAL = re.compile(rf"([\[(])\s*({_BOUND})\s*\.\.\s*({_BOUND})\s*([\])])")
_SUBJECT = re.compile(rf"{NAME}\s*")
_TEST = re.compile(r"[<>=!]|(not\s+)?in\s*\{|is\s+(missing|present)$")
_TABLE = re.compile(rf"table\s+{NAME}\s*:")
_SEPARATOR = re.compile(rf'([,;\t]) *"?{_THEN}"? *\1( *)"?comment\b', re.IGNORECASE)
_VERSION = re.compile(r"\s*rulec\s+\d")
_BARE_ID = re.compile(NAME)


def write_spreadsheet(document: Document, figures: Mapping[str, Mapping[str, str]]) -> bytes:
    """`figures` holds, for some of `FIGURES`, each rule's cell by its id."""
    names = [each.name for each in document.policy.inputs]
    header = [*map(word, names), _THEN, "comment", *figures]
    rules = {rule.id: rule for table in document.policy.tables for rule in table.rules}
    rows: list[list[str]] = []
    for each in document.statements:
        rows += ([line.strip()] for line in each.above)
        if each.kind == "rule":
            counted = [column.get(each.name, "") for column in figures.values()]
            rows.append([*_rule_cells(each, rules[each.name], names), *counted])
        elif each.kind != "end":
            rows.append([each.text.strip() + each.comment, *header * (each.kind == "table")])
    stream = io.StringIO()
    csv.writer(stream).writerows(row + [""] * (1 + len(header) - len(row)) for row in rows)
    return stream.getvalue().encode("utf-8-sig")  # Without the mark, Excel does not read UTF-8.


def _rule_cells(statement: Statement, rule: Rule, names: Sequence[str]) -> list[str]:
    cells = [cell_of(statement.conditions.get(name, ())) for name in names]
    cells[0] = "otherwise" if rule.otherwise else cells[0]
    said, comment = statement.outcome, statement.comment.expandtabs(1)
    rewritten = re.match(r"[-.\d]|(true|false)$|is\b", said, re.IGNORECASE)
    comment = comment.lstrip() if comment.startswith("  #") else comment
    return [word(rule.id), *cells, f"is {said}" if rewritten else said, comment]


@lru_cache(maxsize=4096)
def cell_of(conditions: tuple[str, ...]) -> str:
    """One input's conditions without its name: `> 30 or missing`, `[21 .. 65)`, `is fixed`."""
    cells = []
    for condition in conditions:
        tests = _split(condition.removeprefix("(").removesuffix(")"), "or")
        cells.append(" or ".join(map(_without_subject, tests)))
    return " and ".join(cells) or _ANY


def _without_subject(test: str) -> str:
    if found := _BETWEEN.fullmatch(test):
        low, first, second, high = found.groups()
        return f"{'(['[first == '<=']}{low} .. {high}{')]'[second == '<=']}"
    rest = _SUBJECT.sub("", test, count=1) or test
    if not rest.startswith("="):
        return rest
    value = rest.lstrip("=").strip()
    return f'is "{value}"' if value in ("missing", "present") else f"is {value}"


def _split(text: str, keyword: str) -> list[str]:
    ends = [m for m in re.finditer(rf"{STRING}|\b({keyword})\b", text) if m[1]]
    spans = zip([0, *(m.end() for m in ends)], [*(m.start() for m in ends), len(text)], strict=True)
    return [text[start:end].strip() for start, end in spans]


def is_spreadsheet(text: str) -> bool:
    return bool(_SEPARATOR.search(text))


def read_spreadsheet(text: str) -> Document:
    sheet = _read_sheet(text)
    return read_document(sheet.text(), sheet.place)


def spreadsheet_as_text(text: str) -> str:
    """The same table as a `.rules` file would hold it."""
    return _read_sheet(text).text()


def _read_sheet(text: str) -> "_Sheet":
    if not (found := _SEPARATOR.search(text)):
        raise RulecError(
            "is not a rule table: no row has the headings in the order table, inputs, then, comment"
        )
    reader = csv.reader(
        io.StringIO(text), delimiter=found[1], skipinitialspace=bool(found[2]), strict=True
    )
    try:
        rows = [[cell.replace("\n", " ").rstrip() for cell in row] for row in reader]
    except csv.Error as error:
        raise RulecError(f"line {reader.line_num}: {error}; check its quotes") from None
    title = next((at for at, row in enumerate(rows) if _VERSION.match("".join(row))), 0)
    margin = next(at for at, cell in enumerate([*rows[title], "?"]) if cell)
    return _Sheet([*map(_as_comment, rows[:title]), *(row[margin:] for row in rows[title:])])


def _as_comment(row: list[str]) -> list[str]:
    text = " ".join(filter(None, row)).strip()
    return ["" if text.startswith("sep=") else text if text[:1] in "#" else f"# {text}"]


class _Sheet:
    def __init__(self, rows: Sequence[list[str]]) -> None:
        self.rows, self.header, self.figures = rows, list[str](), set[int]()
        self.starts: dict[int, dict[int, str]] = {}
        """By row: the column of its line at which each cell's text starts, and its heading."""

    def place(self, row: int, column: int) -> str:
        before = [name for start, name in self.starts.get(row, {}).items() if start <= column]
        return f"row {row}, column {before[-1]}" if before else f"row {row}"

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines())

    def lines(self) -> Iterator[str]:
        for number, row in enumerate(self.rows, start=1):
            first, *others = [cell.strip() for cell in row] or [""]
            if first.startswith("#"):
                first = " ".join(filter(None, [first, *others]))
            elif _TABLE.match(first):
                self._take_header(number, others)
            elif self.header and any(others):
                yield self._rule(number, first, row[1:])
                continue
            elif any(others):
                raise RulecError(
                    f"row {number}: above the tables only the first column is read; "
                    f"delete {next(filter(None, others))!r}, or write it there after a #"
                )
            yield first

    def _take_header(self, number: int, cells: list[str]) -> None:
        """A table row with no headings of its own has those of the table above, or else below."""
        headers = (row[1:] for row in self.rows[number:] if row and _TABLE.match(row[0].strip()))
        cells = cells if any(cells) else self.header or next(filter(any, headers), [])
        headings = [cell.strip().lower() for cell in cells]
        end = next(
            (
                at
                for at in reversed(range(len(cells)))
                if headings[at : at + 2] == [_THEN, "comment"]
            ),
            0,
        )
        if not end:
            raise RulecError(f"row {number}: the headings must be the inputs, {_THEN} and comment")
        for heading in filter(None, headings[end + 2 :]):
            if heading not in FIGURES:
                hint = f" Did you mean {near!r}?" if (near := nearest(heading, FIGURES)) else ""
                raise RulecError(
                    f"row {number}: the column {heading!r} would not be read. Move an input before "
                    f"{_THEN}, and put remarks under comment.{hint}"
                )
        self.header = [cell.strip() for cell in cells[: end + 2]]
        self.figures = {at for at, each in enumerate(headings) if at > end and each in FIGURES}

    def _rule(self, number: int, name: str, row: list[str]) -> str:
        *cells, said, comment = (row + [""] * len(self.header))[: len(self.header)]
        beyond = (
            each for at, each in enumerate(row) if at >= len(self.header) and at not in self.figures
        )
        comment = " ".join(filter(None, [comment, *beyond]))
        for heading, cell in zip(("id", *self.header), (name, *cells, said), strict=False):
            if not cell.strip():
                is_test = heading not in ("id", _THEN)
                remedy = f"; write {_ANY} if it may hold anything" if is_test else ""
                raise RulecError(f"row {number}, column {heading}: is empty{remedy}")
        line = f"{_as_name(name)}: "
        starts = self.starts[number] = {}
        for heading, cell in zip(self.header, cells, strict=False):
            for condition in _conditions(_as_name(heading), cell.strip()):
                line += " and " if starts else ""
                starts[len(line) + 1] = heading
                line += condition
        line += " -> " if starts else "always -> "
        starts[len(line) + 1] = _THEN
        if comment and not comment.lstrip().startswith("#"):
            comment = f"# {comment.strip()}"
        gap = "  " if comment.startswith("#") else ""
        return line + said.strip().removeprefix("is ") + gap + comment


def _as_name(cell: str) -> str:
    return cell if _BARE_ID.fullmatch(cell) else word(cell)


@lru_cache(maxsize=4096)
def _conditions(subject: str, cell: str) -> list[str]:
    if cell.lower() in (_ANY, "-", "otherwise"):
        return ["otherwise"] if cell.lower() == "otherwise" else []
    found = []
    for condition in _split(cell, "and"):
        first, *others = _split(condition, "or")
        tests = [_with_subject(subject, first)]
        tests += (each if each == "missing" else _with_subject(subject, each) for each in others)
        found.append(f"({' or '.join(tests)})" if others else tests[0])
    return found


def _with_subject(subject: str, test: str) -> str:
    if found := _INTERVAL.fullmatch(test):
        opening, low, high, closing = found.groups()
        return f"{low} <{'=' * (opening == '[')} {subject} <{'=' * (closing == ']')} {high}"
    if _BETWEEN.fullmatch(test) or re.match(
        rf"{re.escape(subject)}\s*([<>=!]|\b(is|in|not)\b)", test
    ):
        return test
    test = re.sub(r"^(is\s+)?not\s+(?!in\b)|^<>", "!= ", test)
    if test in ("missing", "present"):
        return f"{subject} is {test}"
    return f"{subject} {test}" if _TEST.match(test) else f"{subject} = {test.removeprefix('is ')}"
