"""A tree of cards, laid out from left to right, which leaves room for long conditions."""

from __future__ import annotations

import heapq
import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import accumulate, count, takewhile
from typing import NamedTuple

from rulec.formats.words import visible
from rulec.pages.colours import PAPER

SHEET_WIDTH, SHEET_HEIGHT = 1130, 730
"""The room on a sheet of A3, in points."""
FONT_SIZE = 11

_LINE, _PAD, _ACROSS, _DOWN = 14, 6, 24, 6
_ROOT_WIDTH, _FEWEST_LEVELS, _MOST_LINES, _BOLD = 130, 4, 6, 1.13
_SQUEEZE = 1.25
"""A whole tree may be this much too large, and be printed smaller."""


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
    return _Layout(root).draw(root, {card for card in _below(root) if card.children}, {}, "")


def draw_parts(root: Card, most: int) -> list[Drawing]:
    """Each fits a sheet. The first has the top levels, and the later ones go on from there."""
    layout = _Layout(root)
    opened, closed = layout.fitting(root, _SQUEEZE)
    if not closed:
        return [layout.draw(root, opened, {}, "")]
    numbers, pending, parts = dict[Card, int](), deque([root]), list[Drawing]()
    while pending:
        opened, closed = layout.fitting(top := pending.popleft())
        for card in closed[: most - len(numbers) - 1]:
            numbers[card] = len(numbers) + 2
            pending.append(replace(card, condition=f"From part {len(parts) + 1}"))
        caption = f"Part {len(parts) + 1}" if most > 1 else ""
        parts.append(layout.draw(top, opened, numbers, caption))
    return parts


class _Layout:
    def __init__(self, root: Card) -> None:
        cards = list(_below(root))
        needs = sorted(
            max(_width(c.condition) / 1.7, _width(c.figures), _width(c.outcome)) for c in cards
        )
        wanted, room = needs[len(needs) * 9 // 10] + 3 * _PAD, SHEET_WIDTH - _ROOT_WIDTH - 2
        self.levels = max(int(room // (max(wanted, _ROOT_WIDTH) + _ACROSS)), _FEWEST_LEVELS)
        self.width = room // self.levels - _ACROSS
        for card in cards:
            self._spread(card)

    def _height(self, card: Card) -> float:
        """With its last line, whether or not it comes to need one."""
        return len(_lines(card, card.outcome or "-", self.width)) * _LINE + 2 * _PAD + _DOWN

    def _spread(self, card: Card) -> None:
        """The branches that would overfill a sheet go under a card of their own."""
        while card.children:
            ends = accumulate(map(self._height, card.children))
            kept = max(len(list(takewhile(lambda end: end < SHEET_HEIGHT - 4 * _LINE, ends))), 1)
            if not (rest := card.children[kept:])[1:]:
                return
            more = Card("Other branches", hidden=f"{len(rest):,} branches", children=rest)
            card.children[kept:] = [more]
            card = more

    def fitting(self, top: Card, stretch: float = 1) -> tuple[set[Card], list[Card]]:
        """The cards to open on one sheet, and those whose children must wait."""
        opened, closed, used = set[Card](), [], self._height(top)
        frontier, order = [(0, 0.0, 0, top)], count(1)
        while frontier:
            depth, _, _, card = heapq.heappop(frontier)
            more = max(sum(map(self._height, card.children)) - self._height(card), 0)
            if depth and (
                depth + 1 > self.levels * stretch or used + more > SHEET_HEIGHT * stretch
            ):
                closed.append(card)
                continue
            opened.add(card)
            used += more
            for child in (each for each in card.children if each.children):
                heapq.heappush(frontier, (depth + 1, -child.weight, next(order), child))
        return opened, closed

    def draw(self, top: Card, opened: set[Card], numbers: dict[Card, int], caption: str) -> Drawing:
        boxes, links = list[Box](), list[list[tuple[float, float]]]()

        def place(card: Card, depth: int, floor: float) -> tuple[Box, float]:
            """Its box, and where the next card may start."""
            below, end, last = list[Box](), floor, card.outcome
            for child in card.children if card in opened else ():
                box, end = place(child, depth + 1, end)
                below.append(box)
            if card.children and not below:
                last = f"Go on in part {numbers[card]}" if card in numbers else card.hidden
            width = self.width if depth else _ROOT_WIDTH
            x = 1 + _ROOT_WIDTH + depth * (self.width + _ACROSS) - width
            height = len(lines := _lines(card, last, width)) * _LINE + 2 * _PAD
            y = (
                max((_middle(below[0]) + _middle(below[-1]) - height) / 2, floor)
                if below
                else floor
            )
            texts = [
                Text(x + _PAD, y + _PAD + _LINE * row + FONT_SIZE, text, style)
                for row, (text, style) in enumerate(lines)
            ]
            whole = visible(card.condition) * (("…", "plain") in lines)
            boxes.append(own := Box(x, y, width, height, card.fill, texts, whole))
            links.extend(_link(own, each) for each in below)
            return own, max(end, y + height + _DOWN)

        _, end = place(top, 0, 1)
        return Drawing(caption, max(each.x + each.width for each in boxes) + 1, end, boxes, links)


def _lines(card: Card, last: str, width: float) -> list[tuple[str, str]]:
    figures = (
        [card.figures] if _width(card.figures) <= width - 2 * _PAD else card.figures.split(", ", 1)
    )
    parts = (
        (card.condition, "plain", 1),
        *((e, "faint", 1) for e in figures),
        (last, "strong", _BOLD),
    )
    return [
        (line, style)
        for text, style, wider in parts
        for line in _wrapped(text, (width - 2 * _PAD) / wider)
    ]


@lru_cache(4096)
def _wrapped(text: str, room: float) -> list[str]:
    lines = list(_wrap(text, room))
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]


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
    if line:
        yield line.rstrip()
