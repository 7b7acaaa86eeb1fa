"""Writing a target's files into a folder, and removing those that are no longer written."""

import os
from collections.abc import Mapping
from pathlib import Path

from rulec.errors import RulecError
from rulec.formats.inventory import Inventory, inventories
from rulec.guard.batch import Batch, Origin
from rulec.guard.kinds import Kind, has_content, kind_of, kind_written_by, require_kind
from rulec.guard.single import back_up_edits
from rulec.guard.tables import replace_table


def add_target(batch: Batch, folder: Path, new: Inventory, contents: Mapping[Path, bytes]) -> None:
    """`contents` holds the files that `new` lists, and the manifest itself."""
    found = {at: each for at, each in inventories(folder).items() if at not in batch.removed}
    earlier = found.pop(folder / new.file_name, None)
    owners = {name: each for each in found.values() for name in each.files}
    for path, content in contents.items():
        batch.spare_inputs(path)
        if path.name in new.files and has_content(path) and path not in batch.removed:
            if owner := owners.get(path.name):
                raise RulecError(
                    f"{path}: belongs to the target {owner.title} of {owner.name}, and would be "
                    "lost; give each its own folder"
                )
            is_listed = earlier is not None and path.name in earlier.files
            _replace(batch, path, content, kind_written_by(new.target), is_listed)
        batch.put(path, content)
    if earlier and earlier.title != new.title:
        batch.warnings.append(
            f"{new.title} takes the place of {earlier.title} in {folder}. To keep both, give each "
            "its own folder."
        )
    for path in obsolete_files(folder, new):
        discard(batch, path)


def _replace(batch: Batch, path: Path, content: bytes, kind: Kind, is_listed: bool) -> None:
    """A file that the manifest lists is rulec's even without a mark, as from a user's template."""
    if kind is Kind.TABLE or not is_listed:
        require_kind(path, kind)
    if kind is Kind.TABLE:
        # The model is the source of a target's table, so an edit to that table is never in it.
        replace_table(batch, path, content, Origin(), None)
    else:
        back_up_edits(batch, path, content)


def obsolete_files(folder: Path, current: Inventory) -> list[Path]:
    """What rulec wrote earlier for this model and target, and `current` does not list."""
    found = inventories(folder)
    earlier = found.pop(folder / current.file_name, None)
    needed = {name for each in (current, *found.values()) for name in each.files}
    names = {*(earlier.files if earlier else ()), *_reason_files(folder, current)} - needed
    return [folder / name for name in sorted(names) if os.path.lexists(folder / name)]


def _reason_files(folder: Path, inventory: Inventory) -> list[str]:
    """The first release left these behind, while its new manifest no longer listed them."""
    names = [Path(name) for name in inventory.files]
    wanted = [f"{n.stem}{word}{n.suffix}" for n in names for word in ("_reasons", "Reasons")]
    return [n for n in wanted if has_content(folder / n) and kind_of(folder / n) is Kind.CODE]


def discard(batch: Batch, path: Path) -> None:
    """Remove a generated file. Of a symbolic link, only the link goes."""
    if batch.is_input(path) or not (path.is_file() or path.is_symlink()):
        return
    if has_content(path) and not path.is_symlink():
        back_up_edits(batch, path, None)
    batch.remove(path)


def is_retired(folder: Path) -> bool:
    """Whether it looks as a dropped target leaves it: with only backups and the user's files."""
    entries = list(folder.iterdir())
    files = (each for each in entries if each.suffix != ".bak" and has_content(each))
    return bool(entries) and not any(kind_of(each) in (Kind.CODE, Kind.TABLE) for each in files)
