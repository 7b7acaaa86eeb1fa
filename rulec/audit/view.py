"""One tree, for the terminal, an SVG file or a notebook."""

from pathlib import Path

from rulec import guard
from rulec.audit.outline import MOST_LEVELS, Outline
from rulec.errors import RulecError
from rulec.files import PathLike
from rulec.formats.words import visible
from rulec.pages.drawing import Card, draw_whole
from rulec.pages.html import write_svg
from rulec.pages.text import write_outline

_MOST_CARDS = 600


class TreeView:
    def __init__(self, outline: Outline, number: int, depth: int | None) -> None:
        if depth is not None and not 1 <= depth <= MOST_LEVELS:
            raise RulecError(f"depth must be from 1 to {MOST_LEVELS}")
        self._outline, self._levels = outline, depth or outline.levels_within(_MOST_CARDS)
        self.title = f"Tree {number} of {outline.count:,}" if outline.count > 1 else ""

    @property
    def svg(self) -> str:
        return write_svg(draw_whole(self._cards()))

    def save(self, path: PathLike) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise RulecError(f"{path}: its name must end in .svg")
        guard.write(Path(path), self.svg.encode(), guard.Kind.DRAWING)

    def _cards(self) -> Card:
        root = self._outline.cards(self._levels)
        root.condition = ": ".join(filter(None, (self.title, root.condition)))
        return root

    def __repr__(self) -> str:
        notes = "".join(f"{visible(each)}\n" for each in self._outline.audited.notes)
        return write_outline(self._cards()) + notes

    def _repr_svg_(self) -> str:
        return self.svg
