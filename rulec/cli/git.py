"""rulec as git's diff driver."""

import json
import os
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulec.cli.console import show
from rulec.cli.inputs import read_data
from rulec.cli.options import Encoding, Label, Positive
from rulec.errors import MissingToolError, RulecError
from rulec.files import read_bytes

_MODEL_MARK = '"format": "rulec-model"'

Rows = Annotated[
    Path | None, Option(metavar="DATA", help="Rows on which each diff counts the changes.")
]


def git_setup(
    patterns: Annotated[
        list[str] | None,
        Argument(metavar="PATTERN", help="More model files, such as 'models/*.txt'."),
    ] = None,
    data: Rows = None,
    label: Label = None,
    positive: Positive = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Make `git diff` explain changes to *.rules and to rulec's model files, in this repository."""
    from rulec.guard import Batch

    top = Path(_git("rev-parse", "--show-toplevel").removesuffix("\n"))
    if data and not data.is_file():
        raise RulecError(f"{data}: is not a file")
    options: dict[str, object] = {
        "--data": data and data.resolve(),
        "--label": label,
        "--positive": positive,
    }
    options["--encoding"] = data and encoding
    flags = [f"{flag}={value}" for flag, value in options.items() if value]
    # -P keeps the repository off the import path, where a file of its own could stand in for ours.
    command = [Path(sys.executable).as_posix(), "-P", "-m", "rulec", "git-diff", *flags, "--"]
    _git("config", "--local", "diff.rulec.command", shlex.join(command))

    path = top / ".gitattributes"
    text = read_bytes(path).decode(errors="surrogateescape") if path.exists() else ""
    wanted = ["*.rules", *(patterns or ()), *_model_files(top)]
    lines = [f"{_quoted(pattern)} diff=rulec" for pattern in dict.fromkeys(wanted)]
    if added := [line for line in lines if line not in text.splitlines()]:
        ending = "\r\n" if "\r\n" in text else "\n"
        text += ending * bool(text and not text.endswith("\n"))
        text += "".join(line + ending for line in added)
        batch = Batch()
        batch.put(path, text.encode(errors="surrogateescape"))  # Every line that it had is kept.
        batch.commit()
    print(f"git diff now explains changes to {', '.join(dict.fromkeys(wanted))}.")
    print("Commit .gitattributes, and run this once in each clone.")


def git_diff(
    arguments: Annotated[list[str], Argument(help="As git gives them to a diff driver.")],
    data: Rows = None,
    label: Label = None,
    positive: Positive = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print what a change does, and then its lines. Git stops if this fails, so it never does."""
    if len(arguments) < 7:
        show(f"{arguments[0]} is not merged.\n")
        return
    name, old, _, _, new, _, _, *renamed = arguments
    names = f"a/{name}", f"b/{renamed[0] if renamed else name}"
    try:
        if "/dev/null" in (old, new):
            report = f"The file is {'new' if old == '/dev/null' else 'deleted'}.\n"
        else:
            report = _report(Path(name), Path(old), Path(new), data, encoding, label, positive)
    except RulecError as error:
        report = (
            f"Cannot compare: {str(error).replace(old, names[0], 1) if old != name else error}\n"
        )
    show(f"diff --rulec {' '.join(names)}\n{report}\n{_changed_lines((old, new), names)}")


def _report(
    name: Path,
    old: Path,
    new: Path,
    data: Path | None,
    encoding: str,
    label: str | None,
    positive: str | None,
) -> str:
    """Data that does not fit, as when a rule reads a new input, is left out.

    Its refusal is not repeated, because that may quote a cell, and a diff gets passed on.
    """
    from rulec.cli.diff import compare_files
    from rulec.recipe import recipe_of

    compare = partial(compare_files, old, new, recipe=recipe_of(name))
    try:
        return compare(read_data(data, encoding), label, positive).report()
    except RulecError:
        if data is None:
            raise
    return (
        f"{compare(positive=positive).report()}No rows were counted: {data.name} cannot be read "
        "for both models. `rulec diff` with --data says why.\n"
    )


def _changed_lines(paths: tuple[str, str], names: tuple[str, str]) -> str:
    """Git's own diff of the two files, under their names in the repository."""
    files = [os.devnull if each == "/dev/null" else each for each in paths]
    text = _git("diff", "--no-index", "--no-ext-diff", "--no-color", "--", *files, fine=1)
    _, found, hunks = text.partition("\n@@")
    return f"--- {names[0]}\n+++ {names[1]}{found}{hunks}" if found else ""


def _model_files(top: Path) -> list[str]:
    """Patterns for the model files that are there now, ignored ones aside."""
    search = "grep", "-lzF", "--untracked", "-e", _MODEL_MARK, "--", "*.json"
    names = filter(None, _git("-C", str(top), *search, fine=1).split("\0"))
    return ["/" + re.sub(r"([*?\[\\])", r"\\\1", name) for name in names]


def _quoted(pattern: str) -> str:
    """As .gitattributes needs a pattern that holds a space."""
    return json.dumps(pattern, ensure_ascii=False) if re.search(r'[\s"]|^#', pattern) else pattern


def _git(*arguments: str, fine: int = 0) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError:
        raise MissingToolError("git is not installed, or is not on PATH") from None
    if done.returncode not in (0, fine):
        raise RulecError(f"git: {done.stderr.strip().removeprefix('fatal: ')}")
    return done.stdout
