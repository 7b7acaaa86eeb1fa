"""What each recipe wrote into an output folder, so that its next build can remove what it drops.

The folder may also hold the work of `rulec compile` and of other recipes. Manifests are the same
whichever wrote them, so a side file in the folder tells them apart.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from rulec.files import read_bytes, real_path
from rulec.formats.checksums import file_checksum
from rulec.formats.inventory import MANIFEST_SUFFIX, inventories
from rulec.guard.batch import Batch
from rulec.guard.folders import discard, obsolete_files
from rulec.guard.kinds import Kind, has_content
from rulec.guard.single import back_up_edits, check

_SIDE_FILE = ".rulec-builds.json"


class _Build(BaseModel):
    manifests: list[Annotated[str, Field(pattern=r"^[\w-]+/[\w.-]+$")]] = []
    models: dict[Annotated[str, Field(pattern=r"^\w+\.json$")], str] = {}
    """The checksum of the model that it trained, by the name of the file."""


_BUILDS = TypeAdapter(dict[str, _Build])
"""By the path from the folder to the recipe."""


def add_build(
    batch: Batch,
    folder: Path,
    recipe: Path,
    manifests: Collection[Path],
    models: dict[str, bytes],
) -> None:
    """Remove what the recipe's last build wrote and this one does not, and write its `models`.

    Call this before the targets are added, since one of them may reuse a removed file's name.
    """
    builds, key = _read_builds(folder), _key(recipe, folder)
    new = _Build(
        manifests=sorted(each.relative_to(folder).as_posix() for each in manifests),
        models={name: file_checksum(content) for name, content in models.items()},
    )
    if (earlier := builds.get(key)) is None:
        earlier = _Build()
        _warn_of_strays(batch, folder, manifests, builds.values())
    builds[key] = new

    for name in earlier.manifests:
        if not any(name in each.manifests for each in builds.values()):
            _retire(batch, folder / name)
    for name, checksum in earlier.models.items():
        if not has_content(path := folder / name) or batch.is_input(path):
            continue
        if name not in models and any(name in each.models for each in builds.values()):
            continue
        if file_checksum(read_bytes(path)) not in (checksum, new.models.get(name)):
            batch.back_up(path, "has changed since the last build")
        if name not in models:
            batch.remove(path)
    for name, content in models.items():
        check(path := folder / name, Kind.MODEL, batch.inputs)
        if name not in earlier.models and has_content(path):
            back_up_edits(batch, path, content)
        batch.put(path, content)
    batch.put(folder / _SIDE_FILE, _BUILDS.dump_json(builds, indent=2) + b"\n")


def _retire(batch: Batch, manifest: Path) -> None:
    found = inventories(folder := manifest.parent)
    if inventory := found.pop(manifest, None):
        needed = {name for each in found.values() for name in each.files}
        listed = [folder / name for name in inventory.files if name not in needed]
        for path in (*listed, *obsolete_files(folder, inventory)):
            discard(batch, path)
        batch.remove(manifest)


def _warn_of_strays(
    batch: Batch, folder: Path, manifests: Collection[Path], others: Collection[_Build]
) -> None:
    """Without a record, a dropped target cannot be told from one that `compile` put there."""
    names = {each.name.partition(".")[0] for each in manifests}
    known = {*manifests, *(folder / name for each in others for name in each.manifests)}
    for path in sorted(folder.glob(f"*/*{MANIFEST_SUFFIX}")):
        if path not in known and path.name.partition(".")[0] in names:
            batch.warnings.append(
                f"{path.parent} holds a target that the recipe does not name, so it is not "
                "rebuilt. Delete its files if they are no longer used."
            )


def _key(recipe: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(real_path(recipe), real_path(folder))).as_posix()
    except ValueError:  # On Windows, they may be on two drives.
        return real_path(recipe).as_posix()


def _read_builds(folder: Path) -> dict[str, _Build]:
    """A side file that is damaged counts as none."""
    with suppress(ValidationError):
        if has_content(path := folder / _SIDE_FILE):
            return _BUILDS.validate_json(read_bytes(path))
    return {}
