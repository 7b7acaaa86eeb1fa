"""Text to syntax, by the grammar beside this file."""

import json
import math
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from rulec.errors import RulecError
from rulec.ir import Expr, Label, Name, call

_DESCRIPTIONS = {
    "_NL": "the end of the line",
    "$END": "the end of the text",
    "NUMBER": "a number",
    "STRING": "quoted text",
    "UNSEEN": "missing, other or error",
    "WORD": "a name",
}


class Word(NamedTuple):
    """A name or a text label, and where it stands."""

    text: str
    line: int
    column: int

    @property
    def place(self) -> str:
        return f"line {self.line}, column {self.column}"


def plain(label: Word | Label) -> Label:
    return label.text if isinstance(label, Word) else label


def parse_formula(text: str) -> Expr:
    expr: Expr = parse(text, "formula")
    return expr


def parse(text: str, start: str) -> Any:
    """Formulas become `Expr`, names `Word` and lists `list`. The rest stays a Lark tree."""
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        place = f"line {error.line}, column {error.column}"
        if not isinstance(error, UnexpectedToken):
            found = text[error.pos_in_stream or 0]
            raise RulecError(f"{place}: unexpected {found!r}; put such text in quotes") from None
        ended = error.token.type in ("_NL", "$END")
        found = _DESCRIPTIONS[error.token.type] if ended else repr(str(error.token))
        expected = " or ".join(sorted(map(_describe, error.accepts or error.expected)))
        raise RulecError(f"{place}: found {found}, expected {expected}") from None


def _describe(terminal: str) -> str:
    return _DESCRIPTIONS.get(terminal) or repr(_parser().get_terminal(terminal).pattern.value)


@cache
def _parser() -> Lark:
    return Lark.open_from_package(
        "rulec.formats",
        "grammar.lark",
        parser="lalr",
        start=["rules", "formula"],
        transformer=_Values(),
    )


def _word(token: Token, text: str) -> Word:
    return Word(text, token.line or 0, token.column or 0)


@v_args(inline=True)
class _Values(Transformer[Token, Any]):
    def name(self, token: Token) -> Word:
        try:
            return _word(token, json.loads(token) if token.type == "STRING" else str(token))
        except json.JSONDecodeError as error:
            raise RulecError(f"{_word(token, '').place}: {error.msg} in {token}") from None

    def number(self, minus: Token | None, token: Token) -> int | float:
        if not math.isfinite(value := float(token)):
            raise RulecError(f"{_word(token, '').place}: the number is too large for a double")
        whole = token.isdigit() and len(token) < 400
        return (int(token) if whole else value) * (-1 if minus else 1)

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

    def function(self, op: Token, *args: Expr) -> Expr:
        return call(str(op), *args)

    def outcomes(self, *parts: Any) -> list[Any]:
        return [*parts[0], parts[1]] if len(parts) == 2 else list(parts)

    def _listed(self, *items: Any) -> list[Any]:
        return list(items)

    labels = names = numbers = conditions = either = outcome = chance = result = _listed
