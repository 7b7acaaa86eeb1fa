"""Fonts that between them have a glyph for each character of a PDF."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rulec.errors import RulecError
from rulec.optional import require


class Fonts(NamedTuple):
    regular: Path
    bold: Path
    fallbacks: list[Path]
    lacking: frozenset[str]
    """The characters that none of them has."""


def find_fonts(characters: set[str], chosen: Path | None) -> Fonts:
    """DejaVu Sans comes with Matplotlib. Then `chosen` is tried, and then the system's fonts."""
    folder = Path(require("matplotlib").get_data_path(), "fonts", "ttf")
    regular, bold = folder / "DejaVuSans.ttf", folder / "DejaVuSans-Bold.ttf"
    lacking, fallbacks = characters - {"\n"} - (_covered(regular) & _covered(bold)), []
    for path, covered in _candidates(chosen):
        if lacking & covered:
            fallbacks.append(path)
            lacking -= covered
        if not lacking:
            break
    return Fonts(regular, bold, fallbacks, frozenset(lacking))


def _candidates(chosen: Path | None) -> Iterator[tuple[Path, set[str]]]:
    yield chosen or Path(), _covered(chosen) if chosen else set()
    found = map(Path, require("matplotlib.font_manager").findSystemFonts())
    for path in sorted(found, key=_preference):
        with suppress(RulecError):
            yield path, _covered(path)


def _preference(path: Path) -> tuple[bool, bool, str]:
    """Upright, of normal weight and without serifs, to go with DejaVu Sans."""
    name = path.name.lower()
    is_styled = any(
        each in name for each in ("bold", "italic", "oblique", "light", "thin", "black")
    )
    return is_styled, "serif" in name, name


def _covered(path: Path) -> set[str]:
    try:
        font = require("matplotlib.ft2font").FT2Font(str(path))
    except (OSError, RuntimeError):
        raise RulecError(f"{path}: is not a font; give a .ttf, .otf or .ttc file") from None
    is_real = font.scalable and "lastresort" not in font.family_name.replace(" ", "").lower()
    return set(map(chr, font.get_charmap())) if is_real else set()
