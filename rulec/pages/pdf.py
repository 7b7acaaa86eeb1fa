"""A page as a PDF, by fpdf2: A4, with drawings on A3. Lengths are in points."""

import io
import logging
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from fpdf import FPDF, FontFace, XPos, YPos
from fpdf.drawing_primitives import color_from_hex_string as colour

from rulec.errors import some
from rulec.formats.words import visible
from rulec.pages import plots
from rulec.pages.blocks import (
    Bar,
    Cell,
    Column,
    Drawings,
    Facts,
    Heading,
    Page,
    Paragraph,
    Plots,
    Table,
    cell_text,
)
from rulec.pages.colours import GREY, INK, PAPER, RED, RULE, tint
from rulec.pages.drawing import FONT_SIZE, Drawing
from rulec.pages.fonts import Fonts, find_fonts

_A4, _A3 = (595.28, 841.89), (1190.55, 841.89)
_MARGIN, _BODY, _SMALL, _LEADING, _PAD = 30, 9.5, 8, 1.35, 4.5
_MOST_CELL_LINES, _LEAST_SCALE = 56, 0.3


def write_pdf(page: Page, font: Path | None = None) -> bytes:
    """A character that no font has is written as its code, with a warning."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # It reports each table that it drops.
    fonts = find_fonts(characters := {char for text in _texts(page) for char in text}, font)
    if fonts.lacking:
        names = [f"{_code(c)} {unicodedata.name(c, '')}".strip() for c in sorted(fonts.lacking)]
        warnings.warn(
            f"no font has {some(names, 5)}, so the PDF shows codes; --font names one that does",
            stacklevel=2,
        )
    is_shaped = any(map(_needs_shaping, characters))
    scale, writer = 1.0, _Writer(page, fonts, is_shaped, 1.0)
    while page.is_one_sheet and writer.pages_count > 1 and scale > _LEAST_SCALE:
        writer = _Writer(page, fonts, is_shaped, scale := scale * 0.88)
    return bytes(writer.output())


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield visible(value)
    elif isinstance(value, tuple | list):
        for each in value:
            yield from _texts(each)


def _code(char: str) -> str:
    return f"U+{ord(char):04X}"


def _needs_shaping(char: str) -> bool:
    """It is slow, and only marks and right-to-left scripts need it."""
    return unicodedata.bidirectional(char) in ("R", "AL") or unicodedata.category(char)[0] == "M"


class _Writer(FPDF):
    def __init__(self, page: Page, fonts: Fonts, is_shaped: bool, scale: float) -> None:
        super().__init__(unit="pt", format=_A4)
        self.source, self.scale, self.sheet = page, scale, _A4
        self.codes = {ord(char): f"[{_code(char)}]" for char in fonts.lacking}
        self.add_font("text", "", fonts.regular)
        self.add_font("text", "B", fonts.bold)
        for number, path in enumerate(fonts.fallbacks):
            self.add_font(f"more{number}", "", path)
        self.set_fallback_fonts([f"more{n}" for n in range(len(fonts.fallbacks))], False)
        self.set_text_shaping(is_shaped)
        self.alias_nb_pages("")  # Else a user's "{nb}" would become the number of pages.
        self.set_title(visible(page.title))
        self.set_creator("rulec")  # A later report may take its place.
        self.set_margins(_MARGIN, _MARGIN + 6)
        self.set_auto_page_break(True, _MARGIN + 14)
        self.c_margin = 0
        self.add_page()
        self._write_page()

    def footer(self) -> None:
        self.set_y(-_MARGIN)
        self._font(_SMALL / self.scale, ink=GREY)
        if self.source.footer:
            self.cell(text=self._shown(self.source.footer))
        self.cell(0, text="" if self.source.is_one_sheet else str(self.page), align="R")

    def _write_page(self) -> None:
        self._lines(self.source.title, 19, "B")
        self._lines(self.source.subtitle, _SMALL + 1, ink=GREY)
        for block in self.source.blocks:
            self._use(_A3 if isinstance(block, Drawings) else _A4)
            match block:
                case Heading():
                    self._heading(block.text)
                case Paragraph():
                    self._paragraph(block)
                case Facts():
                    self._facts(block.items)
                case Table():
                    self._table(block)
                case Plots():
                    self._plots(block)
                case Drawings():
                    self._drawings(block)

    def _use(self, sheet: tuple[float, float], room: float = 0) -> None:
        """Start a page if this one is of another size, or has too little room."""
        if sheet != self.sheet or self.will_page_break(room):
            self.sheet = sheet
            self.add_page(format=sheet)

    def _shown(self, text: str) -> str:
        return visible(text).translate(self.codes)

    def _font(self, size: float, style: str = "", ink: str = INK) -> float:
        """Gives the height of a line."""
        self.set_font("text", style, size * self.scale)
        self.set_text_color(colour(ink))
        return size * self.scale * _LEADING

    def _lines(self, text: str, size: float, style: str = "", ink: str = INK) -> None:
        height = self._font(size, style, ink)
        self.multi_cell(
            0, height, self._shown(text), align="L", new_x=XPos.LMARGIN, new_y=YPos.NEXT
        )
        self.ln(3 * self.scale)

    def _heading(self, text: str) -> None:
        self._use(self.sheet, 80 * self.scale * (not self.source.is_one_sheet))
        self.ln(10 * self.scale * (self.y > self.t_margin))
        self.start_section(visible(text))
        self._lines(text, 12.5, "B")
        self.set_draw_color(colour(INK))
        self.set_line_width(1)
        self.line(self.l_margin, self.y - 1, self.w - self.r_margin, self.y - 1)
        self.ln(4 * self.scale)

    def _paragraph(self, block: Paragraph) -> None:
        if block.tone != "warning":
            is_note = block.tone == "note"
            self._lines(block.text, _SMALL if is_note else _BODY, ink=GREY if is_note else INK)
            return
        self.set_fill_color(colour(tint(RED, 0.1)))
        height, text = self._font(_BODY), self._shown(block.text)
        self.multi_cell(0, height, text, align="L", fill=True, padding=4, new_x=XPos.LMARGIN)
        self.ln(4 * self.scale)

    def _facts(self, items: Sequence[tuple[str, str]]) -> None:
        width, height = (self.epw + 5) / len(items) - 5, 42 * self.scale
        self._use(self.sheet, height + 8)
        top = self.y + 4
        for place, (name, value) in enumerate(items):
            left = self.l_margin + place * (width + 5)
            self.set_fill_color(colour(PAPER))
            self.rect(left, top, width, height, "F", round_corners=True, corner_radius=3)
            self._fitted(name, left + 6, top + 0.16 * height, width - 12, _SMALL, "", GREY)
            self._fitted(value, left + 6, top + 0.48 * height, width - 12, 14, "B", INK)
        self.set_y(top + height + 8 * self.scale)

    def _fitted(
        self, text: str, x: float, y: float, room: float, size: float, style: str, ink: str
    ) -> None:
        """One line, made smaller if it must be."""
        self._font(size, style, ink)
        if (needed := self.get_string_width(text := self._shown(text))) > room:
            self._font(size * room / needed, style, ink)
        self.set_xy(x, y)
        self.cell(text=text)

    def _cell(self, cell: Cell, width: float) -> str:
        """A row must fit on a page, so one that would not is cut short."""
        text = cell_text(cell).translate(self.codes)
        if text.count("\n") + len(text) * _SMALL / width < _MOST_CELL_LINES / 2:
            return text
        room = width - 2 * _PAD
        lines = cast(
            list[str], self.multi_cell(room, text=text[:9000], dry_run=True, output="LINES")
        )
        return (
            text if len(lines) <= _MOST_CELL_LINES else "\n".join([*lines[:_MOST_CELL_LINES], "…"])
        )

    def _widths(self, columns: Sequence[Column]) -> list[float]:
        """Each gets what it needs, until the widest must share what is left."""
        needs = []
        for column in columns:
            texts = (cell_text(cell).translate(self.codes) for cell in column.cells)
            lines = {line[:200] for text in texts for line in text.split("\n")}
            self._font(_SMALL, "B")
            words = max(map(self.get_string_width, self._shown(column.heading).split(" ")))
            self._font(_SMALL)
            longest = map(self.get_string_width, sorted(lines, key=len)[-5:])
            needs.append(max(words, *longest, 0) + 2 * _PAD + 4)
        left, widths = self.epw, {}
        for count, place in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
            widths[place] = min(needs[place], left / (len(needs) - count))
            left -= widths[place]
        return [widths[place] + min(left / len(needs), 36) for place in range(len(needs))]

    def _table(self, block: Table) -> None:
        self._use(self.sheet, 60 * self.scale * (not self.source.is_one_sheet))
        if block.caption:
            self._lines(block.caption, _BODY, "B")
        widths = self._widths(columns := block.filled)
        self.set_draw_color(colour(RULE))
        self.set_fill_color(255)
        self.set_line_width(0.5)
        with self.table(
            align="LEFT",
            width=sum(widths) - 0.01,
            col_widths=widths,
            borders_layout="HORIZONTAL_LINES",
            text_align=["RIGHT" if each.is_numeric else "LEFT" for each in columns],
            v_align="TOP",
            line_height=self._font(_SMALL),
            padding=(2 * self.scale, _PAD),
            headings_style=FontFace(emphasis="BOLD", color=colour(GREY)),
        ) as table:
            table.row([self._shown(each.heading) for each in columns])
            for cells in zip(*(each.cells for each in columns), strict=True):
                row = table.row()
                for cell, width in zip(cells, widths, strict=True):
                    shade = tint(cell.fill, cell.share) if isinstance(cell, Bar) else None
                    face = FontFace(fill_color=colour(shade)) if shade else None
                    row.cell(self._cell(cell, width), style=face)
        self.ln(8 * self.scale)

    def _plots(self, block: Plots) -> None:
        self._use(self.sheet, self.epw * plots.HEIGHT / plots.WIDTH + 14)
        self.image(io.BytesIO(plots.plots_svg(block.plots).encode()), w=self.epw)
        for shade, name in block.legend:
            height = self._font(_SMALL, ink=shade)
            self.write(height, "■ ")
            self._font(_SMALL)
            self.write(height, self._shown(name) + "     ")
        self.ln(16)

    def _drawings(self, block: Drawings) -> None:
        self._heading(block.title)
        self._lines(block.note, _SMALL + 1, ink=GREY)
        for number, drawing in enumerate(block.parts):
            self._use(_A3, (drawing.height + 18) * bool(number))
            if drawing.caption:
                self._lines(drawing.caption, _BODY + 1, "B")
            room = self.page_break_trigger - self.y
            self._drawing(drawing, min(1, room / drawing.height, self.epw / drawing.width))

    def _drawing(self, drawing: Drawing, zoom: float) -> None:
        left, top = self.l_margin, self.y
        self.set_line_width(0.7)
        self.set_draw_color(colour(GREY))
        for link in drawing.links:
            self.polyline([(left + x * zoom, top + y * zoom) for x, y in link])
        self.set_draw_color(colour("#aab2bd"))
        for box in drawing.boxes:
            self.set_fill_color(colour(box.fill))
            place = left + box.x * zoom, top + box.y * zoom, box.width * zoom, box.height * zoom
            self.rect(*place, "DF", round_corners=True, corner_radius=3)
            for x, y, text, look in box.texts:
                style = "B" if look == "strong" else ""
                ink = "#414b59" if look == "faint" else INK
                at, room = (left + x * zoom, top + (y - 9) * zoom), (box.width - 10) * zoom
                self._fitted(text, *at, room, (FONT_SIZE - 0.5) * zoom, style, ink)
        self.set_y(top + drawing.height * zoom + 10)
