"""A rule table's text to a validated model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, cast

from lark import Tree as Syntax

from rulec.errors import RulecError, located, unknown
from rulec.formats.model_reader import category_codes
from rulec.formats.parser import Word, parse, plain
from rulec.formats.rules_tree import Rule, tree_of_rules
from rulec.ir import (
    Categories,
    Ensemble,
    Expr,
    Feature,
    Formula,
    Label,
    Leaf,
    Model,
    Name,
    Numbers,
    Output,
    Precision,
    Region,
    Unseen,
    validate,
)
from rulec.ir.region import above, below
from rulec.ir.validate import check_feature

VERSION = 1


def read_rules(text: str) -> Model:
    version, *lines = parse(text, "rules").children
    if (number := str(version.children[0])) != str(VERSION):
        raise RulecError(f"is rule format {number}, and this rulec reads {VERSION}; upgrade rulec")
    reader = _Reader()
    for line in lines:
        getattr(reader, f"read_{line.data}")(*line.children)
    return validate(reader.model())


@dataclass
class _Table:
    name: Word
    sums: tuple[str, ...] | None
    """None where the rules give outcomes, and do not add to sums."""
    rules: list[Rule] = field(default_factory=list)


class _Reader:
    """Has a `read_` method for each kind of line in the grammar."""

    def __init__(self) -> None:
        self.inputs: list[Feature] = []
        self.places: dict[str, int] = {}
        self.derived: list[Formula] = []
        self.outputs: list[Output] = []
        self.computed: set[bool] = set()
        self.formulas: list[Formula] = []
        self.scores: tuple[Expr, ...] = ()
        self.precision: Precision = "float64"
        self.bases: dict[tuple[str, ...], tuple[float, ...]] = {}
        self.tables: list[_Table] = []
        self.ids: dict[str, int] = {}
        self.shape: tuple[tuple[bool, ...], int] | None = None
        """Which outputs the rules give probabilities for, and how many scores they give."""

    def read_input(self, name: Word, kind: Any, optional: str | None, unseen: str | None) -> None:
        categories = tuple(map(plain, kind)) if isinstance(kind, list) else None
        if categories and not any(isinstance(each, str) for each in categories):
            categories = tuple(sorted(categories, key=float))
        policy = cast(Unseen, str(unseen or "missing"))
        with located(name.place):
            if self.derived:
                raise RulecError("declare every input before the derived inputs")
            self._declare(Feature(name.text, categories, not optional, policy))

    def read_derived(self, name: Word, value: Expr) -> None:
        with located(name.place):
            self._declare(Feature(name.text))
        self.derived.append(Formula(name.text, value))

    def _declare(self, feature: Feature) -> None:
        if feature.name in self.places:
            raise RulecError(f"the input {feature.name!r} is declared twice")
        check_feature(feature)
        self.places[feature.name] = len(self.inputs)
        self.inputs.append(feature)

    def read_output(
        self, name: Word, kind: Any, positive: Any, result: list[Any] | None, *notes: Any
    ) -> None:
        classes = tuple(map(plain, kind)) if isinstance(kind, list) else ()
        value, *pairs = result or [0.0]
        with located(name.place):
            if self.shape:
                raise RulecError("declare every output before the rules")
            chances = _by_class(classes, list(zip(pairs[::2], pairs[1::2], strict=True)))
        noted = {str(note.data): _noted(*note.children) for note in notes}
        self.outputs.append(Output(name.text, value, classes, chances, plain(positive), **noted))
        self.computed.add(result is not None)

    def read_precision(self, name: str) -> None:
        if name not in ("float64", "float32"):
            raise unknown("precision", str(name), ["float64", "float32"])
        self.precision = cast(Precision, str(name))

    def read_sum(self, names: list[Word], base: list[float]) -> None:
        if (sums := tuple(name.text for name in names)) in self.bases:
            raise RulecError(f"{names[0].place}: the sum is declared twice")
        self.bases[sums] = tuple(map(float, base))

    def read_definition(self, name: Word, value: Expr) -> None:
        self.formulas.append(Formula(name.text, value))

    def read_scores(self, *scores: Expr) -> None:
        self.scores += scores

    def read_table(self, name: Word, names: list[Word] | None) -> None:
        sums = tuple(each.text for each in names) if names else None
        if sums and sums not in self.bases:
            with located(name.place):
                raise unknown("sum", ", ".join(sums), map(", ".join, self.bases))
        self.tables.append(_Table(name, sums))

    def read_rule(self, name: Word, tests: list[Any], outcomes: list[Any], scores: Any) -> None:
        box: dict[int, Region] = {}
        for first, *others in tests:
            index, region = self._test(first)
            for other in others:
                region |= self._alternative(index, other)
            region &= box.get(index, self.inputs[index].domain)
            box[index] = region
        with located(name.place):
            if not self.tables:
                raise RulecError("a rule needs a line such as `table model: one match` above it")
            if (first_line := self.ids.setdefault(name.text, name.line)) != name.line:
                raise RulecError(f"the id {name.text} is already on line {first_line}")
            if not all(box.values()):
                raise RulecError(f"no row can meet the conditions of {name.text}")
            if sums := self.tables[-1].sums:
                leaf = Leaf(_addends(outcomes, scores, len(sums)))
            else:
                leaf = Leaf(self._outcome_values(outcomes, scores or []), id=name.text)
        self.tables[-1].rules.append(Rule(f"{name.text} (line {name.line})", box, leaf))

    def _alternative(self, index: int, test: Syntax[Any] | str) -> Region:
        if isinstance(test, str):
            return _missing(self.inputs[index])
        other, region = self._test(test)
        if other != index:
            place = next(each.place for each in test.children if isinstance(each, Word))
            raise RulecError(f"{place}: `or` joins tests of one input; write a second rule")
        return region

    def _test(self, test: Syntax[Any]) -> tuple[int, Region]:
        parts: list[Any] = test.children
        name = parts[2 if test.data == "between" else 0]
        try:
            if name.text not in self.places:
                raise unknown("input", name.text, self.places)
            index = self.places[name.text]
            return index, _region(self.inputs[index], test.data, parts)
        except RulecError as error:
            raise RulecError(f"{name.place}: {error}") from None

    def _outcome_values(self, outcomes: list[Any], scores: list[float]) -> tuple[float, ...]:
        """A leaf holds each output's value and probabilities, and then the scores."""
        if len(outcomes) != len(self.outputs):
            raise RulecError(f"gives {len(outcomes)} outcomes for {len(self.outputs)} outputs")
        values: list[Any] = []
        for output, (first, *chances) in zip(self.outputs, outcomes, strict=True):
            if not all(isinstance(chance, list) for chance in chances):
                raise RulecError("write a probability as p(class) = 0.5, and decimals with a point")
            values.append(_place(output.classes, first) if output.classes else _number(first))
            values += _by_class(output.classes, chances)
            if not all(0 <= chance <= 1 for _, chance in chances):
                raise RulecError("a probability must be between 0 and 1")
        shape = tuple(len(outcome) > 1 for outcome in outcomes), len(scores)
        if shape != (self.shape or shape):
            raise RulecError("give probabilities and scores in every rule, or in none")
        self.shape = shape
        return tuple(map(float, values + scores))

    def model(self) -> Model:
        if not (self.tables and self.outputs):
            raise RulecError("needs an `output` line, and a `table` line with rules below it")
        trees = []
        for table in self.tables:
            with located(f"line {table.name.line}: table {table.name.text}"):
                trees.append((table.sums, tree_of_rules(table.rules, self.inputs)))
        features = tuple(self.inputs[: len(self.inputs) - len(self.derived)])
        model = Model(features, (), tuple(self.outputs), self.scores, derived=tuple(self.derived))
        if self.shape is None and self.computed == {True}:
            ensembles = [
                Ensemble(sums, base, tuple(tree for owner, tree in trees if owner == sums))
                for sums, base in self.bases.items()
            ]
            formulas, precision = tuple(self.formulas), self.precision
            return replace(
                model, ensembles=tuple(ensembles), formulas=formulas, precision=precision
            )
        computes = self.bases or self.formulas or self.scores or self.computed != {False}
        if self.shape is None or len(trees) > 1 or computes:
            raise RulecError(
                "needs either one table whose rules give outcomes, "
                "or tables that add to sums and a formula for each output"
            )
        sums = tuple(f"v{place}" for place in range(len(self.tables[0].rules[0].leaf.values)))
        return _reading_leaves(
            model, Ensemble(sums, (0.0,) * len(sums), (trees[0][1],)), *self.shape
        )


