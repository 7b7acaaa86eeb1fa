"""Changes to files that are made all together, with a backup of whatever may hold an edit."""

import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rulec.errors import RulecError
from rulec.files import read_bytes, real_path, write_files
from rulec.guard.kinds import Kind, has_content, kind_of


class Origin(NamedTuple):
    """What something that is written was made from."""

    files: tuple[Path, ...] = ()
    tables: frozenset[str] = frozenset()
    """The checksum of the text of each rule table among them, as it was when it was read."""
    is_revision: bool = True
    """Whether it may take the place of those files, as a refitted model may."""

    def joined(self, other: "Origin") -> "Origin":
        return Origin(self.files + other.files, self.tables | other.tables)


class Batch:
    """Collects the changes. Nothing happens on disk before `commit`."""

    def __init__(self, inputs: Iterable[Path | None] = ()) -> None:
        self.inputs = [each for each in inputs if each]
        """The files that were read for this job. They are neither replaced nor removed."""
        self.warnings: list[str] = []
        self._contents: dict[Path, bytes | None] = {}
        self._originals: dict[Path, Path] = {}

    def is_input(self, path: Path) -> bool:
        return any(real_path(each) == real_path(path) for each in self.inputs)

    def spare_inputs(self, path: Path) -> None:
        if self.is_input(path):
            is_model = has_content(path) and kind_of(path) in (Kind.MODEL, Kind.TABLE)
            what = "the model that it is made from" if is_model else "it, and it is an input"
            raise RulecError(f"{path}: the output would overwrite {what}; write somewhere else")

    def put(self, path: Path, content: bytes) -> None:
        self.spare_inputs(path)
        self._contents[path] = content

    def create(self, path: Path, content: bytes) -> None:
        if os.path.lexists(path):
            raise RulecError(f"{path}: exists already; name a new folder")
        self.put(path, content)

    def remove(self, path: Path) -> None:
        self._contents[path] = None

    @property
    def removed(self) -> list[Path]:
        return [path for path, content in self._contents.items() if content is None]

    def back_up(self, path: Path, reason: str) -> None:
        """Keep the file as `NAME.bak` or `NAME.2.bak`, which no compiler or loader picks up."""
        original, content = real_path(path) if path.is_symlink() else path, read_bytes(path)
        for number in count(1):
            ending = "bak" if number == 1 else f"{number}.bak"
            backup = original.with_name(f"{original.name}.{ending}")
            if not os.path.lexists(backup):
                self._contents[backup], self._originals[backup] = content, original
                break
            if backup.is_file() and read_bytes(backup) == content:
                break
        self.warnings.append(f"{path} {reason}, so the old file is kept as {backup}.")

    def commit(self) -> None:
        write_files(self._contents, self._originals)
        for folder in {path.parent for path in self.removed}:
            with suppress(OSError):  # It goes only if it is empty now.
                folder.rmdir()
        for warning in self.warnings:
            warnings.warn(warning, stacklevel=3)
