"""Regions: sets of values that one input may take."""

from __future__ import annotations

import math
from dataclasses import dataclass

Span = tuple[float, float]
"""The doubles from the first to the second, both included."""


def above(value: float) -> float:
    """The next double up."""
    return math.nextafter(value, math.inf)


def below(value: float) -> float:
    """The next double down."""
    return math.nextafter(value, -math.inf)


@dataclass(frozen=True, slots=True)
class Numbers:
    """Ascending spans that do not touch, and perhaps the missing value."""

    spans: tuple[Span, ...]
    missing: bool = False

    def __bool__(self) -> bool:
        return bool(self.spans) or self.missing

    def __contains__(self, value: float) -> bool:
        if math.isnan(value):
            return self.missing
        return any(low <= value <= high for low, high in self.spans)

    def __and__(self, other: Region) -> Numbers:
        assert isinstance(other, Numbers)
        spans = [
            (max(low, other_low), min(high, other_high))
            for low, high in self.spans
            for other_low, other_high in other.spans
            if low <= other_high and other_low <= high
        ]
        return Numbers(tuple(spans), self.missing and other.missing)

    def __or__(self, other: Region) -> Numbers:
        assert isinstance(other, Numbers)
        spans: list[Span] = []
        for low, high in sorted(self.spans + other.spans):
            if spans and low <= above(spans[-1][1]):
                spans[-1] = (spans[-1][0], max(spans[-1][1], high))
            else:
                spans.append((low, high))
        return Numbers(tuple(spans), self.missing or other.missing)

    def cuts(self) -> list[float]:
        """Each `t` where `x <= t` tells a member from its neighbour that is not."""
        return [
            cut
            for low, high in self.spans
            for cut, end in ((below(low), low == -math.inf), (high, high == math.inf))
            if not end
        ]


@dataclass(frozen=True, slots=True)
class Categories:
    """Category codes, and perhaps the missing value. The code after the last means unseen."""

    codes: frozenset[int]
    missing: bool = False

    def __bool__(self) -> bool:
        return bool(self.codes) or self.missing

    def __contains__(self, value: float) -> bool:
        return self.missing if math.isnan(value) else value in self.codes

    def __and__(self, other: Region) -> Categories:
        assert isinstance(other, Categories)
        return Categories(self.codes & other.codes, self.missing and other.missing)

    def __or__(self, other: Region) -> Categories:
        assert isinstance(other, Categories)
        return Categories(self.codes | other.codes, self.missing or other.missing)

    @property
    def spans(self) -> tuple[Span, ...]:
        """The runs of consecutive codes."""
        ordered = sorted(self.codes)
        firsts = [code for code in ordered if code - 1 not in self.codes]
        lasts = [code for code in ordered if code + 1 not in self.codes]
        return tuple(zip(firsts, lasts, strict=True))


Region = Numbers | Categories
