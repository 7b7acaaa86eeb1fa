"""Conditions and figures for people who do not read rule tables."""

import math
import operator
import unicodedata
from collections.abc import Callable, Sequence

from rulec.formats.notation import Comparison, Notation
from rulec.ir import Box, Feature, Label, Region

DIGITS = 7
"""Few enough that a limit which was a float32 reads as it was meant."""
_SHORT_DIGITS = 12
_HOLDS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
}
_INVISIBLE = frozenset({"Cc", "Cs", "Zl", "Zp"})
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


def visible(text: object) -> str:
    """As typed, but with an escape for what would break a line or steer a terminal."""
    if (text := str(text)).isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in _INVISIBLE or char in _REORDERING
        else char
        for char in text
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float | None) -> str:
    """Never 0.0% for some rows, or 100.0% for not all."""
    if share is None or math.isnan(share):
        return "-"
    text = f"{share:.1%}"
    hidden = 0 < share < 1 and text in ("0.0%", "100.0%")
    return text if not hidden else "under 0.1%" if share < 0.5 else "over 99.9%"


def figure(value: float | None, digits: int = 4) -> str:
    """That many significant digits, but all those before the point."""
    if value is None or math.isnan(value):
        return "-"
    return (
        f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:,.{digits}g}"
    )


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def value_text(value: Label | None) -> str:
    """A row's own value, exactly."""
    if value is None or isinstance(value, str):
        return "missing" if value is None else f"“{value}”"
    return Notation().number(value) if isinstance(value, float) else str(value)


def is_short(limit: float) -> bool:
    """Whether it has few enough digits to be shown as it is."""
    return float(f"{limit:.{_SHORT_DIGITS}g}") == limit


class Brief(Notation):
    """For tables and drawings.

    A long limit is shortened, but every number with as few digits, and `value`, stays on its side.
    So `x <= 9.199999809265137` is shown as `x < 9.2`, since the rule leaves 9.2 out.
    """

    SIGNS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥", "==": "="}  # noqa: RUF012

    def __init__(self, value: float = math.nan) -> None:
        self.value = value

    def shortened(self, comparison: Comparison) -> Comparison:
        op, cut = comparison
        if op == "==" or is_short(cut):
            return op, cut + 0.0
        holds, with_cents = _HOLDS[op], len(f"{abs(cut):.0f}") + 2
        for digits in range(max(DIGITS, with_cents), 17):
            near = float(f"{cut:.{digits}g}")
            sign = op[0] + "=" * holds(near, cut)
            if _HOLDS[sign](self.value, near) == holds(self.value, cut):
                return sign, near
        return comparison

    def compare(self, subject: str, comparison: Comparison) -> str:
        op, cut = self.shortened(comparison)
        return f"{subject} {self.SIGNS[op]} {self.number(cut)}"

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        if len(tests) < 2:
            return super().between(subject, tests)
        op, low = self.shortened(tests[0])
        sign = self.SIGNS[op.replace(">", "<")]
        return f"{self.number(low)} {sign} {self.compare(subject, tests[1])}"

    def condition(self, subject: str, feature: Feature, region: Region) -> str:
        found = self.alternatives(subject, feature, region)
        if region.missing and len(found) > 1:
            return ", or ".join(found[:-1]) + " (or missing)"
        return ", or ".join(found)

    def category(self, feature: Feature, code: int) -> str:
        return value_text((feature.categories or ())[code])

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return f"{subject} is {listed([self.category(feature, code) for code in codes], 'or')}"

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        names = [self.category(feature, code) for code in codes]
        return f"{subject} is {'neither' if codes[1:] else 'not'} {listed(names, 'nor')}"

    def conditions(
        self, inputs: Sequence[Feature], box: Box, title: Callable[[str], str]
    ) -> list[str]:
        return [
            self.condition(title(inputs[at].name), inputs[at], region)
            for at, region in box.items()
            if region != inputs[at].domain
        ]


class Plain(Brief):
    """For sentences."""

    SIGNS = {  # noqa: RUF012
        "<": "is below",
        "<=": "is at most",
        ">": "is above",
        ">=": "is at least",
        "==": "is",
    }

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        if len(tests) < 2:
            return super().between(subject, tests)
        op, high = self.shortened(tests[1])
        upper = f"{self.SIGNS[op].removeprefix('is ')} {self.number(high)}"
        return f"{self.compare(subject, tests[0])} and {upper}"


class Exact(Plain):
    """For a sentence whose numbers have been tried as they stand."""

    def shortened(self, comparison: Comparison) -> Comparison:
        return comparison
