from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import Database, ModelPath, Trust, load_with_rows, progress


def verify(
    path: ModelPath,
    folder: Annotated[Path, typer.Argument(help="The folder that compile wrote to.")],
    data: Annotated[
        Path | None, typer.Option(help="Rows to try, besides the derived ones.")
    ] = None,
    database: Database = None,
    trust: Trust = False,
) -> None:
    """Run the files on disk in their real toolchains, and compare with Python."""
    from rulec import api
    from rulec.cli.summaries import exit_status, show_report

    with progress() as report_progress:
        model, rows = load_with_rows(path, data, trust)
        report = api.verify(model, folder, data=rows, database=database, progress=report_progress)
    show_report(report)
    raise typer.Exit(exit_status(report))
