"""Choosing the integer type and the scales of the results."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulec.errors import RulecError
from rulec.evaluate.formulas import Scope
from rulec.evaluate.intervals import INTERVALS, Interval, interval
from rulec.formats.interface import Integers
from rulec.ir import Expr, Model
from rulec.ir.formula import operations
from rulec.passes.affine import affine_forms
from rulec.passes.flatten import Flat

PROBABILITY_SCALE = 2**15
_TREE_BITS, _ENSEMBLE_BITS = 29, 20
"""For the largest result. With a few hundred trees, a sum then still fits 32 bits."""
_SHIFT_AFTER_EXP = 24
_SPARE_BITS = 6
"""How many of those may go, so that float32's roundings stay within a quarter of a unit."""


class Scales(NamedTuple):
    """Steps per unit. A classifier's `value` is its class, at scale 1."""

    value: int
    score: int
    bits: int


def choose_scales(model: Model, flat: Flat, given: int | None, earlier: Integers | None) -> Scales:
    """A given scale is for a regressor's values, or else for a classifier's scores.

    Other scales are those of the earlier header, if the results still fit its type.
    """
    values = () if model.is_classifier else model.predictions
    bounds = [_largest(model, flat, values), _largest(model, flat, model.scores)]
    if not max(bounds) < 2**62:
        raise RulecError("its results may not fit a 64-bit integer; train on a rescaled label")
    kept_bits = earlier.result_bits if earlier else 32

    def chosen(results: Sequence[Expr], bound: float, kept: int | None) -> int:
        is_binary = kept is not None and kept.bit_count() == 1
        room = 2**30 if kept_bits == 32 else 2**62 if is_binary else 2**50
        return kept if kept and bound * kept < room else _scale(model, flat, results, bound)

    value = (
        (given or chosen(values, bounds[0], earlier.value_scale if earlier else None))
        if values
        else 1
    )
    if values and model.scores == values:
        score = value
    elif given and not values:
        score = given
    else:
        score = chosen(model.scores, bounds[1], earlier.score_scale if earlier else None)
    largest = max(bounds[0] * value, bounds[1] * score)
    if given and given > 1 and largest > 2**50:
        raise RulecError(f"output_scale {given} is finer than a double at this model's results")
    return Scales(value, score, kept_bits if largest < 2**30 else 64)


def ends_in_exp(model: Model, results: Sequence[Expr]) -> bool:
    return "exp" in operations(model.formulas, results)


def _scale(model: Model, flat: Flat, results: Sequence[Expr], bound: float) -> int:
    shift = min(30, (_TREE_BITS if model.single_tree else _ENSEMBLE_BITS) - math.frexp(bound)[1])
    if ends_in_exp(model, results):  # The bound is then far above any real result.
        shift = min(max(shift, _SHIFT_AFTER_EXP), 61 - math.frexp(bound)[1])
    elif not model.single_tree and (forms := affine_forms(model, flat, results)):
        provable = -3 - math.frexp(max(each.error for each in forms))[1]
        shift = min(shift, provable) if provable >= shift - _SPARE_BITS else shift
    return 1 << max(shift, 0)


def _largest(model: Model, flat: Flat, results: Sequence[Expr]) -> float:
    """A bound on the size of `results`, over all rows."""
    ends = []
    for extreme in (np.minimum, np.maximum):
        per_tree = extreme.reduceat(flat.values, flat.first_leaf[:-1])
        ends.append((flat.base + np.add.reduceat(per_tree, flat.first_tree[:-1])).ravel())
    sums = {name: Interval(ends[0][at], ends[1][at]) for name, at in flat.sum_place.items()}
    scope = Scope(sums, model.formulas, INTERVALS)
    return max((abs(float(end)) for each in results for end in interval(scope[each])), default=0.0)
