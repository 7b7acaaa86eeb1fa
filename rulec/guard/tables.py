"""When one rule table may take the place of another."""

from pathlib import Path

from rulec.errors import RulecError
from rulec.files import read_bytes, read_text
from rulec.formats.checksums import file_checksum
from rulec.formats.rules.document import Document
from rulec.formats.rules.files import read_table
from rulec.guard.batch import Batch, Origin
from rulec.guard.records import State, state_of
from rulec.limits import LARGEST_TABLE


def table_checksum(document: Document) -> str:
    """For `Origin.tables`."""
    return file_checksum(document.text.encode())


def replace_table(
    batch: Batch, path: Path, content: bytes, origin: Origin, new: Document | None
) -> State | None:
    """Refuse to replace the table at `path`, or back it up if need be.

    The result is the state to record of the new file, or None if that cannot be known.
    """
    state, before = state_of(path), read_bytes(path)
    fresh = State.COPIED if origin.tables else State.GENERATED
    if state is State.GENERATED and not origin.tables:
        return fresh
    if file_checksum(before) == file_checksum(content) and not origin.tables:
        return fresh
    old = _read(path)
    if table_checksum(old) in origin.tables:
        return _revise(batch, path, content, state, origin)
    if state is State.GENERATED or file_checksum(before) == file_checksum(content):
        return fresh

    check_table(path, old, state, origin, new)
    if state is State.UNKNOWN:
        batch.back_up(path, "may have been edited by hand")
    elif not (state is State.COPIED and origin.tables):
        batch.back_up(path, "may hold hand edits that the new table lacks")
    return fresh


def check_unedited(path: Path) -> None:
    """Refuse now what `replace_table` would refuse of any table that is made from a model."""
    if (state := state_of(path)) is not State.GENERATED:
        check_table(path, _read(path), state, Origin(), None)


def check_table(
    path: Path, old: Document, state: State, origin: Origin, new: Document | None
) -> None:
    """Knock-outs and comments show that a table was edited, even where there is no record.

    Other edits stop only a table that is made from a model. One that is made from another table
    may well carry them, as when a policy comes back from a spreadsheet.
    """
    rules = [each for each in old.hand_written if not (new and ("rule", each) in new.named)]
    if rules:
        lost = f"its rule {rules[0]}"
    elif old.is_noted and not (new and new.is_noted):
        lost = "its comments"
    elif state in (State.EDITED, State.REVISED) and not origin.tables:
        lost = "the hand edits made since rulec wrote it"
    else:
        return
    raise RulecError(
        f"{path}: this would lose {lost}. To keep its knock-outs and comments, use "
        f"`rulec table MODEL --previous {path} -o {path}`; to drop the edits, delete the file"
    )


def _revise(batch: Batch, path: Path, content: bytes, state: State, origin: Origin) -> State | None:
    """The new table was made from this very one, so the user has asked for what changes."""
    if state is State.UNKNOWN:
        return None
    if state is State.EDITED:
        lines = set(content.decode("utf-8-sig").splitlines())
        if not lines.issuperset(read_text(path).splitlines()):
            batch.back_up(path, "was edited by hand, and some of its lines are replaced")
            return State.REVISED
        return None
    return State.COPIED if state is State.GENERATED and len(origin.tables) > 1 else state


def _read(path: Path) -> Document:
    text = read_text(path, LARGEST_TABLE)
    try:
        return read_table(path, text)
    except RulecError as error:
        raise RulecError(
            f"{path}: {error}\nIt is not replaced, since it may hold hand edits."
        ) from None
