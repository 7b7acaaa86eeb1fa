"""A model's inputs as columns of a query, and its trees as CASE expressions over them."""

import math
from collections.abc import Callable, Mapping, Sequence

from rulec.ir import Expr, Leaf, Model, Region, Tree
from rulec.ir.formula import names_in
from rulec.layouts.branches import nest
from rulec.layouts.tabulate import leaf_summary
from rulec.targets.sql.inputs import checked, readers
from rulec.targets.sql.notation import SqlNotation
from rulec.targets.sql.stages import Pipeline, Term, Value, plain

MAX_ELEMENTS = 512
"""The longest array of constants. PostgreSQL walks one of text from its start."""


class Cases:
    """For a prepared model. `columns` holds each feature's SQL."""

    def __init__(
        self, model: Model, notation: SqlNotation, pipeline: Pipeline, columns: Sequence[str]
    ) -> None:
        self.model, self.notation, self.pipeline = model, notation, pipeline
        dialect, tree = notation.dialect, model.single_tree
        is_light = tree is not None and len(model.sums) == 1 and self.has_arrays_for(tree)
        self.needs_fences = not is_light or bool(model.derived)
        """Whether inlining the stages would compute much again."""
        self.inputs: dict[str, str] = {}
        self._with_nan: dict[str, str] = {}
        """Inputs in which NaN is left as it is. Without fences, each test would replace it anew."""
        keeps_nan = dialect.nan_is_largest and not self.needs_fences
        for index, reader in enumerate(readers(model, dialect)):
            if index in model.used_inputs:
                feature, column = model.features[index], columns[index]
                sql = checked(reader, feature, dialect).format(column)
                self.inputs[feature.name] = pipeline.read(feature.name, sql)
                if keeps_nan and reader == dialect.read_number and not feature.categories:
                    self._with_nan[feature.name] = f"CAST({column} AS {dialect.double_type})"
        for name, value in model.derived:
            self.inputs[name] = self.define(name, value, self.inputs, dialect.as_double)

    def has_arrays_for(self, tree: Tree) -> bool:
        """Whether its leaves' values can be looked up in an array."""
        return bool(self.notation.dialect.element) and len(tree.leaves) <= MAX_ELEMENTS

    def define(self, name: str, value: Expr, scope: Mapping[str, str], frame: str = "{0}") -> str:
        reads = [scope[each] for each in names_in([value])]
        sql = frame.format(self.notation.formula(value, scope))
        return self.pipeline.add(name, [plain(sql)], reads)

    def case(self, tree: Tree, outcome: Callable[[int, Leaf], Value], reads: set[str]) -> Term:
        """Adds the columns that it tests to `reads`."""

        def condition(index: int, region: Region) -> str:
            feature = self.model.inputs[index]
            name, subject = feature.name, self.inputs[feature.name]
            if name in self._with_nan and (
                feature.required or region.missing == (math.inf in region)
            ):
                subject = self.pipeline.read(f"{name}_or_nan", self._with_nan[name])
            reads.add(subject)
            return self.notation.condition(subject, feature, region)

        return nest(tree, self.model.inputs, condition, outcome, self.notation.suits_else)

    def find_leaf(self, tree: Tree, after: Sequence[str] = ()) -> str:
        """A column with the number of each row's leaf, from 1."""
        nodes = [index for index, node in enumerate(tree.nodes) if isinstance(node, Leaf)]
        numbers = {node: str(number) for number, node in enumerate(nodes, start=1)}

        def outcome(node: int, leaf: Leaf) -> Value:
            summary = leaf_summary(self.model, leaf) if self.model.single_tree else ""
            return Value(numbers[node], self.notation.comment(summary))

        reads: set[str] = set()
        return self.pipeline.add("leaf", [self.case(tree, outcome, reads)], reads, after=after)
