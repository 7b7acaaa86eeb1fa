import sys
from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import Exit, ModelPath, say


def predict(
    path: ModelPath,
    data: Annotated[Path, typer.Argument(help="A CSV file with a header.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to pass through.")
    ] = None,
) -> None:
    """Write each row's prediction, probabilities and rule as CSV."""
    from rulec.api import load
    from rulec.evaluate.rows import encode
    from rulec.formats.data import Data
    from rulec.formats.delimited import write_cells
    from rulec.layouts.results import result_columns

    model, table = load(path), Data(data)
    frame = table.for_model(model.ir.features)
    answers = model.evaluator.answers(rows := encode(frame, model.ir.features))
    names = result_columns(model.ir)
    columns = [(name, table.cells[name].to_numpy()) for name in table.find(keep)] if keep else []
    columns += zip(names["predictions"], model.outcomes(answers), strict=True)
    if answers.probabilities is not None:
        columns += zip(names["probabilities"], answers.probabilities.T, strict=True)
    if answers.rules is not None:
        columns.append((names["rules"][0], answers.rules))
    write_cells(columns, sys.stdout.buffer)
    if refusal := model.refusal(frame, rows):
        say(f"{data}: {refusal}. Rows left without a prediction: {(~answers.valid).sum():,}.")
        raise typer.Exit(Exit.FINDING)
