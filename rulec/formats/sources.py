"""A data file's records as text, whatever holds them: delimited text, a workbook or Parquet."""

import codecs
import csv
import gzip
import io
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, cast

from rulec.errors import RulecError, located
from rulec.files import reading
from rulec.formats.numbers import MISSING, NUMBER
from rulec.ir.dtypes import dtype_name
from rulec.limits import LONGEST_LINE
from rulec.optional import require

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

STANDARD_INPUT = "-"

_SEPARATORS = ",;\t|"
_SAMPLE, _SAMPLE_TEXT = 50, 100_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_NAMED_SEPARATOR = re.compile(r'"?sep=([,;\t|])"?\1*\s*')
_ARROW_TEXT = re.compile(r"(dictionary<values=)?(large_)?(string|binary)")
_SHEET = re.compile(r"(.*\.xls[xm])#(.+)", re.IGNORECASE)


class DataFile(NamedTuple):
    path: Path
    """It may be `-`, or end in `.xlsx#SHEET`."""
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return "standard input" if self.is_piped else str(self.path)

    @property
    def is_piped(self) -> bool:
        return str(self.path) == STANDARD_INPUT

    @property
    def parts(self) -> tuple[Path, str | None]:
        """The file itself, and the sheet that is named."""
        named = _SHEET.fullmatch(str(self.path))
        return (Path(named[1]), named[2]) if named else (self.path, None)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with reading(self.parts[0]):
            file = sys.stdin.buffer if self.is_piped else self.parts[0].open("rb")
        with file:
            yield file


class Records(NamedTuple):
    rows: Iterator[Record]
    separator: str | None = None
    """None where a row may stop short of its empty cells."""
    texts: frozenset[str] = frozenset()
    """The columns that the file declares to be text."""
    is_exact: bool = False
    """Whether the first row is the header, and an empty one is a row."""
    dtypes: Mapping[str, str] = {}
    """The type that pandas would read each column as, if the file has types."""

    @property
    def unit(self) -> str:
        return "line" if self.separator else "row"


@contextmanager
def records_of(source: DataFile, file: BinaryIO) -> Iterator[Records]:
    """The format is told by the content."""
    with reading(str(source)), located(source):
        try:
            stream: Any = io.BufferedReader(cast(io.RawIOBase, file))
            if is_packed := stream.peek(2).startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=stream)
            yield _records(source, stream, is_seekable=file.seekable() and not is_packed)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise RulecError("is a gzip file that is cut short or damaged") from None


def _records(source: DataFile, stream: Any, *, is_seekable: bool) -> Records:
    start = stream.peek(8)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise RulecError("is an .xls or a locked workbook; save it as .xlsx, with no password")
    if not start.startswith((b"PK\x03\x04", b"PAR1\x15")):
        return _delimited(_lines(stream, source.encoding))
    whole = stream if is_seekable else io.BytesIO(stream.read())
    if start.startswith(b"PAR1"):
        return _parquet(whole)
    return Records(_workbook(whole, source.parts[1]))


def _lines(stream: BinaryIO, encoding: str) -> Iterator[str]:
    remedy = "save it as CSV UTF-8, or name its encoding, as in --encoding cp1252, gbk or utf-16"
    try:
        name = codecs.lookup(encoding).name
        text: TextIO = io.TextIOWrapper(stream, name, "surrogateescape", newline="")
    except LookupError:
        raise RulecError(f"unknown encoding {encoding!r}; {remedy}") from None
    number = 0
    try:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), start=1):
            if not line.isascii() and (wrong := _UNDECODED.search(line)):
                place = f"line {number}, column {wrong.start() + 1}"
                raise RulecError(f"{place}: is not {encoding} text; {remedy}")
            if len(line) == LONGEST_LINE:
                raise RulecError(f"line {number} is over {LONGEST_LINE:,} characters long")
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise RulecError(f"line {number + 1} or later: is not {encoding} text; {remedy}") from None


