"""A page as one HTML file with no script and nothing to fetch, and a drawing as SVG."""

from rulec.formats.words import visible
from rulec.pages import colours
from rulec.pages.blocks import Page, cell_text
from rulec.pages.drawing import FONT_SIZE, Drawing
from rulec.pages.plots import plots_svg
from rulec.render import render

_VIEW = {
    "colours": colours,
    "font_size": FONT_SIZE,
    "visible": visible,
    "cell_text": cell_text,
    "plots_svg": plots_svg,
    "kind": lambda block: type(block).__name__,
}


def write_html(page: Page, *, whole: bool = True) -> str:
    """Unless `whole`, a part for a notebook, whose styles stay inside it."""
    return render("pages/page.html.j2", page=page, whole=whole, **_VIEW).decode()


def write_svg(drawing: Drawing) -> str:
    return render("pages/drawing.svg.j2", drawing=drawing, **_VIEW).decode()
