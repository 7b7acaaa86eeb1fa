"""Cells of text as typed columns: for a model's features, or as they look for training."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError, located
from rulec.formats.cells import Cells, read_cells, stream_cells
from rulec.formats.sources import DataFile
from rulec.formats.spellings import (
    COMMA,
    NUMBER,
    TELLING,
    THOUSANDS,
    WHOLE,
    as_it_looks,
    as_numbers,
    as_text,
    category_reader,
    place_of,
    unclear,
)
from rulec.formats.words import counted
from rulec.ir import Feature, Model, Output
from rulec.passes.columns import find_columns

_PART_CELLS = 400_000
_MOST_CATEGORIES = 200_000


class NearCategory(NamedTuple):
    """A cell that is a category but for letter case or padding."""

    place: str
    cell: str
    category: str
    rows: int

    def __str__(self) -> str:
        others = f" (and in {counted(self.rows - 1, 'more row')})" * (self.rows > 1)
        return f"{self.place}{others}: {self.cell!r} is read as {self.category!r}"


class Data:
    """A data file. Its frames are indexed by line number."""

    def __init__(self, source: DataFile, part: Cells | None = None) -> None:
        self.source = source
        self.raw, self.empty_lines = part or read_cells(source)
        self.near_categories: dict[tuple[str, str], NearCategory] = {}
        """Those that `for_model` has met, by feature and cell."""

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Without their padding."""
        columns = {name: list(map(str.strip, each.tolist())) for name, each in self.raw.items()}
        return pd.DataFrame(columns, self.raw.index, dtype=object)

    @staticmethod
    def in_parts(source: DataFile, file: BinaryIO) -> Iterator[tuple[Data, int]]:
        """A file that may not fit in memory. Each part comes with how many rows it repeats.

        Those are rows of earlier parts that show which decimal marks each column has.
        """
        telling: dict[tuple[Hashable, int], pd.DataFrame] = {}
        has_commas = None
        for frame, empty in stream_cells(source, file, _PART_CELLS):
            repeated = {row.index[0]: row for row in telling.values()}
            part = Data(source, Cells(pd.concat([*repeated.values(), frame]), empty))
            has_commas = part._has_decimal_commas = has_commas or part._has_decimal_commas
            yield part, len(repeated)
            for name, column in frame.items():
                text = "\n".join(cells := list(map(str.strip, column.tolist())))
                for kind, (mark, pattern) in enumerate(TELLING):
                    cell = (name, kind) not in telling and mark in text and pattern.search(text)
                    if cell and cell[0] in cells:
                        telling[name, kind] = frame.iloc[[cells.index(cell[0])]]

    def find(self, names: Sequence[str]) -> list[str]:
        """The header's spelling of each name."""
        header = list(self.raw.columns)
        with located(self.source):
            if set(header).isdisjoint(names) and all(
                NUMBER.fullmatch(each or "0") for each in header
            ):
                raise RulecError(
                    f"has no header; add a first line such as {','.join(names[:3])},..."
                )
            return [header[place] for place in find_columns(header, names)]

    def for_model(self, model: Model) -> pd.DataFrame:
        frame = pd.DataFrame(np.nan, self.cells.index, [each.name for each in model.features])
        for index, (feature, name) in enumerate(
            zip(model.features, self.find(list(frame.columns)), strict=True)
        ):
            with located(self.source), suppress(*[RulecError] * (index in model.unused_features)):
                if not feature.is_text:
                    frame[feature.name] = self._checked(as_numbers, self.cells[name])
                    continue
                frame[feature.name] = as_text(self.raw[name], feature)
                if index in model.used_inputs:
                    self._note_near(self.raw[name], feature)
        return frame

    def _note_near(self, column: pd.Series[Any], feature: Feature) -> None:
        read = category_reader(feature)
        for cell in column.unique():
            if cell not in feature.codes and (category := read(cell)) in feature.codes:
                found = NearCategory(
                    place_of(column, cell), cell, category, int((column == cell).sum())
                )
                self.near_categories[feature.name, cell] = found

    def outcomes(self, label: str | None, output: Output) -> pd.Series[Any]:
        """The true outcomes of a model's output, by default in the column of its name."""
        column, classes = (
            self.cells[self.find([label or output.name])[0]],
            Feature("", output.classes),
        )
        with located(self.source):
            return (
                as_text(column, classes)
                if output.classes and classes.is_text
                else as_numbers(column)
            )

    def for_models(self, *models: Model) -> pd.DataFrame:
        """Each column as the last of the models that reads it has it."""
        columns: dict[Hashable, pd.Series[Any]] = {}
        for model in models:
            for index, (name, column) in enumerate(self.for_model(model).items()):
                if name not in columns or index not in model.unused_features:
                    columns[name] = column
        return pd.DataFrame(columns)

    def with_labels(self, model: Model, label: str | None) -> pd.DataFrame:
        """As `for_model`, with the true outcomes in any words, if named or named as the output."""
        frame, output = self.for_model(model), model.outputs[0]
        with suppress(*[RulecError] * (label is None)):
            if (name := self.find([label or output.name])[0]) not in frame:
                classes = Feature("", tuple(map(str, output.classes)))
                with located(self.source):
                    column = self.cells[name]
                    frame[name] = (
                        as_text(column, classes)
                        if output.classes
                        else self._checked(as_numbers, column)
                    )
        return frame

    def categories(self, *, in_whole_file: bool = False) -> pd.DataFrame:
        """The columns as candidates for a model's categories: text, or whole numbers if all are."""
        distinct = {name: _distinct(column) for name, column in self.raw.items()}
        if in_whole_file:
            with self.source.opened() as file:
                for frame, _ in stream_cells(self.source, file, _PART_CELLS):
                    for name, column in frame.items():
                        if len(distinct[name]) < _MOST_CATEGORIES:
                            distinct[name] |= _distinct(column)

        def typed(cells: list[str]) -> pd.Series[Any]:
            are_whole = all(map(WHOLE.fullmatch, cells))
            return pd.Series(list(map(int, cells)) if are_whole else cells, dtype=object)

        return pd.DataFrame({name: typed([*filter(None, each)]) for name, each in distinct.items()})

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(map(COMMA.fullmatch, self.cells.iloc[:1000].to_numpy().ravel()))

    def _checked(
        self, read: Callable[[pd.Series[Any]], pd.Series[Any]], column: pd.Series[Any]
    ) -> pd.Series[Any]:
        """Where other columns have decimal commas, 1.500 may mean fifteen hundred."""
        values = read(column)
        if values.dtype.kind == "f" and self._has_decimal_commas:
            pointed = [cell for cell in column.unique() if "." in cell]
            if pointed and all(THOUSANDS.fullmatch(cell.replace(".", ",")) for cell in pointed):
                raise unclear(column, pointed[0])
        return values

    def weights(self, name: str | None) -> pd.Series[Any] | None:
        if name is None:
            return None
        (name,) = self.find([name])
        with located(self.source):
            values = self._checked(as_numbers, self.cells[name])
            if not (usable := values.between(0, np.inf, inclusive="left")).all():
                place = f"line {usable.idxmin()}, column {name!r}"
                raise RulecError(f"{place}: a weight must be a number, zero or more")
        return values

    def as_it_looks(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """Every named column; and for each that is text only by a few cells, what is wrong."""
        columns, unread = {}, {}
        for name, column in self.cells.items():
            try:
                columns[name] = self._checked(as_it_looks, column)
            except RulecError as error:
                columns[name], unread[str(name)] = column.mask(column == ""), str(error)
        return pd.DataFrame(columns).drop(columns="", errors="ignore").infer_objects(), unread

    def for_training(
        self, *, label: str, ignore: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, pd.Series[Any]]:
        """The features and the labels. A nameless column is a saved index, and is left out."""
        label, *ignored = (self.find([name])[0] for name in (label, *ignore))
        with located(self.source):
            names = [name for name in self.cells if name not in (label, *ignored, "")]
            features = pd.DataFrame(
                {name: self._checked(as_it_looks, self.cells[str(name)]) for name in names}
            )
            labels = self._checked(as_it_looks, self.cells[label])
            if labels.isna().any():
                raise RulecError(
                    f"line {labels.isna().idxmax()}, column {label!r}: the label is missing"
                )
            spellings = sorted(map(str, labels.unique()), key=str.casefold)
            for one, other in pairwise(spellings):
                if len(one) > 1 and one.casefold() == other.casefold():
                    raise RulecError(
                        f"column {label!r} has both {one!r} and {other!r}; spell them alike"
                    )
            if features.empty:
                raise RulecError(f"has no column besides {label!r}")
        if labels.dtype.kind == "f" and (labels % 1 == 0).all() and labels.abs().max() < 2**53:
            labels = labels.astype(np.int64)
        return features, labels.infer_objects()


def _distinct(column: pd.Series[Any]) -> dict[str, None]:
    return dict.fromkeys(map(str.strip, column.unique()))
