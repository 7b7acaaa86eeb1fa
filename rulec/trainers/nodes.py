"""A grown tree's arrays as a tree of the model, with cuts that people can read."""

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from rulec.ir import CategorySplit, Feature, Leaf, Node, NumberSplit, Stats, Tree
from rulec.ir.region import below
from rulec.passes.flatten import Floats
from rulec.trainers.growth import Grown


def midpoint(low: float, high: float, *, single: bool = False) -> float:
    """The middle of two values as they are written: 0.35 and 0.36 give 0.355.

    With `single`, the values came from float32, and are written as that type writes them.
    """
    if not (math.isfinite(low) and math.isfinite(high)):
        return low if math.isfinite(low) else below(high) if math.isfinite(high) else 0.0
    first, second = (Decimal(str(np.float32(each) if single else each)) for each in (low, high))
    middle = float((first + second) / 2)
    for cut in (float(f"{middle:.15g}"), middle):
        if low < cut < high:
            return cut
    return low


def build_tree(
    grown: Grown, matrix: Floats, features: Sequence[Feature], single: Sequence[bool], scale: float
) -> Tree:
    """`single` marks float32 features, and `scale` turns a gain into a fall in impurity."""
    pairs = matrix[grown.neighbours, grown.feature[:, None]].tolist()
    counts, tallies, gains = (
        grown.counts.tolist(),
        grown.tally.tolist(),
        (grown.gain * scale).tolist(),
    )
    columns = (grown.feature, grown.right, grown.missing_left, grown.neighbours[:, 1] >= 0)
    nodes: list[Node] = []
    for node, (index, right, missing_left, has_cut) in enumerate(
        zip(*(c.tolist() for c in columns), strict=True)
    ):
        by_class = tuple(counts[node]) if len(counts[node]) > 1 else ()
        stats = Stats(sum(counts[node]), by_class, gains[node] if index >= 0 else None)
        missing, other = (node + 1, right) if missing_left else (right, node + 1)
        if index < 0:
            nodes.append(Leaf(tuple(tallies[node]), stats))
        elif features[index].categories:
            group = frozenset(grown.members[slice(*grown.first_member[node])].tolist())
            nodes.append(CategorySplit(index, (group,), (other, missing), missing, stats))
        elif has_cut:
            cut = midpoint(*pairs[node], single=single[index])
            nodes.append(NumberSplit(index, (cut,), (node + 1, right), missing, stats))
        else:
            nodes.append(NumberSplit(index, (), (other,), missing, stats))
    return Tree(tuple(nodes))
