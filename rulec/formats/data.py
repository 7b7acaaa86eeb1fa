"""Cells of text as typed columns: for a model's features, or as they look for training."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError, located
from rulec.formats.cells import Cells, read_cells, stream_cells
from rulec.formats.column import MANY_CELLS, Column
from rulec.formats.numbers import NUMBER, Numbers, plain_numbers
from rulec.formats.sources import DataFile
from rulec.formats.spellings import as_it_looks, categories_of
from rulec.formats.words import counted
from rulec.ir import Feature, Model, Output
from rulec.passes.columns import find_columns
from rulec.passes.dtypes import declare, dtypes_of

_PART_CELLS = 400_000
_MOST_CATEGORIES = 200_000
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


class NearCategory(NamedTuple):
    """A cell that is a category but for letter case or padding."""

    place: str
    cell: str
    category: str
    rows: int

    def __str__(self) -> str:
        others = f" (and in {counted(self.rows - 1, 'more row')})" if self.rows > 1 else ""
        return f"{self.place}{others}: {self.cell!r} is read as {self.category!r}"


class Data:
    """A data file. Its frames are indexed by line number."""

    def __init__(
        self, source: DataFile, part: Cells | None = None, numbers: Numbers | None = None
    ) -> None:
        self.source = source
        self._columns, self.lines, self.empty_lines, separator = part or read_cells(source)
        self._numbers = numbers or Numbers(separator)
        with located(source):
            self._numbers.meet(self._columns.values())
        self.near_categories: dict[tuple[str, str], NearCategory] = {}
        """Those that `for_model` has met, by feature and cell."""

    @staticmethod
    def in_parts(source: DataFile, file: BinaryIO) -> Iterator[Data]:
        """A file that may not fit in memory."""
        numbers = None
        for cells in stream_cells(source, file, _PART_CELLS):
            yield (part := Data(source, cells, numbers))
            numbers = part._numbers

    def find(self, names: Sequence[str]) -> list[str]:
        """The header's spelling of each name."""
        header = list(self._columns)
        with located(self.source):
            if set(header).isdisjoint(names) and all(
                NUMBER.fullmatch(each or "0") for each in header
            ):
                raise RulecError(
                    f"has no header; add a first line such as {','.join(names[:3])},..."
                )
            return [header[place] for place in find_columns(header, names)]

    def _column(self, name: str) -> Column:
        return self._columns[self.find([name])[0]]

    def text(self, name: str) -> pd.Series[Any]:
        """A column's cells, without their padding."""
        column = self._column(name).stripped()
        return column.spread(column.cells)

    def for_model(self, model: Model) -> pd.DataFrame:
        names, values = self.find([each.name for each in model.features]), dict[str, Any]()
        for index, (feature, name) in enumerate(zip(model.features, names, strict=True)):
            column = self._columns[name]
            if feature.is_text:
                categories = categories_of(column, feature)
                values[feature.name] = column.spread(categories)
                if index in model.used_inputs:
                    self._note_near(column, categories, feature)
                continue
            try:
                values[feature.name] = self._read(column)
            except RulecError:
                if index not in model.unused_features:
                    raise
                values[feature.name] = np.nan
        dtypes = {each: self._columns[name].dtype for each, name in zip(values, names, strict=True)}
        return declare(pd.DataFrame(values, self.lines), dtypes)

    def _read(self, column: Column, categories: Feature | None = None) -> pd.Series[Any]:
        if categories:
            return column.spread(categories_of(column, categories))
        with located(self.source):
            return self._numbers.read(column)

    def _note_near(self, column: Column, categories: list[Any], feature: Feature) -> None:
        found = zip(column.cells, categories, column.counts(), strict=True)
        near = Counter[tuple[str, str]]()
        for cell, category, rows in found:
            if cell != category and category in feature.codes:
                near[cell, category] += rows
        for (cell, category), rows in near.items():
            place = column.place_of(cell)
            self.near_categories[feature.name, cell] = NearCategory(place, cell, category, rows)

    def outcomes(self, label: str | None, output: Output) -> pd.Series[Any]:
        """The true outcomes of a model's output, by default in the column of its name."""
        classes = Feature("", output.classes)
        column = self._column(label or output.name)
        return self._read(column, classes if output.classes and classes.is_text else None)

    def for_models(self, *models: Model) -> pd.DataFrame:
        """Each column as the last of the models that reads it has it."""
        columns: dict[Hashable, pd.Series[Any]] = {}
        dtypes: dict[Hashable, str | None] = {}
        for model in models:
            frame = self.for_model(model)
            dtypes |= zip(frame, dtypes_of(frame), strict=True)
            for index, (name, column) in enumerate(frame.items()):
                if name not in columns or index not in model.unused_features:
                    columns[name] = column
        return declare(pd.DataFrame(columns), dtypes)

    def with_labels(self, model: Model, label: str | None) -> pd.DataFrame:
        """As `for_model`, with the true outcomes in any words, if named or named as the output."""
        frame, output = self.for_model(model), model.outputs[0]
        try:
            column = self._column(label or output.name)
        except RulecError:
            if label is None:
                return frame
            raise
        if column.name not in frame:
            classes = Feature("", tuple(map(str, output.classes)))
            frame[column.name] = self._read(column, classes if output.classes else None)
        return frame

    def categories(self, *, in_whole_file: bool = False) -> pd.DataFrame:
        """The columns as candidates for a model's categories: text, or whole numbers if all are.

        It also tells an importer the columns' types, if the file has any. Its text stays text.
        """
        distinct = {name: _distinct(column) for name, column in self._columns.items()}
        if in_whole_file:
            with self.source.opened() as file:
                for part in stream_cells(self.source, file, _PART_CELLS):
                    for name, column in part.columns.items():
                        if len(distinct[name]) < _MOST_CATEGORIES:
                            distinct[name] |= _distinct(column)

        def typed(name: str, cells: list[str]) -> pd.Series[Any]:
            are_whole = not self._columns[name].is_text and all(map(_WHOLE.fullmatch, cells))
            return pd.Series(list(map(int, cells)) if are_whole else cells, dtype=object)

        found = {name: typed(name, [*filter(None, each)]) for name, each in distinct.items()}
        return declare(pd.DataFrame(found), {name: e.dtype for name, e in self._columns.items()})

    def weights(self, name: str | None) -> pd.Series[Any] | None:
        if name is None:
            return None
        values = self._read(column := self._column(name))
        if not (usable := values.between(0, np.inf, inclusive="left")).all():
            place = column.place(int(usable.argmin()))
            raise RulecError(f"{self.source}: {place}: a weight must be a number, zero or more")
        return values

    def as_it_looks(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """Every named column; and for each that is text only by a few cells, what is wrong."""
        columns, unread = {}, {}
        for name, column in self._columns.items():
            try:
                columns[name] = as_it_looks(column, self._numbers)
            except RulecError as error:
                columns[name] = as_it_looks(replace(column, is_text=True), self._numbers)
                unread[name] = str(error)
        return pd.DataFrame(columns).drop(columns="", errors="ignore").infer_objects(), unread

    def for_training(
        self, *, label: str, ignore: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, pd.Series[Any]]:
        """The features and the labels. A nameless column is a saved index, and is left out."""
        label, *ignored = (self.find([name])[0] for name in (label, *ignore))
        with located(self.source):
            names = [name for name in self._columns if name not in (label, *ignored, "")]
            features = pd.DataFrame(
                {name: as_it_looks(self._columns[name], self._numbers) for name in names}
            )
            labels = as_it_looks(self._columns[label], self._numbers)
            if labels.isna().any():
                place = self._columns[label].place(int(labels.isna().argmax()))
                raise RulecError(f"{place}: the label is missing")
            if clash := _two_spellings(labels):
                raise RulecError(f"{clash}; spell them alike")
            if features.empty:
                raise RulecError(f"has no column besides {label!r}")
        for clash in filter(None, (_two_spellings(each) for _, each in features.items())):
            warnings.warn(f"{self.source}: {clash}, which stay two categories", stacklevel=2)
        if labels.dtype.kind == "f" and (labels % 1 == 0).all() and labels.abs().max() < 2**53:
            labels = labels.astype(np.int64)
        return features, labels.infer_objects()


def _two_spellings(values: pd.Series[Any]) -> str | None:
    """Words that differ only by letter case. Single letters may well be codes."""
    words = values.dropna().unique() if values.dtype.kind == "O" else ()
    for one, other in pairwise(sorted(map(str, words), key=str.casefold)):
        if len(one) > 1 and one.casefold() == other.casefold():
            return f"column {values.name!r} has both {one!r} and {other!r}"
    return None


def _distinct(column: Column) -> dict[str, None]:
    """None of a column of many fractions, which is no category."""
    first = column.cells[:MANY_CELLS]
    is_measure = len(first) == MANY_CELLS and "." in "".join(first) and plain_numbers(first)
    return {} if is_measure else dict.fromkeys(column.stripped().cells)
