"""One kind of a model's results, as fast as it can be had. `Evaluator` is the plain reference."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np

from rulec.evaluate.evaluator import Evaluator
from rulec.evaluate.formulas import Scope
from rulec.ir import Expr, Formula
from rulec.ir.formula import needed
from rulec.passes.flatten import Floats
from rulec.search.blocks import Blocks
from rulec.search.heaps import Heaps
from rulec.search.ranks import rank
from rulec.search.walks import ValueWalks

Kind = Literal["predictions", "probabilities", "scores"]
_Adder = Callable[[Floats, Floats], None]

_WORTH_PLANNING = 2000
"""Fewer rows are walked before blocks could be planned."""
_VECTOR_BYTES = 32


class Scorer:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    def table(self, rows: Floats, kind: Kind) -> Floats:
        """A column for each result of that kind, for rows that have an answer."""
        results, formulas = self._steps[kind]
        return Scope(self._sums(rows), formulas).table(results, len(rows))

    @cached_property
    def _steps(self) -> dict[Kind, tuple[Sequence[Expr], Sequence[Formula]]]:
        model = self.evaluator.original
        results = {kind: getattr(model, kind) for kind in get_args(Kind)}
        return {kind: (each, needed(model.formulas, each)) for kind, each in results.items()}

    def _sums(self, rows: Floats) -> dict[str, Floats]:
        evaluator = self.evaluator
        are_many = len(rows) >= _WORTH_PLANNING
        if evaluator.model.linear_inputs or not (
            add := (are_many and self._by_blocks) or self._by_walks
        ):
            return evaluator.sums(rows)[0]
        sums = evaluator.starting_sums(len(rows))
        add(evaluator.inputs(rows) if evaluator.model.derived else rows, sums)
        return evaluator.named(sums.astype(np.float64, copy=False))

    @cached_property
    def _by_walks(self) -> _Adder | None:
        from rulec.evaluate.values import add_walks, value_nodes

        if not (flat := self.evaluator.flat).is_plain:
            return None
        return partial(add_walks, value_nodes(ValueWalks(flat)), flat.values, flat.first_tree)

    @cached_property
    def _by_blocks(self) -> _Adder | None:
        from rulec.evaluate.blocks import BlockTables, add_blocks

        flat = self.evaluator.flat
        blocks = Blocks(flat, Heaps(rank(flat, self.evaluator.model.inputs)))
        if not blocks.cost(_VECTOR_BYTES) + blocks.heaps.cost < ValueWalks(flat).cost:
            return None  # The ranks count twice: this loop finds them more slowly than C does.
        return partial(add_blocks, BlockTables.of(blocks))
