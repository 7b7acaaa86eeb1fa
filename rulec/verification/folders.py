"""What is in a build folder, and what can be told of its files without running them."""

from dataclasses import replace
from pathlib import Path

from rulec.artifact import Manifest
from rulec.errors import RulecError
from rulec.formats.inventory import MANIFEST_SUFFIX
from rulec.formats.words import listed
from rulec.guard.folders import is_retired, obsolete_files
from rulec.runners import RUNNERS
from rulec.verification.report import Result, Status

Found = list[tuple[Path, Manifest]]
"""Folders, and the manifest of a target in each."""

_UNRECORDED = "The manifest has no checksums, so the code was not checked for edits; compile again."


def find_targets(folder: Path) -> Found:
    if not folder.is_dir():
        raise RulecError(f"{folder}: is not a folder; give the one that rulec compile wrote to")
    paths = sorted(folder.rglob(f"*{MANIFEST_SUFFIX}"))
    own = [
        each for each in folder.iterdir() if each.name.split("-")[0] in RUNNERS and each.is_dir()
    ]
    for place in (folder, *(each for each in own if not is_retired(each))):
        if not any(place in path.parents for path in paths):
            raise RulecError(
                f"{place}: has no *{MANIFEST_SUFFIX} manifest; run rulec compile first"
            )
    return [(path.parent, Manifest.read(path)) for path in paths]


def with_file_findings(result: Result, manifest: Manifest) -> Result:
    """These count even if no row differs, since no probe can find a rule that the model lacks."""
    if not manifest.checksums:
        result = replace(result, notes=(*result.notes, _UNRECORDED))
    if edited := manifest.edited_code(result.folder):
        result = _with_finding(
            result,
            Status.EDITED,
            f"The code of {listed(edited)} is not what rulec compile wrote, so rows that were not "
            "tried may differ. Make the change in the model or in a template, and compile again.",
        )
    if names := [each.name for each in obsolete_files(result.folder, manifest)]:
        result = _with_finding(
            result,
            Status.STALE,
            f"An earlier build left {listed(names)} here; compile again, which removes them.",
        )
    return result


def _with_finding(result: Result, status: Status, note: str) -> Result:
    is_first = result.status in (Status.AGREES, Status.NOT_RUN)
    return replace(
        result, status=status if is_first else result.status, notes=(*result.notes, note)
    )
