"""What C and Java share: their expressions, and a plan of the model's code and tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rulec.formats.interface import Interface
from rulec.formats.names import Names, snake
from rulec.formats.notation import Comparison, Notation, label, word
from rulec.formats.words import visible
from rulec.ir import Categories, Expr, Feature, Model, Region
from rulec.ir.formula import needed
from rulec.layouts.branches import Choice, is_readable, nest
from rulec.layouts.tabulate import leaf_summary
from rulec.passes.arrange import codebook
from rulec.passes.flatten import Flat, Floats, flatten
from rulec.search.plan import Tables, plan_tables


class Constant(NamedTuple):
    name: str
    value: object
    comment: str = ""


class Block(NamedTuple):
    """Local constants to declare, and then the results that use them."""

    steps: list[Constant]
    results: list[str]


def comment(text: str) -> str:
    """`text`, made unable to end a comment or to form a trigraph or a Unicode escape."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=\\)(?=u)", " ", text)


def comment_on(text: str) -> str:
    """A user's sentence, on one line."""
    return comment(visible(text))


def wrapped(condition: str) -> str:
    """A long condition, with a line for each comparison."""
    return condition if len(condition) <= 90 else re.sub(r" (?=&& |\|\| )", "\n", condition)


def describe(feature: Feature) -> str:
    """A comment on an input."""
    kind = "number" if feature.categories is None else "category"
    if feature.categories and not feature.is_text:
        kind = "one of " + ", ".join(map(label, feature.categories[:12]))
        kind += ", ..." if len(feature.categories) > 12 else ""
    return comment(f"{word(feature.name)}: {kind}{', required' if feature.required else ''}")


class Constants:
    """The upper-case names of a model's inputs, classes and categories."""

    def __init__(self, model: Model, prefix: str, reserved: Sequence[str]) -> None:
        names = Names(prefix + name for name in reserved)

        def claim(*parts: str) -> str:
            return names.claim(prefix + "_".join(parts).upper())

        stems = [snake(each.name, index) for index, each in enumerate(model.inputs)]
        self.inputs = [
            Constant(claim("feature", stem), index, describe(each))
            for index, (stem, each) in enumerate(zip(stems, model.inputs, strict=True))
        ]
        self.features = self.inputs[: len(model.features)]
        self.derived = self.inputs[len(model.features) :]
        self.classes = [
            Constant(claim("class", *owner, snake(each, place)), place, comment(label(each)))
            for output in model.outputs
            for owner in [[snake(output.name, "output")] if len(model.outputs) > 1 else []]
            for place, each in enumerate(output.classes)
        ]
        self.categories: dict[str, list[Constant]] = {}
        """By feature, in the order of its categories."""
        self.retired: dict[str, list[Constant]] = {}
        """The categories that only an earlier model knew. Their codes are now unseen values."""
        for stem, feature in zip(stems, model.inputs, strict=True):
            named = {}
            for place, (each, number) in enumerate(codebook(feature).items()):
                code = int(number) if feature.is_text else place
                remark = comment(label(each)) + ("" if each in feature.codes else ": retired")
                named[each] = Constant(claim("category", stem, snake(each, code)), code, remark)
            if feature.categories:
                self.categories[feature.name] = [named.pop(each) for each in feature.categories]
                self.retired[feature.name] = list(named.values())

    @property
    def public(self) -> dict[str, object]:
        """The places of features and classes, for a runner to check."""
        return {each.name: each.value for each in (*self.features, *self.classes)}


def class_remarks(interface: Interface | None, constants: Constants) -> list[str]:
    """Comments on classes that are retired, or whose labels could be taken for their indexes."""
    outputs = interface.outputs if interface else ()
    classes = [(each, each in output.retired) for output in outputs for each in output.classes]
    named = list(zip(constants.classes, classes, strict=False))
    remarks = []
    unlike = [(c, each) for c, (each, _) in named if not isinstance(each, str) and each != c.value]
    if unlike:
        constant, each = unlike[0]
        remarks += [
            "A prediction is a class's index, not its label: compare it with these constants.",
            f"The label {label(each)} has the index {constant.value}. "
            "A prediction of -1 is never a class: it means no answer.",
        ]
    return remarks + [
        f"{constant.name} is retired, and is never predicted."
        for constant, (_, is_retired) in named
        if is_retired
    ]


