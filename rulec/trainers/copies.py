"""Which rows are copies of one another, so that no split of the data parts them.

A model that is measured on copies of its training rows seems better than it is. But equal rows are
not always copies: with three yes-or-no inputs there are only eight kinds of row, and a model must
see them all. So rows count as copies only where chance does not explain that they are equal.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulec.passes.flatten import Ints

_FEWEST_KINDS = 20
"""Data with fewer distinct rows has none to spare."""
_FEWEST_REPEATED = 30
"""It is no accident if the counts of this many distinct rows have a common factor."""
_MOST_IN_DISPUTE = 10
"""More equal rows than this, with differing labels, are a kind of row and not one row."""
_MANY_KINDS = 100
"""From this many distinct rows, it shows in their counts if some were repeated unevenly."""
_EXCESS = 0.5
"""How many more equals than expected the average row then has. By chance it is near zero."""
_MOST_REPEATS = 30


def originals(columns: Sequence[Any], labels: Any, *, classifies: bool) -> Ints:
    """For each row, the place of the first row that it is a copy of, or else its own place."""
    own = np.arange(len(labels))
    alike = _first_equal(columns, len(labels))
    if not _FEWEST_KINDS <= (alike == own).sum() < len(own):
        return own
    outcomes = pd.factorize(labels)[0] + 1
    same = _first_equal([alike, outcomes], len(own))
    found = _repeated(same, outcomes if classifies else np.zeros_like(own))

    # How many rows would have these values, were the columns independent of each other.
    expected = np.full(len(own), float(len(own)))
    for column in columns:
        codes = pd.factorize(column)[0] + 1
        expected *= np.bincount(codes)[codes] / len(own)
    sizes = np.bincount(alike)[alike]
    is_kind = (sizes > _MOST_IN_DISPUTE) & (np.bincount(same)[same] < sizes)
    is_copy, is_few = (expected < 1) & ~is_kind, sizes <= _MOST_REPEATS
    if (alike == own)[is_few].sum() >= _MANY_KINDS:
        # No single row stands out after a resampling of coarse columns, but all together do.
        is_copy |= is_few & (np.mean((sizes - 1 - expected)[is_few]) > _EXCESS)
    return np.where(is_copy, alike, found)


def originals_in(features: pd.DataFrame, labels: Any, *, classifies: bool) -> Ints:
    columns = [column.to_numpy() for _, column in features.items()]
    return originals(columns, np.asarray(labels), classifies=classifies)


def _first_equal(columns: Sequence[Any], count: int) -> Ints:
    """A column is read only for the rows that those before it left with an equal."""
    found, rows, kinds = np.arange(count), np.arange(count), np.zeros(count, dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column[rows])
        kinds = pd.factorize(kinds * (len(distinct) + 1) + codes + 1)[0]
        has_equal = np.bincount(kinds)[kinds] > 1
        rows, kinds = rows[has_equal], kinds[has_equal]
    _, firsts, places = np.unique(kinds, return_index=True, return_inverse=True)
    found[rows] = rows[firsts][places]
    return found


def _repeated(same: Ints, classes: Ints) -> Ints:
    """Where a whole class was repeated, say three times, equal rows are put together in threes."""
    found, sizes = np.arange(len(same)), np.bincount(same, minlength=len(same))
    for each in np.flatnonzero(np.bincount(classes[sizes > 0]) >= _FEWEST_REPEATED):
        rows = np.flatnonzero(classes == each)
        if (times := int(np.gcd.reduce(sizes[rows]))) > 1:
            rows = rows[np.argsort(same[rows], kind="stable")]
            found[rows] = np.repeat(rows[::times], times)
    return found
