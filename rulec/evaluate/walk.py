"""The compiled loops that send rows down flattened trees."""

from typing import NamedTuple

import numpy as np

from rulec.jit import jit
from rulec.passes.flatten import PLAIN, Flags, Flat, Floats, Ints

_WALKERS = 256


class Tests(NamedTuple):
    """`Flat`'s tests as plain arrays, which is all that numba takes."""

    input: Ints
    cut: Floats
    region: Ints
    missing_left: Flags
    links: Ints
    first_span: Ints
    spans: Floats

    @staticmethod
    def of(flat: Flat) -> "Tests":
        spans = [region.spans for _, region in flat.regions]
        return Tests(
            flat.input,
            flat.cut,
            flat.region,
            flat.missing_left,
            np.stack([flat.right, flat.left], axis=1),
            np.cumsum([0, *map(len, spans)], dtype=np.int64),
            np.array([span for each in spans for span in each], dtype=np.float64).reshape(-1, 2),
        )


@jit
def find_leaves(tests: Tests, roots: Ints, rows: Floats) -> Ints:
    """The leaf that each row reaches, with a line per tree.

    All rows take one step before any takes the next. The steps are then independent, so the
    processor overlaps their loads and has no branch to guess. Few rows walk several trees at once.
    """
    inputs, cuts, regions, missing_left, links, first_span, spans = tests
    together = max(1, _WALKERS // len(rows))
    leaves = np.empty(len(roots) * len(rows), dtype=np.int64)
    walking, row_of = np.empty((2, together * len(rows)), dtype=np.uint32)
    for first in range(0, len(roots), together):
        at, count, walkers = leaves[first * len(rows) :], 0, 0
        for root in roots[first : first + together]:
            for row in range(len(rows)):
                at[walkers], row_of[walkers], walking[count] = root, row, walkers
                count, walkers = count + (root >= 0), walkers + 1
        while count:
            still = 0
            for place in range(count):
                walker = walking[place]
                test = np.uint64(at[walker])
                value = rows[row_of[walker], np.uint64(inputs[test])]
                goes_left = value <= cuts[test]
                if regions[test] != PLAIN:
                    low, end = first_span[regions[test]], first_span[regions[test] + 1]
                    high = end
                    while low < high:
                        middle = (low + high) // 2
                        if spans[middle, 1] < value:
                            low = middle + 1
                        else:
                            high = middle
                    goes_left = low < end and spans[low, 0] <= value
                goes_left |= (value != value) & missing_left[test]
                at[walker] = link = links[test, np.uint64(goes_left)]
                walking[np.uint64(still)] = walker
                still += link >= 0
            count = still
        for place in range(walkers):
            at[place] = ~at[place]
    return leaves.reshape(len(roots), len(rows))


@jit
def add_leaves(
    leaves: Ints,
    values: Floats,
    first_tree: Ints,
    linear: tuple[Ints, Floats, Ints, Floats],
    rows: Floats,
    sums: Floats,
) -> None:
    """Add to `sums[ensemble, row]` in tree order, rounding to the type of `sums` each time."""
    first_term, constant, term_input, term_weight = linear
    for ensemble in range(len(sums)):
        for tree in range(first_tree[ensemble], first_tree[ensemble + 1]):
            for row in range(len(rows)):
                leaf = leaves[tree, row]
                if len(term_input) and first_term[leaf] < first_term[leaf + 1]:
                    total = constant[leaf]
                    for term in range(first_term[leaf], first_term[leaf + 1]):
                        value = rows[row, term_input[term]]
                        if value != value:
                            total = values[leaf, 0]
                            break
                        total += term_weight[term] * value
                    sums[ensemble, row, 0] += total
                else:
                    for column in range(values.shape[1]):
                        sums[ensemble, row, column] += values[leaf, column]
