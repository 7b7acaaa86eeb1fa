import re
from contextlib import nullcontext
from enum import StrEnum
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import rulec
from rulec.cli.console import Exit, progress, say, show
from rulec.cli.inputs import load_with_rows, read_data
from rulec.cli.options import Encoding, Label, Positive, SqlColumns, SqlTable, Trust, Types, pairs
from rulec.errors import RulecError, located

if TYPE_CHECKING:
    from pandas import DataFrame

    from rulec.formats.data import Data
    from rulec.review.diff import Change
    from rulec.review.diff.change import Impact


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="The model before.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The model after.")],
    data: Annotated[
        Path | None, Option(metavar="DATA", help="Rows on which to count the changes.")
    ] = None,
    label: Label = None,
    positive: Positive = None,
    format: Annotated[
        Format, Option(metavar="text|markdown|json", help="markdown suits a pull request.")
    ] = Format.TEXT,
    max_changed: Annotated[
        str | None,
        Option(metavar="SHARE", help="Pass if the outcome changes for at most this, such as 2%."),
    ] = None,
    limit: Annotated[
        int, Option(metavar="N", min=1, help="Most regions of each kind to print.")
    ] = 10,
    rows: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows that change, as CSV.")
    ] = None,
    types: Types = None,
    recipe: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A TOML file with the wording of reasons.",
            show_default="the recipe that names NEW or OLD",
        ),
    ] = None,
    sql: Annotated[
        str | None,
        Option(metavar="DIALECT", help="Print only a query that counts the changes in --table."),
    ] = None,
    table: SqlTable = None,
    column: SqlColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Prove two models equivalent, or show what changes and for whom."""
    from rulec import guard

    if sql:
        if max_changed or rows:
            raise RulecError("--sql only writes a query, so it cannot gate or list rows")
        named = read_data(data, encoding)
        before, after = (load_with_rows(each, named, trust)[0] for each in (old, new))
        columns = pairs(column or [], "--column")
        show(
            rulec.diff_sql(
                before,
                after,
                sql,
                table=table or "data",
                columns=columns,
                label=label,
                positive=positive,
            )
        )
        return
    if table or column:
        raise RulecError("--table and --column are for --sql")
    for flag, value in (("max-changed", max_changed), ("rows", rows), ("label", label)):
        if value is not None and data is None:
            raise RulecError(f"--{flag} needs rows; give them with --data")
    allowed = None if max_changed is None else _share(max_changed)
    if rows:
        guard.check(rows, guard.Kind.CHANGES, (old, new, data))
    with progress() as report_progress:
        report_progress("Comparing")
        change = compare_files(
            old,
            new,
            read_data(data, encoding),
            label,
            positive,
            pairs(types or [], "--type"),
            limit,
            trust,
            recipe,
        )
    report, passes = change.report(format, limit), change.equivalent and not change.inputs
    if rows and change.impact:
        guard.write(rows, _as_csv(change.impact.changes), guard.Kind.CHANGES)
    if allowed is not None and change.impact:
        passes, verdict = _gate(change.impact, allowed)
        if format is Format.JSON:
            say(verdict)
        else:
            report += f"\n{verdict}\n"
    show(report)
    raise typer.Exit(Exit.OK if passes else Exit.FINDING)


def _gate(impact: "Impact", allowed: Fraction) -> tuple[bool, str]:
    """Whether the change passes `--max-changed`, and a sentence for each share that is limited."""
    from rulec.formats.words import percent

    if impact.unanswered == impact.rows:
        return False, "The limit could not be checked: neither model answers any of the rows."
    shares = {"change outcome": Fraction(impact.changed, impact.rows)}
    if impact.reasons:
        shares["are declined for other reasons"] = Fraction(impact.reasons, impact.rows)
    sentences = (
        f"{percent(float(share)).capitalize()} of the rows {what}, which is "
        f"{'within' if share <= allowed else 'over'} the limit of {float(allowed * 100):g}%."
        for what, share in shares.items()
    )
    return max(shares.values()) <= allowed, " ".join(sentences)


def compare_files(
    old: Path,
    new: Path,
    table: "Data | None" = None,
    label: str | None = None,
    positive: str | None = None,
    types: dict[str, str] | None = None,
    limit: int = 1,
    trust: bool = False,
    recipe: Path | None = None,
) -> "Change":
    from rulec.api import load
    from rulec.api.loading import without_cycle_collection
    from rulec.api.reviewing import MAX_REGIONS, side_of
    from rulec.formats.glossary import glossary_of
    from rulec.recipe import recipe_of
    from rulec.review.classes import in_words_of
    from rulec.review.diff import compare

    glossary = glossary_of(recipe or recipe_of(new) or recipe_of(old))
    categories = table.categories() if table else None
    with without_cycle_collection():
        before, after = (load(each, data=categories, trust=trust) for each in (old, new))
        in_words_of(before.ir, after.ir, positive)  # Its refusal is not about the data file.
        frames = (table.for_model(before.ir), table.with_labels(after.ir, label)) if table else None
        with located(table.source) if table else nullcontext():
            sides, most = (side_of(before), side_of(after)), max(limit, MAX_REGIONS)
            return compare(*sides, frames, label, positive, types or {}, most, glossary)


def _share(text: str) -> Fraction:
    """`2` could mean 2% or everything, so it is refused."""
    found = re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)\s*(%?)", text.strip())
    share = Fraction(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None
    if share is None or share > 1 or (share == 1 and "%" not in text):
        raise RulecError(f"--max-changed {text}: write a share such as 2% or 0.02")
    return share


def _as_csv(changes: "DataFrame") -> bytes:
    from rulec.formats.cells import write_cells

    columns = [(str(name), each.to_numpy()) for name, each in changes.reset_index().items()]
    write_cells(columns, stream := BytesIO())
    return stream.getvalue()
