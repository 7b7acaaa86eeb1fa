"""`rulec.compile`."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rulec.api.assumptions import assumptions
from rulec.api.loading import LoadedModel, load
from rulec.artifact import Files, refuse_changes
from rulec.errors import RulecError
from rulec.evaluate.rows import Table, as_frame
from rulec.files import PathLike
from rulec.formats.glossary import Glossary
from rulec.formats.interface import Interface
from rulec.passes.columns import own_names
from rulec.render import overridden_by
from rulec.targets import emit, find_target
from rulec.targets.interface.earlier import (
    checked_without_manifest,
    interface_in,
    interface_of_build,
)


def compile(
    model: Any,
    target: str,
    *,
    name: str | None = None,
    data: Table = None,
    templates: PathLike | None = None,
    interface_from: PathLike | None = None,
    accept_interface: bool = False,
    **options: Any,
) -> Files:
    """Compile anything that `load` takes. Nothing is written until the result's `write`.

    `data` goes to `load`, and to a target that has a use for rows. `templates` is a folder of
    those that replace rulec's own.

    `write` keeps the interface of the files that it replaces, such as the order of the inputs and
    the codes of the classes. `interface_from` names another build to keep it from. If a meaning
    must change, that is an error unless `accept_interface` is set.
    """
    loaded = load(model, data=data)
    keeping = Keeping(None if interface_from is None else Path(interface_from), accept_interface)
    request = _Request(loaded, target, name, data, options, keeping)
    folder_of_templates = None if templates is None else Path(templates)
    with overridden_by(folder_of_templates):
        files = request.compiled(None)
    for warning in files.warnings:
        warnings.warn(warning, stacklevel=2)
    if keeping.build:
        refuse_changes({keeping.build: files})
    elif files.manifest.interface:
        return replace(files, recompile=partial(_recompiled, request, folder_of_templates, files))
    return files


class Keeping(NamedTuple):
    """Whose interface the files keep, and whether they may depart from it."""

    build: Path | None = None
    """By default, that of the files which they replace."""
    accept_changes: bool = False


class _Request(NamedTuple):
    model: LoadedModel
    title: str
    name: str | None
    data: Table
    options: Mapping[str, Any]
    keeping: Keeping

    def compiled(self, folder: Path | None) -> Files:
        model, options = self.model, self.options
        if self.data is not None:
            model.check_data(self.data)
        if "data" in find_target(str(self.title)).options.model_fields:
            options = {**options, "data": self.data}
        name = model.name if self.name is None else str(self.name)
        earlier = partial(self._earlier, name, folder)
        header = () if self.data is None else as_frame(self.data).columns
        files = emit(
            model.public_ir,
            self.title,
            name,
            model.fingerprint,
            options,
            model.public_document,
            earlier,
            own_names(header, model.feature_names) | model.own_names,
        )
        assumed = assumptions(model, self.data) if model.source else []
        files = replace(files, sources=model.origin.files, notes=(*files.notes, *assumed))
        if folder and not self.keeping.build:
            files = checked_without_manifest(files, folder)
        if not self.keeping.accept_changes:
            return files
        accepted = [f"Accepted: {change}" for change in files.changes]
        return replace(files, notes=(*accepted, *files.notes), changes=())

    def _earlier(self, name: str, folder: Path | None) -> Interface | None:
        if self.keeping.build:
            return interface_of_build(self.keeping.build, name, self.title)
        try:
            return interface_in(folder, name, self.title.partition(":")[0]) if folder else None
        except RulecError:
            if self.keeping.accept_changes:
                return None
            raise


def _recompiled(request: _Request, templates: Path | None, first: Files, folder: Path) -> Files:
    """`first` was compiled without a folder. It will do unless the folder has another interface."""
    with suppress(RulecError):
        earlier = interface_in(folder, first.manifest.name, first.manifest.target)
        is_empty = not any((folder / name).exists() for name in first)
        if earlier == first.manifest.interface or (earlier is None and is_empty):
            return first
    with overridden_by(templates):
        files = request.compiled(folder)
    for warning in files.warnings:
        if warning not in first.warnings:
            warnings.warn(warning, stacklevel=4)
    return files


def compile_targets(
    model: LoadedModel,
    name: str | None,
    targets: Mapping[str, Mapping[str, Any]],
    data: Table,
    folder: Path,
    glossary: Glossary | None,
    keeping: Keeping,
) -> dict[Path, Files]:
    """Each target's files, by their subfolder."""
    compiled = {}
    for title, options in targets.items():
        worded = {**options, "recipe": glossary} if options.get("reasons") else options
        own = folder / title.replace(":", "-")
        compiled[own] = _Request(model, title, name, data, worded, keeping).compiled(own)
    return compiled