def _delimited(lines: Iterator[str]) -> Records:
    start, size = list[str](), 0
    while size < _SAMPLE_TEXT and (line := next(lines, None)) is not None:
        start.append(line)
        size += len(line)
    if named := _NAMED_SEPARATOR.fullmatch(start[0] if start else ""):
        separator, start[0] = named[1], "\n"
    elif _is_one_column_with_commas(start):
        separator = ";"
    else:
        separator = max(_SEPARATORS, key=lambda each: _regularity(start, each))
    # Spaces are kept, since a category may have them; but not where they stand before quotes.
    is_spaced = re.search(rf'(^|{re.escape(separator)}) +"', "".join(start), re.MULTILINE)
    rows = _split(chain(start, lines), separator, skipinitialspace=bool(is_spaced), strict=True)
    return Records(rows, separator)


def _is_one_column_with_commas(lines: list[str]) -> bool:
    cells = [line.strip() for line in lines]
    return (
        any("," in cell for cell in cells[1:])
        and set(cells[0]).isdisjoint(_SEPARATORS)
        and all(NUMBER.fullmatch(c) or c.strip('"').casefold() in MISSING for c in cells[1:])
    )


def _split(lines: Iterable[str], separator: str, **dialect: bool) -> Iterator[Record]:
    reader, line = csv.reader(lines, delimiter=separator, **dialect), 0  # type: ignore[arg-type]
    try:
        for cells in reader:
            yield line + 1, cells
            line = reader.line_num
    except csv.Error as error:
        raise RulecError(f"line {line + 1}: {error}; check its quotes") from None


def _regularity(lines: list[str], separator: str) -> tuple[int, bool, int]:
    """How many of the first rows split alike. In a tie a comma loses, since cells hold those."""
    rows = _split((line[:_SAMPLE_TEXT] for line in lines), separator, skipinitialspace=True)
    widths = Counter(islice((len(cells) for _, cells in rows if "".join(cells).strip()), _SAMPLE))
    found = ((count, separator != ",", width) for width, count in widths.items() if width > 1)
    return max(found, default=(0, False, 0))


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    try:
        yield
    except RulecError:
        raise
    except Exception as error:  # Their readers may raise anything.
        raise RulecError(f"cannot be read as {kind}: {error}") from None


def _workbook(file: BinaryIO, sheet: str | None) -> Iterator[Record]:
    from rulec.formats.workbooks import sheet_rows

    with _read_as("an .xlsx workbook"):
        yield from enumerate((list(map(_text, row)) for row in sheet_rows(file, sheet)), start=1)


def _parquet(file: BinaryIO) -> Records:
    with _read_as(kind := "a Parquet file"):
        table = require("pyarrow.parquet").ParquetFile(file)
        fields = [each for each in table.schema_arrow if not each.name.startswith("__index_level_")]
        dtypes = _parquet_dtypes(table, fields)

    def rows() -> Iterator[Record]:
        yield 0, (names := [each.name for each in fields])
        with _read_as(kind):
            batches = table.iter_batches(10_000, columns=list(dict.fromkeys(names)))
            parts = ([map(_text, c.to_pylist()) for c in batch.columns] for batch in batches)
            yield from enumerate(
                (list(row) for each in parts for row in zip(*each, strict=True)), start=1
            )

    texts = frozenset(each.name.strip() for each in fields if _ARROW_TEXT.match(str(each.type)))
    return Records(rows(), texts=texts, is_exact=True, dtypes=dtypes)


def _parquet_dtypes(table: Any, fields: list[Any]) -> dict[str, str]:
    """As in `pandas.read_parquet`, which widens plain integers if any is missing."""
    declared = table.schema_arrow.empty_table().to_pandas().dtypes
    as_pandas = {str(name): dtype for name, dtype in declared.items()}
    dtypes = {}
    for field in fields:
        dtype = as_pandas.get(field.name, field.type)
        has_missing = dtype_name(dtype) != dtype_name(dtype, has_missing=True) and any(
            batch.column(0).null_count for batch in table.iter_batches(columns=[field.name])
        )
        dtypes[field.name.strip()] = dtype_name(dtype, has_missing=has_missing)
    return dtypes


def _text(value: object) -> str:
    """A number keeps every bit."""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    elif isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return "" if value is None else str(value)
