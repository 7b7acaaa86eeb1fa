"""The raw columns of an import, and the columns that steps make from them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.importers.folding.dtypes import Reliance, Typing, column_types
from rulec.importers.folding.maps import (
    MISSING,
    Fill,
    Map,
    Replace,
    Rounded,
    Steps,
    Unstored,
    pull_through,
)
from rulec.ir import ColumnType, Label, Numbers
from rulec.ir.dtypes import DOUBLE, NARROW
from rulec.ir.model import as_labels
from rulec.passes.columns import default_names, find_columns
from rulec.passes.dtypes import dtypes_of

Cast = Callable[["pd.Series[Any]"], "pd.Series[Any]"]

_FIRST_WORD = 2.0**900
"""Words stand in as numbers that no data holds."""


@dataclass
class Raw:
    """What the steps have shown about a column of the user's table."""

    name: str
    dtype: str | None = None
    """Its type in the user's data, if that is known."""
    levels: dict[Label, None] = field(default_factory=dict)
    """The categories that some step knows."""
    markers: dict[Label, None] = field(default_factory=dict)
    """Values that an imputer takes for missing."""
    accepted: Numbers = ~Numbers(())
    accepted_if_narrow: Numbers = ~Numbers(())
    """What the library can be asked about, when the column has a narrow type."""
    missing_values: list[float | None] = field(default_factory=list)
    """None or NaN, for each step that takes only the one for missing."""
    cast: Cast = lambda column: column
    """From a normal column to what the library wants."""
    column_type: ColumnType | None = None
    """Known once all steps are read."""

    @property
    def narrow_dtype(self) -> str | None:
        """The narrow type that the model is folded for, if it would not do for doubles."""
        dtype = self.column_type.dtypes[0] if self.column_type else DOUBLE
        return None if dtype == DOUBLE else dtype

    @property
    def rounding(self) -> Rounded | None:
        """Targets take doubles, and answer as the library does for the nearest narrow value."""
        return Rounded(NARROW[self.narrow_dtype]) if self.narrow_dtype else None


@dataclass(frozen=True, eq=False)
class Column:
    raw: Raw
    maps: tuple[Map, ...] = ()
    sparse_from: int = 0
    """How many of the maps came before the column was last put in a sparse matrix."""
    typing: Typing = Typing()  # noqa: RUF009

    def typed(self, typing: Typing) -> Column:
        return replace(self, typing=typing)

    def then(self, *maps: Map) -> Column:
        return replace(self, maps=self.maps + maps)

    def made_sparse(self) -> Column:
        return replace(self, sparse_from=len(self.maps))

    def with_zeros_missing(self) -> Column:
        """As XGBoost reads a sparse column."""
        earlier, later = self.maps[: self.sparse_from], self.maps[self.sparse_from :]
        return Column(self.raw, (*earlier, Unstored(later)))

    def pull(self, sets: Sequence[Numbers]) -> list[Numbers]:
        """For each set, the raw values that give a member."""
        return pull_through(self.maps, sets)

    def require(self, accepted: Numbers) -> None:
        """Record that a step refuses any other value here."""
        if ~accepted:
            self.raw.accepted &= self.pull([accepted])[0]

    @property
    def is_direct(self) -> bool:
        """Whether the values here are still the user's own, but for imputation."""
        return all(isinstance(each, Replace | Fill) for each in self.maps)

    def note_levels(self, levels: Iterable[Any], cast: Cast | None = None) -> None:
        if self.is_direct:
            self.raw.levels |= dict.fromkeys(as_labels(levels))
            self.raw.cast = cast or self.raw.cast


@dataclass(frozen=True)
class Table:
    """What a step is given. Until a step says how wide it is, the user's table has no columns."""

    columns: tuple[Column, ...] | None = None
    sparse: bool = False

    @staticmethod
    def of_new(columns: Iterable[Column], sparse: bool, typing: Typing) -> Table:
        """The table that a step builds from dense columns."""
        return Table(tuple(each.made_sparse().typed(typing) for each in columns), sparse)

    def with_columns(self, columns: Iterable[Column]) -> Table:
        return replace(self, columns=tuple(columns))


