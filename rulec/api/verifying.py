"""`rulec.verify`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulec.api.assumptions import assumptions
from rulec.api.loading import LoadedModel, load
from rulec.api.reviewing import diff
from rulec.artifact import Manifest
from rulec.errors import RulecError
from rulec.evaluate.rows import Table, as_frame, check_types
from rulec.files import PathLike, using_the_system
from rulec.review.diff.change import Verdict
from rulec.runners.sql.servers import by_dialect
from rulec.verification.folders import Found, find_targets
from rulec.verification.report import Report, Result, Status
from rulec.verification.verifier import Progress, Verifier

Databases = str | Sequence[str] | None

_TYPES_MATTER = (
    "This model's thresholds depend on the types of its columns, such as float32, "
    "so give compile and verify data of the same types."
)


def verify(
    model: Any,
    folder: PathLike,
    *,
    data: Table = None,
    database: Databases = None,
    progress: Progress = lambda _: None,
) -> Report:
    """Run the files in `folder` and its subfolders, and compare their answers with Python's.

    `data` adds rows to those derived from the model. `database` is the URL of a PostgreSQL or MySQL
    server, or one of each, to use in place of a private one.
    """
    found = find_targets(Path(folder))
    return verify_targets(load(model, data=data), found, data, database, progress)


def verify_targets(
    model: LoadedModel, found: Found, data: Table, database: Databases, progress: Progress
) -> Report:
    rows = None if data is None else as_frame(data)
    if rows is not None:
        model.check_digits(rows)
    verifier = Verifier(
        model.evaluator,
        model.fingerprint,
        model.policy,
        model.source,
        rows,
        by_dialect(database),
        progress,
    )
    with using_the_system("the temporary folder of verify"):
        report = verifier.verify(found)
    results = tuple(_with_table_edits(each, model, found) for each in report.results)
    report = replace(report, results=results, notes=(*report.notes, *assumptions(model, rows)))
    return _with_column_types(report, model, rows)


def _with_table_edits(result: Result, model: LoadedModel, found: Found) -> Result:
    """The first release's checksum of a table covers its comments too, so `diff` has to tell."""
    for folder, manifest in found:
        is_own = (folder, manifest.title) == (result.folder, result.target)
        if is_own and result.status is Status.AGREES and _is_changed(model, folder, manifest):
            note = f"{manifest.files[0]} has other rules than the model; rulec diff lists them."
            return replace(result, status=Status.EDITED, notes=(note,))
    return result


def _is_changed(model: LoadedModel, folder: Path, manifest: Manifest) -> bool:
    path = folder / manifest.files[0]
    return (
        manifest.target in ("rules", "csv")
        and manifest.fingerprint == model.fingerprint
        and not (manifest.checksums or manifest.is_unedited(path))
        and diff(model, path).verdict is Verdict.DIFFERENT
    )


def _with_column_types(report: Report, model: LoadedModel, rows: Table) -> Report:
    """Files that were folded for other types never agree, even if none of these rows shows it."""
    try:
        if rows is not None:
            check_types(rows, model.ir)
    except RulecError as error:
        if not any(each.status is Status.DIFFERS for each in report.results):
            raise
        return replace(report, notes=(*report.notes, f"Note that {error}."))
    is_off = any(each.status in (Status.DIFFERS, Status.STALE) for each in report.results)
    if is_off and model.source and any(each.column_type for each in model.ir.features):
        return replace(report, notes=(*report.notes, _TYPES_MATTER))
    return report
