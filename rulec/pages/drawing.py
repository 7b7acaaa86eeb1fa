"""A tree of cards, laid out from left to right, which leaves room for long conditions."""

from __future__ import annotations

import heapq
import math
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from rulec.formats.words import visible
from rulec.pages.colours import PAPER

SHEET_WIDTH, SHEET_HEIGHT = 1130, 730
"""The room on a sheet of A3, in points."""
FONT_SIZE = 11

_LINE, _PAD, _ACROSS, _DOWN = 14, 6, 24, 6
_NARROWEST, _WIDEST, _MOST_LINES = 130, 300, 6


@dataclass(eq=False)
class Card:
    condition: str
    figures: str = ""
    outcome: str = ""
    fill: str = PAPER
    weight: float = 0
    """Heavier branches are opened first."""
    hidden: str = ""
    """What to say of the cards below, where they are not drawn."""
    children: list[Card] = field(default_factory=list)


class Text(NamedTuple):
    x: float
    y: float
    text: str
    style: str
    """plain, faint or strong."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    texts: list[Text]
    title: str
    """All of a condition that was cut short."""


class Drawing(NamedTuple):
    caption: str
    width: float
    height: float
    boxes: list[Box]
    links: list[list[tuple[float, float]]]


def draw_whole(root: Card) -> Drawing:
    layout = _Layout(root)
    return layout.draw(root, lambda card: bool(card.children), {}, "")


def draw_parts(root: Card, most: int) -> list[Drawing]:
    """Each fits a sheet. The first has the top levels, and the later ones go on from there."""
    layout, numbers, pending, parts = _Layout(root), {root: 1}, deque([root]), []
    while pending:
        opened, closed = layout.fitting(top := pending.popleft())
        for card in closed[: most - len(numbers)]:
            numbers[card] = len(numbers) + 1
            pending.append(card)
        caption = f"Part {numbers[top]}" * (len(numbers) > 1)
        parts.append(layout.draw(top, opened.__contains__, numbers, caption))
    return parts


class _Layout:
    def __init__(self, root: Card) -> None:
        cards = list(_below(root))
        needs = sorted(
            max(_width(c.condition) / 1.7, _width(c.figures), _width(c.outcome)) for c in cards
        )
        wanted = min(max(needs[len(needs) * 9 // 10] + 3 * _PAD, _NARROWEST), _WIDEST)
        self.columns = max(int((SHEET_WIDTH + _ACROSS) // (wanted + _ACROSS)), 5)
        self.width = (SHEET_WIDTH + _ACROSS - 2) // self.columns - _ACROSS
        self.wrapped = cache(self._wrapped)
        for card in cards:
            self._spread(card)

    def _wrapped(self, text: str) -> list[str]:
        lines = list(_wrap(text, self.width - 2 * _PAD))
        return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]

    def lines(self, card: Card, last: str) -> list[tuple[str, str]]:
        parts = (card.condition, "plain"), (card.figures, "faint"), (last, "strong")
        return [(line, style) for text, style in parts for line in self.wrapped(text)]

    def height(self, card: Card) -> float:
        """With its last line, whether or not it comes to need one."""
        return len(self.lines(card, card.outcome or "-")) * _LINE + 2 * _PAD + _DOWN

    def _spread(self, card: Card) -> None:
        """The branches that would overfill a sheet go under a card of their own."""
        total = 0.0
        for place, child in enumerate(card.children):
            if (total := total + self.height(child)) > SHEET_HEIGHT - 4 * _LINE and place:
                rest = card.children[place:]
                more = Card("Other branches", hidden=f"{len(rest):,} branches", children=rest)
                card.children[place:] = [more]
                return self._spread(more) if len(rest) < 2000 else None
        return None

    def fitting(self, top: Card) -> tuple[set[Card], list[Card]]:
        """The cards to open on one sheet, and those whose children must wait."""
        opened, closed, used = set[Card](), [], self.height(top)
        frontier = [(0, 0.0, 0, top)]
        while frontier:
            depth, _, _, card = heapq.heappop(frontier)
            more = max(sum(map(self.height, card.children)) - self.height(card), 0)
            if depth and (depth + 1 >= self.columns or used + more > SHEET_HEIGHT):
                closed.append(card)
                continue
            opened.add(card)
            used += more
            for place, child in enumerate(card.children, start=len(opened) << 20):
                if child.children:
                    heapq.heappush(frontier, (depth + 1, -child.weight, place, child))
        return opened, closed

    def draw(
        self, top: Card, is_open: Callable[[Card], bool], numbers: dict[Card, int], caption: str
    ) -> Drawing:
        boxes, links = list[Box](), list[list[tuple[float, float]]]()
        floors: dict[int, float] = {}

        def place(card: Card, depth: int, floor: float) -> tuple[Box, float]:
            """Its box, and where the next card may start."""
            below, end = list[Box](), floor
            for child in card.children if is_open(card) else ():
                box, end = place(child, depth + 1, end)
                below.append(box)
            last = card.outcome
            if card.children and not below:
                last = f"Go on in part {numbers[card]}" if card in numbers else card.hidden
            lines = self.lines(card, last or "" if not below else "")
            height, x = len(lines) * _LINE + 2 * _PAD, 1 + depth * (self.width + _ACROSS)
            middle = (_middle(below[0]) + _middle(below[-1])) / 2 if below else -math.inf
            y = max(middle - height / 2, floor, floors.get(depth, 0))
            floors[depth] = y + height + _DOWN
            texts = [
                Text(x + _PAD, y + _PAD + _LINE * row + FONT_SIZE, text, style)
                for row, (text, style) in enumerate(lines)
            ]
            whole = visible(card.condition) * (("…", "plain") in lines)
            boxes.append(own := Box(x, y, self.width, height, card.fill, texts, whole))
            links.extend(_link(own, each) for each in below)
            return own, max(end, floors[depth])

        _, end = place(top, 0, 1)
        return Drawing(caption, max(each.x for each in boxes) + self.width + 1, end, boxes, links)


def _below(root: Card) -> Iterator[Card]:
    pending = [root]
    while pending:
        yield (card := pending.pop())
        pending += card.children


def _middle(box: Box) -> float:
    return box.y + box.height / 2


def _link(parent: Box, child: Box) -> list[tuple[float, float]]:
    bend, start, end = child.x - _ACROSS / 2, _middle(parent), _middle(child)
    return [(parent.x + parent.width, start), (bend, start), (bend, end), (child.x, end)]


@cache
def _char_width(char: str) -> float:
    """In ems. It errs on the wide side, since the reader's font is not known."""
    if unicodedata.east_asian_width(char) in "WF" or char in "@%MWmw…":
        return 1.0
    if char in " .,:;'|/()ijlftrI-":
        return 0.37
    return 0.63 if char.islower() or char.isdigit() or char in "_“”" else 0.8


def _width(text: str) -> float:
    return sum(map(_char_width, text)) * FONT_SIZE


def _wrap(text: str, room: float) -> Iterator[str]:
    """At spaces and underscores, or else anywhere."""
    line = ""
    for word in re.findall(r"[^ _]*[ _]|[^ _]+", visible(text)[:1000]):
        pieces: Sequence[str] = word if _width(word.rstrip()) > room else [word]
        for piece in pieces:
            if line and _width((line + piece).rstrip()) > room:
                yield line.rstrip()
                line = ""
            line += piece
    yield from [line.rstrip()] * bool(line)
