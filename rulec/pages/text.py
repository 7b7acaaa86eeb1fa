"""A page, or a tree of cards, for the terminal. Plots and drawings are left out."""

import io
import shutil
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from rulec.formats.words import visible
from rulec.pages.blocks import Facts, Heading, Page, Paragraph, Table, cell_text
from rulec.pages.drawing import Card


def write_text(page: Page) -> str:
    width = max(shutil.get_terminal_size((120, 0)).columns, 60)
    plain = {"markup": False, "emoji": False, "highlight": False, "force_jupyter": False}
    console = Console(file=(text := io.StringIO()), width=width, color_system=None, **plain)  # type: ignore[arg-type]
    console.print(visible(page.title), visible(page.subtitle), sep="\n")
    for block in page.blocks:
        match block:
            case Heading():
                console.print(f"\n{visible(block.text)}")
            case Paragraph():
                console.print(visible(block.text))
            case Facts():
                console.print("\n" + "\n".join(visible(": ".join(each)) for each in block.items))
            case Table():
                console.print(*([visible(block.caption)] if block.caption else []), _table(block))
    if page.footer:
        console.print("", visible(page.footer), sep="\n", end="")
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _table(block: Table) -> RichTable:
    table, columns = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), block.filled
    for each in columns:
        side = "right" if each.is_numeric else "left"
        table.add_column(visible(each.heading), justify=side, overflow="fold")  # type: ignore[arg-type]
    for cells in zip(*(each.cells for each in columns), strict=True):
        table.add_row(*map(cell_text, cells))
    return table


def write_outline(root: Card) -> str:
    return "".join(f"{line}\n" for line in _lines(root))


def _lines(root: Card) -> Iterator[str]:
    pending = [(root, "", "")]
    while pending:
        card, lead, indent = pending.pop()
        outcome, figures = (
            card.outcome and f" → {card.outcome}",
            card.figures and f"  ({card.figures})",
        )
        yield lead + visible(card.condition + outcome + figures)
        for place, child in enumerate(reversed(card.children)):
            branch, onward = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + branch, indent + onward))
