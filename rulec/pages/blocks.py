"""What a page is made of. Every text is plain: a writer makes it safe for its format."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rulec.formats.words import visible
from rulec.pages.drawing import Drawing


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str
    tone: Literal["plain", "note", "warning"] = "plain"


class Facts(NamedTuple):
    """Headline figures, by name."""

    items: Sequence[tuple[str, str]]


class Bar(NamedTuple):
    text: str
    share: float
    """Of the cell's width."""
    fill: str


Cell = str | list[str] | Bar
"""A list has a line for each item."""


class Column(NamedTuple):
    heading: str
    cells: Sequence[Cell]
    is_numeric: bool = False


class Table(NamedTuple):
    columns: Sequence[Column]
    caption: str = ""

    @property
    def filled(self) -> list[Column]:
        """The first column, and the others that say something."""
        first, *others = self.columns
        return [first, *(c for c in others if any(cell_text(e) not in ("", "-") for e in c.cells))]


class Curve(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    colour: str
    style: Literal["line", "marked", "dots", "guide", "bars"] = "line"


class Plot(NamedTuple):
    """Its texts are rulec's own. Users' names go in the legend."""

    title: str
    across: str
    up: str
    curves: Sequence[Curve]
    scale: Literal["shares", "linear", "log"] = "shares"


class Plots(NamedTuple):
    plots: Sequence[Plot]
    legend: Sequence[tuple[str, str]] = ()
    """Colours and their names."""


class Drawings(NamedTuple):
    """They are printed on A3."""

    title: str
    note: str
    parts: Sequence[Drawing]


Block = Heading | Paragraph | Facts | Table | Plots | Drawings


class Page(NamedTuple):
    title: str
    subtitle: str
    blocks: Sequence[Block]
    footer: str = ""
    is_one_sheet: bool = False


def cell_text(cell: Cell) -> str:
    """Its line breaks are rulec's own."""
    lines = cell if isinstance(cell, list) else [cell if isinstance(cell, str) else cell.text]
    return "\n".join(map(visible, lines))


def numbers(heading: str, cells: Sequence[Cell]) -> Column:
    return Column(heading, cells, is_numeric=True)
