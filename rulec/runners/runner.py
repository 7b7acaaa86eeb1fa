"""What a runner is given, and how it says that it could not run."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from rulec.artifact import Manifest
from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate import Answers


@dataclass(frozen=True)
class Run:
    """A runner never sees the model: only the files on disk, and the rows to put through them."""

    manifest: Manifest
    folder: Path
    frame: pd.DataFrame
    """Doubles, and text with None for missing."""
    scratch: Path
    """An empty folder that is removed afterwards."""
    databases: Mapping[str, str] = field(default_factory=dict)
    """The user's servers, by dialect."""
    data_rows: int = 0
    """How many of the first rows are the user's own."""
    bulk_rows: int = 0
    """How many of the last rows are there for the entries of tables. A slow run may skip them."""

    @property
    def paths(self) -> list[Path]:
        return [(self.folder / name).resolve() for name in self.manifest.files]


Runner = Callable[[Run], Answers]


def find_program(name: str, folders: Sequence[Path] = ()) -> str | None:
    """The program in the first of `folders` that has it, or else on PATH."""
    paths = (*map(str, folders), None)
    return next((found for path in paths if (found := shutil.which(name, path=path))), None)


def execute(command: Sequence[object], folder: Path, doing: str, **options: Any) -> None:
    """Run a program to its end, or refuse with its first complaints."""
    arguments = list(map(str, command))
    # A file, since on Windows a server that it starts would inherit a pipe and keep it open.
    with TemporaryFile() as output:
        try:
            status = subprocess.run(
                arguments,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                check=False,
                **options,
            ).returncode
        except OSError as error:
            raise RulecError(f"{doing} failed: {arguments[0]}: {error.strerror}") from None
        output.seek(0)
        said = output.read().decode(errors="replace")
    if status:
        lines = [line[:200] for line in said.splitlines() if line.strip()]
        shown = [line for line in lines if "error" in line.lower()] or lines
        raise RulecError("\n".join([f"{doing} failed with status {status}", *shown[:3]]))
