"""A data file as a table of text under its header, and results as CSV."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from rulec.deferred import pd
from rulec.errors import RulecError, some
from rulec.formats.sources import DataFile, Record, Records, records_of

_SAMPLE = 50
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]*(e[-+]?\d+)?$)")


class Cells(NamedTuple):
    """Some rows of a file."""

    frame: pd.DataFrame
    """The text as it stands, indexed by line."""
    empty_lines: list[int]
    """Those left out since the last part, because all their cells are empty."""


def read_cells(source: DataFile) -> Cells:
    """Blank lines, and a title above the header, are left out."""
    with source.opened() as file:
        (whole,) = stream_cells(source, file, None)
    return whole


def stream_cells(source: DataFile, file: BinaryIO, cells: int | None) -> Iterator[Cells]:
    """As `read_cells`, in parts of about that many cells."""
    with records_of(source, file) as found:
        empty: list[int] = []
        records = found.rows if found.is_exact else _filled(found, empty)
        if not (sample := list(islice(records, 1 if found.is_exact else _SAMPLE))):
            raise RulecError("is empty")
        first, header = _header(sample)
        records = chain((each for each in sample if each[0] > first), records)
        count = cells and max(cells // len(header), 1)
        if not (rows := dict(islice(records, count))):
            raise RulecError("has a header but no rows")
        while rows:
            for line, row in rows.items():
                if len(row) != len(header):
                    _fit(line, row, len(header), first, found.separator)
            index = pd.Index(list(rows), name="row" if found.is_exact else "line")
            frame = pd.DataFrame(list(rows.values()), index, header, dtype=object)
            rows = dict(islice(records, count))
            yield Cells(frame, [line for line in empty if line > first])
            empty.clear()


def _filled(found: Records, empty: list[int]) -> Iterator[Record]:
    """The rows that are not empty. The others go to `empty`, unless they are just blank lines."""
    for line, cells in found.rows:
        if any(map(str.strip, cells)):
            yield line, cells
        elif len(cells) > 1:
            empty.append(line)


def _fit(line: int, row: list[str], width: int, first: int, separator: str | None) -> None:
    if _used(row) > width or (separator and len(row) < width):
        remedy = (
            f"put quotes around a cell that holds {separator!r}"
            if separator
            else "name each column"
        )
        raise RulecError(
            f"line {line} has {len(row)} cells, and the header on line {first} has {width}; "
            + remedy
        )
    row[:] = (row + [""] * width)[:width]


def _header(sample: list[Record]) -> tuple[int, list[str]]:
    """Its line, and its names."""
    width = max(Counter(_used(row) for _, row in sample).items(), key=lambda each: each[::-1])[0]
    line, row = next(each for each in sample if _is_header(each[1], width))
    names = [name.strip() for name in row[: _used(row)]]
    if not names:
        raise RulecError("has no columns")
    for name, count in Counter(names).items():
        if count > 1:
            places = [str(place) for place, each in enumerate(names, start=1) if each == name]
            cause = f"all are named {name!r}; rename all but one" if name else "have no name"
            raise RulecError(f"line {line}, columns {some(places)}: {cause}")
    return line, names


def write_cells(
    columns: Sequence[tuple[str, Any]], stream: BinaryIO, *, header: bool = True
) -> None:
    """Write UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    frame = pd.DataFrame(
        {
            place: pd.Series(map(inert, cells), dtype=object) if cells.dtype.kind == "O" else cells
            for place, (_, cells) in enumerate(columns)
        }
    )
    names = [inert(name) for name, _ in columns]
    frame.to_csv(stream, header=header and names, index=False, lineterminator="\n")


def _used(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((place for place, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def _is_header(cells: list[str], width: int) -> bool:
    return _used(cells) >= width or 2 * sum(bool(cell.strip()) for cell in cells) > max(width, 2)
