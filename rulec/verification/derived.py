"""Steering derived inputs, which a probe cannot set directly, through the features they read."""

import math

import numpy as np

from rulec.evaluate import Evaluator
from rulec.ir import Model, Name
from rulec.ir.formula import names_in, needed
from rulec.passes.bisection import last_true
from rulec.passes.flatten import Flags, Floats

_BRACKETS = ((1e-12, 1e15), (-1e15, -1e-12))
"""A quotient is monotone on each side of zero."""


def operands(model: Model, index: int) -> list[int]:
    """The features that an input is computed from. A feature has none."""
    read = names_in(value for _, value in needed(model.derived, [Name(model.inputs[index].name)]))
    return [place for place, feature in enumerate(model.features) if feature.name in read]


def steered(
    evaluator: Evaluator, wanted: Floats, operand: int, index: int
) -> list[tuple[Floats, Flags]]:
    """Copies of `wanted` with one operand moved, each with the rows that it may have helped."""
    count = len(evaluator.model.features)

    def placed(values: Floats | float) -> Floats:
        rows = wanted.copy()
        rows[:, operand] = values
        return rows

    def is_low(values: Floats | float) -> Flags:
        return evaluator.inputs(placed(values)[:, :count])[:, index] <= wanted[:, index]

    def crossings(low: float, high: float) -> list[tuple[Floats, Flags]]:
        start = is_low(low)
        edge = last_true(lambda values: is_low(values) == start, np.full(len(wanted), low), high)
        return [(placed(x), start != is_low(high)) for x in (edge, np.nextafter(edge, np.inf))]

    missing = [(placed(value), np.isnan(wanted[:, index])) for value in (math.nan, 0.0)]
    return missing + [rows for bracket in _BRACKETS for rows in crossings(*bracket)]
