"""Generated files, and the manifest that tells `verify` how to call them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from rulec.errors import RulecError, located
from rulec.files import PathLike, read_text, reading
from rulec.formats.glossary import Glossary
from rulec.formats.interface import Interface
from rulec.formats.inventory import Inventory, inventories
from rulec.formats.schema import checked
from rulec.guard import Batch
from rulec.guard.folders import add_target, obsolete_files
from rulec.ir import Label, Model
from rulec.passes.grid import Grid

MOST_REASONS = 4
UNDECIDED = -2
"""The class that an integer header gives for a near tie, if it was asked not to settle them."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Signature(_Record):
    """What goes in and what comes out."""

    features: tuple[str, ...]
    text_features: tuple[str, ...]
    classes: tuple[tuple[Label, ...], ...]
    """For each output; empty for a number."""
    probabilities: int
    scores: int
    rules: bool

    @staticmethod
    def of(model: Model) -> "Signature":
        return Signature(
            features=tuple(feature.name for feature in model.features),
            text_features=tuple(feature.name for feature in model.features if feature.is_text),
            classes=tuple(output.classes for output in model.outputs),
            probabilities=len(model.probabilities),
            scores=len(model.scores),
            rules=model.has_rules,
        )


class FixedPoint(_Record):
    """The integers of a target that has no floating point. An output is within one unit."""

    grid: Grid
    value_scale: int
    probability_scale: int
    score_scale: int
    undecided_within: float | None = None
    """If a row may be undecided, how close the two largest scores of its contest then are."""
    flash_budget: int | None = None


class ReasonsBasis(_Record):
    """What settles the reasons for a decline, besides the model."""

    adverse: NonNegativeInt
    glossary: Glossary
    counts: tuple[NonNegativeInt, ...] | None = None
    """The rows in each leaf, for a model that keeps none."""
    digest: str | None = None
    """Of the codes and of what each step weighs, which also follow from a model's own counts."""


class Manifest(Inventory):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    file_fingerprint: str | None = None
    """The one that the files carry, if it is not the model's `fingerprint`."""
    signature: Signature
    interface: Interface | None = None
    """For a target that is called with positions or codes, what the next build must keep."""
    fixed_point: FixedPoint | None = None
    reasons: ReasonsBasis | None = None

    @staticmethod
    def read(path: Path) -> "Manifest":
        text = read_text(path)
        with located(path), checked():
            return Manifest.model_validate_json(text)


@dataclass(frozen=True)
class Files(Mapping[str, bytes]):
    """One target's files by name. The manifest is written with them."""

    contents: Mapping[str, bytes]
    manifest: Manifest
    notes: tuple[str, ...] = ()
    """What was chosen for the user."""
    warnings: tuple[str, ...] = ()
    """Where the options keep part of the model out of reach."""
    changes: tuple[str, ...] = ()
    """What would mean something else to callers of the earlier build, and was not accepted."""
    recompile: "Callable[[Path], Files] | None" = field(default=None, compare=False)
    """For files that were compiled before their folder was known: see `for_folder`."""
    sources: tuple[Path, ...] = ()
    """The model's own files, which `write` does not replace."""

    def __getitem__(self, name: str) -> bytes:
        return self.contents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.contents)

    def __len__(self) -> int:
        return len(self.contents)

    def __repr__(self) -> str:
        return f"<Files {self.manifest.title}: {', '.join(self)}>"

    def for_folder(self, folder: PathLike) -> "Files":
        """The files that keep the interface of those which they would replace in `folder`."""
        return self.recompile(Path(folder)) if self.recompile else self

    def placed(self, folder: PathLike) -> dict[Path, bytes]:
        """Everything that `write` writes."""
        manifest = self.manifest
        text = manifest.model_dump_json(indent=2, exclude_none=True) + "\n"
        named = {**self, manifest.file_name: text.encode()}
        return {Path(folder) / name: content for name, content in named.items()}

    def write(self, folder: PathLike) -> list[Path]:
        """Write the files, and remove those of an earlier build that this one does not have."""
        files = self.for_folder(folder)
        refuse_changes({Path(folder): files})
        placed = files.add_to(batch := Batch(self.sources), Path(folder))
        batch.commit()
        return placed

    def add_to(self, batch: Batch, folder: Path) -> list[Path]:
        add_target(batch, folder, self.manifest, placed := self.placed(folder))
        return list(placed)

    def stale(self, folder: PathLike) -> list[Path]:
        """The files in `folder` that are absent, differ, or are no longer written.

        Git may have changed their line endings, which does not count.
        """
        found, placed = [], self.for_folder(folder).placed(folder)
        if self._has_first_release_manifest(Path(folder)):
            del placed[Path(folder) / self.manifest.file_name]
        for path, content in placed.items():
            with reading(path):
                on_disk = path.read_bytes() if path.exists() else None
            if on_disk is None or content not in (on_disk, on_disk.replace(b"\r\n", b"\n")):
                found.append(path)
        return found + obsolete_files(Path(folder), self.manifest)

    def _has_first_release_manifest(self, folder: Path) -> bool:
        """It has no checksums, but is current if it is about the same model and the same files."""
        own = self.manifest
        found = inventories(folder).get(folder / own.file_name)
        if found is None or found.checksums:
            return False
        return found.fingerprint == own.fingerprint and found.files == own.files


def refuse_changes(compiled: Mapping[Path, Files]) -> None:
    """Stop if any of the files, by their folders, would mislead the callers of earlier ones."""
    lines = []
    for folder, files in compiled.items():
        if files.changes:
            lines.append(
                f"{folder}: the interface of the {files.manifest.title} files would change:"
            )
            lines += [f"  - {change}" for change in files.changes]
    if lines:
        advice = (
            "Nothing was written. Update the code that calls them, and run this once with "
            "--accept-interface (in Python, accept_interface=True)."
        )
        raise RulecError("\n".join([*lines, advice]))
