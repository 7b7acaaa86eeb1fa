"""What the parts of a report share."""

from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING

from rulec.pages.blocks import Block, Paragraph
from rulec.pages.colours import BLUE, RED, tint

if TYPE_CHECKING:
    from rulec.audit.handbook import Handbook

BLUE_BAR, RED_BAR = tint(BLUE, 0.3), tint(RED, 0.3)

_JUDGED = {
    "held-out": "rows that training held out",
    "training": "training rows",
    "given": "given rows",
}


class Part:
    def __init__(self, book: "Handbook") -> None:
        self.book, self.outline, self.audited = book, book.outline, book.outline.audited
        self.rate = self.audited.rate_name[0].upper() + self.audited.rate_name[1:]
        self.judged = _JUDGED[book.judged_on]


def left_out(every: Sized, shown: Sized, which: str) -> Iterator[Block]:
    if count := len(every) - len(shown):
        yield Paragraph(f"Left out: {count:,} more {which}".strip() + ".", "note")
