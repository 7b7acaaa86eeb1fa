from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.console import Exit, progress, show_near_categories
from rulec.cli.inputs import load_with_rows, offset_of, read_data
from rulec.cli.options import Database, Encoding, ModelPath, OffsetColumns, Trust


def verify(
    path: ModelPath,
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="The folder that compile wrote to.")
    ],
    data: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Rows to try, besides the derived ones.")
    ] = None,
    database: Database = None,
    offset_column: OffsetColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Run the files on disk in their real toolchains, and compare with Python."""
    from rulec import api
    from rulec.cli.summaries import exit_status, show_report

    with progress() as report_progress:
        model, rows = load_with_rows(
            path, table := read_data(data, encoding), trust, offset=offset_of(path, offset_column)
        )
        report = api.verify(model, folder, data=rows, database=database, progress=report_progress)
    show_report(report)
    raise typer.Exit(Exit.FINDING if show_near_categories(table) else exit_status(report))
