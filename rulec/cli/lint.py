from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rulec.cli.console import Exit, say, show
from rulec.cli.inputs import read_data
from rulec.cli.options import Encoding, Format, Label, Monotone, Positive, Printed, Trust, pairs
from rulec.errors import RulecError, located


def lint(
    paths: Annotated[list[Path], Argument(metavar="MODEL", help="Rule tables or models.")],
    data: Annotated[
        Path | None, Option(metavar="DATA", help="Rows, to find thin and contradicted rules.")
    ] = None,
    label: Label = None,
    positive: Positive = None,
    prohibit: Annotated[
        list[str] | None, Option(metavar="INPUT", help="An input that no rule may read.")
    ] = None,
    monotone: Monotone = None,
    min_rows: Annotated[
        int, Option(metavar="N", min=0, help="A rule with fewer rows is thin.")
    ] = 20,
    strict: Annotated[bool, Option("--strict", help="Fail on warnings too.")] = False,
    format: Printed = Format.TEXT,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Find gaps, overlaps, hidden rules, prohibited inputs and other faults."""
    from rulec.api.reviewing import subject_of
    from rulec.review.lint import check

    if label is not None and data is None:
        raise RulecError("--label needs rows; give them with --data")
    table, directions = read_data(data, encoding), pairs(monotone or [], "--monotone")
    status = Exit.OK
    for path in paths:
        try:
            subject = subject_of(path, table.categories() if table else None, trust)
            rows = table.with_labels(subject.model or subject.head, label) if table else None
            with located(f"{path} on {data}" if data else path):
                found = check(
                    subject, str(path), rows, label, positive, prohibit or [], directions, min_rows
                )
        except RulecError as error:
            say(f"error: {error}")
            status = Exit.UNDONE
            continue
        show(found.report(format))
        if not found.ok or (strict and found.findings):
            status = max(status, Exit.FINDING)
    raise typer.Exit(status)
