"""Streams of bits, as the header's `choose` reads them.

A stream is a series of choices, each of a number from 0 to some `last` that the reader knows. Each
bit halves what is left, so a choice takes about log2(last + 1) bits, and none if `last` is 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulec.passes.flatten import Ints

Words = NDArray[np.uint64]


@dataclass(frozen=True)
class Codes:
    """Some choices, as bits. The first bit of each is the lowest."""

    bits: Words
    lengths: Ints

    @staticmethod
    def of(values: ArrayLike, lasts: ArrayLike) -> "Codes":
        value, last = (np.array(each, np.uint64) for each in np.broadcast_arrays(values, lasts))
        bits, lengths = np.zeros_like(value), np.zeros(value.shape, dtype=np.int64)
        place, one = np.uint64(0), np.uint64(1)
        while last.any():
            half = last >> one
            is_upper = value > half
            bits |= is_upper.astype(np.uint64) << place
            lengths += last > 0
            value = np.where(is_upper, value - half - one, value)
            last = np.where(is_upper, last - half - one, half)
            place += one
        return Codes(bits, lengths)

    @cached_property
    def starts(self) -> Ints:
        """Where each choice starts in the stream, and then where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def to_bytes(self) -> NDArray[np.uint8]:
        """In order, row after row. There is at least one byte, since C has no empty array."""
        lengths = self.lengths.ravel()
        places = np.arange(self.starts[-1]) - np.repeat(self.starts[:-1], lengths)
        stream = np.repeat(self.bits.ravel(), lengths) >> places.astype(np.uint64) & np.uint64(1)
        return np.packbits(stream.astype(np.uint8) if stream.size else [0], bitorder="little")


def numeral(number: int, base: int) -> list[tuple[int, int]]:
    """The choices that spell a number from 0 up, with no known end: the small ones are short.

    A 1 comes before each digit and a 0 after the last. Digits run from 1 to `base`.
    """
    choices = [(0, 1)]
    while number:
        number, digit = divmod(number - 1, base)
        choices = [(1, 1), (digit, base - 1), *choices]
    return choices
