"""Trainings and verifications, as the terminal shows them."""

from textwrap import indent
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from rulec.cli.console import Exit, console
from rulec.formats.words import counted
from rulec.ir import Model
from rulec.verification.report import Report, Status

if TYPE_CHECKING:
    from rulec.api.training import Trained

_STYLES = {
    Status.AGREES: "green",
    Status.DIFFERS: "red",
    Status.STALE: "red",
    Status.EDITED: "red",
    Status.NOT_RUN: "yellow",
    Status.FAILED: "red",
}


def size_of(model: Model) -> str:
    first, *others = trees = list(model.trees)
    if others:
        return f"{len(trees):,} trees with {sum(len(tree.leaves) for tree in trees):,} leaves"
    rules = len(first.leaves)
    return f"a tree of {counted(rules, 'rule')} and depth {first.depth}"


def show_training(training: "Trained") -> None:
    print(f"Trained {size_of(training.model.ir)} on {training.rows:,} rows.")
    if figures := ", ".join(f"{name} {value:.4g}" for name, value in training.metrics.items()):
        print(f"On {training.held_out:,} rows held out: {figures}.")
    for note in training.notes:
        print(note)


def show_report(report: Report) -> None:
    table = Table("target", "result", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("rows", "branches", "mismatches"):
        table.add_column(heading, justify="right")
    for each in report.results:
        figures = [
            f"{each.rows:,}",
            f"{each.branches_covered:,}/{each.branches:,}",
            f"{each.mismatches:,}",
        ]
        table.add_row(
            each.target, Text(each.status, _STYLES[each.status]), *figures * bool(each.rows)
        )
    print(f"Compared with {report.compared_with}.", *report.notes, "", sep="\n")
    console().print(table)
    for each in report.results:
        if details := each.details:
            print(f"\n{each.target} in {each.folder}:\n{indent(details, '  ')}")


def exit_status(report: Report, *, strict: bool = True) -> Exit:
    """Unless `strict`, a toolchain that this machine lacks is no failure."""
    statuses = {each.status for each in report.results}
    if statuses & {Status.DIFFERS, Status.STALE, Status.EDITED}:
        return Exit.FINDING
    undone = Status.FAILED in statuses or (strict and Status.NOT_RUN in statuses)
    return Exit.UNDONE if undone else Exit.OK
