"""Results that are affine in the sums, with a bound on all that Python's roundings add."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from rulec.ir import Call, Expr, Model, Name
from rulec.passes.flatten import Flat, Floats

_DOUBLE = 2.0**-50
"""The relative error of a step in doubles: Python's own 2^-53, and room for ours in planning."""
_SINGLE, _TINY = 2.0**-24 + _DOUBLE, 2.0**-149


@dataclass(frozen=True)
class Affine:
    """Python's value is within `error` of `constant + weights @ sums`, where nothing is rounded."""

    weights: Floats
    """By place in the raveled `Flat.base`."""
    constant: float
    error: float
    size: float
    """A bound on the size of Python's value."""

    @property
    def is_constant(self) -> bool:
        return not (self.weights.any() or self.error)

    def plus(self, other: "Affine") -> "Affine":
        weights, constant = self.weights + other.weights, self.constant + other.constant
        return Affine(weights, constant, self.error + other.error, self.size + other.size).rounded()

    def times(self, factor: float) -> "Affine":
        error, size = self.error * abs(factor), self.size * abs(factor)
        return Affine(self.weights * factor, self.constant * factor, error, size).rounded()

    def rounded(self, step: float = _DOUBLE) -> "Affine":
        error = self.size * step + _TINY
        return Affine(self.weights, self.constant, self.error + error, self.size + error)


def affine_forms(model: Model, flat: Flat, results: Sequence[Expr]) -> list[Affine] | None:
    """The form of each result; None if one of them has none."""
    known: dict[str, Affine | None] = dict(_sums(model, flat))

    def form(expr: Expr) -> Affine | None:
        if isinstance(expr, Name):
            return known[expr.name]
        if not isinstance(expr, Call):
            return Affine(np.zeros(flat.base.size), expr, 0.0, abs(expr))
        operands = [each for each in map(form, expr.args) if each]
        return _applied(expr.op, operands) if len(operands) == len(expr.args) else None

    with np.errstate(all="ignore"):
        for name, value in model.formulas:
            known[name] = form(value)
        forms = [each for each in map(form, results) if each and each.size < 1e100]
    return forms if len(forms) == len(results) else None


def leaf_terms(flat: Flat, forms: Sequence[Affine]) -> tuple[Floats, Floats]:
    """What each form starts at, and a row for each leaf with what it adds to each form."""
    weights = np.array([each.weights for each in forms]).T.reshape(*flat.base.shape, len(forms))
    start = np.array([each.constant for each in forms])
    terms = np.zeros((len(flat.values), len(forms)))
    ends = flat.first_leaf[flat.first_tree]
    # Not a matrix product, whose last bits differ between machines.
    for ensemble, column in zip(*np.nonzero(weights.any(axis=2)), strict=True):
        own, factors = slice(*ends[ensemble : ensemble + 2]), weights[ensemble, column]
        start += flat.base[ensemble, column] * factors
        terms[own] += flat.values[own, column, None] * factors
    return start, terms


def _applied(op: str, operands: Sequence[Affine]) -> Affine | None:
    match op, operands:
        case "+", _:
            return reduce(Affine.plus, operands)
        case "-", (first, second):
            return first.plus(second.times(-1))
        case "neg", (only,):
            return only.times(-1)
        case "float32", (only,):
            return only.rounded(_SINGLE)
        case "*", (first, second) if first.is_constant or second.is_constant:
            return (
                second.times(first.constant) if first.is_constant else first.times(second.constant)
            )
        case "/", (first, second) if second.is_constant and second.constant:
            return first.times(1 / second.constant)
    return None


def _sums(model: Model, flat: Flat) -> dict[str, Affine]:
    """An addition errs by at most a step of the running sum, which its terms' sizes bound."""
    step = _SINGLE if model.precision == "float32" else _DOUBLE
    largest = np.maximum.reduceat(np.abs(flat.values), flat.first_leaf[:-1])
    found, width = {}, flat.base.shape[1]
    for name, place in flat.sum_place.items():
        ensemble, column = divmod(place, width)
        trees = slice(*flat.first_tree[ensemble : ensemble + 2])
        running = np.cumsum([abs(flat.base[ensemble, column]), *largest[trees, column]])
        # Leaves may be rounded before they are added, and earlier errors grow the running sum.
        growth = 1 / max(1 - step * len(running), _DOUBLE)
        error = (float(np.cumsum(running)[-1] + running[-1]) * step + _TINY * len(running)) * growth
        weights = np.zeros(flat.base.size)
        weights[place] = 1
        found[name] = Affine(weights, 0.0, error, float(running[-1]) + error)
    return found
