"""Results go to standard output, and progress to standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, overload

import typer

from rulec.errors import RulecError, some

if TYPE_CHECKING:
    from pandas import DataFrame
    from rich.console import Console

    from rulec.api import LoadedModel
    from rulec.artifact import Files
    from rulec.formats.data import Data
    from rulec.formats.sources import DataFile
    from rulec.pages.presented import Presented
    from rulec.recipe import Context

_QUIET_SECONDS, _LARGE_BYTES = 5, 1 << 20

ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file, a rule table or a library's file.")
]
NewModel = Annotated[
    Path, typer.Option("--output", "-o", help="The model file to write: .json, or .rules.")
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Open a pickle or joblib file, which runs code in it.")
]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The true outcomes.", show_default="the output's name"),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="The label that counts as bad.", show_default="the model's"),
]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="INPUT=integer|decimal(N)", help="Declare an input's values."),
]
RecipePath = Annotated[
    Path | None,
    typer.Option(
        "--recipe",
        help="A TOML file with the wording of inputs and reasons.",
        show_default="the recipe that names MODEL",
    ),
]
WithReasons = Annotated[
    bool, typer.Option("--reasons", help="Add the codes of a decline's reasons.")
]
DataPath = Annotated[
    Path, typer.Argument(help="CSV, TSV, xlsx or Parquet, gzipped or not; - is standard input.")
]
Encoding = Annotated[str, typer.Option(help="Of the data file, such as gbk or cp1252.")]
Document = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write a file: .html, .pdf, .json or .txt.")
]
Font = Annotated[
    Path | None, typer.Option(help="PDF: a .ttf, .otf or .ttc file for letters that need one.")
]
SqlTable = Annotated[str | None, typer.Option(help="sql: the table to score.", show_default="data")]
SqlColumns = Annotated[
    list[str] | None, typer.Option(metavar="FEATURE=COLUMN", help="sql: a feature's column.")
]
Database = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL",
        envvar="RULEC_DATABASE",
        help="A PostgreSQL or MySQL server to use in place of a private one.",
    ),
]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class Exit(IntEnum):
    OK = 0
    FINDING = 1
    UNDONE = 2


def console(*, stderr: bool = False) -> "Console":
    """It prints users' text as it is: nothing in it is read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    print(message, file=sys.stderr)


def show(result: str | bytes) -> None:
    """Write a result as UTF-8, whatever the terminal's settings, so that it can be piped."""
    sys.stdout.flush()
    sys.stdout.buffer.write(result.encode() if isinstance(result, str) else result)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. In a log, a line now and then once the work proves long."""
    if sys.stderr.isatty():
        from rich.text import Text

        with console(stderr=True).status("Starting") as status:
            yield lambda message: status.update(Text(message))
        return
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() > last + _QUIET_SECONDS:
            say(message)
            last = time.monotonic()

    yield report


@contextmanager
def writing_output() -> Iterator[None]:
    """A reader that has gone, as `head` does, needs no message."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(Exit.UNDONE) from None
        raise RulecError(f"standard output: cannot be written: {error.strerror}") from None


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


def show_warnings(files: "Files") -> None:
    for warning in files.warnings:
        say(f"warning: {files.manifest.title}: {warning}")


def spare(source: Path, output: Path, flag: str = "-o") -> None:
    if output.resolve() == source.resolve():
        raise RulecError(f"{source}: the output would overwrite it; give another with {flag}")


def pairs(texts: Sequence[str], flag: str) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise RulecError(f"{flag} {text}: write it as NAME=VALUE")
    return {name.strip(): value for name, _, value in (text.rpartition("=") for text in texts)}


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value not in (None, [], (), {})}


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
    say_left_out(table.source, table.empty_lines)
    return table


def say_left_out(source: "DataFile", lines: Sequence[int]) -> None:
    if lines:
        say(f"{source}: left out {len(lines):,} empty rows, the first on line {lines[0]}.")


def load_with_rows(
    path: Path, table: "Data | None", trust: bool, label: str | None = None
) -> "tuple[LoadedModel, DataFrame | None]":
    """A model, and a data file's rows for it."""
    from rulec.api import load

    model = load(path, data=table.categories() if table else None, trust=trust)
    return model, table.with_labels(model.ir, label) if table else None


def show_near_categories(table: "Data | None") -> bool:
    """Whether there are any."""
    if found := list(map(str, table.near_categories.values())) if table else []:
        assert table
        print(
            f"\nGenerated code matches exactly, so to it these cells of {table.source} are unseen:"
        )
        print("  " + some(found, separator="\n  "))
    return bool(found)


def context_of(model: Path, recipe: Path | None) -> "Context":
    from rulec.formats.glossary import Glossary
    from rulec.recipe import Context, read_context, recipe_of

    if recipe is None and (recipe := recipe_of(model)):
        say(f"Using the recipe {os.path.relpath(recipe)}.")
    return read_context(recipe) if recipe else Context(Glossary())


def check_document(output: Path | None, *sources: Path) -> None:
    """Before the work is done."""
    from rulec.pages.presented import format_of

    if output:
        format_of(output)
        for source in sources:
            spare(source, output)


def present(result: "Presented", output: Path | None, format: str, font: Path | None) -> None:
    if output:
        result.save(output, font=font)
    with writing_output():
        show(f"Wrote {output}.\n" if output else result.report(format))
