"""Encoding the usual tables without pandas' help, which for a few rows costs more than scoring."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.evaluate.rows import Table
from rulec.ir import Feature
from rulec.passes.flatten import Floats

_FEW_CELLS = 4096
_PLAIN = frozenset({float, int, bool, str, type(None), np.float64, np.int64})


class Shortcut:
    """Gives what `encode` would, or None for anything out of the ordinary."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features, self._names = features, [feature.name for feature in features]
        self._categorical = [at for at, each in enumerate(features) if each.categories is not None]
        self._is_positional = set(self._names).isdisjoint(map(str, range(len(features))))

    def encode(self, table: Table) -> Floats | None:
        if type(table) is dict and all(type(table.get(name, ())) in _PLAIN for name in self._names):
            return self._from_cells([[table[name] for name in self._names]])
        if type(table) is np.ndarray and self._is_positional:
            cells = table
        elif isinstance(table, pd.DataFrame) and table.size <= _FEW_CELLS:
            if table.columns.tolist() != self._names:
                return None
            cells = table.to_numpy()
        else:
            return None
        if cells.shape[1:] != (len(self._names),) or cells.dtype.kind not in "fiubO":
            return None
        if cells.dtype.kind != "O" and not self._categorical:
            return np.asarray(cells, dtype=np.float64)
        return self._from_cells(cells.tolist()) if 0 < cells.size <= _FEW_CELLS else None

    def _from_cells(self, rows: list[list[Any]]) -> Floats | None:
        for row in rows:
            if not _PLAIN.issuperset(map(type, row)):
                return None
            for index in self._categorical:
                feature, cell = self._features[index], row[index]
                if cell is not None and cell == cell:
                    if isinstance(cell, str) != feature.is_text or (
                        type(cell) is int and abs(cell) > 2**53
                    ):
                        return None
                    row[index] = feature.codes.get(cell, feature.unseen_code)
            if str in map(type, row):
                return None
        with suppress(OverflowError):
            return np.array(rows, dtype=np.float64)
        return None
