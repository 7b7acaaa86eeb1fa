"""Cells of text as typed columns: for a model's features, or as they look for training."""

from __future__ import annotations

import re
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
from rulec.formats.words import counted
from rulec.ir import Feature, Model, Output
from rulec.passes.columns import find_columns

_PART_CELLS = 400_000
_MOST_CATEGORIES = 200_000
_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"})
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TELLING = [
    (".", re.compile(r"^[-+]?\d*\.\d+$", re.MULTILINE)),
    (".", re.compile(r"^(?![-+]?[1-9]\d{0,2}\.\d{3}$)[-+]?\d*\.\d+$", re.MULTILINE)),
    (",", re.compile(rf"^(?!{_THOUSANDS.pattern}$)[-+]?\d*,\d+$", re.MULTILINE)),
]
"""A number with a point; and with each mark, one where that cannot be a thousands separator."""
_LOOKS_NUMERIC = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,' \u00a0\u202f]*\s?[%$€£)]?")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_CODE = re.compile(r"0\d+")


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
                for kind, (mark, pattern) in enumerate(_TELLING):
                    cell = (name, kind) not in telling and mark in text and pattern.search(text)
                    if cell and cell[0] in cells:
                        telling[name, kind] = frame.iloc[[cells.index(cell[0])]]

    def find(self, names: Sequence[str]) -> list[str]:
        """The header's spelling of each name."""
        header = list(self.raw.columns)
        with located(self.source):
            if set(header).isdisjoint(names) and all(
                _NUMBER.fullmatch(each or "0") for each in header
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
                    frame[feature.name] = self._checked(_numbers, self.cells[name])
                    continue
                frame[feature.name] = _text(self.raw[name], feature)
                if index in model.used_inputs:
                    self._note_near(self.raw[name], feature)
        return frame

    def _note_near(self, column: pd.Series[Any], feature: Feature) -> None:
        read = _reader(feature)
        for cell in column.unique():
            if cell not in feature.codes and (category := read(cell)) in feature.codes:
                found = NearCategory(
                    _place(column, cell), cell, category, int((column == cell).sum())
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
                _text(column, classes) if output.classes and classes.is_text else _numbers(column)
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
                        _text(column, classes)
                        if output.classes
                        else self._checked(_numbers, column)
                    )
        return frame

    def categories(self, *, in_whole_file: bool = False) -> pd.DataFrame:
        """The columns as candidates for a model's categories: text, or whole numbers if all are."""
        distinct = {name: _spellings(column) for name, column in self.raw.items()}
        if in_whole_file:
            with self.source.opened() as file:
                for frame, _ in stream_cells(self.source, file, _PART_CELLS):
                    for name, column in frame.items():
                        if len(distinct[name]) < _MOST_CATEGORIES:
                            distinct[name] |= _spellings(column)

        def typed(cells: list[str]) -> pd.Series[Any]:
            are_whole = all(map(_WHOLE.fullmatch, cells))
            return pd.Series(list(map(int, cells)) if are_whole else cells, dtype=object)

        return pd.DataFrame({name: typed([*filter(None, each)]) for name, each in distinct.items()})

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(map(_COMMA.fullmatch, self.cells.iloc[:1000].to_numpy().ravel()))

    def _checked(
        self, read: Callable[[pd.Series[Any]], pd.Series[Any]], column: pd.Series[Any]
    ) -> pd.Series[Any]:
        """Where other columns have decimal commas, 1.500 may mean fifteen hundred."""
        values = read(column)
        if values.dtype.kind == "f" and self._has_decimal_commas:
            pointed = [cell for cell in column.unique() if "." in cell]
            if pointed and all(_THOUSANDS.fullmatch(cell.replace(".", ",")) for cell in pointed):
                raise _unclear(column, pointed[0])
        return values

    def weights(self, name: str | None) -> pd.Series[Any] | None:
        if name is None:
            return None
        (name,) = self.find([name])
        with located(self.source):
            values = self._checked(_numbers, self.cells[name])
            if not (usable := values.between(0, np.inf, inclusive="left")).all():
                place = f"line {usable.idxmin()}, column {name!r}"
                raise RulecError(f"{place}: a weight must be a number, zero or more")
        return values

    def as_it_looks(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """Every named column; and for each that is text only by a few cells, what is wrong."""
        columns, unread = {}, {}
        for name, column in self.cells.items():
            try:
                columns[name] = self._checked(_guessed, column)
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
                {name: self._checked(_guessed, self.cells[str(name)]) for name in names}
            )
            labels = self._checked(_guessed, self.cells[label])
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


def _spellings(column: pd.Series[Any]) -> dict[str, None]:
    return dict.fromkeys(map(str.strip, column.unique()))


def _mapped(column: pd.Series[Any], values: dict[str, Any], dtype: Any) -> pd.Series[Any]:
    return pd.Series([values[cell] for cell in column.tolist()], column.index, dtype, column.name)


def _text(column: pd.Series[Any], feature: Feature) -> pd.Series[Any]:
    read = _reader(feature)
    return _mapped(column, {cell: read(cell) for cell in column.unique()}, object)


def _reader(feature: Feature) -> Callable[[str], Any]:
    """An exact match wins. Otherwise case and padding are ignored, if only one category fits."""
    loose: dict[str, list[Any]] = {}
    for category in feature.codes:
        loose.setdefault(str(category).strip().casefold(), []).append(category)

    def read(cell: str) -> Any:
        if cell in feature.codes or (cell := cell.strip()) in feature.codes:
            return cell
        if len(near := loose.get(cell.casefold(), [])) == 1:
            return near[0]
        return None if cell.casefold() in _MISSING else cell

    return read


def _numbers(column: pd.Series[Any]) -> pd.Series[Any]:
    if "_" not in "".join(cells := column.tolist()):
        with suppress(ValueError):
            return pd.Series([float(c or "nan") for c in cells], column.index, name=column.name)
    distinct = [cell for cell in column.unique() if cell.casefold() not in _MISSING]
    commas = [cell for cell in distinct if _COMMA.fullmatch(cell)]
    pointed = [cell for cell in distinct if "." in cell]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        raise _unclear(column, commas[0])
    if commas and pointed:
        raise _unclear(column, min(commas, pointed, key=len)[0])
    values = dict.fromkeys(column.unique(), np.nan)
    for cell in distinct:
        if cell.casefold() in _TRUTH:
            values[cell] = _TRUTH[cell.casefold()]
        elif _NUMBER.fullmatch(spelled := cell.replace(",", ".")):
            values[cell] = float(spelled)
        else:
            raise _unclear(column, cell)
    return _mapped(column, values, np.float64)


def _unclear(column: pd.Series[Any], cell: str) -> RulecError:
    remedy = "correct it, or leave the cell empty if the value is missing"
    if _LOOKS_NUMERIC.fullmatch(cell):
        remedy = "save numbers with one kind of decimal mark, and no thousands separator or unit"
    return RulecError(f"{_place(column, cell)}: {cell!r} is not a plain number; {remedy}")


def _place(column: pd.Series[Any], cell: str) -> str:
    return f"{column.index.name} {(column == cell).idxmax()}, column {column.name!r}"


def _guessed(column: pd.Series[Any]) -> pd.Series[Any]:
    """Numbers if nearly all cells look like them, so that a stray word is reported; else text."""
    counts = {c: n for c, n in column.value_counts().items() if str(c).casefold() not in _MISSING}
    present = list(map(str, counts))
    if present and all(cell.casefold() in _TRUTH for cell in present):
        truths = {cell: _TRUTH.get(cell.casefold()) for cell in column.unique()}
        return _mapped(column, {c: t if t is None else bool(t) for c, t in truths.items()}, object)
    words = [c for c in present if not (_NUMBER.fullmatch(c) or _LOOKS_NUMERIC.fullmatch(c))]
    mostly = len(present) > 4 * len(words) and 20 * sum(counts[c] for c in words) < len(column) + 20
    if (mostly or not words) and not any(map(_CODE.fullmatch, present)):
        return _numbers(column)
    # Among words, "none" is an answer and not the lack of one.
    absent = _MISSING - {"none"}
    return _mapped(
        column, {c: None if c.casefold() in absent else c for c in column.unique()}, object
    )
