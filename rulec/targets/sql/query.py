"""A model's results as the columns of one SELECT."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from rulec.ir import Call, Expr, Label, Leaf, Model, Name, Output, Tree
from rulec.ir.formula import names_in
from rulec.layouts.branches import Choice
from rulec.passes.simplify import map_leaves, merge_leaves
from rulec.passes.unread import is_unlisted
from rulec.targets.sql.cases import MAX_ELEMENTS, Cases
from rulec.targets.sql.notation import SqlNotation
from rulec.targets.sql.stages import Column, Pipeline, Term, Value, plain
from rulec.targets.sql.sums import Sums

_LOOKUP_ARMS = 24
"""A longer list of leaves is searched in ranges."""
_FEW_VALUES = 3
"""For up to this many to a leaf, walking a tree again costs less than looking them up by CASE."""


class Query:
    """Adds the stages for a prepared model to `pipeline`. `columns` holds each feature's SQL."""

    def __init__(
        self, model: Model, notation: SqlNotation, pipeline: Pipeline, columns: Sequence[str]
    ) -> None:
        self.model, self.notation, self.tree = model, notation, model.single_tree
        self.cases = cases = Cases(model, notation, pipeline, columns)
        guarded = [cases.inputs[each.name] for each in model.features if each.is_guarded]
        arms = [(test, plain("1")) for test in notation.refusals(model.features, cases.inputs)]
        self.refused = pipeline.add("refused", [Choice(arms, Value("0"))], guarded) if arms else ""
        self.values: dict[str, str] = {}
        for ensemble in () if self.tree else model.ensembles:
            self.values |= Sums(cases).add_up(ensemble)
        for name, value in model.formulas:
            self.values[name] = cases.define(name, value, self.values)

    def number(self, name: str, expr: Expr) -> Column:
        if self.tree:
            return self._by_leaf(name, self.leaf_values(expr))
        return self._result(name, plain(self.notation.formula(expr, self.values)), expr)

    def prediction(self, name: str, output: Output) -> Column:
        if not output.classes:
            return self.number(name, output.value)
        if self.tree:
            places = self.leaf_values(output.value)
            return self._by_leaf(name, [output.classes[int(at)] for at in places])
        labels = [self.notation.label(each) for each in output.classes]
        return self._result(name, self._label(output.value, labels), output.value)

    def rule_id(self, name: str) -> Column:
        if self.model.rule:
            return self.prediction(name, self.model.rule)
        assert self.tree
        return self._by_leaf(name, [leaf.id or "" for leaf in self.tree.leaves])

    def outside(self, name: str, ranges: Mapping[int, tuple[float, float]]) -> Column:
        """1 if a number is outside its range, or a category is unseen; else 0."""
        notation, tests = self.notation, {}
        for index, feature in enumerate(self.model.features):
            subject = None if is_unlisted(feature) else self.cases.inputs.get(feature.name)
            if subject and feature.categories:
                tests[subject] = notation.none_of(subject, feature, range(feature.unseen_code))
            elif subject and index in ranges:
                low, high = map(notation.cut, ranges[index])
                tests[subject] = f"{subject} NOT BETWEEN {low} AND {high}"
        return Column(name, [Choice([(t, plain("1")) for t in tests.values()], Value("0"))], tests)

    @cached_property
    def _leaf(self) -> str:
        assert self.tree
        return self.cases.find_leaf(self.tree)

    def _label(self, expr: Expr, labels: Sequence[str]) -> Term:
        """`expr`, a class's position, with the class in its place."""
        if isinstance(expr, float):
            return plain(labels[int(expr)])
        if isinstance(expr, Call) and expr.op == "if":
            pairs = zip(expr.args[:-1:2], expr.args[1::2], strict=True)
            arms = [
                (self.notation.formula(t, self.values), self._label(v, labels)) for t, v in pairs
            ]
            rest = self._label(expr.args[-1], labels)
            return Choice(arms + rest.arms, rest.otherwise)
        position = self.notation.formula(expr, self.values)
        arms = [(f"{position} = {place}", plain(each)) for place, each in enumerate(labels[:-1])]
        return Choice(arms, Value(labels[-1]))

    def leaf_values(self, expr: Expr) -> list[float]:
        assert isinstance(expr, Name) and self.tree
        place = self.model.sums.index(expr.name)
        return [leaf.values[place] for leaf in self.tree.leaves]

    def _by_leaf(self, name: str, labels: Sequence[Label]) -> Column:
        assert self.tree
        if self.cases.has_arrays_for(self.tree):
            element = plain(self.notation.element(labels, self._leaf))
            return self._guarded(name, element, [self._leaf])
        values = map(self.notation.label, labels)
        is_middling = _LOOKUP_ARMS < len(self.tree.leaves) <= MAX_ELEMENTS
        if is_middling and len(self.model.sums) <= _FEW_VALUES:
            reads: set[str] = set()
            tree, spelled = _with_values(self.tree, values)
            term = self.cases.case(tree, lambda _, leaf: Value(spelled[int(leaf.values[0])]), reads)
            return self._guarded(name, term, list(reads))
        return self._guarded(name, self._lookup(list(enumerate(values, start=1))), [self._leaf])

    def _lookup(self, entries: Sequence[tuple[int, str]]) -> Term:
        if len(entries) > _LOOKUP_ARMS and len({value for _, value in entries}) > 1:
            size = -(-len(entries) // 4)
            *parts, last = [entries[start : start + size] for start in range(0, len(entries), size)]
            arms = [(f"{self._leaf} <= {part[-1][0]}", self._lookup(part)) for part in parts]
            rest = self._lookup(last)
            return Choice(arms + rest.arms, rest.otherwise)
        leaves: dict[str, list[str]] = {}
        for number, value in entries:
            leaves.setdefault(value, []).append(str(number))
        *listed, (otherwise, _) = leaves.items()
        arms = [(self.notation.among(self._leaf, each), plain(value)) for value, each in listed]
        return Choice(arms, Value(otherwise))

    def _result(self, name: str, term: Term, expr: Expr) -> Column:
        return self._guarded(name, term, [self.values[each] for each in names_in([expr])])

    def _guarded(self, name: str, term: Term, reads: list[str]) -> Column:
        if not self.refused:
            return Column(name, [term], reads)
        arms = [(f"{self.refused} = 1", plain("NULL")), *term.arms]
        return Column(name, [Choice(arms, term.otherwise)], [*reads, self.refused])


def _with_values(tree: Tree, values: Iterable[str]) -> tuple[Tree, list[str]]:
    """The tree cut back to what tells `values` apart. Its leaves hold places in the list."""
    places: dict[str, int] = {}
    leaves = (Leaf((float(places.setdefault(each, len(places))),)) for each in values)
    return merge_leaves(map_leaves(tree, lambda _: next(leaves))), list(places)
