from dataclasses import replace
from typing import Annotated

from typer import Option

from rulec.cli.console import present, progress
from rulec.cli.inputs import check_document, read_data
from rulec.cli.options import (
    DataPath,
    Document,
    Encoding,
    Font,
    Format,
    Ignored,
    Printed,
    Task,
    Used,
)
from rulec.errors import RulecError, located

GuessedLabel = Annotated[
    str | None, Option(metavar="COLUMN", help="The true outcomes.", show_default="a guess")
]


def inspect(
    data: DataPath,
    label: GuessedLabel = None,
    output: Document = None,
    format: Printed = Format.TEXT,
    font: Font = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Describe a data file, and find columns that look like ids, duplicates or leaks."""
    from rulec.api.surveying import inspect_named

    check_document(output, data)
    frame, unread = (table := read_data(data, encoding)).as_it_looks()
    found = inspect_named(frame, label and table.find([label])[0], data.name, unread)
    present(found, output, format, font)


def compare(
    data: DataPath,
    label: GuessedLabel = None,
    ignore: Ignored = None,
    use: Used = None,
    task: Task = None,
    folds: Annotated[int, Option(metavar="N", help="Folds of cross-validation.")] = 5,
    seed: Annotated[int, Option(metavar="N", help="Chooses the folds.")] = 0,
    output: Document = None,
    format: Printed = Format.TEXT,
    font: Font = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train ID3, C4.5, CART, a forest and boosting on the same folds, and weigh them by size."""
    from rulec.api import surveying

    check_document(output, data)
    table = read_data(data, encoding)
    if not (column := label or surveying.guess_label(table.as_it_looks()[0])):
        raise RulecError(f"{data}: no column looks like the label; name it with --label")
    features, labels = table.for_training(label=column, ignore=ignore or ())
    with progress() as report_progress, located(data):
        found = surveying.compare(
            features,
            labels,
            use=use or (),
            task=task,
            folds=folds,
            seed=seed,
            progress=report_progress,
        )
    guessed = [surveying.GUESSED.format(column)] if label is None else []
    present(replace(found, name=data.name, notes=[*guessed, *found.notes]), output, format, font)
