"""Holding a tree's values to the direction that an input must have.

At a split on such an input, the children are put in order, and a bound between neighbours holds for
everything below them. Any pruning of the result is monotone too.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from rulec.passes.flatten import Floats

Children = Callable[[int], tuple[Sequence[int], int]]
"""A node's children by rising input, and the direction that they must have: 1, -1 or 0."""


def held_in_order(values: Floats, weights: Floats, children_of: Children) -> Floats:
    """`values` has a row per node: a mean, or two classes' shares, of which the last counts."""
    from sklearn.isotonic import isotonic_regression

    result, pending = values[:, -1].copy(), [(0, -np.inf, np.inf)]
    while pending:
        node, low, high = pending.pop()
        result[node] = min(max(result[node], low), high)
        children, direction = children_of(node)
        if not direction:
            pending += [(child, low, high) for child in children]
            continue
        rising = list(children)[::direction]
        ordered = result[rising]
        if (np.diff(ordered) < 0).any():
            ordered = isotonic_regression(ordered, sample_weight=weights[rising] + 1e-9)
        bounds = [low, *((ordered[1:] + ordered[:-1]) / 2).clip(low, high), high]
        pending += [(child, *ends) for child, ends in zip(rising, pairwise(bounds), strict=True)]
    return np.column_stack([1 - result, result])[:, -values.shape[1] :]
