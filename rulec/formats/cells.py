"""A data file as a table of text under its header, and results as CSV."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError, some
from rulec.formats.column import Column, ColumnBuilder
from rulec.formats.numbers import NUMBER
from rulec.formats.sources import DataFile, Record, Records, records_of
from rulec.formats.words import counted

_SAMPLE, _BATCH = 50, 256
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]*(e[-+]?\d+)?$)")


class Cells(NamedTuple):
    """Some rows of a file."""

    columns: dict[str, Column]
    lines: pd.Index[Any]
    empty_lines: list[int]
    """Those left out since the last part, because all their cells are empty."""
    separator: str | None


class _Header(NamedTuple):
    line: int
    names: list[str]
    margin: int
    """The number of empty columns to the left of the table, which `names` begins with."""


def read_cells(source: DataFile) -> Cells:
    """Blank lines, and a title above the header, are left out."""
    with source.opened() as file:
        (whole,) = stream_cells(source, file, None)
    return whole


def stream_cells(source: DataFile, file: BinaryIO, cells: int | None) -> Iterator[Cells]:
    """As `read_cells`, in parts of about that many cells."""
    with records_of(source, file) as found:
        empty: list[Record] = []
        records = found.rows if found.is_exact else _filled(found, empty)
        if not (sample := list(islice(records, 1 if found.is_exact else _SAMPLE))):
            raise RulecError("is empty")
        header = _header(sample, found.unit)
        records = chain((each for each in sample if each[0] > header.line), records)
        most = cells and max(cells // len(header.names), 1)
        if not (first := next(records, None)):
            raise RulecError("has a header but no rows")
        # Among rows with separators, a line that has none is no row.
        least = 2 if found.separator and len(header.names) > 1 else 0
        while first:
            columns, lines = _columns(islice(chain([first], records), most), header, found)
            first = next(records, None)
            left_out = [line for line, row in empty if line > header.line and len(row) >= least]
            empty.clear()
            yield Cells(columns, lines, left_out, found.separator)


def _filled(found: Records, empty: list[Record]) -> Iterator[Record]:
    """The rows that are not empty. The others go to `empty`."""
    for record in found.rows:
        if any(map(str.strip, record[1])):
            yield record
        else:
            empty.append((record[0], record[1][:2]))


def _columns(
    records: Iterator[Record], header: _Header, found: Records
) -> tuple[dict[str, Column], pd.Index[Any]]:
    lines, width = array("q"), len(header.names)
    builders = [ColumnBuilder() for _ in header.names]
    while batch := dict(islice(records, _BATCH)):
        for line, row in batch.items():
            if len(row) != width:
                _fit(line, row, header, found)
            if row == header.names and width > 1 and not found.is_exact:
                raise RulecError(f"{found.unit} {line} repeats the header; delete it")
        lines.extend(batch)
        for builder, cells in zip(builders, zip(*batch.values(), strict=True), strict=True):
            builder.extend(cells)
    index = pd.Index(np.asarray(lines), name=found.unit)
    columns = {
        name: builders[at].column(
            name, index, is_text=name in found.texts, dtype=found.dtypes.get(name)
        )
        for at, name in enumerate(header.names)
        if at >= header.margin
    }
    return columns, index


def _fit(line: int, row: list[str], header: _Header, found: Records) -> None:
    width = len(header.names)
    if _used(row) > width or (found.separator and len(row) < width):
        remedy = "name each column"
        if found.separator:
            remedy = (
                f"put quotes around a cell that holds {found.separator!r}, "
                "or name another separator in a first line such as sep=;"
            )
        raise RulecError(
            f"{found.unit} {line} has {counted(len(row), 'cell')}, "
            f"and the header on {found.unit} {header.line} has {width}; {remedy}"
        )
    row[:] = (row + [""] * width)[:width]


def _header(sample: list[Record], unit: str) -> _Header:
    width = max(Counter(_used(row) for _, row in sample).items(), key=lambda each: each[::-1])[0]
    margin = min(_margin(row) for _, row in sample[len(sample) // 2 :])
    (line, row), *below = (each for each in sample if _is_header(each[1][margin:], width - margin))
    if below and _is_title(row[margin:width], below[0][1][margin:width]):
        line, row = below[0]
    names = [name.strip() for name in row[: _used(row)]]
    if not names:
        raise RulecError("has no columns")
    margin = min(margin, _margin(names))
    for name, times in Counter(names[margin:]).items():
        if times > 1:
            places = [str(place) for place, each in enumerate(names, start=1) if each == name]
            cause = f"all are named {name!r}; rename all but one" if name else "have no name"
            raise RulecError(f"{unit} {line}, columns {some(places)}: {cause}")
    return _Header(line, names, margin)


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


def _margin(cells: list[str]) -> int:
    """The number of cells before the first that is filled."""
    return len(cells) - _used(cells[::-1])


def _is_header(cells: list[str], width: int) -> bool:
    return _used(cells) >= width or 2 * sum(bool(cell.strip()) for cell in cells) > max(width, 2)


def _is_title(cells: list[str], below: list[str]) -> bool:
    """Whether it has gaps, where the row below is all words. A first column may lack a name."""
    has_gaps = sum(bool(cell.strip()) for cell in cells[1:]) < len(below) - 1
    return has_gaps and all(cell.strip() and not NUMBER.fullmatch(cell.strip()) for cell in below)
