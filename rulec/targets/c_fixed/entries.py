"""Which sums each leaf adds to, and what. Zeros are left out, and equal leaves may share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.passes.flatten import Floats, Ints
from rulec.targets.c_fixed.columns import Column, flash_of

Payload = Callable[[NDArray[Any]], list[Column]]
"""The columns that hold some values."""


def entry_columns(
    name: str,
    terms: NDArray[Any],
    first_leaf: Ints,
    payload: Payload,
    *,
    packed: bool,
    keep_zeros: bool = False,
) -> list[Column]:
    """A leaf's entries start at `first`. An entry's `link` is twice its place, plus 1 if not last.

    Places count from the tree's `offset`. Where each tree adds to one sum, and leaves do not share,
    all that is left in flash is the values.
    """
    offsets, rows = _from_offsets(terms, first_leaf)

    def columns(rows: NDArray[Any], row_of: Ints) -> list[Column]:
        kept = np.ones(rows.shape, dtype=np.bool_) if keep_zeros else rows != 0
        kept[:, 0] |= ~kept.any(axis=1)
        owner, place = np.nonzero(kept)
        more = np.diff(owner, append=-1) == 0
        return [
            Column(f"{name}_offset", "size_t", offsets, packed=packed),
            Column(f"{name}_first", "size_t", np.searchsorted(owner, row_of), packed=packed),
            Column(f"{name}_link", "size_t", 2 * place + more, packed=packed),
            *payload(rows[kept]),
        ]

    distinct, row_of = np.unique(rows, axis=0, return_inverse=True)
    return min(columns(rows, np.arange(len(rows))), columns(distinct, row_of.ravel()), key=flash_of)


def _from_offsets(terms: NDArray[Any], first_leaf: Ints) -> tuple[Ints, NDArray[Any]]:
    """The first sum that each tree adds to, and the terms from there on."""
    used = np.logical_or.reduceat(terms != 0, first_leaf[:-1])
    first, total = used.argmax(axis=1), terms.shape[1]
    spans = (total - used[:, ::-1].argmax(axis=1) - first)[used.any(axis=1)]
    width = int(spans.max(initial=1))
    offsets = np.minimum(first, total - width)
    places = np.repeat(offsets, np.diff(first_leaf))[:, None] + np.arange(width)
    return offsets, np.take_along_axis(terms, places, axis=1)


def double_columns(name: str, values: Floats, *, packed: bool) -> list[Column]:
    """Two halves of each double. With the sign moved to the end, the upper ones are close."""
    bits = (values + 0.0).view(np.uint64)
    upper = (bits >> np.uint64(32)).astype(np.uint32)
    rotated = upper << np.uint32(1) | upper >> np.uint32(31)
    return [
        Column(f"{name}_upper", "uint32_t", rotated, packed=packed),
        Column(f"{name}_lower", "uint32_t", bits.astype(np.uint32), packed=packed),
    ]
