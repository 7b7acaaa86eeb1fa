"""A condition's syntax to the values of one input that meet it."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any

from lark import Tree as Syntax

from rulec.errors import RulecError, unknown
from rulec.formats.model_reader import category_codes
from rulec.formats.parser import ColumnError, Word, at, parse, plain
from rulec.ir import Categories, Feature, Numbers, Region
from rulec.ir.region import above, below
from rulec.passes.unread import NOT_LISTED


class Conditions:
    """Reads conditions over the inputs and the named numbers that are declared so far."""

    def __init__(self) -> None:
        self.inputs: list[Feature] = []
        self.places: dict[str, int] = {}
        self.numbers: dict[str, float] = {}
        self.unlisted: dict[str, dict[str, None]] = {}
        """By input: the categories that conditions name, and that its declaration leaves open."""
        self._known: dict[str, tuple[int, Region, bool]] = {}

    def read(self, text: str) -> tuple[int, Region, bool]:
        """The input, its values that pass, and whether an `or` stands outside brackets."""
        if (known := self._known.get(text)) is None:
            first, *others = parse(text, "condition")
            index, region = self._test(first)
            for other in others:
                region |= self._alternative(index, other)
            bare = bool(others) and not text.startswith("(")
            known = self._known[text] = index, region & self.inputs[index].domain, bare
        return known

    def _alternative(self, index: int, test: Syntax[Any] | str) -> Region:
        if isinstance(test, str):
            return _missing(self.inputs[index])
        other, region = self._test(test)
        if other != index:
            column = next(each.column for each in test.children if isinstance(each, Word))
            raise ColumnError("`or` joins tests of one input; write a second rule", column)
        return region

    def _test(self, test: Syntax[Any]) -> tuple[int, Region]:
        parts: list[Any] = test.children
        name = parts[2 if test.data == "between" else 0]
        if not isinstance(name, Word):
            raise RulecError("write the input first, as in Age >= 21, or a range 21 <= Age < 65")
        if (index := self.places.get(name.text)) is None:
            raise ColumnError(unknown("input", name.text, self.places), name.column)
        return index, self._region(self.inputs[index], test.data, parts)

    def _region(self, feature: Feature, kind: str, parts: list[Any]) -> Region:
        match kind, parts:
            case "presence", [_, "missing"]:
                return _missing(feature)
            case "presence", _:
                return self._membership(feature, [], negated=True)
            case "member", [_, negated, labels]:
                return self._membership(feature, labels, negated=bool(negated))
            case "compare", [_, "=" | "==" | "!=" as op, label]:
                return self._membership(feature, [label], negated=op == "!=")
            case _ if feature.categories is not None:
                raise RulecError(
                    f"{feature.name!r} is a category; test it with =, !=, in or not in"
                )
            case "compare", [_, op, value]:
                return self._half_line(op, value)
            case "between", [low, "<" | "<=" as first, _, "<" | "<=" as second, high]:
                return self._half_line(first.replace("<", ">"), low) & self._half_line(second, high)
        raise RulecError("write a range as low < input <= high")

    def _half_line(self, op: str, bound: Any) -> Numbers:
        value = number(bound, self.numbers)
        if op in ("<", "<="):
            return Numbers(((-math.inf, value if op == "<=" else below(value)),))
        return Numbers(((value if op == ">=" else above(value), math.inf),))

    def _membership(self, feature: Feature, labels: Sequence[Any], *, negated: bool) -> Region:
        if NOT_LISTED in feature.codes:
            texts = [each for each in map(plain, labels) if isinstance(each, str)]
            if new := dict.fromkeys(each for each in texts if each not in feature.codes):
                self.unlisted.setdefault(feature.name, {}).update(new)
                return feature.domain  # The table is read again, with these declared.
        if feature.categories is not None:
            for label in labels:
                if plain(label) not in feature.codes:
                    with at(label):
                        category_codes(feature, [plain(label)])
            codes = category_codes(feature, list(map(plain, labels)))
            present = frozenset(range(feature.unseen_code + (feature.unseen == "other")))
            return Categories(present - codes if negated else codes)
        values = [number(label, self.numbers) for label in labels]
        listed = reduce(or_, (Numbers(((value, value),)) for value in values), Numbers(()))
        return Numbers((~listed).spans) if negated else listed


def number(value: Any, named: Mapping[str, float]) -> float:
    if not isinstance(value, Word):
        return float(value)
    if value.text not in named:
        cause = f"expected a number, found {value.text!r}"
        raise ColumnError(unknown("number", value.text, named) if named else cause, value.column)
    return named[value.text]


def _missing(feature: Feature) -> Region:
    if feature.categories is None:
        return Numbers((), missing=True)
    return Categories(frozenset({feature.unseen_code} if feature.unseen == "missing" else ()), True)
