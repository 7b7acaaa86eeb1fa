"""Text to syntax, by the grammar beside this file."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from rulec.errors import RulecError, nearest
from rulec.ir import Expr, Label, Name, call
from rulec.limits import LONGEST_STATEMENT

_DESCRIPTIONS = {
    "$END": "the end of the line",
    "NUMBER": "a number",
    "STRING": "quoted text",
    "WORD": "a name",
}
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "→": "->"}
_CHOICES = {"HIT": ("one", "first"), "UNSEEN": ("missing", "other", "error")}
_WORD = re.compile(r"[^\W\d]\w*")
_SLIPS = {
    r"^\s*output\b(?![^=;]*\}\s*,\s*positive\b).*\bpositive\b": (
        "name the positive class right after the classes, as in {good, bad}, positive bad"
    ),
    r"^\s*\w*[-.][-.\w]*\s*:|^\s*\d\w*\s*:": "put an id that is not a plain word in double quotes",
    "<>": "write != for <>",
    r"[<>=]\s*-?\d+,\d": "write a number with a decimal point, and no thousands separator",
}


class ColumnError(RulecError):
    """A refusal of one line, and the column at which the fault stands."""

    def __init__(self, cause: object, column: int = 1) -> None:
        super().__init__(cause)
        self.column = column


class Word(NamedTuple):
    """A name or a text label, and where it stands."""

    text: str
    column: int


@contextmanager
def at(word: object) -> Iterator[None]:
    """Place a refusal at `word`, unless it has a place."""
    try:
        yield
    except RulecError as error:
        if isinstance(error, ColumnError) or not isinstance(word, Word):
            raise
        raise ColumnError(error, word.column) from None


def plain(label: Word | Label) -> Label:
    return label.text if isinstance(label, Word) else label


def parse_formula(text: str) -> Expr:
    try:
        expr: Expr = parse(text, "formula")
    except ColumnError as error:
        raise RulecError(f"column {error.column}: {error}") from None
    return expr


def parse(text: str, start: str) -> Any:
    """Formulas become `Expr`, names `Word` and lists `list`. The rest stays a Lark tree."""
    if len(text) > LONGEST_STATEMENT:
        raise ColumnError(f"is over {LONGEST_STATEMENT:,} characters long")
    try:
        return _parser().parse(text, start=start)
    except UnexpectedToken as error:
        ended = error.token.type == "$END"
        found, column, expected = _split_word(text, start) or (
            "" if ended else error.token,
            len(text) + 1 if ended else error.column,
            error.accepts or error.expected,
        )
        cause = _unexpected(found, sorted(expected))
        slips = (hint for slip, hint in _SLIPS.items() if re.search(slip, text))
        cause += next((f"; {hint}" for hint in slips if "did you mean" not in cause), "")
        raise ColumnError(cause, column) from None
    except UnexpectedInput as error:
        found = text[error.pos_in_stream or 0]
        remedy = f"write {_SIGNS[found]}" if found in _SIGNS else "put such text in double quotes"
        raise ColumnError(f"unexpected {found!r}; {remedy}", error.column) from None


def _split_word(text: str, start: str) -> tuple[str, int, set[str]] | None:
    """The first word that was read as a keyword and a rest, its column, and what may stand there.

    Where only keywords may follow, the lexer takes the `p` of `positive` for the keyword `p`.
    """
    reader = _parser().parse_interactive(text, start=start)
    with suppress(UnexpectedInput):
        for token in reader.iter_parse():
            whole = _WORD.match(text, token.start_pos or 0)
            if whole and whole[0] != token:
                return whole[0], whole.start() + 1, reader.accepts()  # type: ignore[no-untyped-call]
    return None


def _unexpected(found: str, terminals: list[str]) -> str:
    words = [word for each in terminals if each not in _DESCRIPTIONS for word in _spellings(each)]
    kinds = [_DESCRIPTIONS[each] for each in terminals if each in _DESCRIPTIONS]
    expected = " or ".join([*map(repr, sorted(words)), *kinds])
    hint = f"; did you mean {near!r}?" if (near := found and nearest(found, words)) else ""
    return (
        f"found {repr(str(found)) if found else _DESCRIPTIONS['$END']}, expected {expected}{hint}"
    )


def _spellings(terminal: str) -> tuple[str, ...]:
    return _CHOICES.get(terminal) or (_parser().get_terminal(terminal).pattern.value,)


@cache
def _parser() -> Lark:
    return Lark.open_from_package(
        "rulec.formats",
        "grammar.lark",
        parser="lalr",
        start=["line", "rule", "condition", "then", "formula"],
        transformer=_Values(),
    )


@v_args(inline=True)
class _Values(Transformer[Token, Any]):
    def name(self, token: Token) -> Word:
        try:
            return Word(
                json.loads(token) if token.type == "STRING" else str(token), token.column or 1
            )
        except json.JSONDecodeError as error:
            raise ColumnError(f"{error.msg} in {token}", token.column or 1) from None

    def number(self, minus: Token | None, token: Token) -> int | float:
        if not math.isfinite(value := float(token)):
            raise ColumnError("the number is too large for a double", token.column or 1)
        whole = token.isdigit() and len(token) < 400
        return (int(token) if whole else value) * (-1 if minus else 1)

    def decimals(self, count: float = 0) -> float:
        return count

    def boolean(self, token: Token) -> bool:
        return str(token) == "true"

    def constant(self, token: Token) -> Expr:
        return float(self.number(None, token))

    def reference(self, name: Word) -> Expr:
        return Name(name.text)

    def negate(self, _: Token, value: Expr) -> Expr:
        return -value

    def infix(self, left: Expr, op: Token, right: Expr) -> Expr:
        return call("==" if op == "=" else str(op), left, right)

    def total(self, first: Expr, *rest: Any) -> Expr:
        """A run of additions is one call, so that a long sum takes no more than its length."""
        terms = [first]
        for op, term in zip(rest[::2], rest[1::2], strict=True):
            if op == "+":
                terms.append(term)
            else:
                terms = [call("-", call("+", *terms) if terms[1:] else terms[0], term)]
        return call("+", *terms) if terms[1:] else terms[0]

    def function(self, op: Token, *args: Expr) -> Expr:
        return call(str(op), *args)

    def outcomes(self, *parts: Any) -> list[Any]:
        return [*parts[0], parts[1]] if len(parts) == 2 else list(parts)

    def _listed(self, *items: Any) -> list[Any]:
        return list(items)

    labels = names = numbers = either = outcome = chance = result = then = _listed
