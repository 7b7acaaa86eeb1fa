"""The rows of a sheet in an .xlsx workbook, by openpyxl."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from rulec.errors import RulecError, some, unknown

_MOST_ROWS = 1 << 20


def sheet_rows(file: BinaryIO, wanted: str | None) -> Iterator[list[object]]:
    """From row 1. A merged cell's value is given for each row, and a number for each column too."""
    with ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise RulecError("is a zip file and no .xlsx workbook; unpack it, or save it as .xlsx")
        sheet = _sheet(file, wanted)
        waiting = sorted(_merged(archive, sheet), key=lambda each: each.min_row, reverse=True)
    running: list[tuple[CellRange, object]] = []
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        if number > _MOST_ROWS:  # openpyxl makes up the rows before one of any number.
            raise RulecError(f"has over {_MOST_ROWS:,} rows, the most for a sheet")
        row = list(map(_shown, cells))
        while waiting and waiting[-1].min_row == number:
            if (area := waiting.pop()).min_col <= len(row):
                running.append((area, row[area.min_col - 1]))
        running = [each for each in running if each[0].max_row >= number]
        filled = len(row) - row.count(None)  # 0 in a tall row's lower half; 1 in a title.
        for area, value in running if filled else ():
            last = area.max_col if filled > 1 and isinstance(value, int | float) else area.min_col
            row += [None] * (last - len(row))
            row[area.min_col - 1 : last] = [value] * (last + 1 - area.min_col)
        yield row


def _sheet(file: BinaryIO, wanted: str | None) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it skips.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    sheets: dict[str, Any] = {each.title: each for each in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
    if wanted is None:
        shown = (name for name, each in sheets.items() if each.sheet_state == "visible")
        filled = [name for name in shown if _is_filled(sheets[name])]
        if len(filled) > 1:
            raise RulecError(
                f"has the sheets {some(filled)}; name one, as in FILE.xlsx#{filled[0]}"
            )
        wanted = next(iter(filled or sheets))
    if wanted not in sheets:
        raise unknown("sheet", wanted, sheets)
    return sheets[wanted]


def _is_filled(sheet: Any) -> bool:
    return any(cell is not None for row in islice(sheet.values, _MOST_ROWS) for cell in row)


def _merged(archive: ZipFile, sheet: Any) -> Iterator[CellRange]:
    """openpyxl shows neither these nor a formula without a value, unless it holds every cell."""
    # XlsxWriter saves 0 for each result, and marks the workbook to be calculated when opened.
    is_marked = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    with archive.open(sheet._worksheet_path) as source:
        for _, element in iterparse(source):
            kind = element.tag.rpartition("}")[2]
            if kind == "mergeCell":
                yield CellRange(element.attrib["ref"])
            elif kind == "row":
                for cell in element.iterfind("*/{*}f/.."):
                    value = cell.findtext("{*}v")
                    is_stand_in = value == "0" or cell.find("{*}f[@t='array']") is not None
                    if (is_marked and is_stand_in) or not (value or cell.get("t") == "str"):
                        raise RulecError(
                            f"cell {cell.get('r')}: the formula has no saved value; "
                            "calculate the workbook in a spreadsheet, and save it"
                        )
                element.clear()


def _shown(cell: Any) -> object:
    """A whole number whose format pads it with zeros is a code, such as 007."""
    if type(value := cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value