def _reading_leaves(model: Model, table: Ensemble, chances: Sequence[bool], scores: int) -> Model:
    """Make the outputs of `model` read the values that `_outcome_values` lays out."""
    names = map(Name, table.sums)
    outputs = tuple(
        replace(
            output,
            value=next(names),
            probabilities=tuple(next(names) for _ in output.classes if has_chances),
        )
        for output, has_chances in zip(model.outputs, chances, strict=True)
    )
    model = replace(model, ensembles=(table,), outputs=outputs)
    return replace(model, scores=tuple(names) if scores else model.implied_scores)


def _noted(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_noted, value))
    return value.text if isinstance(value, Word) else float(value)


def _addends(outcomes: list[Any], scores: object, count: int) -> tuple[float, ...]:
    if scores or len(outcomes) > 1 or len(outcomes[0]) != count:
        raise RulecError(f"needs one number for each of the table's {count} sums")
    return tuple(map(_number, outcomes[0]))


def _number(value: Any) -> float:
    if not isinstance(value, int | float):
        raise RulecError(f"expected a number, found {plain(value)!r}")
    return float(value)


def _place(classes: Sequence[Label], label: Any) -> int:
    if plain(label) not in classes:
        raise unknown("class", plain(label), classes)
    return classes.index(plain(label))


