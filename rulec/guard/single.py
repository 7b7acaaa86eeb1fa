"""Writing a file that stands by itself: a model, a table, a view or a report."""

from collections.abc import Iterable
from pathlib import Path

from rulec.files import read_bytes, real_path
from rulec.formats.checksums import file_checksum
from rulec.formats.rules.document import Document
from rulec.guard.batch import Batch, Origin
from rulec.guard.kinds import Kind, has_content, kind_of, require_kind
from rulec.guard.records import State, record, state_of
from rulec.guard.tables import check_unedited, replace_table

_NO_ORIGIN = Origin()


def check(path: Path, kind: Kind, inputs: Iterable[Path | None], *, is_new: bool = False) -> None:
    """Refuse before the work is done what `write` would refuse after it.

    `inputs` are the files that the job reads. `is_new` says that the result owes nothing to the
    file at `path`.
    """
    Batch(inputs).spare_inputs(path)
    if has_content(path) and not _is_unmarked_pdf(path, kind):
        require_kind(path, kind)
        if kind is Kind.TABLE and is_new:
            check_unedited(path)


def write(
    path: Path,
    content: bytes,
    kind: Kind,
    origin: Origin = _NO_ORIGIN,
    document: Document | None = None,
) -> None:
    """`document` is the rule table that `content` spells."""
    batch = Batch(() if origin.is_revision else origin.files)
    add_file(batch, path, content, kind, origin, document)
    batch.commit()


def add_file(
    batch: Batch,
    path: Path,
    content: bytes,
    kind: Kind,
    origin: Origin = _NO_ORIGIN,
    document: Document | None = None,
) -> None:
    check(path, kind, batch.inputs)
    state: State | None = State.COPIED if kind is Kind.TABLE and origin.tables else State.GENERATED
    if has_content(path):
        if kind is Kind.TABLE:
            state = replace_table(batch, path, content, origin, document)
        elif kind is Kind.VIEW:
            back_up_edits(batch, path, content)
        elif kind is Kind.MODEL:
            state = _replace_model(batch, path, content, origin)
        elif _is_unmarked_pdf(path, kind):
            batch.back_up(path, "may not be one of rulec's reports")
    batch.put(path, content)
    if state and kind in (Kind.MODEL, Kind.TABLE, Kind.VIEW):
        record(batch, path, content, state)


def _replace_model(batch: Batch, path: Path, content: bytes, origin: Origin) -> State | None:
    """The state to record. A model that was read from this file carries any edits on."""
    state, is_from_here = state_of(path), real_path(path) in origin.files
    if not (is_from_here and state is State.UNKNOWN):
        back_up_edits(batch, path, content)
    return None if is_from_here and state is not State.GENERATED else State.GENERATED


def back_up_edits(batch: Batch, path: Path, content: bytes | None) -> None:
    """Keep a generated file that `content` replaces, or that is removed, unless it is unedited."""
    if content is not None and file_checksum(read_bytes(path)) == file_checksum(content):
        return
    if (state := state_of(path)) is State.UNKNOWN:
        batch.back_up(path, "may have been edited by hand")
    elif state is not State.GENERATED:
        batch.back_up(path, "was edited by hand")


def _is_unmarked_pdf(path: Path, kind: Kind) -> bool:
    """The first release did not name itself in a PDF, so its reports look like any other PDF."""
    if kind is not Kind.REPORT or path.suffix.lower() != ".pdf" or kind_of(path):
        return False
    return read_bytes(path).startswith(b"%PDF-")
