"""Results go to standard output, and progress to standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from rulec.errors import RulecError, some

if TYPE_CHECKING:
    from rich.console import Console

    from rulec.artifact import Files
    from rulec.formats.data import Data
    from rulec.pages.presented import Presented

_QUIET_SECONDS = 5


class Exit(IntEnum):
    OK = 0
    FINDING = 1
    UNDONE = 2


def console(*, stderr: bool = False) -> "Console":
    """It prints users' text as it is: nothing in it is read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    with suppress(OSError):  # There is nowhere left to report that.
        print(message, file=sys.stderr)


def show(result: str | bytes) -> None:
    """Write a result as UTF-8, whatever the terminal's settings, so that it can be piped."""
    with writing_output():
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
            raise SystemExit(Exit.UNDONE) from None
        raise RulecError(f"standard output: cannot be written: {error.strerror}") from None


@contextmanager
def flushing_output() -> Iterator[None]:
    """Report a failure to write what a command printed, which Python would meet only at exit."""
    try:
        yield
    finally:
        with writing_output():
            sys.stdout.flush()


def show_warnings(files: "Files") -> None:
    for warning in files.warnings:
        say(f"warning: {files.manifest.title}: {warning}")


def show_removed(paths: Iterable[Path]) -> None:
    for path in paths:
        print(f"Removed {path}, which is no longer generated.")


def show_near_categories(table: "Data | None") -> bool:
    """Whether there are any."""
    if found := list(map(str, table.near_categories.values())) if table else []:
        assert table
        print(
            f"\nGenerated code matches exactly, so to it these cells of {table.source} are unseen:"
        )
        print("  " + some(found, separator="\n  "))
    return bool(found)


def present(result: "Presented", output: Path | None, format: str, font: Path | None) -> None:
    if output:
        result.save(output, font=font)
    show(f"Wrote {output}.\n" if output else result.report(format))
