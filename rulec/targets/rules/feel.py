"""Names, literals and unary tests in FEEL, the expression language of DMN 1.3."""

import re
from collections.abc import Sequence
from decimal import Decimal

from rulec.formats.names import Names, snake
from rulec.formats.notation import Comparison, comparisons
from rulec.ir import Categories, Feature, Label, Numbers, Region

_KEYWORDS = frozenset(
    """and between else every external false for function if in instance not null of or
    return satisfies some then true""".split()
)
_ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
_ESCAPED = re.compile(r'["\\\x00-\x1f\ud800-\udfff\ufffe\uffff]')
"""What a FEEL string or an XML file cannot hold as it is."""


def is_name(text: str) -> bool:
    """FEEL also allows spaces and some signs in a name, but Camunda does not."""
    known = all(c.isascii() or (c.isalpha() and "\xc0" <= c <= "\ufdcf") for c in text)
    return known and text.isidentifier() and text not in _KEYWORDS


def names(wanted: Sequence[str], stem: str) -> list[str]:
    """Each of `wanted` that is a name, and a new one for each that is not."""
    taken = Names(filter(is_name, wanted))

    def made(text: str, number: int) -> str:
        plain = snake(re.sub(r"_-(?=\d)", "_minus_", text), number)
        return taken.claim(plain if is_name(plain) else f"{stem}_{plain}")

    return [text if is_name(text) else made(text, n) for n, text in enumerate(wanted, start=1)]


def type_of(values: Sequence[Label] | None) -> str:
    """The type of some categories or classes. Without any, a number."""
    if values and all(isinstance(each, bool) for each in values):
        return "boolean"
    if values and any(isinstance(each, str) for each in values):
        return "string" if all(isinstance(each, str) for each in values) else "Any"
    return "number"


def number(value: float) -> str:
    """The shortest decimal that reads back as `value`. These are in the order of the doubles."""
    return format(Decimal(repr(value + 0)), "f").removesuffix(".0")


def string(text: str) -> str:
    escaped = _ESCAPED.sub(lambda found: _ESCAPES.get(found[0], rf"\u{ord(found[0]):04X}"), text)
    return f'"{escaped}"'


def literal(value: Label, kind: str) -> str:
    if isinstance(value, str):
        return string(value)
    return str(value).lower() if isinstance(value, bool) and kind != "number" else number(value)


def cells(feature: Feature, region: Region) -> list[str]:
    """Unary tests, of which exactly one passes each value in `region` that has an answer.

    One would always do. There are more where pyDMNrules misreads that one.
    """
    if isinstance(region, Numbers):
        return _numbers(region & feature.domain)
    return _categories(feature, region & feature.domain)


def _numbers(region: Numbers) -> list[str]:
    """An interval stands alone, since pyDMNrules never matches one in a list."""
    if not (~region).spans:
        return ["-" if region.missing else "not(null)"]
    spans = list(map(comparisons, region.spans))
    intervals = [_interval(*each) for each in spans if len(each) == 2]
    rest = [_compare(*each) for each in spans if len(each) == 1]
    if region.missing:
        rest.append("null")
    return intervals + ([", ".join(rest)] if rest else [])


def _compare(comparison: Comparison) -> str:
    sign, value = comparison
    return number(value) if sign == "==" else f"{sign} {number(value)}"


def _interval(low: Comparison, high: Comparison) -> str:
    start, end = "[" if low[0] == ">=" else "(", "]" if high[0] == "<=" else ")"
    return f"{start}{number(low[1])}..{number(high[1])}{end}"


def _categories(feature: Feature, region: Categories) -> list[str]:
    """An unseen category can only pass `not(...)`, which null passes too unless it is listed."""
    unseen = region.missing if feature.unseen == "missing" else feature.unseen_code in region.codes
    listed = [each for each, code in feature.codes.items() if (code in region.codes) != unseen]
    null = ["null"] if region.missing != unseen else []
    kind = type_of(feature.categories)
    tests = [literal(each, kind) for each in _ordered(listed)]
    if not tests + null:
        return ["-"] * unseen
    if len(tests + null) == 1 or all(map(_is_plain, listed)) or (unseen and null):
        found = [", ".join(tests + null)]
    else:
        found = [f"[{', '.join(tests)}]", *null]  # Engines differ on a null in square brackets.
    return [f"not({each})" for each in found] if unseen else found


def _ordered(values: list[Label]) -> list[Label]:
    """pyDMNrules drops the quotes of a text that is part of an earlier one in its list."""
    texts = [each for each in values if isinstance(each, str)]
    joined = "\n".join(texts)
    nested = any(joined.count(text) > 1 for text in texts)
    return sorted(values, key=lambda each: len(str(each))) if nested else values


def _is_plain(value: Label) -> bool:
    """Whether pyDMNrules reads it rightly in a list without brackets, which it splits as CSV."""
    if not isinstance(value, str):
        return True
    return (
        bool(value) and value == value.strip() and not (_ESCAPED.search(value) or "null" in value)
    )
