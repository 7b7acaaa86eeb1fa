"""The part of a manifest that says which files a target wrote, and how to tell an edit to them."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rulec.errors import RulecError
from rulec.files import read_bytes, read_text
from rulec.formats.checksums import code_checksum, file_checksum, table_crc

MANIFEST_SUFFIX = ".rulec.json"


def manifest_name(name: str, target: str) -> str:
    return f"{name}.{target}{MANIFEST_SUFFIX}"


class Checksums(BaseModel):
    """Of one file, as it was written."""

    model_config = ConfigDict(frozen=True)

    file: str
    code: str
    """Without comments and spacing."""

    @staticmethod
    def of(name: str, content: bytes, dialect: str | None) -> "Checksums":
        return Checksums(file=file_checksum(content), code=code_checksum(name, content, dialect))


class Inventory(BaseModel):
    """It ignores a manifest's other keys, so it can be read from that of any release."""

    model_config = ConfigDict(frozen=True)

    version: int = 1
    target: Annotated[str, Field(pattern=r"^[\w-]+$")]
    name: Annotated[str, Field(pattern=r"^\w+$")]
    fingerprint: str
    files: tuple[Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")], ...]
    checksums: dict[str, Checksums] = {}
    """By file. The first release recorded none, except for a rule table's in `details`."""
    details: dict[str, Any] = {}
    """What the target's own runner needs, such as a dialect or a package."""

    @property
    def file_name(self) -> str:
        """That of the manifest itself."""
        return manifest_name(self.name, self.target)

    @property
    def title(self) -> str:
        """The target as the command line writes it."""
        return ":".join(filter(None, (self.target, self.details.get("dialect"))))

    def has_checksum(self, name: str) -> bool:
        return name in self.checksums or (name in self.files and "checksum" in self.details)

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
            and (folder / name).is_file()
            and not self.is_unedited(folder / name)
            and code_checksum(name, read_bytes(folder / name), dialect) != recorded.code
        ]


def inventories(folder: Path) -> dict[Path, Inventory]:
    """Those of the manifests in one folder, by path. One that is damaged is left out."""
    found = {}
    for path in sorted(folder.glob(f"*{MANIFEST_SUFFIX}")):
        with suppress(RulecError, ValidationError):
            found[path] = Inventory.model_validate_json(read_text(path))
    return found
