"""Formulas and conditions as text. The base class writes rulec's own notation.

A target's language is a subclass that changes the spelling. Brackets, and the comparisons that
make up a region, are decided here.
"""

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence

from rulec.ir import Call, Categories, Expr, Feature, Label, Name, Numbers, Region
from rulec.ir.formula import COMPARISONS
from rulec.ir.region import Span, above, below

KEYWORDS = frozenset(
    """adds always and as derived false formula from in input is match missing not
    number one optional or otherwise output p positive precision present rulec score sum
    table to true unseen""".split()
)

_WORD = re.compile(r"[^\W\d]\w*")
_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 1), "+": 2, "-": 2, "*": 3, "/": 3}
_UNARY, _ATOM = 4, 5

Comparison = tuple[str, float]


def quoted(text: str) -> str:
    """A JSON string in which every character is visible."""
    spelled = json.dumps(text, ensure_ascii=False)
    if spelled.isprintable():
        return spelled
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in spelled)


def word(text: str) -> str:
    """A name, in quotes unless it is a plain word."""
    return text if _WORD.fullmatch(text) and text not in KEYWORDS else quoted(text)


def label(value: Label) -> str:
    return word(value) if isinstance(value, str) else json.dumps(value)


def type_of(feature: Feature) -> str:
    if feature.categories is not None:
        return "{" + ", ".join(map(label, feature.categories)) + "}"
    return {None: "number", 0: "integer"}.get(feature.decimals, f"decimal({feature.decimals})")


def sql_name(name: object) -> str:
    return '"' + str(name).replace('"', '""') + '"'


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def comparisons(span: Span) -> list[Comparison]:
    """What holds inside `span` alone. `x < 30` stands for `x <= 29.999999999999996`."""
    low, high = span
    if low == high and math.isfinite(low):
        return [("==", low)]
    lower = [] if low == -math.inf else [_shorter((">", below(low)), (">=", low))]
    upper = [] if high == math.inf else [_shorter(("<=", high), ("<", above(high)))]
    return lower + upper


def _shorter(first: Comparison, second: Comparison) -> Comparison:
    def length(comparison: Comparison) -> int:
        return len(repr(comparison[1])) if math.isfinite(comparison[1]) else sys.maxsize

    return second if length(second) < length(first) else first


class Notation:
    AND, OR, EQUALS = " and ", " or ", "="
    RESOLVES_UNSEEN = True
    """Whether an unseen category becomes missing, if its feature says so, before any test."""
    FUNCTIONS: Mapping[str, str] = {}
    """Formats for the operations that are not spelled `op(args)` or between their operands."""

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0")

    def cut(self, value: float) -> str:
        """A number that an input is compared with."""
        return self.number(value)

    def formula(self, expr: Expr, names: Mapping[str, str] | None = None) -> str:
        """Spell `expr`, with `names` for its names."""
        return self._spell(expr, names)[0]

    def function(self, op: str, args: Sequence[str]) -> str:
        return self.FUNCTIONS.get(op, op + "({})").format(", ".join(args))

    def _spell(self, expr: Expr, names: Mapping[str, str] | None) -> tuple[str, int]:
        """The text, and how tightly it binds."""
        if isinstance(expr, Name):
            return word(expr.name) if names is None else names[expr.name], _ATOM
        if not isinstance(expr, Call):
            text = self.number(expr)
            return text, _UNARY if text.startswith("-") else _ATOM
        args = [self._spell(arg, names) for arg in expr.args]
        if expr.op in self.FUNCTIONS or expr.op not in (*_PRECEDENCE, "neg"):
            return self.function(expr.op, [text for text, _ in args]), _ATOM
        if expr.op == "neg":
            return "-" + _bracketed(*args[0], least=_ATOM), _UNARY
        level = _PRECEDENCE[expr.op]
        texts = [_bracketed(*arg, least=level + (place > 0)) for place, arg in enumerate(args)]
        return f" {self._operator(expr.op)} ".join(texts), level

    def _operator(self, op: str) -> str:
        return self.EQUALS if op == "==" else op

    def condition(self, subject: str, feature: Feature, region: Region) -> str:
        """A test that holds where `subject` is in `region`, and is not true elsewhere."""
        return self.OR.join(self.alternatives(subject, feature, region))

    def alternatives(self, subject: str, feature: Feature, region: Region) -> list[str]:
        """The tests of which one holds where `subject` is in `region`."""
        if isinstance(region, Numbers):
            found = [self.between(subject, comparisons(span)) for span in region.spans]
        else:
            found = self._memberships(subject, feature, region)
        if region.missing:
            found.append(self.is_missing(subject, alone=not found))
        return [self.grouped(each) for each in found] if len(found) > 1 else found

    def _memberships(self, subject: str, feature: Feature, region: Categories) -> list[str]:
        inside = sorted(region.codes - {feature.unseen_code})
        outside = sorted(set(range(feature.unseen_code)) - region.codes)
        if not self.lists_outside(feature, region):
            return [self.one_of(subject, feature, inside)] if inside else []
        return [self.none_of(subject, feature, outside) if outside else self.is_present(subject)]

    def lists_outside(self, feature: Feature, region: Categories) -> bool:
        """Whether to name the categories that are not in `region`."""
        if feature.unseen == "other" or not self.RESOLVES_UNSEEN:
            return feature.unseen_code in region.codes
        return len(region.codes - {feature.unseen_code}) > max(3, feature.unseen_code * 2 / 3)

    def grouped(self, alternative: str) -> str:
        return alternative

    def compare(self, subject: str, comparison: Comparison) -> str:
        return f"{subject} {self._operator(comparison[0])} {self.cut(comparison[1])}"

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        if len(tests) == 2:
            op, low = tests[0]
            return f"{self.cut(low)} {op.replace('>', '<')} {self.compare(subject, tests[1])}"
        return self.compare(subject, tests[0]) if tests else self.is_present(subject)

    def is_missing(self, subject: str, *, alone: bool = True) -> str:
        return f"{subject} is missing" if alone else "missing"

    def is_present(self, subject: str) -> str:
        return f"{subject} is present"

    def category(self, feature: Feature, code: int) -> str:
        return label((feature.categories or ())[code])

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        listed = ", ".join(self.category(feature, code) for code in codes)
        return f"{subject} = {listed}" if len(codes) == 1 else f"{subject} in {{{listed}}}"

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        """A test for any other category. A missing value fails it."""
        listed = ", ".join(self.category(feature, code) for code in codes)
        return f"{subject} != {listed}" if len(codes) == 1 else f"{subject} not in {{{listed}}}"

    def refusals(self, features: Sequence[Feature], subjects: Mapping[str, str]) -> list[str]:
        """The conditions under which there is no answer."""
        tests = []
        for feature in (each for each in features if each.is_guarded):
            subject = subjects[feature.name]
            if feature.required:
                tests.append(self.is_missing(subject))
            if feature.refuses_unseen:
                tests.append(self.none_of(subject, feature, range(feature.unseen_code)))
        return tests

    def conjunction(self, inputs: Sequence[Feature], box: Mapping[int, Region]) -> str:
        """The rows in `box`, as a rule table says it."""
        tests = []
        for index, region in sorted(box.items()):
            if region != (feature := inputs[index]).domain:
                found = self.alternatives(word(feature.name), feature, region)
                tests.append(found[0] if len(found) == 1 else f"({self.OR.join(found)})")
        return self.AND.join(tests) or "always"


def _bracketed(text: str, level: int, *, least: int) -> str:
    return text if level >= least else f"({text})"
