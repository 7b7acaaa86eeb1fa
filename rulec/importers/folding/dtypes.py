"""Following each column's type through a pipeline, and recording where the type matters.

Take `StandardScaler` on an int16 and a float32 column. It converts both to float32 and computes in
that, so the thresholds are searched in float32, and both features get the `ColumnType`
"float32 in StandardScaler". Beside a float64 column it would compute in doubles.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError, some
from rulec.formats.names import Names
from rulec.ir import ColumnType
from rulec.ir.dtypes import DOUBLE, FLOATS, LIGHTGBM, NARROW, common_float, dtype_name


@dataclass(frozen=True)
class Typing:
    """The type of a column inside a pipeline, and what decides it."""

    dtype: str = DOUBLE
    raws: frozenset[str] = frozenset()
    """The user's columns that it has shared an array with, its own included."""
    fixed: frozenset[str] = frozenset()
    """The other types in those arrays, which do not follow the user's: an encoder's, say."""
    is_float: bool = False
    """Whether it is a float even if the user's columns are all integers."""
    is_stacked: bool = False
    """Whether NumPy has joined it to others, by rules that are not quite scikit-learn's."""
    is_unsteady: bool = False
    """Whether the type changes when any row of the batch has a missing value."""

    @staticmethod
    def of_output(dtype: Any) -> Typing:
        """For a step's result whose type is settled."""
        name, is_float = dtype_name(dtype), "float" in str(dtype).lower()
        return Typing(name, fixed=frozenset({name}), is_float=is_float)

    @staticmethod
    def joined(parts: Iterable[Typing], dtype: str) -> Typing:
        """For columns that are put in one array of `dtype`."""
        distinct = set(parts)
        return Typing(
            dtype,
            frozenset().union(*(each.raws for each in distinct)),
            frozenset().union(*(each.fixed for each in distinct)),
            any(each.is_float for each in distinct),
            any(each.is_stacked for each in distinct),
            any(each.is_unsteady for each in distinct),
        )

    @property
    def as_float(self) -> str:
        """The type of its values if they are floats. Integers are compared as doubles."""
        return self.dtype if self.dtype in FLOATS else DOUBLE


def sample(typings: Sequence[Typing], *, with_missing: bool = False) -> pd.DataFrame:
    """A row of ones in these types, to ask a step what type it gives."""
    columns = {
        dtype: pd.Series([np.nan if with_missing and is_nullable(dtype) else 1.0]).astype(
            pd.api.types.pandas_dtype(dtype)
        )
        for dtype in {each.dtype for each in typings}
    }
    return pd.DataFrame({place: columns[each.dtype] for place, each in enumerate(typings)})


def is_nullable(dtype: str) -> bool:
    """Whether it is one of pandas' own types with a mask, such as Int16."""
    return dtype in NARROW and NARROW[dtype] != dtype and "pyarrow" not in dtype


@dataclass(eq=False)
class Reliance:
    """That a step was folded for the type in which it computes."""

    step: str
    typing: Typing
    dtypes: set[str]
    """The types that it might compute in and give the same answers."""
    follows_common_float: bool = True

    @property
    def matters(self) -> bool:
        is_settled = DOUBLE in self.typing.fixed or not self.typing.raws
        return not is_settled and self.dtypes != set(FLOATS)


def column_types(reliances: Iterable[Reliance], dtypes: Mapping[str, str]) -> dict[str, ColumnType]:
    """What to record for each of the user's columns, which were taken to have `dtypes`.

    Where one rule tells which other types would do, that is recorded. Elsewhere, only its own does.
    """
    blocks: dict[frozenset[str], Reliance] = {}
    for each in (each for each in reliances if each.matters):
        typing = each.typing
        if typing.is_unsteady and typing.dtype != DOUBLE:
            raise RulecError(
                f"{each.step} rounds {some(sorted(map(repr, typing.raws)))} differently in a batch "
                "that has a missing value; convert its nullable integer columns to float32 or "
                "float64, both in the data and wherever the pipeline is used"
            )
        is_regular = (
            each.follows_common_float
            and not typing.fixed
            and not (typing.is_stacked and DOUBLE not in each.dtypes)
            and (
                each.step == LIGHTGBM
                or common_float(map(dtypes.__getitem__, typing.raws)) in each.dtypes
            )
        )
        block = blocks.setdefault(typing.raws, replace(each))
        block.dtypes = block.dtypes & each.dtypes
        block.follows_common_float &= is_regular

    uses, names = Counter(name for raws in blocks for name in raws), Names()
    found = {name: ColumnType((dtypes[name],)) for name in uses}
    for raws, block in blocks.items():
        if block.follows_common_float and all(uses[name] == 1 for name in raws):
            allowed = tuple(each for each in FLOATS if each in block.dtypes)
            found |= dict.fromkeys(raws, ColumnType(allowed, names.claim(block.step)))
    return found


def rounded(value: float, dtype: str) -> float:
    with np.errstate(over="ignore"):
        return float(np.float64(value).astype(dtype))
