"""CART: two-way splits by Gini, entropy or squared error."""

import math

import numpy as np

from rulec.passes.flatten import Floats, Ints
from rulec.trainers.growth.binary import grow
from rulec.trainers.growth.bins import bin_columns
from rulec.trainers.growth.grown import CUT, LEAF, SET, Grown, blank, resized
from rulec.trainers.growth.purity import entropy_table, presort
from rulec.trainers.growth.work import Columns, Labels, Limits, make_room
from rulec.trainers.numbers import midpoints
from rulec.trainers.sample import Sample

_NO_ROWS = np.empty((0, 0), dtype=np.uint32)


def grow_cart(sample: Sample, limits: Limits, *, entropy: bool, max_bins: int | None) -> Grown:
    count, weights = len(sample), sample.full_weights
    categorical = np.array(sample.levels) > 0
    if max_bins:
        bins, extents = bin_columns(sample.columns, sample.levels, max_bins)
        order, missing = np.arange(count, dtype=np.uint32)[None], max(max_bins, *sample.levels)
        columns = Columns(order, _NO_ROWS, bins, missing, categorical, sample.direction)
    else:
        order, ranks, distinct = presort(sample.columns, count)
        extents = [np.broadcast_to(each, (2, len(each))) for each in distinct]
        no_bins = np.empty((0, 0), dtype=np.uint8)
        columns = Columns(order, ranks, no_bins, max(sample.levels), categorical, sample.direction)

    # For two classes Gini is twice the squared error of an indicator, which is faster to scan.
    as_number = sample.classes in (0, 2) and not entropy
    unit = 1 / math.log(2) if entropy else 2.0 if sample.classes == 2 else 1.0
    labels = Labels(
        group=np.zeros(count, np.uint32) if as_number else sample.labels.astype(np.uint32),
        target=sample.labels.astype(np.float64) if as_number else np.empty(0),
        weight=np.empty(0) if (weights == 1).all() else weights,
        table=entropy_table(weights.sum()) if entropy else np.empty(0),
    )
    most = min(2 * count // limits.min_leaf + 1, 2 << min(limits.max_depth, 40))
    tree, places = blank(most, 1 if as_number else sample.classes), np.zeros((most, 3), np.int64)
    limits = limits._replace(min_gain=limits.min_gain / unit)
    nodes, members = grow(
        columns, labels, limits, make_room(columns, tree.value.shape[1]), tree, places
    )

    tree = resized(tree._replace(members=members), nodes)
    tree.gain[:] *= unit
    tree.candidates[:, :, 1] *= unit
    leaves = np.flatnonzero(tree.kind == LEAF)
    leaves, leaf_of = leaves[np.argsort(places[leaves, 2])], np.empty(count, dtype=np.int64)
    leaf_of[order[0]] = np.repeat(leaves, np.diff(places[leaves, 2], append=count))
    tree = tree._replace(leaf_of=leaf_of)
    for index, extent in enumerate(extents):
        own = np.flatnonzero(
            (tree.column == index) & (tree.kind == (SET if categorical[index] else CUT))
        )
        if not categorical[index]:
            tree.cut[own] = _cuts(extent, places[own], sample.single[index])
        elif not max_bins:  # Ranks count only the categories that are present.
            for first, end in tree.member_range[own]:
                members[first:end] = extent[0, members[first:end]]
    if as_number and sample.classes:
        return tree._replace(value=np.hstack([1 - tree.value, tree.value]))
    return tree


def _cuts(extent: Floats, places: Ints, single: bool) -> Floats:
    """Infinity stands for the split that takes the missing values alone."""
    cuts = midpoints(extent[1, places[:, 0]], extent[0, places[:, 1]], single)
    return np.where(places[:, 1] < 0, np.inf, cuts)