class CurlyNotation(Notation):
    AND, OR, EQUALS = " && ", " || ", "=="
    RESOLVES_UNSEEN = False
    IS_NAN: str
    TABLE_COST = 1.0

    def __init__(self, constants: Constants, functions: Mapping[str, str]) -> None:
        self.constants, self.FUNCTIONS = constants, functions

    def number(self, value: float) -> str:
        return repr(value)

    def function(self, op: str, args: Sequence[str]) -> str:
        if op == "if":
            arms = zip(args[:-1:2], args[1::2], strict=True)
            return "(" + "".join(f"{test} ? {value} : " for test, value in arms) + args[-1] + ")"
        if op in ("min", "max") and len(args) != 2:
            halves = args[: len(args) // 2], args[len(args) // 2 :]
            args = [half[0] if len(half) == 1 else self.function(op, half) for half in halves]
        return super().function(op, args)

    def alternatives(self, subject: str, feature: Feature, region: Region) -> list[str]:
        if (
            isinstance(region, Categories)
            and region.missing
            and self.lists_outside(feature, region)
        ):
            outside = sorted(set(range(feature.unseen_code)) - region.codes)
            return [self._differs(subject, feature, outside)]  # NaN differs from everything.
        return super().alternatives(subject, feature, region)

    def grouped(self, alternative: str) -> str:
        return f"({alternative})" if self.AND in alternative else alternative

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        return self.AND.join(self.compare(subject, t) for t in tests) or self.is_present(subject)

    def is_missing(self, subject: str, *, alone: bool = True) -> str:
        return self.IS_NAN.format(subject)

    def is_present(self, subject: str) -> str:
        return "!" + self.is_missing(subject)

    def category(self, feature: Feature, code: int) -> str:
        if feature.is_text:
            return self.constants.categories[feature.name][code].name
        return self.number(feature.category_numbers[code])

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return self.OR.join(f"{subject} == {self.category(feature, code)}" for code in codes)

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return self.is_present(subject) + self.AND + self._differs(subject, feature, codes)

    def _differs(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return self.AND.join(f"{subject} != {self.category(feature, code)}" for code in codes)


@dataclass(frozen=True)
class Plan:
    """A prepared model, arranged for a template. Rows are `x`, and the sums are `s`."""

    model: Model
    notation: CurlyNotation

    @cached_property
    def flat(self) -> Flat:
        return flatten(self.model)

    @cached_property
    def choice(self) -> Choice[Constant] | None:
        """A small single tree as branches, each ending in the number of its leaf."""
        model, tree = self.model, self.model.single_tree
        if tree is None or not self._fits_branches():
            return None
        numbers = {node: number for number, node in enumerate(self.flat.leaf_node.tolist())}
        return nest(
            tree,
            model.inputs,
            lambda i, region: wrapped(
                self.notation.condition(self._input(i), model.inputs[i], region)
            ),
            lambda node, leaf: Constant("", numbers[node], comment(leaf_summary(model, leaf))),
        )

    def _fits_branches(self) -> bool:
        listed = sum(self.model.inputs[index].unseen_code for index, _ in self.flat.regions)
        return is_readable(self.flat) and listed <= 400

    @cached_property
    def tables(self) -> Tables | None:
        if self.choice:
            return None
        keep_leaves = bool(self.model.single_tree or self.model.linear_inputs)
        return plan_tables(
            self.flat,
            self.model.inputs,
            keep_leaves=keep_leaves,
            table_cost=self.notation.TABLE_COST,
        )

    @property
    def leaf_values(self) -> Floats:
        return self.tables.values if self.tables else self.flat.values

    @cached_property
    def linear(self) -> dict[str, list[float]] | None:
        """The tables of linear leaves, with an entry for the leaf that fills up a group."""
        if not self.model.linear_inputs:
            return None
        first, constant, inputs, weights = (each.tolist() for each in self.flat.linear_terms())
        return {
            "first_term": [*first, first[-1]],
            "constant": [*constant, 0.0],
            "input": inputs,
            "weight": weights,
        }

    @cached_property
    def required(self) -> list[Constant]:
        pairs = zip(self.notation.constants.features, self.model.features, strict=True)
        return [constant for constant, feature in pairs if feature.required]

    @cached_property
    def closed(self) -> list[tuple[Constant, tuple[float, ...]]]:
        """The features that have no answer for an unseen category, with the values they know."""
        pairs = zip(self.notation.constants.features, self.model.features, strict=True)
        return [
            (constant, each.category_numbers) for constant, each in pairs if each.refuses_unseen
        ]

    @cached_property
    def derived(self) -> list[Constant]:
        names = {each.name: self._input(i) for i, each in enumerate(self.model.inputs)}
        return [
            Constant(names[name], self.notation.formula(value, names))
            for name, value in self.model.derived
        ]

    def block(self, results: Sequence[Expr], a_sum: str = "s[{}]") -> Block:
        """Steps as local constants."""
        names, steps, locals_ = self._sums(a_sum), [], Names()
        for name, value in needed(self.model.formulas, results):
            text = self.notation.formula(value, names)
            names[name] = locals_.claim(f"v_{snake(name)}")
            steps.append(Constant(names[name], text))
        return Block(steps, [self.notation.formula(result, names) for result in results])

    def spilled_block(self, results: Sequence[Expr]) -> Block:
        """All steps as further places in `s`, for formulas too long for one function."""
        names, steps = self._sums(), []
        for place, (name, value) in enumerate(self.model.formulas, start=self.flat.base.size):
            steps.append(Constant(f"s[{place}]", self.notation.formula(value, names)))
            names[name] = steps[-1].name
        return Block(steps, [self.notation.formula(result, names) for result in results])

    def _sums(self, a_sum: str = "s[{}]") -> dict[str, str]:
        return {name: a_sum.format(place) for name, place in self.flat.sum_place.items()}

    def _input(self, index: int) -> str:
        return f"x[{self.notation.constants.inputs[index].name}]"
