from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import Database, ModelPath, progress


def verify(
    path: ModelPath,
    folder: Annotated[Path, typer.Argument(help="The folder that compile wrote to.")],
    data: Annotated[
        Path | None, typer.Option(help="Rows to try, besides the derived ones.")
    ] = None,
    database: Database = None,
) -> None:
    """Run the files on disk in their real toolchains, and compare with Python."""
    from rulec import api
    from rulec.cli.summaries import exit_status, show_report
    from rulec.formats.data import Data

    with progress() as report_progress:
        model = api.load(path)
        rows = Data(data).for_model(model.ir.features) if data else None
        report = api.verify(model, folder, data=rows, database=database, progress=report_progress)
    show_report(report)
    raise typer.Exit(exit_status(report))