class Inputs:
    """The user's table, and the numbers that stand for words."""

    def __init__(self, data: pd.DataFrame | None, assumed: Mapping[str, str]) -> None:
        """`assumed` has types for columns of which `data` does not tell."""
        self._data, self._assumed = data, assumed
        self.raws: list[Raw] = []
        self.reliances: list[Reliance] = []
        self.fitted_dtypes: dict[str, str] = {}
        """Narrow types that steps were fitted on, for the columns whose type is not known."""
        self.named = False
        self.words: dict[str, float] = {}

    def columns(self, table: Table, count: int, names: Iterable[Any] | None) -> tuple[Column, ...]:
        """The columns of `table`, for a step that was fitted on `count` columns called `names`."""
        if table.columns is None and not self.raws:
            self.named = names is not None
            own = default_names(count) if names is None else list(map(str, names))
            dtypes = zip(own, _dtypes_in(self._data, own), strict=True)
            self.raws = [Raw(name, dtype or self._assumed.get(name)) for name, dtype in dtypes]
        columns = self.raw_columns() if table.columns is None else table.columns
        if len(columns) != count:
            raise RulecError(f"was fitted on {count} columns, and is given {len(columns)}")
        return columns

    def raw_columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(raw, typing=Typing(raw.dtype or DOUBLE, frozenset({raw.name})))
            for raw in self.raws
        )

    def of(self, step: Any, table: Table) -> tuple[Column, ...]:
        """The same for a step that follows scikit-learn's conventions."""
        return self.columns(table, step.n_features_in_, getattr(step, "feature_names_in_", None))

    def rely(self, reliance: Reliance) -> Reliance:
        self.reliances.append(reliance)
        return reliance

    def note_fitted(self, columns: Iterable[Column], dtype: Any) -> None:
        """Record that a step keeps statistics of `columns` in the type that it was fitted on."""
        for column in columns if str(dtype) in NARROW else ():
            is_encoded = any(isinstance(each, Steps) for each in column.maps)
            if column.raw.dtype is None and not is_encoded:
                self.fitted_dtypes.setdefault(column.raw.name, str(dtype))

    def settle_types(self) -> None:
        """Once all steps are read, give a `column_type` to each column whose type matters."""
        found = column_types(self.reliances, {raw.name: raw.dtype or DOUBLE for raw in self.raws})
        for raw in self.raws:
            raw.column_type = found.get(raw.name)

    def number(self, value: Any) -> float:
        """The number that stands for a category, or NaN for a missing one."""
        if isinstance(value, str):
            return self.words.setdefault(str(value), _FIRST_WORD * (1 + len(self.words) * 2.0**-40))
        return math.nan if pd.isna(value) else float(as_labels([value])[0])


def _dtypes_in(data: pd.DataFrame | None, names: Sequence[str]) -> list[str | None]:
    """The type of each named column. The data need not have them all."""
    if data is None:
        return [None] * len(names)
    header, dtypes = data.columns.tolist(), dtypes_of(data)
    with suppress(RulecError):
        return [dtypes[place] for place in find_columns(header, names)]
    by_name = dict(zip(map(str, header), dtypes, strict=True))
    return [by_name.get(name) for name in names]


def category_cast(levels: Sequence[Label]) -> Cast:
    """To a pandas category of the same type as `levels`, since libraries match by type too."""

    def cast(column: pd.Series[Any]) -> pd.Series[Any]:
        codes, found = pd.factorize(column)
        typed: list[Any] = [
            next((level for level in levels[:2] if level == each), each) for each in found
        ]
        if not any(isinstance(level, str | float) for level in levels):
            typed = [
                int(each) if isinstance(each, float) and each % 1 == 0 else each for each in typed
            ]
        return pd.Series(
            pd.Categorical.from_codes(codes, pd.Index(typed or list[Any](levels))), column.index
        )

    return cast


def as_none(column: pd.Series[Any]) -> pd.Series[Any]:
    """For a step that was fitted with None as its missing value."""
    return column.astype(object).where(column.notna(), None)


def or_missing(accepted: Numbers, allowed: bool) -> Numbers:
    return accepted | MISSING if allowed else accepted & ~MISSING
