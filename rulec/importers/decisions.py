"""Deciding a label on the raw score, where the library decides it after `exp`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulec.evaluate.formulas import OPERATIONS, Scope
from rulec.importers.assembly import Assembly
from rulec.importers.floats import c_function
from rulec.ir import Call, Expr, Formula, Name, Output, call
from rulec.ir.formula import INEXACT, names_in, needed, operations
from rulec.passes.bisection import last_true
from rulec.passes.flatten import Flags, Floats

_FAR = 1e6
"""Past the score at which any link levels off."""


def decide_on_raw(output: Output, assembly: Assembly) -> Output:
    """Links and calibrations are monotone, so a choice of two by one sum is a cut on that sum."""
    formulas = needed(assembly.formulas, [output.value])
    sums = names_in([output.value, *(each.value for each in formulas)]) - {f.name for f in formulas}
    inexact = operations(formulas, [output.value]) & INEXACT
    if len(output.classes) != 2 or len(sums) != 1 or not inexact:
        return output
    (name,) = sums
    steps = [Formula(each.name, _as_in_c(each.value)) for each in formulas]
    functions = {op: np.vectorize(c_function(op), [float]) for op in ("exp", "log", "expf")}

    def label(scores: Floats) -> Floats:
        scope = Scope({name: scores}, steps, {**OPERATIONS, **functions})
        return scope.table([_as_in_c(output.value)], len(scores))[:, 0]

    low, high = assembly.reach(name) or (-_FAR, _FAR)
    if assembly.precision == "float32":  # Its rounding can pass the bounds of a double sum.
        low, high = -_FAR, _FAR
    first, last = label(np.array([low, high])).tolist()
    # Rounding can make a level stretch of a calibration wobble about the threshold.
    changes = np.diff(label(np.linspace(-20, 20, 1001).clip(low, high)))
    if np.count_nonzero(changes) > (first != last):
        return output
    if first == last:
        return replace(output, value=first)
    return replace(output, value=cut_on(Name(name), lambda x: label(x) == first, low, high, first))


def cut_on(
    score: Expr, is_low: Callable[[Floats], Flags], low: float, high: float, first: float = 0
) -> Expr:
    """Class `first` for as long as `is_low` holds, and the other from there on."""
    (cut,) = last_true(is_low, low, high)
    return call("if", call(">", score, cut), 1 - first, first)


def _as_in_c(expr: Expr) -> Expr:
    match expr:
        case Call("float32", (Call("exp", (power,)),)):
            return call("expf", _as_in_c(power))
        case Call("argmax", (first, second)):
            return call("if", call(">", _as_in_c(second), _as_in_c(first)), 1, 0)
        case Call(op, args):
            return call(op, *map(_as_in_c, args))
    return expr
