"""What the converters of one import build together, and how it becomes a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate.source import Source
from rulec.formats.names import Names
from rulec.formats.rules.document import Document
from rulec.importers.folding.columns import Column, Inputs, Table
from rulec.importers.folding.fold import Folding
from rulec.importers.offsets import TAKES_NO_OFFSET, Offsets
from rulec.ir import Ensemble, Expr, Formula, Model, Name, Output, Precision, Tree, validate
from rulec.ir.formula import needed
from rulec.passes.flatten import Floats


@dataclass(frozen=True)
class Imported:
    model: Model
    source: Source | None = None
    live: bool = False
    """Whether the source is an object in memory, so that the reading can be checked at once.

    A file that rulec parses itself is given to its library only by `verify`, because the libraries'
    own parsers crash the process on a damaged file.
    """
    document: Document | None = None
    """For a rule table, how it is written."""
    taken_for_numbers: frozenset[str] = frozenset()
    """The features whose categories are digits, where nothing told whether they were text."""
    named_by_data: frozenset[str] = frozenset()
    """The features whose categories the model lacked, so that they were read from the rows."""


class Replies(NamedTuple):
    """What a library gives for some rows, in its own shapes."""

    predictions: Any
    probabilities: Any
    scores: Any


@dataclass(frozen=True)
class Head:
    """An estimator's results, as formulas over the sums."""

    outputs: tuple[Output, ...]
    scores: tuple[Expr, ...]
    raw: Callable[[Any], Any] | None
    """Asks the library for the raw scores, given the estimator's own input."""
    single: bool = False
    """Whether the library gives these results as float32."""
    stand_in: Any = None
    """An object with `predict` and `predict_proba`, if the estimator's own mean something else."""
    with_offsets: Callable[[Any, Floats], Replies] | None = None
    """Asks the library about the estimator's own input, with a column of offsets for each score."""


Convert = Callable[[Any, Table, "Assembly"], Head]


class Assembly:
    def __init__(
        self,
        convert: Convert,
        data: pd.DataFrame | None,
        dtypes: Mapping[str, str],
        offsets: Sequence[str],
    ) -> None:
        self.inputs, self.data = Inputs(data, dtypes), data
        self.offsets = Offsets(offsets, self.inputs)
        self.named_by_data: set[str] = set()
        self.taken_for_numbers: set[str] = set()
        self.formulas: list[Formula] = []
        self.libraries: dict[str, None] = {}
        self.precision: Precision | None = None
        self._convert, self._names = convert, Names()
        self._ensembles: list[tuple[Ensemble, Sequence[Column]]] = []

    def convert(self, estimator: Any, table: Table) -> Head:
        """Add an estimator that another one wraps."""
        return self._convert(estimator, table, self)

    def add(
        self,
        trees: Sequence[Tree],
        columns: Sequence[Column],
        base: Sequence[float],
        precision: Precision = "float64",
    ) -> list[Expr]:
        """Add trees with two-way splits on `columns`, and give their sums."""
        if precision != (self.precision or precision):
            raise RulecError("mixes float32 and float64 sums; compile its models one by one")
        self.precision, sums = precision, tuple(self._names.claim("raw") for _ in base)
        self._ensembles.append((Ensemble(sums, tuple(map(float, base)), tuple(trees)), columns))
        return list(map(Name, sums))

    def let(self, name: str, value: Expr) -> Name:
        self.formulas.append(Formula(self._names.claim(name), value))
        return Name(self.formulas[-1].name)

    def reach(self, name: str) -> tuple[float, float] | None:
        """The least and greatest value of a sum, if its leaves are plain."""
        (ensemble,) = (each for each, _ in self._ensembles if name in each.sums)
        place, leaves = ensemble.sums.index(name), [tree.leaves for tree in ensemble.trees]
        if any(leaf.linear for each in leaves for leaf in each):
            return None
        low = high = ensemble.base[place]
        for values in ([leaf.values[place] for leaf in each] for each in leaves):
            low, high = low + min(values), high + max(values)
        return low, high

    def finish(self, head: Head) -> tuple[Model, Folding]:
        if self.offsets.names and not head.with_offsets:
            raise RulecError(TAKES_NO_OFFSET)
        self.inputs.raws += self.offsets.extra.values()
        forests = [(ensemble.trees, columns) for ensemble, columns in self._ensembles]
        folding = Folding(self.inputs, forests)
        ensembles = [
            replace(ensemble, trees=folding.trees(ensemble.trees, columns))
            for ensemble, columns in self._ensembles
        ]
        names = Names()
        outputs = tuple(replace(each, name=names.claim(each.name)) for each in head.outputs)
        # A feature that no tree reads may hold anything.
        lenient = tuple(
            replace(each, required=False, unseen="missing") for each in folding.features
        )
        model = Model(lenient, tuple(ensembles), outputs, head.scores)
        used, results = model.used_inputs, model.results
        model = replace(
            model,
            features=tuple(f if i in used else lenient[i] for i, f in enumerate(folding.features)),
            formulas=needed(self.formulas, results),
            precision=self.precision or "float64",
        )
        return validate(model), folding
