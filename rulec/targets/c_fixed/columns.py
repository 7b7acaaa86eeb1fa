"""Constant tables. The header reads each through a function of its own, whatever its form."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulec.passes.grid import Grid
from rulec.targets.c_fixed.bits import Codes

_PACKED_CODE = 40
"""The bytes of code that reading a packed table takes, over those for an array."""
_RANGES = {
    f"{kind.__name__}_t": (int(np.iinfo(kind).min), int(np.iinfo(kind).max))
    for kind in (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.int64, np.uint64)
}
_WORKING = {"int": _RANGES["int16_t"], "unsigned": _RANGES["uint16_t"]} | {
    name: _RANGES[name] for name in ("int32_t", "uint32_t", "int64_t")
}


def integer(value: int) -> str:
    """A literal that has the right value where `int` has 16 bits."""
    if value in (-(2**31), -(2**63)):
        return f"({integer(value + 1)} - 1)"
    suffixes = ((2**15, ""), (2**31, "L"), (2**63, "LL"), (2**64, "ULL"))
    return str(value) + next(suffix for end, suffix in suffixes if abs(value) < end)


def natural(value: int) -> str:
    """The same for unsigned arithmetic."""
    return str(value) + ("u" if value < 2**16 else "UL" if value < 2**32 else "ULL")


def word_type(grid: Grid) -> str:
    """The unsigned type that holds the distance between any two inputs."""
    return "uint64_t" if grid.bits > 32 else "uint32_t"


def working_type(low: int, high: int) -> str:
    """The cheapest type to compute in that holds both, where `int` may have 16 bits."""
    return next(name for name, (least, most) in _WORKING.items() if least <= low and high <= most)


@dataclass(frozen=True)
class Array:
    """What takes flash: a C array."""

    name: str
    values: NDArray[Any]

    @cached_property
    def type(self) -> str:
        low, high = int(self.values.min()), int(self.values.max())
        return next(name for name, (a, b) in _RANGES.items() if a <= low and high <= b)

    @property
    def bits(self) -> int:
        return int(self.type.removesuffix("_t").rpartition("t")[2])

    @property
    def size(self) -> int:
        return self.values.size * self.bits // 8

    @property
    def literals(self) -> list[str]:
        return list(map(integer, self.values.tolist()))


class Column:
    """Integers by place, given as `type`."""

    form: Literal["constant", "steps", "array", "packed"]

    def __init__(self, name: str, type: str, values: ArrayLike, *, packed: bool = False) -> None:
        self.name, self.type = name, type
        self.values = values = np.atleast_1d(values) if np.size(values) else np.zeros(1, np.int64)
        self.low, self.array = int(values.min()), Array(name, values)
        if self.low == values.max():
            self.form = "constant"
        elif (
            values[0] == 0 < values[1] < 2**15
            and (values == np.arange(len(values)) * int(values[1])).all()
        ):
            self.form, self.step = "steps", int(values[1])
        else:
            self.form = "array"
            if packed:
                self._pack()

    def _pack(self) -> None:
        """Keep `(value - low) >> shift`, in the fewest bits that hold them all."""
        spread = self.values.astype(np.uint64) - np.uint64(self.low % 2**64)
        used = int(np.bitwise_or.reduce(spread))
        self.shift = (used & -used).bit_length() - 1
        self.width = (used >> self.shift).bit_length()
        if used < 2**32 and self.width * len(spread) // 8 + _PACKED_CODE < self.array.size:
            codes = Codes.of(spread >> np.uint64(self.shift), np.uint64(2**self.width - 1))
            self.form, self.array = "packed", Array(self.name, codes.to_bytes())

    @property
    def has_table(self) -> bool:
        return self.form in ("array", "packed")

    @property
    def is_unsigned(self) -> bool:
        return self.type.startswith(("u", "size_t"))

    @property
    def wide_type(self) -> str:
        """A signed type that holds its values, and the distance between any two."""
        return "int32_t" if max(-self.low, int(self.values.max())) < 2**30 else "int64_t"

    @property
    def code(self) -> int:
        """About the most bytes of code that reading it takes on a Cortex-M0+."""
        return {"constant": 4, "steps": 6, "array": 16, "packed": 16 + _PACKED_CODE}[self.form]


def flash_of(columns: Iterable[Column]) -> int:
    return sum(column.array.size * column.has_table + column.code for column in columns)
