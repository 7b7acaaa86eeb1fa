"""Deciding a label on the raw score, where the library decides it after `exp`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rulec.evaluate.formulas import OPERATIONS, Scope
from rulec.importers.assembly import Assembly
from rulec.importers.floats import c_function
from rulec.ir import Call, Expr, Formula, Name, Output, call
from rulec.ir.formula import INEXACT, names_in, needed, operations, parts
from rulec.passes.bisection import last_true
from rulec.passes.flatten import Flags, Floats

_FAR = 1e6
"""Past the score at which any link levels off."""
_TRIED = 200
"""Scores between each two knots of a calibration."""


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

    def scope(scores: Floats) -> Scope:
        return Scope({name: scores}, steps, {**OPERATIONS, **functions})

    def label(scores: Floats) -> Floats:
        return scope(scores).table([_as_in_c(output.value)], len(scores))[:, 0]

    low, high = assembly.reach(name) or (-_FAR, _FAR)
    if assembly.precision == "float32":  # Its rounding can pass the bounds of a double sum.
        low, high = -_FAR, _FAR
    first, last = label(np.array([low, high])).tolist()
    # Rounding can make a level stretch of a calibration wobble about the threshold.
    ends = np.unique([low, *_knots(steps, scope, low, high), high])
    changes = np.diff(label(np.linspace(ends[:-1], ends[1:], _TRIED, axis=1).ravel()))
    if np.count_nonzero(changes) > (first != last):
        return output
    if first == last:
        return replace(output, value=first)
    return replace(output, value=cut_on(Name(name), lambda x: label(x) == first, low, high, first))


def _knots(
    steps: Sequence[Formula], scope: Callable[[Floats], Scope], low: float, high: float
) -> list[float]:
    """The scores at which a calibration goes from one straight line to the next.

    Every other step only rounds a monotone function, and so cannot wobble.
    """
    limits: dict[Name, set[float]] = {}
    for part in parts(step.value for step in steps):
        match part:
            case Call("<" | "<=" | "min" | "max", (Name() as tested, float(limit))):
                limits.setdefault(tested, set()).add(limit)

    def crossings(tested: Name, wanted: Floats) -> list[float]:
        def is_under(scores: Floats) -> Flags:
            return np.asarray(scope(scores)[tested] <= wanted)

        start = is_under(lows := np.full(len(wanted), low))
        return list(last_true(lambda scores: is_under(scores) == start, lows, high))

    return [at for tested, each in limits.items() for at in crossings(tested, np.array([*each]))]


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
