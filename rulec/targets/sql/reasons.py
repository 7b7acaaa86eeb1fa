"""The reasons for a decline, as columns of codes."""

from collections.abc import Iterator, Sequence

from rulec.formats.words import visible
from rulec.ir import Expr
from rulec.layouts.branches import Choice
from rulec.targets.sql.query import Query
from rulec.targets.sql.stages import Column, Value
from rulec.targets.target import CompiledReasons


def reason_columns(
    names: Sequence[str], reasons: CompiledReasons, deciding: Query, ranking: Query
) -> Iterator[Column]:
    """`deciding` is the model's query, and `ranking` that of its reasons' model."""
    notation, pipeline = deciding.notation, deciding.cases.pipeline

    def staged(query: Query, name: str, expr: Expr) -> str:
        column = query.number(name, expr)
        return pipeline.add(name, column.terms, column.reads)

    outcome = staged(deciding, "outcome", deciding.model.outputs[0].value)
    codes = [
        Choice([], Value(notation.label(each.code), notation.comment(visible(each.text))))
        for each in reasons.listed
    ]
    for name, expr in zip(names, ranking.model.predictions, strict=True):
        place = staged(ranking, "place", expr)
        possible = set(ranking.leaf_values(expr)) if ranking.tree else range(len(codes))
        arms = [(f"{place} = {at}", code) for at, code in enumerate(codes) if at in possible]
        # With no code at all, the column would have no type.
        listed = Choice(arms or [(f"{place} = 0", codes[0])], Value("NULL"))
        declined = Choice([(f"{outcome} = {reasons.adverse}", listed)], Value("NULL"))
        yield Column(name, [declined], [outcome, place])
