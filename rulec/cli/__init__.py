"""The command line. Commands import what they need when they run, so that help is instant."""

import gc
import io
import signal
import sys
import time
import warnings
from typing import Annotated

import typer

import rulec
from rulec.cli import (
    build,
    compile,
    diff,
    example,
    explain,
    git,
    lint,
    predict,
    report,
    retrain,
    survey,
    table,
    template,
    train,
    verify,
)
from rulec.cli.console import Exit, flushing_output, say
from rulec.files import using_the_system

_SECONDS_TO_CLEAN_UP = 3

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Loading rich would double the time of --help.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    build.build,
    train.train,
    compile.compile,
    verify.verify,
    predict.predict,
    table.table,
    diff.diff,
    lint.lint,
    explain.explain,
    report.report,
    report.show,
    survey.inspect,
    survey.compare,
    git.git_setup,
    retrain.refit,
    retrain.distill,
    template.template,
    example.example,
):
    app.command()(command)
app.command(hidden=True)(git.git_diff)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rulec {rulec.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Compile decision trees to rule tables, SQL and code that give exactly Python's answers."""


def _unwind_on_signals() -> None:
    """Each acts as Ctrl-C, which stops servers and removes scratch folders, and has time to."""
    until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal until
        if time.monotonic() > until:
            until = time.monotonic() + _SECONDS_TO_CLEAN_UP
            raise KeyboardInterrupt

    for each in signal.Signals:
        is_ending = each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
        if is_ending and signal.getsignal(each) != signal.SIG_IGN:  # As under nohup.
            signal.signal(each, interrupt)


def main() -> None:
    _unwind_on_signals()
    for stream in (sys.stdout, sys.stderr):  # Piped on Windows, they could not take every name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"
    gc.set_threshold(200_000)  # Imports and models make many objects, and hardly a cycle.
    try:
        with using_the_system(), flushing_output():
            app(prog_name="rulec")
    except rulec.RulecError as error:
        say(f"error: {error}")
        sys.exit(Exit.UNDONE)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        say(f"error: a fault in rulec: {error!r}\nPYTHONDEVMODE=1 shows where; please report it.")
        sys.exit(Exit.UNDONE)
    finally:
        gc.freeze()  # Otherwise Python searches them all once more as it exits.
