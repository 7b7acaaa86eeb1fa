"""An ensemble's sums as running totals, a few trees to a stage, in the model's own precision."""

import math
from collections.abc import Sequence

from rulec.ir import Call, Ensemble, Leaf, Name, Tree
from rulec.passes.simplify import separate_sums
from rulec.targets.sql.cases import Cases
from rulec.targets.sql.stages import Term, Value, count_operands, plain

_MAX_TERMS = 250
"""No engine adds up much more in one expression."""


class Sums:
    def __init__(self, cases: Cases) -> None:
        self.cases, self.notation, self.pipeline = cases, cases.notation, cases.pipeline
        self.dialect = dialect = cases.notation.dialect
        self.is_narrow = cases.model.precision == "float32"
        self.is_emulated = self.is_narrow and dialect.float32 is None
        narrow = dialect.float32 if self.is_narrow and dialect.float32 else "{0}"
        self.addend, self.step = (narrow, "{0}") if dialect.adds_float32 else ("{0}", narrow)
        """Formats for each number that is added, and for the total after it."""

    def add_up(self, ensemble: Ensemble) -> dict[str, str]:
        """The column of each sum."""
        if len(ensemble.trees) > 1 and all(map(self.cases.has_arrays_for, ensemble.trees)):
            return self._totals(ensemble)
        parts = map(self._totals, separate_sums(ensemble))
        return {name: column for part in parts for name, column in part.items()}

    def _totals(self, ensemble: Ensemble) -> dict[str, str]:
        """For several sums each tree is walked once, and each sum looks up its leaf."""
        trees, size = ensemble.trees, self._stage_size(ensemble.trees)
        totals, leaves = list(map(self._number, ensemble.base)), list[str]()
        for start in range(0, len(trees), size):
            group = trees[start : start + size]
            if len(totals) > 1:
                leaves = [self.cases.find_leaf(tree, after=leaves[:1]) for tree in group]
            for place, name in enumerate(ensemble.sums):
                reads = {*leaves, *totals[place : place + bool(start)]}
                if leaves:
                    terms = [
                        self._element(*each, place) for each in zip(group, leaves, strict=True)
                    ]
                else:
                    terms = [self._case(tree, reads) for tree in group]
                first = plain(self._carried(totals[place]) if start else totals[place])
                totals[place] = self.pipeline.add(name, [first, *terms], reads, step=self.step)
        pairs = zip(ensemble.sums, totals, strict=True)
        return {name: self._as_double(name, total) for name, total in pairs}

    def _stage_size(self, trees: Sequence[Tree]) -> int:
        """The number of trees in a stage.

        It is less than usual if they would not fit, and more where that keeps the stages to half
        of the engine's limit.
        """
        if self.is_emulated:
            return 1
        usual, limit = self.dialect.trees_per_stage, self.dialect.limits.get("stages")
        if room := self.pipeline.room:
            largest = max((count_operands(self._case(tree, set())) for tree in trees), default=1)
            return max(1, min(usual, room // (largest + 1)))
        most = _MAX_TERMS if self.step == "{0}" else _MAX_TERMS // 2
        return max(usual, min(math.ceil(2 * len(trees) / limit.most), most)) if limit else usual

    def _carried(self, total: str) -> str:
        if self.is_emulated:
            return self.notation.round_to_float32(total)
        return self.dialect.carry.format(total)

    def _as_double(self, name: str, total: str) -> str:
        if not self.is_narrow:
            return total
        wide = self._carried(total) if self.is_emulated else self.dialect.as_double.format(total)
        return self.pipeline.add(name, [plain(wide)], [total])

    def _number(self, value: float) -> str:
        return self.addend.format(self.notation.number(value))

    def _element(self, tree: Tree, leaf: str, place: int) -> Term:
        values = [each.values[place] for each in tree.leaves]
        return plain(self.addend.format(self.notation.element(values, leaf)))

    def _case(self, tree: Tree, reads: set[str]) -> Term:
        notation, inputs = self.notation, self.cases.inputs

        def outcome(_: int, leaf: Leaf) -> Value:
            value = self._number(leaf.values[0])
            if not leaf.linear:
                return Value(value)
            terms = [(self.cases.model.inputs[at].name, weight) for at, weight in leaf.linear.terms]
            reads.update(subjects := [inputs[name] for name, _ in terms])
            total = Call("+", (leaf.linear.constant, *(w * Name(name) for name, w in terms)))
            missing = notation.OR.join(map(notation.is_missing, subjects))
            linear = self._narrowed(notation.formula(total, inputs))
            return Value(notation.function("if", [missing, value, linear]))

        return self.cases.case(tree, outcome, reads)

    def _narrowed(self, value: str) -> str:
        """A computed double in the precision of the sums."""
        if not self.is_narrow:
            return value
        cast = self.dialect.float32
        return cast.format(value) if cast else self.notation.round_to_float32(value)
