"""What every result that people read can do."""

import json
import math
from abc import ABC, abstractmethod
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from rulec import guard
from rulec.errors import RulecError, unknown
from rulec.files import PathLike
from rulec.optional import require
from rulec.pages.blocks import Page
from rulec.pages.html import write_html
from rulec.pages.text import write_text

SUFFIXES = {".html": "html", ".htm": "html", ".pdf": "pdf", ".json": "json", ".txt": "text"}


class Presented(ABC):
    """For a dataclass. Its JSON is the fields that have a `repr`."""

    @abstractmethod
    def page(self) -> Page: ...

    def report(self, format: str = "text") -> str:
        """As `text`, `json` or `html`."""
        if format == "json":
            return json.dumps(plain(self), ensure_ascii=False, indent=2) + "\n"
        if format not in ("text", "html"):
            raise unknown("format", format, ["text", "json", "html"])
        return (write_text if format == "text" else write_html)(self.page())

    def save(self, path: PathLike, *, font: PathLike | None = None) -> None:
        """As the name ends: `.html`, `.pdf`, `.json` or `.txt`. `font` is for a PDF."""
        if (format := format_of(Path(path))) == "pdf":
            require("fpdf")
            from rulec.pages.pdf import write_pdf

            content = write_pdf(self.page(), None if font is None else Path(font))
        else:
            content = self.report(format).encode()
        guard.write(Path(path), content, guard.Kind.REPORT)

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        return write_html(self.page(), whole=False)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise RulecError(f"{path}: its name must end in .html, .pdf, .json or .txt")
    return SUFFIXES[path.suffix.lower()]


def plain(value: Any) -> Any:
    """For JSON, which has neither NaN nor infinity: those become null and text."""
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
