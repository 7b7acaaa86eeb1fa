"""Reading and writing whole files, with refusals that name the file."""

import errno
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

_MAKE_ROOM = "free some space where the output goes, or in the temporary folder (TMPDIR)"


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


@contextmanager
def using_the_system(place: str = "") -> Iterator[None]:
    """Turn any other failure of the operating system, such as a full disk, into a refusal.

    It names `place` if the failure names no file.
    """
    try:
        yield
    except OSError as error:
        where = f"{error.filename or place}: " if error.filename or place else ""
        hint = f"; {_MAKE_ROOM}" if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        raise RulecError(f"{where}{error.strerror or error}{hint}") from error


def real_path(path: Path) -> Path:
    """Where a path leads, through any symbolic links. Unlike `Path.resolve`, it never raises."""
    return Path(os.path.realpath(path))


def write_files(contents: Mapping[Path, bytes | None], originals: Mapping[Path, Path] = {}) -> None:
    """Write all of the files or none: each is written beside its place, and then they are moved in.

    None removes a file. A symbolic link is written through, and stays a link. A file keeps its
    permissions, and a copy takes those of the file that `originals` gives for it.
    This checks nothing of what it replaces; `rulec.guard` does.
    """
    places = _places(contents)
    drafts, kept = ({path: _beside(place) for path, place in places.items()} for _ in range(2))
    done: list[Path] = []
    new_folders = {
        each for at in places.values() for each in at.parents if not os.path.lexists(each)
    }
    try:
        for path, content in contents.items():
            place = places[path]
            if content is not None:
                _write_draft(path, drafts[path], content, originals.get(path, path))
            if len(contents) > 1 and os.path.lexists(place):
                shutil.copy2(place, kept[path], follow_symlinks=False)
        for path, content in contents.items():
            places[path].unlink() if content is None else drafts[path].replace(places[path])
            done.append(path)
    except OSError as error:
        verb = "removed" if contents[path] is None else "written"
        raise RulecError(f"{path}: cannot be {verb}: {error.strerror or error}") from None
    finally:
        for path in reversed(done) if len(done) < len(contents) else ():
            place = places[path]
            with suppress(OSError):
                kept[path].replace(place) if os.path.lexists(kept[path]) else place.unlink()
        for each in (*drafts.values(), *kept.values()):
            with suppress(OSError):
                each.unlink()
        for each in sorted(new_folders, reverse=True) if len(done) < len(contents) else ():
            with suppress(OSError):
                each.rmdir()


def _places(contents: Mapping[Path, bytes | None]) -> dict[Path, Path]:
    """Where each change falls: a write on a link's target, and a removal on the link itself."""
    places, writers = {}, dict[Path, Path]()
    for path, content in contents.items():
        places[path] = place = path if content is None else real_path(path)
        if content is not None and contents[first := writers.setdefault(place, path)] != content:
            raise RulecError(f"{path}: cannot be written: it is the same file as {first}")
    return places


def _write_draft(path: Path, draft: Path, content: bytes, original: Path) -> None:
    if path.exists() and not path.is_file():
        raise RulecError(f"{path}: cannot be written: it is a folder, a device or a pipe")
    if real_path(path).is_symlink():
        raise RulecError(f"{path}: cannot be written: its symbolic links form a loop")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(content)
    if original.is_file():
        shutil.copymode(original, draft)


def _beside(path: Path) -> Path:
    return path.parent / f".{path.name}.{secrets.token_hex(4)}"
