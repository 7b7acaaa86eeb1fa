import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulec.cli.console import Exit, ModelPath, Trust, reading_with_progress, say, writing_output
from rulec.errors import NeedsRowsError

if TYPE_CHECKING:
    from rulec.api import LoadedModel
    from rulec.evaluate import Answers
    from rulec.formats.data import Data


def predict(
    path: ModelPath,
    data: Annotated[Path, typer.Argument(help="A CSV file with a header.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to pass through.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Write each row's prediction, probabilities and rule as CSV."""
    from rulec.formats.data import Data
    from rulec.formats.delimited import write_cells

    model: LoadedModel | None = None
    empty, refusal, refused = list[int](), None, 0
    with reading_with_progress(data) as file:
        for table, repeated in Data.in_parts(data, file):
            is_first, model = model is None, model or _load(path, table, trust)
            frame = table.for_model(model.ir).iloc[repeated:]
            answers = model.evaluator.answers(rows := model.encode(frame))
            names = table.find(keep) if keep else []
            kept = [(name, table.cells[name].to_numpy()[repeated:]) for name in names]
            with writing_output():
                write_cells([*kept, *_results(model, answers)], sys.stdout.buffer, header=is_first)
            empty += table.empty_lines
            refusal = refusal or model.refusal(frame, rows)
            refused += int((~answers.valid).sum())
    if empty:
        say(f"{data}: left out {len(empty):,} empty rows, the first on line {empty[0]}.")
    if refusal:
        say(f"{data}: {refusal}. Rows left without a prediction: {refused:,}.")
        raise typer.Exit(Exit.FINDING)


def _load(path: Path, first: "Data", trust: bool) -> "LoadedModel":
    """The whole file is read an extra time only for a model that takes names from it."""
    from rulec.api import load

    try:
        return load(path, data=first.categories(), trust=trust)
    except NeedsRowsError:
        if not first.path.is_file():
            raise
    return load(path, data=first.categories(in_whole_file=True), trust=trust)


def _results(model: "LoadedModel", answers: "Answers") -> list[tuple[str, Any]]:
    from rulec.layouts.results import result_columns

    names = result_columns(model.ir)
    columns = list(zip(names["predictions"], model.outcomes(answers), strict=True))
    if answers.probabilities is not None:
        columns += zip(names["probabilities"], answers.probabilities.T, strict=True)
    if answers.rules is not None:
        columns.append((names["rules"][0], answers.rules))
    return columns
