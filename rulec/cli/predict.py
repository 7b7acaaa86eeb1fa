import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulec.cli.console import Exit, say, writing_output
from rulec.cli.inputs import (
    context_of,
    offset_of,
    read_population,
    reading_with_progress,
    say_left_out,
)
from rulec.cli.options import (
    DataPath,
    Encoding,
    ModelPath,
    OffsetColumns,
    Population,
    Positive,
    RecipePath,
    Trust,
    WithReasons,
)
from rulec.errors import NeedsRowsError, RulecError, located

if TYPE_CHECKING:
    from rulec.api import LoadedModel
    from rulec.attribution.reasons import Reasons
    from rulec.evaluate import Answers
    from rulec.formats.data import Data
    from rulec.recipe import Context


def predict(
    path: ModelPath,
    data: DataPath,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to pass through.")
    ] = None,
    reasons: WithReasons = False,
    recipe: RecipePath = None,
    population: Population = None,
    positive: Positive = None,
    offset_column: OffsetColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Write each row's prediction, probabilities and rule as CSV."""
    from rulec.formats.cells import write_cells
    from rulec.formats.data import Data
    from rulec.formats.sources import DataFile

    if population and not reasons:
        raise RulecError("--population is the basis of --reasons; add that, or leave it out")
    offset = offset_of(path, offset_column)
    model: LoadedModel | None = None
    why: Reasons | None = None
    empty, refusal, refused = list[int](), None, 0
    with reading_with_progress(source := DataFile(data, encoding)) as file:
        for table in Data.in_parts(source, file):
            is_first, model = model is None, model or _load(path, table, trust, offset)
            frame = table.for_model(model.ir)
            answers = model.evaluator.answers(rows := model.encode(frame))
            if reasons:
                why = why or _reasons(
                    model, context_of(path, recipe), positive, population, encoding
                )
                answers = replace(answers, reasons=why.codes(rows, answers.predictions))
            names = table.find(keep) if keep else []
            kept = [(name, table.text(name).to_numpy()) for name in names]
            with writing_output():
                write_cells([*kept, *_results(model, answers)], sys.stdout.buffer, header=is_first)
            empty += table.empty_lines
            refusal = refusal or model.refusal(frame, rows)
            refused += int((~answers.valid).sum())
    say_left_out(table, empty)
    if refusal:
        say(f"{source}: {refusal}. Rows left without a prediction: {refused:,}.")
        raise typer.Exit(Exit.FINDING)


def _load(path: Path, first: "Data", trust: bool, offset: Sequence[str]) -> "LoadedModel":
    """The whole file is read an extra time only for a model that takes names from it."""
    from rulec.api import load

    try:
        return load(path, data=first.categories(), trust=trust, offset=offset)
    except NeedsRowsError:
        if not first.source.parts[0].is_file():
            raise
    return load(path, data=first.categories(in_whole_file=True), trust=trust, offset=offset)


def _reasons(
    model: "LoadedModel",
    context: "Context",
    positive: str | None,
    population: Path | None,
    encoding: str,
) -> "Reasons":
    """A model without counts takes them from a population, and never from the rows to score."""
    from rulec.attribution.contributions import recorded_weights
    from rulec.attribution.reasons import Reasons

    rows = None
    if not recorded_weights(model.evaluator):
        table = read_population(population, encoding, context)
        rows = model.encode(table.for_model(model.ir)) if table else None
    with located("reasons"):
        return Reasons.of(model.evaluator, model.policy, context.glossary, positive, rows)


def _results(model: "LoadedModel", answers: "Answers") -> list[tuple[str, Any]]:
    from rulec.layouts.results import result_columns

    names = result_columns(
        model.ir, reasons=0 if answers.reasons is None else len(answers.reasons.T)
    )
    columns = list(zip(names["predictions"], model.outcomes(answers), strict=True))
    if answers.probabilities is not None:
        columns += zip(names["probabilities"], answers.probabilities.T, strict=True)
    if answers.rules is not None:
        columns.append((names["rules"][0], answers.rules))
    if answers.reasons is not None:
        columns += zip(names["reasons"], answers.reasons.T, strict=True)
    return columns
