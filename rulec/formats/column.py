"""One column of a data file. A cell that is often repeated is kept, and later read, only once."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.deferred import pd

MANY_CELLS = 5000


@dataclass(frozen=True)
class Column:
    name: str
    lines: pd.Index[Any]
    """Its name is the word for one: line or row."""
    cells: list[str]
    """In the order in which they first come. One may be listed more than once."""
    codes: NDArray[np.intc]
    """For each row, its place in `cells`."""
    is_text: bool = False
    """Whether the file says so. Then no cell is a number, or a word for a missing value."""
    dtype: str | None = None
    """The type that pandas would read it as, if the file has types."""

    def stripped(self) -> Column:
        return replace(self, cells=list(map(str.strip, self.cells)))

    def counts(self) -> list[int]:
        """The rows of each of `cells`."""
        return list(np.bincount(self.codes).tolist())

    def spread(self, values: Sequence[Any], dtype: Any = object) -> pd.Series[Any]:
        """Each row's value, given one for each of `cells`."""
        return pd.Series(np.array(values, dtype)[self.codes], self.lines, dtype, self.name)

    def place(self, row: int) -> str:
        return f"{self.lines.name} {self.lines[row]}, column {self.name!r}"

    def place_of(self, cell: str) -> str:
        return self.place(int(np.argmax(self.codes == self.cells.index(cell))))


class ColumnBuilder:
    """It stops looking for repeats after `MANY_CELLS` distinct cells."""

    def __init__(self) -> None:
        self._places = defaultdict[str, int](count().__next__)
        self._codes, self._rest = array("i"), list[str]()

    def extend(self, cells: Sequence[str]) -> None:
        if len(self._places) < MANY_CELLS:
            self._codes.extend(map(self._places.__getitem__, cells))
        else:
            self._rest += cells

    def column(
        self, name: str, lines: pd.Index[Any], *, is_text: bool, dtype: str | None
    ) -> Column:
        cells = [*self._places, *self._rest]
        later = np.arange(len(self._places), len(cells), dtype=np.intc)
        return Column(name, lines, cells, np.concatenate([self._codes, later]), is_text, dtype)
