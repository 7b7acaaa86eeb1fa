from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import Database, progress
from rulec.errors import located
from rulec.files import write_files


def build(
    place: Annotated[
        Path, typer.Argument(metavar="[RECIPE]", help="A rulec.toml, or the folder that holds it.")
    ] = Path(),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here, not where the recipe says.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if a target's toolchain is missing.")
    ] = False,
    database: Database = None,
) -> None:
    """Train or import a model, compile each target and verify each, as a recipe says."""
    from rulec.api import load
    from rulec.api.training import train
    from rulec.api.verifying import verify_targets
    from rulec.cli.summaries import exit_status, show_report, show_training
    from rulec.formats.data import Data
    from rulec.formats.model_writer import dump_model
    from rulec.recipe import compile_targets, find_recipe, placed, read_recipe

    recipe = read_recipe(path := find_recipe(place))
    folder, training = output or path.parent / recipe.output, None
    with progress() as report_progress:
        data = Data(path.parent / recipe.data) if recipe.data else None
        if recipe.train and data:
            report_progress("Training")
            model = (training := train(data, recipe.train)).model
        else:
            model = load(path.parent / str(recipe.model))
        rows = data.for_model(model.ir.features) if data else None

        report_progress("Compiling")
        with located(path):
            compiled = compile_targets(model, recipe.name, recipe.targets, rows, folder)
        written = placed(compiled)
        if training:
            written[folder / f"{recipe.name}.json"] = dump_model(model.ir).encode()
        write_files(written)
        found = [(subfolder, files.manifest) for subfolder, files in compiled.items()]
        report = verify_targets(model, found, rows, database, report_progress)
    if training:
        show_training(training)
    print(f"Wrote {folder}.", end=" ")
    show_report(report)
    raise typer.Exit(exit_status(report, strict=strict))
