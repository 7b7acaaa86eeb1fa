"""ID3 and C4.5: a branch for each category, chosen by information gain."""

import numpy as np

from rulec.passes.flatten import Floats, Ints
from rulec.trainers.growth import pessimistic
from rulec.trainers.growth.grown import LEAF, Grown, children_of, information_gains, reachable
from rulec.trainers.growth.multiway import SMALL, Cases, Rules, grow
from rulec.trainers.growth.purity import entropy_table
from rulec.trainers.sample import Sample


def grow_multiway(
    sample: Sample,
    rules: Rules,
    priority: Ints,
    confidence: float | None = None,
    raising: bool = False,
) -> Grown:
    """`priority` lists the classes in the order in which they win ties."""
    weights = sample.full_weights
    group, table = sample.labels.astype(np.uint32), entropy_table(weights.sum())
    cases = Cases(np.array(sample.columns), np.array(sample.levels), group, table)
    tree = grow(cases, weights, sample.direction, rules, sample.classes)
    if rules.by_ratio:
        pessimistic.collapse(tree)
    if confidence:
        pessimistic.prune(tree, cases, weights, confidence, raising=raising)

    tree.gain[:] = information_gains(tree)
    for node in np.flatnonzero(reachable(tree) & (tree.kind != LEAF)).tolist():
        for child in children_of(tree, node):
            if tree.weight[child] < SMALL:  # A branch without rows answers as its parent.
                tree.value[child] = tree.value[node]
    pessimistic.settle_missing(tree, cases, weights, majority(tree.value, priority))
    return tree


def majority(shares: Floats, priority: Ints) -> Ints:
    """The class with the largest share. Shares that differ by rounding alone are a tie."""
    ordered = shares[:, priority]
    return np.asarray(
        priority[np.argmax(ordered >= ordered.max(axis=1, keepdims=True) - 1e-12, axis=1)]
    )
