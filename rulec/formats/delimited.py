"""A CSV file as cells of text, however it was saved."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rulec.deferred import pd
from rulec.errors import RulecError, located
from rulec.files import reading

_SEPARATORS = ",;\t|"
_SAMPLE, _SAMPLE_TEXT = 50, 100_000
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]*(e[-+]?\d+)?$)")


class Cells(NamedTuple):
    """Some rows of a file."""

    frame: pd.DataFrame
    """Trimmed text, indexed by line."""
    empty_lines: list[int]
    """Those left out since the last part, because all their cells are empty."""


def read_cells(path: Path) -> Cells:
    """Blank lines, and a title above the header, are left out."""
    with reading(path), path.open("rb") as file:
        (whole,) = stream_cells(path, file, None)
    return whole


def stream_cells(path: Path, file: BinaryIO, cells: int | None) -> Iterator[Cells]:
    """As `read_cells`, in parts of about that many cells."""
    with reading(path), located(path), io.TextIOWrapper(file, "utf-8-sig") as text:
        start = text.read(_SAMPLE_TEXT) + text.readline()
        separator, empty = max(_SEPARATORS, key=lambda each: _regularity(start, each)), list[int]()
        records = _records(chain(io.StringIO(start), text), separator, empty, strict=True)
        if not (sample := list(islice(records, _SAMPLE))):
            raise RulecError("is empty")
        first, header = _header(sample)
        records = chain((each for each in sample if each[0] > first), records)
        count, width = cells and max(cells // len(header), 1), len(header)
        if not (rows := dict(islice(records, count))):
            raise RulecError("has a header but no rows")
        while rows:
            for line, row in rows.items():
                if len(row) < width or (len(row) > width and _used(row) > width):
                    raise RulecError(
                        f"line {line} has {len(row)} cells, and the header on line {first} has "
                        f"{width}; put quotes around a cell that holds {separator!r}"
                    )
            columns = (list(map(str.strip, each)) for each in zip(*rows.values(), strict=False))
            index = pd.Index(list(rows), name="line")
            frame = pd.DataFrame(
                dict(zip(header, columns, strict=False)), index=index, dtype=object
            )
            rows = dict(islice(records, count))
            yield Cells(frame, [line for line in empty if line > first])
            empty.clear()


def _header(sample: list[tuple[int, list[str]]]) -> tuple[int, list[str]]:
    """Its line, and its names."""
    width = max(Counter(_used(row) for _, row in sample).items(), key=lambda each: each[::-1])[0]
    line, row = next(each for each in sample if _is_header(each[1], width))
    names = [name.strip() for name in row[: _used(row)]]
    for name, count in Counter(names).items():
        if count > 1:
            raise RulecError(f"line {line}: {count} columns are named {name!r}; rename one")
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


def _records(
    lines: Iterable[str], separator: str, empty: list[int], *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it ends. Others go to `empty`."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            if not any(map(str.strip, cells)):
                empty += [reader.line_num] * (len(cells) > 1)
            elif reader.line_num > 1 or not cells[0].startswith("sep="):
                yield reader.line_num, cells
    except csv.Error as error:
        raise RulecError(f"line {reader.line_num}: {error}; check its quotes") from None


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows split into the same number of cells, and into how many."""
    records = _records(io.StringIO(text[:_SAMPLE_TEXT]), separator, [], strict=False)
    widths = Counter(len(cells) for _, cells in islice(records, _SAMPLE))
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def _used(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((place for place, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def _is_header(cells: list[str], width: int) -> bool:
    return _used(cells) >= width or 2 * sum(bool(cell.strip()) for cell in cells) > max(width, 2)
