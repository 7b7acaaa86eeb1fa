"""The parts that give results. Each is a function `name(x, out)` that writes `count` of `type`."""

from collections.abc import Sequence
from decimal import Context, Decimal
from typing import NamedTuple

import numpy as np

from rulec.ir import Call, Expr, Name
from rulec.ir.formula import names_in, needed, operations, parts
from rulec.layouts.branches import Choice
from rulec.passes.flatten import Ints
from rulec.targets.c_fixed.arithmetic import code_of
from rulec.targets.c_fixed.columns import Column
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.layouts import Layout
from rulec.targets.c_fixed.parts import Part
from rulec.targets.c_fixed.sums import Estimate
from rulec.targets.c_fixed.walks import Table, Walk
from rulec.targets.curly import Constant, Plan

LOGIT_SHIFT = 16
"""Logits within 2^-16 move a probability by at most 2^-17, a quarter of its unit."""


class Result(Part):
    def __init__(
        self, form: str, name: str, type: str, count: int, code: int, *needs: Part
    ) -> None:
        super().__init__(form, name, code=code, needs=needs)
        self.type, self.count = type, count


class Branches(Result):
    """A single tree's one result, returned by its leaves."""

    def __init__(
        self, name: str, type: str, choice: Choice[Constant], code: int, depth: int
    ) -> None:
        super().__init__("branches", name, type, 1, code)
        self.choice, self.steps = choice, depth


class Lookup(Result):
    """A single tree's results, from a table with a row for each leaf."""

    def __init__(self, name: str, type: str, values: Ints, leaf: Part, layout: Layout) -> None:
        count = values.shape[1]
        super().__init__("lookup", name, type, count, 12 + 28 * (count > 1), leaf)
        self.leaf = leaf
        self.columns.append(Column(f"{name}_value", type, values.ravel(), packed=layout.is_packed))


class Tiered(Result):
    """A single tree's class: from branches where many rows go, and from a table where few do."""

    def __init__(self, common: Branches, rare: Forest) -> None:
        self.common, self.walk = common, Table("rare", rare)
        self.walk.steps = max(rare.depths)
        super().__init__("tiered", "outcome", "int", 1, 24, common, self.walk)
        self.columns.append(Column("rare_class", "int", rare.flat.values[:, 0].astype(np.int64)))


class Estimated(Result):
    """An ensemble's results, from sums in fixed point."""

    def __init__(
        self, name: str, type: str, estimate: Estimate, walk: Walk, layout: Layout
    ) -> None:
        count = len(estimate.sums.start)
        code = 70 + 70 * (count > 1) + 50 * (estimate.type == "int64_t")
        super().__init__("estimate", name, type, count, code, walk)
        self.estimate, self.walk = estimate, walk
        self.columns += estimate.sums.columns(
            name, estimate.type, packed=layout.is_packed, steady=layout.is_steady
        )


class Computed(Result):
    """An ensemble's results, from the exact sums by Python's own operations, times 2 to `shift`."""

    def __init__(
        self, name: str, type: str, results: Sequence[Expr], shift: int, plan: Plan, replay: Part
    ) -> None:
        super().__init__("computed", name, type, len(results), 0, replay)
        self.shift, self.sums = shift, plan.flat.base.size
        # A choice between whole numbers, such as a class, need not pass through a double.
        choices = [_whole_choice(each) if not shift else () for each in results]
        operands = [
            list(args[:-1:2]) or [each] for each, args in zip(results, choices, strict=True)
        ]
        block = plan.block([each for group in operands for each in group])
        texts, self.ahead = iter(block.results), block.steps
        self.values = [
            "("
            + "".join(f"({next(texts)}) ? {arm:.0f} : " for arm in args[1::2])
            + f"{args[-1]:.0f})"
            if args
            else plan.notation.function("to_integer", [next(texts), str(shift)])
            for args in choices
        ]
        steps = [*results, *(each.value for each in needed(plan.model.formulas, results))]
        self.operations = operations(plan.model.formulas, results)
        self.code = (
            60
            + 150 * (not all(choices))
            + 16 * sum(len(e.args) for e in parts(steps) if isinstance(e, Call))
        )
        self.code += code_of(self.operations)


def _whole_choice(expr: Expr) -> tuple[Expr, ...]:
    """The operands of an `if` whose values are all small whole numbers; else none."""
    if not (isinstance(expr, Call) and expr.op == "if" and len(expr.args) > 1):
        return ()
    values = (*expr.args[1::2], expr.args[-1])
    are_whole = all(isinstance(v, float) and v.is_integer() and abs(v) < 2**15 for v in values)
    return expr.args if are_whole else ()


class Loop(NamedTuple):
    """A formula of `sum`, to apply to `length` sums from the `first` on."""

    each: Expr
    first: int
    length: int


class Looped(Result):
    """As `Computed`, where each result, or each score of a contest, is `each` of a sum in turn."""

    def __init__(
        self, name: str, type: str, loop: Loop, shift: int | None, plan: Plan, replay: Part
    ) -> None:
        """Without a `shift`, the one result is the place of the first largest."""
        super().__init__("looped", name, type, 1 if shift is None else loop.length, 0, replay)
        self.shift, self.sums, self.loop = shift, plan.flat.base.size, loop
        self.each = plan.notation.formula(
            loop.each, {"sum": f"s[{loop.first}u + k]" if loop.first else "s[k]"}
        )
        self.operations = operations((), [loop.each])
        self.code = (110 if shift is None else 210) + code_of(self.operations)


def as_loop(results: Sequence[Expr], sum_place: dict[str, int]) -> Loop | None:
    """The one formula of `sum` that gives each result in turn, if there is one."""

    def renamed(expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return Call(expr.op, tuple(map(renamed, expr.args)))
        return Name("sum") if isinstance(expr, Name) else expr

    places = [[sum_place.get(name, -2) for name in names_in([each])] for each in results]
    first, shapes = min(places[0], default=-1), set(map(renamed, results))
    if first < 0 or len(shapes) > 1 or places != [[first + k] for k in range(len(results))]:
        return None
    each = shapes.pop()
    return None if "argmax" in operations((), [each]) else Loop(each, first, len(results))


class Softmax(Result):
    """Probabilities from logits, by shifts and subtractions."""

    STEP_SHIFT = 26

    def __init__(self, name: str, logits: Result) -> None:
        super().__init__("softmax", name, "uint16_t", logits.count, 330, logits)
        self.logits, self.logit_shift, exact = logits, LOGIT_SHIFT, Context(prec=30)
        steps = [-exact.ln(1 - Decimal(2) ** -by) * 2**self.STEP_SHIFT for by in range(1, 24)]
        self.columns.append(Column(f"{name}_step", "uint32_t", np.array(list(map(round, steps)))))
