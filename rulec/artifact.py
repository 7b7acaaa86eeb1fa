"""Generated files, and the manifest that tells `verify` how to call them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from rulec.errors import located
from rulec.files import PathLike, read_bytes, read_text, reading, write_files
from rulec.formats.checksums import code_checksum, file_checksum, table_crc
from rulec.formats.glossary import Glossary
from rulec.formats.schema import checked
from rulec.ir import Label, Model
from rulec.passes.grid import Grid

MANIFEST_SUFFIX = ".rulec.json"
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


class Checksums(_Record):
    """Of one file, as it was written."""

    file: str
    code: str
    """Without comments and spacing."""

    @staticmethod
    def of(name: str, content: bytes, dialect: str | None) -> "Checksums":
        return Checksums(file=file_checksum(content), code=code_checksum(name, content, dialect))


class Manifest(_Record):
    version: Literal[1] = 1
    target: Annotated[str, Field(pattern=r"^[\w-]+$")]
    name: Annotated[str, Field(pattern=r"^\w+$")]
    fingerprint: str
    files: tuple[Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")], ...]
    checksums: dict[str, Checksums] = {}
    """By file. The first release recorded none, except for a rule table's in `details`."""
    signature: Signature
    fixed_point: FixedPoint | None = None
    reasons: ReasonsBasis | None = None
    details: dict[str, Any] = {}
    """What the target's own runner needs, such as a dialect or a package."""

    @staticmethod
    def read(path: Path) -> "Manifest":
        text = read_text(path)
        with located(path), checked():
            return Manifest.model_validate_json(text)

    def is_unedited(self, path: Path) -> bool:
        """Whether one of its files is known to be as it was written, comments included."""
        if recorded := self.checksums.get(path.name):
            return file_checksum(read_bytes(path)) == recorded.file
        return table_crc(read_bytes(path)) == self.details.get("checksum")

    def edited_code(self, folder: Path) -> list[str]:
        """The files that are known to have changed in more than comments and spacing."""
        dialect = self.details.get("dialect")
        return [
            name
            for name in self.files
            if (recorded := self.checksums.get(name))
            and not self.is_unedited(folder / name)
            and code_checksum(name, read_bytes(folder / name), dialect) != recorded.code
        ]

    @property
    def title(self) -> str:
        """The target as the command line writes it."""
        return ":".join(filter(None, (self.target, self.details.get("dialect"))))


@dataclass(frozen=True)
class Files(Mapping[str, bytes]):
    """One target's files by name. The manifest is written with them."""

    contents: Mapping[str, bytes]
    manifest: Manifest
    notes: tuple[str, ...] = ()
    """What was chosen for the user."""
    warnings: tuple[str, ...] = ()
    """Where the options keep part of the model out of reach."""

    def __getitem__(self, name: str) -> bytes:
        return self.contents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.contents)

    def __len__(self) -> int:
        return len(self.contents)

    def __repr__(self) -> str:
        return f"<Files {self.manifest.title}: {', '.join(self)}>"

    def placed(self, folder: PathLike) -> dict[Path, bytes]:
        """Everything that `write` writes."""
        manifest = self.manifest
        text = manifest.model_dump_json(indent=2, exclude_none=True) + "\n"
        named = {**self, f"{manifest.name}.{manifest.target}{MANIFEST_SUFFIX}": text.encode()}
        return {Path(folder) / name: content for name, content in named.items()}

    def write(self, folder: PathLike) -> list[Path]:
        write_files(placed := self.placed(folder))
        return list(placed)

    def stale(self, folder: PathLike) -> list[Path]:
        """The files in `folder` that are absent or differ. Git may have changed line endings."""
        found = []
        for path, content in self.placed(folder).items():
            with reading(path):
                on_disk = path.read_bytes() if path.exists() else None
            if on_disk is None or content not in (on_disk, on_disk.replace(b"\r\n", b"\n")):
                found.append(path)
        return found
