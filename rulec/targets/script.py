"""A model as plain functions, for any language that has text, doubles and `if`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulec.formats.names import Names, snake
from rulec.formats.notation import Comparison, Notation
from rulec.ir import Call, Expr, Feature, Label, Leaf, Model, Name, Numbers, Region, Tree
from rulec.ir.formula import needed, operations
from rulec.layouts.branches import Choice, nest
from rulec.layouts.tabulate import prepare

_LONGEST_CHAIN = 100


class ScriptNotation(Notation, ABC):
    """A text category is itself. A missing value of either kind is NaN."""

    RESOLVES_UNSEEN = False
    NOT: str
    ARM: str
    """A conditional expression, up to what it gives otherwise."""

    @abstractmethod
    def label(self, value: Label) -> str: ...

    def number(self, value: float) -> str:
        return repr(value)

    def function(self, op: str, args: Sequence[str]) -> str:
        if op != "if":
            return super().function(op, args)
        arms = zip(args[:-1:2], args[1::2], strict=True)
        return f"({''.join(self.ARM.format(test=t, value=v) for t, v in arms)}{args[-1]})"

    def condition(self, subject: str, feature: Feature, region: Region) -> str:
        """NaN fails every comparison, so one test, negated, lets it through."""
        if isinstance(region, Numbers) and region.missing and len(region.spans) == 1:
            rest = ~region
            if len(rest.spans) == 1:
                return self.NOT.format(super().condition(subject, feature, rest))
        return super().condition(subject, feature, region)

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        return self.AND.join(self.compare(subject, t) for t in tests) or self.is_present(subject)

    def category(self, feature: Feature, code: int) -> str:
        if feature.is_text:
            return self.label((feature.categories or ())[code])
        return self.number(feature.category_numbers[code])


class Input(NamedTuple):
    variable: str
    place: int
    feature: Feature
    formula: str | None
    """None for a feature, which is read from the row."""


class TreeFunction(NamedTuple):
    name: str
    parameters: list[str]
    body: Choice[list[str]]
    """Each leaf has a value for each of `sums`."""
    sums: list[str]

    @property
    def is_shallow(self) -> bool:
        """Whether it can be one `if ... else if` statement, which compilers recurse on."""

        def chain(choice: Choice[list[str]]) -> int:
            return len(choice.arms) + max((chain(then) for _, then in choice.arms), default=0)

        return chain(self.body) <= _LONGEST_CHAIN


class Result(NamedTuple):
    steps: list[tuple[str, str]]
    """Variables to compute first."""
    values: list[str]


class Script:
    """What a template needs. A single tree's function also gives the rule, as its last sum."""

    def __init__(self, model: Model, notation: ScriptNotation) -> None:
        self.model, self.notation = prepare(model), notation
        model, names = self.model, Names()
        self.variables = {
            each.name: names.claim(f"x_{snake(each.name, at)}")
            for at, each in enumerate(model.inputs)
        }
        formulas = {name: notation.formula(value, self.variables) for name, value in model.derived}
        self.inputs = [
            Input(self.variables[each.name], at, each, formulas.get(each.name))
            for at, each in enumerate(model.inputs)
            if at in model.used_inputs or each.name in formulas
        ]
        self.sums = {name: f"s{place}" for place, name in enumerate(model.sums)}
        self.starts = [notation.number(b) for each in model.ensembles for b in each.base]
        self.trees: list[TreeFunction] = []
        for ensemble in model.ensembles:
            self.trees += [
                self._function(number, tree, [self.sums[name] for name in ensemble.sums])
                for number, tree in enumerate(ensemble.trees, len(self.trees) + 1)
            ]

    @property
    def underscored(self) -> list[str]:
        """The names that a row may spell with spaces, which LightGBM turns into underscores."""
        return [e.feature.name for e in self.inputs if not e.formula and "_" in e.feature.name]

    @property
    def refusals(self) -> list[str]:
        """The conditions under which there is no answer."""
        return self.notation.refusals(self.model.features, self.variables)

    @property
    def operations(self) -> set[str]:
        """Those that the code uses, so that it needs no helper for the others."""
        model = self.model
        exprs = [*model.predictions, *model.probabilities, *model.scores]
        exprs += [each.value for each in model.derived] + ([model.rule.value] if model.rule else [])
        return operations(model.formulas, exprs) | {model.precision}

    def result(self, exprs: Sequence[Expr]) -> Result:
        names, steps = dict(self.sums), list[tuple[str, str]]()
        for name, value in needed(self.model.formulas, exprs):
            steps.append((f"v{len(steps)}", self.notation.formula(value, names)))
            names[name] = steps[-1][0]
        return Result(steps, [self.notation.formula(each, names) for each in exprs])

    def _function(self, number: int, tree: Tree, sums: list[str]) -> TreeFunction:
        inputs, notation, read = self.model.inputs, self.notation, dict[str, None]()

        def variable(index: int) -> str:
            read[name := self.variables[inputs[index].name]] = None
            return name

        def condition(index: int, region: Region) -> str:
            return notation.condition(variable(index), inputs[index], region)

        def outcome(_: int, leaf: Leaf) -> list[str]:
            values = list(map(notation.number, leaf.values))
            if leaf.linear:
                return [self._linear(leaf, variable)]
            return [*values, notation.label(leaf.id or "")] if self.model.single_tree else values

        body = nest(tree, inputs, condition, outcome)
        return TreeFunction(f"tree{number}", [*read], body, sums)

    def _linear(self, leaf: Leaf, variable: Callable[[int], str]) -> str:
        assert leaf.linear
        notation, (constant, terms) = self.notation, leaf.linear
        names = {variable(index): variable(index) for index, _ in terms}
        total = Call("+", (constant, *(weight * Name(variable(at)) for at, weight in terms)))
        missing, plain = notation.OR.join(map(notation.is_missing, names)), leaf.values[0]
        return notation.function(
            "if", [missing, notation.number(plain), notation.formula(total, names)]
        )
