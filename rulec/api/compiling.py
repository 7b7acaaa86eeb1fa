"""`rulec.compile`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulec.api.loading import LoadedModel, load
from rulec.artifact import Files
from rulec.evaluate.rows import Table
from rulec.files import PathLike
from rulec.formats.glossary import Glossary
from rulec.render import overridden_by
from rulec.targets import emit, find_target


def compile(
    model: Any,
    target: str,
    *,
    name: str | None = None,
    data: Table = None,
    templates: PathLike | None = None,
    **options: Any,
) -> Files:
    """Compile anything that `load` takes. Nothing is written until the result's `write`.

    `data` goes to `load`, and to a target that has a use for rows. `templates` is a folder of
    those that replace rulec's own.
    """
    loaded = load(model, data=data)
    with overridden_by(None if templates is None else Path(templates)):
        files = _compiled(loaded, target, name, data, options)
    for warning in files.warnings:
        warnings.warn(warning, stacklevel=2)
    return files


def _compiled(
    loaded: LoadedModel, target: str, name: str | None, data: Table, options: Mapping[str, Any]
) -> Files:
    if data is not None:
        loaded.check_data(data)
    if "data" in find_target(str(target)).options.model_fields:
        options = {**options, "data": data}
    name = loaded.name if name is None else str(name)
    files = emit(
        loaded.public_ir, target, name, loaded.fingerprint, options, loaded.public_document
    )
    return replace(files, sources=loaded.origin.files)


def compile_targets(
    model: LoadedModel,
    name: str | None,
    targets: Mapping[str, Mapping[str, Any]],
    data: Table,
    folder: Path,
    glossary: Glossary | None,
) -> dict[Path, Files]:
    """Each target's files, by their subfolder."""
    compiled = {}
    for title, options in targets.items():
        worded = {**options, "recipe": glossary} if options.get("reasons") else options
        compiled[folder / title.replace(":", "-")] = _compiled(model, title, name, data, worded)
    return compiled
