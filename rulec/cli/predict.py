import sys
from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import Exit, ModelPath, Trust, say


def predict(
    path: ModelPath,
    data: Annotated[Path, typer.Argument(help="A CSV file with a header.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to pass through.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Write each row's prediction, probabilities and rule as CSV."""
    from rulec.api import load
    from rulec.formats.data import Data
    from rulec.formats.delimited import write_cells
    from rulec.layouts.results import result_columns

    table = Data(data)
    model = load(path, data=table.categories(), trust=trust)
    frame = table.for_model(model.ir)
    answers = model.evaluator.answers(rows := model.encode(frame))
    names = result_columns(model.ir)
    columns = [(name, table.cells[name].to_numpy()) for name in table.find(keep)] if keep else []
    columns += zip(names["predictions"], model.outcomes(answers), strict=True)
    if answers.probabilities is not None:
        columns += zip(names["probabilities"], answers.probabilities.T, strict=True)
    if answers.rules is not None:
        columns.append((names["rules"][0], answers.rules))
    write_cells(columns, sys.stdout.buffer)
    if empty := table.empty_lines:
        say(f"{data}: left out {len(empty):,} empty rows, the first on line {empty[0]}.")
    if refusal := model.refusal(frame, rows):
        say(f"{data}: {refusal}. Rows left without a prediction: {(~answers.valid).sum():,}.")
        raise typer.Exit(Exit.FINDING)
