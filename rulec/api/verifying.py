"""`rulec.verify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rulec.api.loading import LoadedModel, load
from rulec.evaluate.rows import Table, as_frame
from rulec.files import PathLike, using_the_system
from rulec.runners.sql.servers import by_dialect
from rulec.verification.report import Report
from rulec.verification.verifier import Found, Progress, Verifier, find_targets

Databases = str | Sequence[str] | None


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
    verifier = Verifier(
        model.evaluator,
        model.fingerprint,
        model.policy,
        model.source,
        rows,
        by_dialect(database),
        progress,
    )
    with using_the_system():
        return verifier.verify(found)
