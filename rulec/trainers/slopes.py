"""Which way a formula moves as one input rises, read from the formula itself.

`Income - Debt` always rises with `Income`. `Debt / Income` falls with it only while `Income` is
above zero and `Debt` is not below. Each such condition is collected, for the trainer to enforce.
The training rows only suggest on which side of zero an operand belongs.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulec.errors import RulecError
from rulec.evaluate.formulas import Scope
from rulec.formats.notation import Notation
from rulec.ir import Call, Expr, Formula, Name
from rulec.ir.formula import names_in, needed, parts
from rulec.passes.flatten import Flags, Floats
from rulec.passes.lower import guard_divisions


class Condition(NamedTuple):
    """An operand stays on one side of zero."""

    operand: Expr
    sign: int
    is_strict: bool
    """Whether zero itself breaks it, as it does for a divisor that moves."""
    cause: str
    """For a message: the derived input and the direction that need it."""

    @property
    def breach(self) -> str:
        side = "below" if self.sign > 0 else "above"
        return f"{Notation().formula(self.operand)} is {'at or ' * self.is_strict}{side} zero"

    def breaks(self, values: Floats) -> Flags:
        """A missing value breaks nothing."""
        return self.sign * values <= 0 if self.is_strict else self.sign * values < 0


class Slopes:
    """`scope` has the training column of every input."""

    def __init__(self, derived: Sequence[Formula], scope: Scope) -> None:
        self._derived, self._formulas, self._scope = derived, dict(derived), scope
        self.conditions: dict[Expr, Condition] = {}
        """What must hold in every row for the slopes to be right."""
        self.assumed: dict[Expr, Condition] = {}
        """What need hold only in training.

        A negative `Debt` turns `Debt / Income` round, but also keeps it below every cut that
        training on positive ratios can choose. So no tree can tell.
        """
        self.one_sided: dict[str, int] = {}
        """The derived inputs for which that matters, with the sign that their cuts must have."""
        self.conditional: set[str] = set()
        """The derived inputs whose slopes rest on any of `conditions`."""
        self._asked = "", ""

    def of_input(self, name: str, along: str) -> int:
        """1 if the derived input never falls as `along` rises, -1 if it never rises; 0 if apart."""
        self._asked = name, along
        return self.of(self._formulas[name], along, whole=name)

    def of(self, expr: Expr, along: str, whole: str | None = None) -> int:
        """`whole` is the derived input, if `expr` is all of its formula."""
        if not self._reads(expr, along):
            return 0
        if isinstance(expr, Name):
            return 1 if expr.name == along else self.of(self._formulas[expr.name], along, whole)
        assert isinstance(expr, Call)
        if expr.op in ("*", "/"):
            return self._of_product(expr, along, whole)
        signs = {"neg": [-1], "-": [1, -1]}.get(expr.op, [1] * len(expr.args))
        pairs = zip(signs, expr.args, strict=True)
        return _agreed([sign * self.of(arg, along) for sign, arg in pairs], expr, along)

    def values(self, expr: Expr) -> Floats:
        return np.asarray(self._scope[guard_divisions(expr)], dtype=np.float64)

    def size(self, expr: Expr) -> int:
        """It is greater for a formula than for any of its operands."""
        behind = [value for _, value in needed(self._derived, [expr])]
        return len(list(parts([expr, *behind])))

    def _reads(self, expr: Expr, name: str) -> bool:
        return name in names_in([expr, *(value for _, value in needed(self._derived, [expr]))])

    def _of_product(self, expr: Call, along: str, whole: str | None) -> int:
        """By the product rule: each factor that moves counts with the signs of all the others."""
        factors = list(self._factors(expr, along))
        slopes = [self.of(each, along) for each, _ in factors]
        moving = [at for at, slope in enumerate(slopes) if slope]
        moving_keep_signs = len(moving) > 1 or any(factors[at][1] for at in moving)
        signs = []
        for at, (factor, divides) in enumerate(factors):
            if at in moving and not moving_keep_signs:
                signs.append(1)  # It is the only one that moves, so its own sign is not asked.
                continue
            is_assumed = bool(whole) and moving_keep_signs and at not in moving
            into = self.assumed if is_assumed else self.conditions
            signs.append(self._sign(factor, into, is_strict=divides and at in moving))
        total = math.prod(signs)
        if whole and moving_keep_signs:
            self.one_sided[whole] = total
        terms = [total * signs[at] * slopes[at] * (-1 if factors[at][1] else 1) for at in moving]
        return _agreed(terms, expr, along)

    def _factors(self, expr: Expr, along: str) -> Iterator[tuple[Expr, bool]]:
        """Each with whether it divides."""
        match expr:
            case Call("*", (left, right)):
                yield from self._factors(left, along)
                yield from self._factors(right, along)
            case Call("/", (top, bottom)):
                yield from self._factors(top, along)
                yield bottom, True
            case Call("neg", (inner,)):
                yield -1.0, False
                yield from self._factors(inner, along)
            case Name(name) if (
                name != along and self._reads(expr, along) and _is_product(self._formulas[name])
            ):
                yield from self._factors(self._formulas[name], along)
            case _:
                yield expr, False

    def _sign(self, expr: Expr, into: dict[Expr, Condition], *, is_strict: bool) -> int:
        """The side of zero that most training rows are on. It is noted in `into`."""
        values = self.values(expr)
        sign = -1 if np.sum(values < 0) > np.sum(values > 0) else 1
        if names_in([expr]):
            if is_strict or expr not in into:
                into[expr] = Condition(expr, sign, is_strict, cause_of(*self._asked))
            if into is self.conditions:
                self.conditional.add(self._asked[0])
        return sign


def cause_of(name: str, along: str) -> str:
    return f"the derived input {name!r} could undo the direction of {along!r}"


def _is_product(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op in ("*", "/")


def _agreed(slopes: Sequence[int], expr: Expr, along: str) -> int:
    if len(found := set(slopes) - {0}) > 1:
        raise RulecError(
            f"one part of {Notation().formula(expr)} rises and another falls with {along!r}; "
            f"write the formula so that it reads {along!r} once"
        )
    return found.pop() if found else 0
