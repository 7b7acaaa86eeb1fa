"""The part of Universal Binary JSON that XGBoost writes."""

import io
from typing import Any

import numpy as np

from rulec.errors import RulecError
from rulec.limits import DEEPEST_DOCUMENT

_NUMBERS = {
    b"i": ">i1",
    b"U": ">u1",
    b"I": ">i2",
    b"l": ">i4",
    b"L": ">i8",
    b"d": ">f4",
    b"D": ">f8",
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def read_ubjson(content: bytes) -> Any:
    stream = io.BytesIO(content)

    def take(count: int) -> bytes:
        if not 0 <= count <= len(content) - stream.tell():
            raise RulecError("is cut short or damaged; save it again")
        return stream.read(count)

    def numbers(marker: bytes, count: int) -> list[Any]:
        if marker not in _NUMBERS:
            raise RulecError(f"is damaged at byte {stream.tell()}; save it again")
        kind = np.dtype(_NUMBERS[marker])
        return list(np.frombuffer(take(count * kind.itemsize), kind).tolist())

    def size(marker: bytes) -> int:
        return int(np.nan_to_num(numbers(marker, 1)[0]))

    def value(marker: bytes, depth: int) -> Any:
        if depth > DEEPEST_DOCUMENT:
            raise RulecError(f"nests deeper than {DEEPEST_DOCUMENT} levels")
        if marker == b"S":
            return take(size(take(1))).decode(errors="replace")
        if marker == b"{":
            keys = iter(lambda: take(1), b"}")
            return {
                take(size(key)).decode(errors="replace"): value(take(1), depth + 1) for key in keys
            }
        if marker != b"[":
            return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1)[0]
        if (form := take(1)) == b"$":
            return numbers(take(2)[:1], size(take(1)))
        if form == b"#":
            return [value(take(1), depth + 1) for _ in range(size(take(1)))]
        stream.seek(-1, io.SEEK_CUR)
        return [value(item, depth + 1) for item in iter(lambda: take(1), b"]")]

    return value(take(1), 0)
