"""Rows in bulk, for faults that lie elsewhere than at a split.

A table layout has an entry for each leaf and each range of each input, and some code returns only
the label, which hides a wrong sum unless the row is close to another class.
"""

import numpy as np

from rulec.passes.flatten import Floats, Ints
from rulec.verification.probes.showing import Showing
from rulec.verification.probes.space import Space

_HALVINGS = 14


def sweeps(showing: Showing, most: int, random: np.random.Generator) -> tuple[Floats, Ints]:
    """For each leaf, rows that give one input each of its cells in turn; and each row's leaf.

    Past `most` rows, a random sample of those.
    """
    space, shown = showing.space, np.flatnonzero(showing.changes.any(axis=1))
    shown = shown[np.argsort(showing.leaf_of[showing.turn_of[shown]], kind="stable")]
    counts = np.unique(showing.leaf_of[showing.turn_of[shown]], return_counts=True)[1]
    input_of = np.repeat(np.arange(len(space.cells)), [*map(len, space.cells)])
    ends = np.vstack(space.cells)
    total = len(counts) * len(ends)
    leaf, cell = np.divmod(random.choice(total, min(total, most), replace=False), len(ends))

    starts = shown[(counts.cumsum() - counts)[leaf] + random.integers(counts[leaf])]
    rows = showing.rows[starts]
    if not space.model.has_rules:  # The other trees then meet many more of their own cases.
        others = space.random_rows(len(rows), random)
        rows = np.where(showing.boxes.allow_rows(showing.turn_of[starts], others), others, rows)
    rows[np.arange(len(rows)), input_of[cell]] = ends[cell, random.integers(2, size=len(cell))]
    return rows, leaf


def near_ties(space: Space, rows: Floats, group: Ints, random: np.random.Generator) -> Floats:
    """Pairs of rows with different labels that are a single threshold apart, or nearly so.

    Each is found by bisecting the way between two of `rows` that are in the same `group`.
    """
    count = len(space.model.features)
    order = np.lexsort([random.random(len(rows)), group])
    rows, group = rows[order, :count], group[order]
    labels = space.evaluator.answers(rows).predictions
    is_pair = (labels[:-1] != labels[1:]).any(axis=1) & (group[:-1] == group[1:])
    start, end, label = rows[:-1][is_pair], rows[1:][is_pair], labels[:-1][is_pair]

    values = [np.unique(cells) for cells in space.cells[:count]]
    first, last = (
        np.column_stack(
            [
                np.searchsorted(v, x).clip(max=len(v) - 1)
                for v, x in zip(values, each.T, strict=True)
            ]
        )
        for each in (start, end)
    )
    jumps = np.isnan(start) | np.isnan(end) | [bool(f.categories) for f in space.model.features]
    phase = random.random(start.shape)

    def between(share: Floats) -> Floats:
        """Numbers pass through the cells between; any other value changes at a random point."""
        places = np.floor(first + (last - first) * share[:, None] + phase).astype(np.int64)
        places = np.where(jumps, np.where(share[:, None] < phase, first, last), places)
        return np.column_stack([v[at] for v, at in zip(values, places.T, strict=True)])

    low, high = np.zeros(len(start)), np.ones(len(start))
    for _ in range(_HALVINGS if len(start) else 0):
        middle = (low + high) / 2
        stays = (space.evaluator.answers(between(middle)).predictions == label).all(axis=1)
        low, high = np.where(stays, middle, low), np.where(stays, high, middle)
    return np.vstack([between(low), between(high)])
