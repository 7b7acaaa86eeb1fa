from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rulec.cli.console import present
from rulec.cli.inputs import check_document, context_of, offset_of, read_data, read_population
from rulec.cli.options import (
    DataPath,
    Document,
    Encoding,
    Font,
    Format,
    Label,
    ModelPath,
    OffsetColumns,
    Population,
    Positive,
    Printed,
    RecipePath,
    Trust,
    pairs,
)
from rulec.errors import RulecError, located

if TYPE_CHECKING:
    from rulec.formats.data import Data


def explain(
    path: ModelPath,
    data: DataPath,
    row: Annotated[
        int | None, Option(metavar="N", help="The row to explain; the first is 0.")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="COLUMN=VALUE", help="Or find the row by its id.")
    ] = None,
    output: Document = None,
    format: Printed = Format.TEXT,
    recipe: RecipePath = None,
    population: Population = None,
    label: Label = None,
    positive: Positive = None,
    font: Font = None,
    offset_column: OffsetColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Tell why one row gets its answer: the path, the reasons, and what would alter it."""
    import rulec

    check_document(output, path, data)
    context, table = context_of(path, recipe), read_data(data, encoding)
    model = rulec.load(
        path, data=table.categories(), trust=trust, offset=offset_of(path, offset_column)
    )
    basis = read_population(population, encoding, context)
    rows = table.for_model(model.ir) if basis else table.with_labels(model.ir, label)
    others = basis.with_labels(model.ir, label) if basis else None
    with located(data):
        place = _place(table, row, where)
        found = rulec.explain(
            model,
            rows,
            place,
            recipe=context.glossary,
            label=label,
            positive=positive,
            population=others,
        )
    present(
        replace(found, row=where.replace("=", " ", 1)) if where else found, output, format, font
    )


def _place(table: "Data", row: int | None, where: str | None) -> int:
    if where is None:
        if row is None and len(table.lines) > 1:
            raise RulecError("has several rows; choose one with --row N or --where COLUMN=VALUE")
        return row or 0
    if row is not None:
        raise RulecError("give --row or --where, not both")
    ((name, value),) = pairs([where], "--where").items()
    (found,) = (table.text(name).to_numpy() == value.strip()).nonzero()
    if len(found) != 1:
        raise RulecError(f"{len(found):,} rows have {where}; it must pick out one")
    return int(found[0])
