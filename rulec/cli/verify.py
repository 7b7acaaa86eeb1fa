from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import (
    Database,
    Encoding,
    Exit,
    ModelPath,
    Trust,
    load_with_rows,
    progress,
    read_data,
    show_near_categories,
)


def verify(
    path: ModelPath,
    folder: Annotated[Path, typer.Argument(help="The folder that compile wrote to.")],
    data: Annotated[
        Path | None, typer.Option(help="Rows to try, besides the derived ones.")
    ] = None,
    database: Database = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Run the files on disk in their real toolchains, and compare with Python."""
    from rulec import api
    from rulec.cli.summaries import exit_status, show_report

    with progress() as report_progress:
        model, rows = load_with_rows(path, table := read_data(data, encoding), trust)
        report = api.verify(model, folder, data=rows, database=database, progress=report_progress)
    show_report(report)
    raise typer.Exit(Exit.FINDING if show_near_categories(table) else exit_status(report))
