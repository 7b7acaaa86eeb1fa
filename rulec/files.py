"""Reading and writing whole files, with refusals that name the file."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from rulec.errors import RulecError
from rulec.limits import LARGEST_MODEL, MIB

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn a failure to read `path` into a refusal."""
    try:
        yield
    except OSError as error:
        raise RulecError(f"{path}: cannot be read: {error.strerror or error}") from None


def check_size(path: PathLike, size: int, most: int) -> None:
    if size > most:
        raise RulecError(f"{path}: is over {most // MIB:,} MiB, the most for such a file")


def read_bytes(path: PathLike, most: int = LARGEST_MODEL) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        check_size(path, os.fstat(file.fileno()).st_size, most)
        # A pipe or a device has no size to go by.
        parts = list(islice(iter(partial(file.read, MIB), b""), most // MIB + 1))
    check_size(path, sum(map(len, parts)), most)
    return b"".join(parts)


def read_text(path: PathLike, most: int = LARGEST_MODEL) -> str:
    """UTF-8, with any system's line endings."""
    try:
        return read_bytes(path, most).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line, column = before.count(b"\n") + 1, len(before.rpartition(b"\n")[2].decode()) + 1
        raise RulecError(
            f"{path}: line {line}, column {column}: is not UTF-8 text; save it as UTF-8"
        ) from None


def write_files(contents: Mapping[Path, bytes]) -> None:
    """All or none: each is written beside its place, and then they are moved in."""
    drafts, kept = ({path: _beside(path) for path in contents} for _ in range(2))
    moved: list[Path] = []
    try:
        for path, draft in drafts.items():
            if path.exists() and not path.is_file():
                raise RulecError(f"{path}: cannot be written: it is a folder, a device or a pipe")
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
            if path.is_file():
                shutil.copymode(path, draft)
                if len(contents) > 1:
                    shutil.copy2(path, kept[path], follow_symlinks=False)
        for path, draft in drafts.items():
            draft.replace(path)
            moved.append(path)
    except OSError as error:
        raise RulecError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        for path in moved if len(moved) < len(contents) else ():
            with suppress(OSError):
                kept[path].replace(path) if os.path.lexists(kept[path]) else path.unlink()
        for each in (*drafts.values(), *kept.values()):
            with suppress(OSError):
                each.unlink()


def _beside(path: Path) -> Path:
    return path.parent / f".{path.name}.{secrets.token_hex(4)}"
