"""Keeping a generated file from taking the place of someone's work."""

from contextlib import suppress
from pathlib import Path

from rulec.artifact import Files, Manifest
from rulec.errors import RulecError
from rulec.formats.rules.document import Document
from rulec.importers.files import open_table


def spare_hand_edits(path: Path, new: Document | None = None) -> None:
    """Refuse to replace a table if its knock-outs or comments would go, or a CSV file of data."""
    has_content = path.is_file() and path.stat().st_size > 0
    if not (has_content and path.suffix.lower() in (".rules", ".csv")):
        return
    try:
        old = open_table(path)
    except RulecError as error:
        raise RulecError(f"{error}\nIt is not replaced, since it may hold hand edits.") from None
    if old is None:
        raise RulecError(f"{path}: is not a rule table, and would be lost; write to another file")
    lost = [each for each in old.hand_written if not (new and ("rule", each) in new.named)]
    if lost or (old.is_noted and not (new and new.is_noted)):
        raise RulecError(
            f"{path}: this would lose its {'rule ' + lost[0] if lost else 'comments'}. To keep "
            f"hand edits, use `rulec table MODEL --previous {path} -o {path}`; "
            "to drop them, delete the file"
        )


def spare_edited_table(files: Files, folder: Path) -> None:
    """The same for a target's table, unless it is still as rulec wrote it."""
    if files.manifest.target not in ("rules", "csv"):
        return
    (path, manifest), old = files.placed(folder), None
    with suppress(RulecError):
        if Manifest.read(manifest).is_unedited(path):
            return
    with suppress(RulecError):
        old = open_table(path)
    if old and (old.is_noted or old.hand_written) and path in files.stale(folder):
        spare_hand_edits(path)
