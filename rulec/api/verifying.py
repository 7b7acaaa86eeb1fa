"""`rulec.verify`."""

from pathlib import Path
from typing import Any

from rulec.api.loading import LoadedModel, load
from rulec.evaluate.rows import Table, as_frame
from rulec.files import PathLike
from rulec.verification.report import Report
from rulec.verification.verifier import Found, Progress, Verifier, find_targets


def verify(
    model: Any,
    folder: PathLike,
    *,
    data: Table = None,
    database: str | None = None,
    progress: Progress = lambda _: None,
) -> Report:
    """Run the files in `folder` and its subfolders, and compare their answers with Python's.

    `data` adds rows to those derived from the model. `database` is a PostgreSQL connection string
    to use in place of a private server.
    """
    found = find_targets(Path(folder))
    return verify_targets(load(model, data=data), found, data, database, progress)


def verify_targets(
    model: LoadedModel, found: Found, data: Table, database: str | None, progress: Progress
) -> Report:
    rows = None if data is None else as_frame(data)
    verifier = Verifier(model.evaluator, model.fingerprint, model.source, rows, database, progress)
    return verifier.verify(found)
