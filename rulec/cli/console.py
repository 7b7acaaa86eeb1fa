"""Results go to standard output, and progress to standard error."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pandas import DataFrame
    from rich.console import Console

    from rulec.api import LoadedModel

ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file, a rule table or a library's file.")
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Open a pickle or joblib file, which runs code in it.")
]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="RULEC_DATABASE",
        help="A PostgreSQL server to use in place of a private one.",
    ),
]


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


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and nothing in a log."""
    with console(stderr=True).status("Starting") as status:
        yield status.update


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value not in (None, [], {})}


def load_with_rows(
    path: Path, data: Path | None, trust: bool
) -> "tuple[LoadedModel, DataFrame | None]":
    """A model, and a data file's rows for it."""
    from rulec.api import load
    from rulec.formats.data import Data

    table = Data(data) if data else None
    model = load(path, data=table.categories() if table else None, trust=trust)
    return model, table.for_model(model.ir) if table else None
