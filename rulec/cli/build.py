from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import progress, show_near_categories, show_removed, show_warnings
from rulec.cli.inputs import load_with_rows, read_data
from rulec.cli.options import AcceptInterface, Database, InterfaceFrom, Trust
from rulec.errors import located


def build(
    place: Annotated[
        Path, typer.Argument(metavar="RECIPE", help="A rulec.toml, or the folder that holds it.")
    ] = Path(),
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="Write here, not where the recipe says."
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if a target's toolchain is missing.")
    ] = False,
    interface_from: InterfaceFrom = None,
    accept_interface: AcceptInterface = False,
    database: Database = None,
    trust: Trust = False,
) -> None:
    """Train or import a model, compile each target and verify each, as a recipe says."""
    from rulec.api.compiling import Keeping, compile_targets
    from rulec.api.verifying import verify_targets
    from rulec.artifact import refuse_changes
    from rulec.cli.summaries import exit_status, show_report, show_training
    from rulec.formats.glossary import find_recipe
    from rulec.formats.model_writer import dump_model
    from rulec.guard import Batch
    from rulec.guard.builds import add_build
    from rulec.recipe import read_recipe
    from rulec.render import overridden_by

    recipe = read_recipe(path := find_recipe(place))
    folder, training = output or path.parent / recipe.output, None
    earlier = interface_from or (recipe.interface_from and path.parent / recipe.interface_from)
    keeping = Keeping(earlier, accept_interface)
    with progress() as report_progress:
        data, source = (each and path.parent / each for each in (recipe.data, recipe.model))
        table = read_data(data, recipe.encoding)
        if source:
            model, rows = load_with_rows(source, table, trust, recipe.label, recipe.offsets)
        else:
            from rulec.api.training import train

            assert recipe.train and table
            report_progress("Training")
            training = train(table, recipe.train, report_progress)
            model, rows = training.model, table.with_labels(training.model.ir, recipe.label)

        report_progress("Compiling")
        with located(path), overridden_by(recipe.templates and path.parent / recipe.templates):
            recipe.glossary.check_inputs(model.ir)
            compiled = compile_targets(
                model, recipe.name, recipe.targets, rows, folder, recipe.glossary, keeping
            )
        refuse_changes(compiled)
        batch = Batch([path, data, source])
        manifests = [at / files.manifest.file_name for at, files in compiled.items()]
        models = {f"{recipe.name}.json": dump_model(model.public_ir).encode()} if training else {}
        add_build(batch, folder, path, manifests, models)
        for subfolder, files in compiled.items():
            files.add_to(batch, subfolder)
        batch.commit()
        found = [(subfolder, files.manifest) for subfolder, files in compiled.items()]
        report = verify_targets(model, found, rows, database, report_progress)
    if training:
        show_training(training)
    for files in compiled.values():
        show_warnings(files)
        for note in files.notes:
            print(f"{files.manifest.title}: {note}")
    show_removed(batch.removed)
    print(f"Wrote {folder}.", end=" ")
    show_report(report)
    show_near_categories(table)
    raise typer.Exit(exit_status(report, strict=strict))