def _by_class(classes: Sequence[Label], pairs: Sequence[Any]) -> tuple[Expr, ...]:
    """A probability for each class, zero unless given; or nothing if none is given."""
    given = {_place(classes, label): chance for label, chance in pairs}
    if len(given) < len(pairs):
        raise RulecError("gives a class's probability twice")
    return tuple(given.get(place, 0.0) for place in range(len(classes)) if given)


def _missing(feature: Feature) -> Region:
    if feature.categories is None:
        return Numbers((), missing=True)
    return Categories(frozenset({feature.unseen_code} if feature.unseen == "missing" else ()), True)


def _region(feature: Feature, kind: str, parts: list[Any]) -> Region:
    match kind, parts:
        case "presence", [_, "missing"]:
            return _missing(feature)
        case "presence", _:
            return _membership(feature, [], negated=True)
        case "member", [_, negated, labels]:
            return _membership(feature, labels, negated=bool(negated))
        case "compare", [_, "=" | "==" | "!=" as op, label]:
            return _membership(feature, [label], negated=op == "!=")
        case _ if feature.categories is not None:
            raise RulecError(f"{feature.name!r} is a category; test it with =, !=, in or not in")
        case "compare", [_, op, value]:
            return _half_line(op, _number(value))
        case "between", [low, "<" | "<=" as first, _, "<" | "<=" as second, high]:
            return _half_line(first.replace("<", ">"), float(low)) & _half_line(second, float(high))
    raise RulecError("write a range as low < input <= high")


def _half_line(op: str, value: float) -> Numbers:
    if op in ("<", "<="):
        return Numbers(((-math.inf, value if op == "<=" else below(value)),))
    return Numbers(((value if op == ">=" else above(value), math.inf),))


def _membership(feature: Feature, labels: Sequence[Any], *, negated: bool) -> Region:
    if feature.categories is not None:
        codes = category_codes(feature, list(map(plain, labels)))
        present = frozenset(range(feature.unseen_code + (feature.unseen == "other")))
        return Categories(present - codes if negated else codes)
    values = list(map(_number, labels))
    if not negated:
        return reduce(or_, (Numbers(((value, value),)) for value in values))
    region = Numbers(((-math.inf, math.inf),))
    for value in values:
        region &= _half_line("<", value) | _half_line(">", value)
    return region
