from pathlib import Path
from typing import Annotated

from typer import Option

from rulec.cli import console
from rulec.cli.console import present, progress
from rulec.cli.inputs import (
    check_document,
    context_of,
    load_with_rows,
    offset_of,
    read_data,
    read_population,
)
from rulec.cli.options import (
    Costs,
    Document,
    Encoding,
    Font,
    Label,
    ModelPath,
    OffsetColumns,
    Population,
    Positive,
    RecipePath,
    Trust,
    pairs,
)
from rulec.errors import RulecError


def report(
    path: ModelPath,
    data: Annotated[
        Path | None,
        Option(metavar="DATA", help="The rows to measure on.", show_default="the recipe's"),
    ] = None,
    output: Document = None,
    recipe: RecipePath = None,
    population: Population = None,
    label: Label = None,
    positive: Positive = None,
    costs: Costs = None,
    font: Font = None,
    offset_column: OffsetColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Write a model's handbook: its tree, rules, quality, importance and drift."""
    import rulec

    context = context_of(path, recipe)
    data, encoding = (data, encoding) if data else (context.data, context.encoding)
    if not data:
        raise RulecError("a report needs rows; give them with --data")
    check_document(output, path, data)
    prices = pairs(costs or [], "--costs")
    with progress() as report_progress:
        report_progress("Measuring")
        model, rows = load_with_rows(
            path, read_data(data, encoding), trust, label, offset_of(path, offset_column)
        )
        # The recipe's rows, compared with themselves, would always seem stable.
        is_recipes = context.data is not None and context.data.resolve() == data.resolve()
        basis = (
            None
            if is_recipes and not population
            else read_population(population, encoding, context)
        )
        found = rulec.report(
            model,
            rows,
            recipe=context.glossary,
            label=label,
            positive=positive,
            costs=prices,
            population=basis.for_model(model.ir) if basis else None,
        )
    present(found, output, "text", font)


def show(
    path: ModelPath,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write an .svg file.")
    ] = None,
    depth: Annotated[
        int | None,
        Option(metavar="N", help="Levels to show.", show_default="as many as stay readable"),
    ] = None,
    tree: Annotated[int, Option(metavar="N", help="Which tree of an ensemble.")] = 1,
    data: Annotated[
        Path | None, Option(metavar="DATA", help="Rows to count, in place of training's.")
    ] = None,
    recipe: RecipePath = None,
    label: Label = None,
    positive: Positive = None,
    offset_column: OffsetColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Print a tree, or draw it as SVG."""
    import rulec

    model, rows = load_with_rows(
        path, read_data(data, encoding), trust, label, offset_of(path, offset_column)
    )
    view = rulec.show(
        model,
        rows,
        tree=tree,
        depth=depth,
        recipe=context_of(path, recipe).glossary,
        label=label,
        positive=positive,
    )
    if output:
        view.save(output)
    console.show(f"Wrote {output}.\n" if output else str(view))
