from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rulec.cli.console import given, progress


def train(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="A CSV file with a header.")],
    label: Annotated[str, Option(metavar="COLUMN", help="The true outcomes.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The adverse class.", show_default="the rarest")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave out a column. May be repeated.")
    ] = None,
    task: Annotated[
        str | None, Option(help="classification or regression.", show_default="by the label")
    ] = None,
    algorithm: Annotated[str | None, Option(help="The trainer.", show_default="cart")] = None,
    max_depth: Annotated[
        int | None, Option(help="Most splits on a path.", show_default="5")
    ] = None,
    min_samples_leaf: Annotated[
        int | None, Option(help="Fewest rows in a leaf.", show_default="5")
    ] = None,
    unseen: Annotated[
        str | None,
        Option(help="An unseen category is: missing, or an error.", show_default="missing"),
    ] = None,
    holdout: Annotated[
        float | None, Option(help="Share of rows kept for the metrics.", show_default="0.25")
    ] = None,
    seed: Annotated[int | None, Option(help="Chooses the rows held out.", show_default="0")] = None,
) -> None:
    """Train a tree, and print its metrics on rows held out."""
    from rulec.api import training
    from rulec.cli.summaries import show_training
    from rulec.formats.data import Data
    from rulec.formats.schema import checked

    names = training.TrainOptions.model_fields
    with checked():
        options = training.TrainOptions(**given({name: context.params[name] for name in names}))
    if output.resolve() == data.resolve():
        raise typer.BadParameter("the model would overwrite the data", param_hint="--output")
    with progress() as report_progress:
        report_progress("Training")
        result = training.train(Data(data), options)
    result.model.save(output)
    show_training(result)
    print(f"Wrote {output}.")
