"""What is known of whether a file was edited since rulec wrote it.

A manifest has the checksums of a target's files. A model, table or view that is saved by itself
has them in a side file, `.NAME.checksums`, so that its own text changes only with the policy.
"""

import json
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from rulec.errors import RulecError
from rulec.files import read_bytes, real_path
from rulec.formats.checksums import file_checksum
from rulec.formats.inventory import inventories
from rulec.guard.batch import Batch

_VERSIONS_KEPT = 20
"""Earlier versions stay on record, so that going back to one in git does not look like an edit."""


class State(StrEnum):
    GENERATED = "generated"
    """It is as rulec made it from a model, so it holds nobody's work."""
    COPIED = "copied"
    """It is as rulec made it from another table, whose hand edits it may share."""
    REVISED = "revised"
    """It is as rulec rewrote it in place, after it had been edited by hand."""
    EDITED = "edited"
    UNKNOWN = "unknown"


def state_of(path: Path) -> State:
    recorded = _read_record(path)
    if state := recorded.get(file_checksum(read_bytes(path))):
        return state
    listed = [
        inventory.is_unedited(place)
        for place in {path, real_path(path)}
        for inventory in inventories(place.parent).values()
        if inventory.has_checksum(place.name)
    ]
    if any(listed):
        return State.GENERATED
    return State.EDITED if recorded or listed else State.UNKNOWN


def record(batch: Batch, path: Path, content: bytes, state: State) -> None:
    versions = _read_record(path)
    versions.pop(checksum := file_checksum(content), None)
    latest = dict([*versions.items(), (checksum, state)][-_VERSIONS_KEPT:])
    batch.put(_side_file(path), (json.dumps(latest, indent=2) + "\n").encode())


def _side_file(path: Path) -> Path:
    real = real_path(path) if path.is_symlink() else path
    return real.with_name(f".{real.name}.checksums")


def _read_record(path: Path) -> dict[str, State]:
    """A side file that is damaged, as by a merge conflict, counts as none."""
    with suppress(RulecError, ValueError, AttributeError, RecursionError):
        if (side := _side_file(path)).is_file():
            return {key: State(each) for key, each in json.loads(read_bytes(side)).items()}
    return {}
