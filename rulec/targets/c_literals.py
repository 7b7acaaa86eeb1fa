"""Values and types as C spells them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulec.ir import Label

_IN_STRING = [
    chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
    for byte in range(256)
]


def string(value: Label) -> str:
    """A literal that holds `value` in UTF-8."""
    return '"' + "".join(_IN_STRING[byte] for byte in str(value).encode()) + '"'


def strings(values: Iterable[Label]) -> list[str]:
    return list(map(string, values))


def unsigned(values: ArrayLike) -> str:
    """The narrowest unsigned type that holds `values`."""
    return f"{np.min_scalar_type(np.max(values, initial=0)).name}_t"


def hexadecimal(values: NDArray[Any]) -> list[str]:
    return [hex(each) if each else "0" for each in values.ravel().tolist()]


def sparse_rows(table: NDArray[Any]) -> list[str]:
    """An initializer for each row, without the zeros at its end, which C fills in."""
    lengths = (table != 0)[:, ::-1].argmax(axis=1)
    lengths = np.where(table.any(axis=1), table.shape[1] - lengths, 1)
    kept = iter(hexadecimal(table[np.arange(table.shape[1]) < lengths[:, None]]))
    return ["{" + ", ".join(islice(kept, length)) + "}" for length in lengths.tolist()]


def halves(values: NDArray[Any]) -> list[str]:
    """64-bit words as two of 32, the low one first.

    gcc hashes a constant by its low half, so many that share one take it minutes.
    """
    return hexadecimal(values.astype("<u8").view("<u4"))


def doubles(values: NDArray[Any]) -> list[str]:
    return [repr(each).replace("inf", "HUGE_VAL") for each in values.ravel().tolist()]


def records(*fields: Any) -> list[str]:
    """An initializer for each place in some columns."""
    columns = (each.tolist() if isinstance(each, np.ndarray) else each for each in fields)
    template = "{" + ", ".join(["%s"] * len(fields)) + "}"
    return [template % row for row in zip(*columns, strict=True)]


def rows(table: NDArray[Any], kind: str = "") -> list[str]:
    """An initializer for each row of `table`, whose items are of the type `kind`."""
    template = "{" + ", ".join(["%sf" if kind == "float" else "%s"] * table.shape[1]) + "}"
    return [template % tuple(row) for row in table.tolist()]


LITERALS = {
    each.__name__: each
    for each in (doubles, halves, hexadecimal, records, rows, sparse_rows, strings, unsigned)
}
"""For templates."""
