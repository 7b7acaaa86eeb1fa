"""The exact sums: the leaves' own doubles, which the header adds as Python does."""

import math
from fractions import Fraction

import numpy as np

from rulec.passes.flatten import Floats
from rulec.targets.c_fixed.bits import Codes, numeral
from rulec.targets.c_fixed.columns import Array, Column
from rulec.targets.c_fixed.entries import double_columns, entry_columns
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.parts import JOIN, Part
from rulec.targets.c_fixed.walks import Walk

_Row = tuple[float, ...]
_BASES = (2, 3, 4, 6, 8)
_MOST_ROWS = 2**26
"""Up to this total, only one fraction rounds to a given double."""


class Replay(Part):
    """The header has a function `sum(x, s)` that gives every sum, bit for bit."""

    def __init__(self, form: str, code: int, walk: Walk, arithmetic: Part) -> None:
        self.walk, flat = walk, walk.forest.flat
        self.is_single = walk.forest.model.precision == "float32"
        base = double_columns("base", flat.base.ravel(), packed=False)
        code += 130 * self.is_single
        super().__init__(form, "sum", code=code, columns=base, needs=[walk, JOIN, arithmetic])
        terms = np.count_nonzero(flat.values, axis=1).clip(min=1)
        self.additions = int(np.maximum.reduceat(terms, flat.first_leaf[:-1]).sum())
        self.operations |= {"float32"} & {walk.forest.model.precision}


class Doubles(Replay):
    """Keeps each leaf's doubles."""

    def __init__(self, walk: Walk, arithmetic: Part) -> None:
        super().__init__("doubles", 150, walk, arithmetic)
        self.columns += entry_columns(
            "exact",
            terms_by_sum(walk.forest),
            walk.forest.flat.first_leaf,
            lambda values: double_columns("exact", values, packed=True),
            packed=True,
        )


class Counts(Replay):
    """A forest's leaf is each class's count over their total, which takes a few bits to say.

    A leaf gives its total and a first class. Then it gives the gap to the next class, round the
    end, and this one's count; or no gap, and this class has the rest. Only every `stride`th leaf's
    place is kept: those after it are found by reading.
    """

    def __init__(
        self, walk: Walk, arithmetic: Part, counts: dict[_Row, list[int]], stride: int
    ) -> None:
        super().__init__("counts", 420, walk, arithmetic)
        flat = walk.forest.flat
        self.operations.add("share")
        self.stride, self.width = stride, flat.values.shape[1]
        rows = list(map(tuple, flat.values.tolist()))

        def encoded(base: int) -> tuple[Codes, list[int], int]:
            spelled = {row: _choices(each, base) for row, each in counts.items()}
            values, lasts = np.array([pair for row in rows for pair in spelled[row]]).T
            return Codes.of(values, lasts), [len(spelled[row]) for row in rows], base

        codes, lengths, self.base = min(map(encoded, _BASES), key=lambda each: each[0].starts[-1])
        self.stream = Array("count_bits", codes.to_bytes())
        offsets = np.repeat(np.arange(len(flat.base)) * self.width, np.diff(flat.first_tree))
        self.columns += [
            Column("count_start", "uint32_t", codes.starts[np.cumsum([0, *lengths])[:-1:stride]]),
            Column("count_offset", "size_t", offsets),
        ]


def terms_by_sum(forest: Forest) -> Floats:
    """A row for each leaf, with what it adds to each sum of every ensemble."""
    flat = forest.flat
    terms = np.zeros((len(flat.values), *flat.base.shape), dtype=forest.model.precision)
    leaves = np.diff(flat.first_leaf[flat.first_tree])
    terms[np.arange(len(terms)), np.repeat(np.arange(len(leaves)), leaves)] = flat.values
    return terms.reshape(len(terms), -1).astype(np.float64)


def plan_replay(walk: Walk, arithmetic: Part, stride: int) -> Replay:
    counts = {}
    for row in dict.fromkeys(map(tuple, walk.forest.flat.values.tolist())):
        if walk.forest.model.precision == "float32" or (found := _counts(row)) is None:
            return Doubles(walk, arithmetic)
        counts[row] = found
    return Counts(walk, arithmetic, counts, stride)


def _counts(row: _Row) -> list[int] | None:
    """The least whole numbers whose shares of their total are exactly these doubles."""
    shares = [Fraction(share).limit_denominator(_MOST_ROWS) for share in row]
    total = math.lcm(*(share.denominator for share in shares))
    counts = [int(share * total) for share in shares]
    is_whole = min(counts) >= 0 and sum(counts) == total <= _MOST_ROWS
    return counts if is_whole and tuple(count / total for count in counts) == row else None


def _choices(counts: list[int], base: int) -> list[tuple[int, int]]:
    """The largest count comes last, so that it need not be spelled."""
    width, rest = len(counts), sum(counts)
    after = counts.index(max(counts)) + 1
    places = [place for place in range(after, after + width) if counts[place % width]]
    choices = [*numeral(rest - 1, base), (places[0] % width, width - 1)]
    for place, following in zip(places, [*places[1:], places[-1]], strict=True):
        if rest > 1:
            choices.append((following - place, width - 1 - (place - places[0])))
        if following > place:
            choices += numeral(counts[place % width] - 1, base)
        rest -= counts[place % width]
    return choices
