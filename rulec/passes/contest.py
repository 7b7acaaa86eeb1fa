"""Recognising the usual shapes of a classifier's formulas: a largest score, and a softmax."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulec.ir import Call, Expr, Model, Name, call

_SATURATED = 30.0
"""Past this size of its argument, a sigmoid is within 1e-13 of its end."""


class Contest(NamedTuple):
    """The first largest score wins, and gives its class."""

    scores: tuple[Expr, ...]
    classes: tuple[int, ...]


def find_contest(model: Model) -> Contest | None:
    """The contest that settles the label, if the model has one label and that is how."""
    if not model.is_classifier or len(model.outputs) > 1:
        return None
    formulas = dict(model.formulas)
    match defined(model.outputs[0].value, formulas):
        case Call("argmax", scores) if len(scores) > 1:
            return Contest(scores, tuple(range(len(scores))))
        case Call("if", args) if contest := _renumbered_argmax(args, formulas):
            return contest
        case Call("if", (test, float(then), float(otherwise))):
            match defined(test, formulas):
                case Call("<" | ">" as op, pair):
                    return Contest(pair if op == "<" else pair[::-1], (int(otherwise), int(then)))
                case Call(">=" | "<=" as op, pair):
                    return Contest(pair if op == ">=" else pair[::-1], (int(then), int(otherwise)))
    return None


def _renumbered_argmax(args: Sequence[Expr], formulas: Mapping[str, Expr]) -> Contest | None:
    """The operands of `if(w == 0, 2, w == 1, 0, 1)`, where `w` is an argmax."""
    tests, values = args[:-1:2], (*args[1::2], args[-1])
    classes = tuple(int(each) for each in values if isinstance(each, float))
    match tests[0]:
        case Call("==", (winner, _)) if len(classes) == len(values):
            match defined(winner, formulas):
                case Call("argmax", scores) if len(scores) == len(classes):
                    in_turn = tuple(call("==", winner, place) for place in range(len(tests)))
                    return Contest(scores, classes) if tuple(tests) == in_turn else None
    return None


def find_logits(model: Model) -> tuple[Expr, ...] | None:
    """The values whose softmax is the probabilities, but for roundings. A sigmoid has two."""
    formulas, chances = dict(model.formulas), model.probabilities

    def operands(expr: Expr, op: str) -> tuple[Expr, ...]:
        found = _unrounded(expr, formulas)
        return found.args if isinstance(found, Call) and found.op == op else ()

    if len(chances) == 2 and operands(chances[0], "-") == (1.0, chances[1]):
        match operands(chances[1], "/"):
            case (1.0, divisor):
                match operands(divisor, "+"):
                    case (1.0, power) | (power, 1.0) if operands(power, "exp"):
                        return _uncapped(operands(power, "exp")[0]), 0.0
    shares = [operands(each, "/") for each in chances]
    if not shares or not all(shares):
        return None
    powers, totals = zip(*shares, strict=True)
    gaps = [operands(each, "-") for power in powers for each in operands(power, "exp")]
    if len(set(totals)) > 1 or operands(totals[0], "+") != powers or len(gaps) < len(powers):
        return None
    if not all(gaps) or len({top for _, top in gaps}) > 1:
        return None
    return tuple(logit for logit, _ in gaps)


def defined(expr: Expr, formulas: Mapping[str, Expr]) -> Expr:
    """What a name stands for, unless it is a sum."""
    while isinstance(expr, Name) and expr.name in formulas:
        expr = formulas[expr.name]
    return expr


def _unrounded(expr: Expr, formulas: Mapping[str, Expr]) -> Expr:
    while isinstance(expr := defined(expr, formulas), Call) and expr.op == "float32":
        (expr,) = expr.args
    return expr


def _uncapped(expr: Expr) -> Expr:
    match expr:
        case Call("min", (value, float(cap))) if cap > _SATURATED:
            return value
    return expr
