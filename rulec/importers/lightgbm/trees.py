"""LightGBM's trees, by the rules in its `tree.h`."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from rulec.errors import RulecError
from rulec.importers.lightgbm.text import Section
from rulec.importers.linked import Fork, check_fields, linked_tree, set_bits
from rulec.ir import Leaf, Linear, Numbers, Stats, Tree
from rulec.ir.region import below

_ZERO = float(np.float32(1e-35))
"""LightGBM reads any value up to this size as zero."""

_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING, _NAN_MISSING = range(3)
_FIELDS = frozenset(
    """num_leaves num_cat split_feature split_gain threshold decision_type left_child
    right_child leaf_value leaf_weight leaf_count internal_value internal_weight
    internal_count cat_boundaries cat_threshold is_linear leaf_const num_features
    leaf_features leaf_coeff shrinkage""".split()
)


def convert_tree(section: Section) -> Tree:
    check_fields(section, _FIELDS)

    def ints(key: str) -> list[int]:
        return [int(each) for each in section.get(key, "").split()]

    def floats(key: str) -> list[float]:
        return [float(each) for each in section.get(key, "").split()]

    values, inputs, kinds = floats("leaf_value"), ints("split_feature"), ints("decision_type")
    limits, lefts, rights = floats("threshold"), ints("left_child"), ints("right_child")
    leaf_rows, split_rows, gains = ints("leaf_count"), ints("internal_count"), floats("split_gain")
    bounds, words = ints("cat_boundaries"), ints("cat_threshold")

    leaves = [
        Leaf((value,), Stats(leaf_rows[n]) if leaf_rows else None) for n, value in enumerate(values)
    ]
    if section.get("is_linear") == "1":
        terms = zip(ints("leaf_features"), floats("leaf_coeff"), strict=True)
        leaves = [
            leaf._replace(linear=Linear(constant, tuple(islice(terms, count))))
            if count
            else leaf._replace(values=(constant,))
            for leaf, constant, count in zip(
                leaves, floats("leaf_const"), ints("num_features"), strict=True
            )
        ]

    def node_at(link: int) -> Leaf | Fork:
        if link < 0:
            return leaves[~link]
        if kinds[link] & _CATEGORICAL:
            number = int(limits[link])
            left = _members(words[bounds[number] : bounds[number + 1]])
        else:
            left = _at_most(limits[link], kinds[link])
        stats = Stats(split_rows[link], gain=gains[link])
        return inputs[link], left, lefts[link], rights[link], stats

    return linked_tree(0 if lefts else ~0, node_at)


def _at_most(limit: float, kind: int) -> Numbers:
    """The values that go left at a numeric split."""
    cut = limit if not -_ZERO <= limit < _ZERO else _ZERO if limit >= 0 else below(-_ZERO)
    left, default_left = Numbers(((-math.inf, cut),)), bool(kind & _DEFAULT_LEFT)
    if kind >> 2 == _NOTHING_MISSING:
        return Numbers(left.spans, missing=limit >= 0)
    if kind >> 2 == _NAN_MISSING:
        return Numbers(left.spans, default_left)
    if kind >> 2 != _ZERO_MISSING:
        raise RulecError(f"a split has the decision type {kind}, which rulec does not know")
    if default_left:
        return left | Numbers(((-_ZERO, _ZERO),), missing=True)
    return left & Numbers(((-math.inf, below(-_ZERO)), (-below(-_ZERO), math.inf)))


def _members(words: Sequence[int]) -> Numbers:
    """The values that go left at a categorical split, which truncates them towards zero."""
    spans = [(float(code) if code else -below(1.0), below(code + 1.0)) for code in set_bits(words)]
    return Numbers(()) | Numbers(tuple(spans))
