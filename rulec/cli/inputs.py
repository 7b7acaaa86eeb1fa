"""Opening the files that a command names, and keeping its output off them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, overload

from rulec.cli.console import console, say

if TYPE_CHECKING:
    from pandas import DataFrame

    from rulec.api import LoadedModel
    from rulec.formats.data import Data
    from rulec.formats.sources import DataFile
    from rulec.recipe import Context

_LARGE_BYTES = 1 << 20


@overload
def read_data(path: Path, encoding: str) -> "Data": ...
@overload
def read_data(path: None, encoding: str) -> None: ...
def read_data(path: Path | None, encoding: str) -> "Data | None":
    if path is None:
        return None
    from rulec.formats.data import Data
    from rulec.formats.sources import DataFile

    table = Data(DataFile(path, encoding))
    say_left_out(table, table.empty_lines)
    return table


def say_left_out(table: "Data", lines: Sequence[int]) -> None:
    if lines:
        from rulec.formats.words import counted

        rows = counted(len(lines), "empty row")
        say(f"{table.source}: left out {rows}, the first on {table.lines.name} {lines[0]}.")


def load_with_rows(
    path: Path,
    table: "Data | None",
    trust: bool,
    label: str | None = None,
    offset: Sequence[str] = (),
) -> "tuple[LoadedModel, DataFrame | None]":
    """A model, and a data file's rows for it."""
    from rulec.api import load

    model = load(path, data=table.categories() if table else None, trust=trust, offset=offset)
    return model, table.with_labels(model.ir, label) if table else None


@contextmanager
def reading_with_progress(source: "DataFile") -> Iterator[BinaryIO]:
    """With a bar, if it has a terminal to itself and the file is large."""
    with source.opened() as file:
        size = 0 if source.is_piped else source.parts[0].stat().st_size
        if size < _LARGE_BYTES or not sys.stderr.isatty() or sys.stdout.isatty():
            yield file
            return
        from rich.progress import Progress

        bar = Progress(console=console(stderr=True), transient=True, redirect_stdout=False)
        with bar:
            yield bar.wrap_file(file, size, description="Scoring")


def context_of(model: Path, recipe: Path | None) -> "Context":
    from rulec.formats.glossary import Glossary
    from rulec.recipe import Context, read_context, recipe_of

    if recipe is None and (recipe := recipe_of(model)):
        is_below = recipe.is_relative_to(here := Path.cwd())
        say(f"Using the recipe {recipe.relative_to(here) if is_below else recipe}.")
    return read_context(recipe) if recipe else Context(Glossary())


def read_population(given: Path | None, encoding: str, context: "Context") -> "Data | None":
    """The file that `--population` names, or else the recipe's data if it is at hand."""
    if given is None and context.data and context.data.exists():
        return read_data(context.data, context.encoding)
    return read_data(given, encoding)


def offset_of(model: Path, given: Sequence[str] | None) -> Sequence[str]:
    """The offset columns that the user gave, or else those of the recipe that reads this model."""
    from rulec.recipe import read_recipe, recipe_of

    if given or not (recipe := recipe_of(model)):
        return given or ()
    return read_recipe(recipe).offsets


def check_document(output: Path | None, *sources: Path) -> None:
    """Before the work is done."""
    from rulec import guard
    from rulec.pages.presented import format_of

    if output:
        format_of(output)
        guard.check(output, guard.Kind.REPORT, sources)
