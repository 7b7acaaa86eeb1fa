"""Users' text in Markdown, where it must stay text: no link, tag, mention or new table cell."""

import re

from rulec.formats.notation import quoted


def code(text: object) -> str:
    """A code span. Inside a table, pass it through `cell` too."""
    text = str(text) if str(text).isprintable() else quoted(str(text))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}" if text.strip() else ""


def prose(text: object) -> str:
    """Plain words as they are, and anything that could be more in a code span."""
    plain = re.fullmatch(r"[^\W_]([^\W_]|[ ,;%'()/-]|[.:](?!\S)|(?<=\d)\.(?=\d))*", str(text))
    return str(text) if plain else code(text)


def cell(text: str) -> str:
    return text.replace("|", r"\|")
