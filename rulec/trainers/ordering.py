"""From the directions that a user asks for, to all that training needs to keep them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from rulec.errors import RulecError, located
from rulec.evaluate.formulas import Scope
from rulec.formats.notation import Notation
from rulec.formats.words import counted
from rulec.ir import Expr, Feature, Formula, Name, Output
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.guards import CUTS, UNGUARDED, Guard, first_guards
from rulec.trainers.inputs import by_input, with_derived
from rulec.trainers.slopes import Slopes, cause_of

_MOST_PAST_ZERO = 0.1
"""The share of the rows that a divisor may have on its wrong side. More is no stray value."""


@dataclass(frozen=True)
class Ordering:
    inputs: list[Feature]
    derived: tuple[Formula, ...]
    """The user's, and then any operand that a guard tests and that had no name."""
    columns: list[Floats]
    direction: Ints
    """For each input: 1, -1 or 0."""
    output: Output
    """It notes the directions."""
    guards: tuple[Guard, ...] = ()
    guarded_inputs: frozenset[int] = frozenset()
    """The derived inputs that no tree may test without the guards."""
    one_sided: Mapping[int, int] = field(default_factory=dict)
    """The derived inputs whose cuts must have one sign, with that sign."""

    def columns_to_train_on(self) -> list[Floats]:
        """In a row that a guard takes, a ratio is set to its extreme among the other rows."""
        columns = list(self.columns)
        if (
            self.guards
            and not (free := (taken := first_guards(self.guards, columns)) == UNGUARDED).all()
        ):
            sides = np.array([guard.side for guard in self.guards])[taken]
            for index in self.guarded_inputs:
                usual = columns[index][free]
                low, high = (each.reduce(usual, initial=np.nan) for each in (np.fmin, np.fmax))
                extreme = np.where(sides * self.direction[index] > 0, high, low)
                columns[index] = np.where(free, columns[index], extreme)
        return columns


def order_inputs(
    setting: Any,
    features: Sequence[Feature],
    derived: Sequence[Formula],
    columns: Sequence[Floats],
    output: Output,
) -> Ordering:
    """`setting` is `monotonic_cst`. There are `columns` for the features and the derived inputs."""
    given = _given(setting, _inputs(features, derived), output)
    with located("monotonic_cst"):
        while True:
            inputs = _inputs(features, derived)
            names = [each.name for each in inputs]
            slopes = Slopes(derived, Scope(dict(zip(names, columns, strict=True)), ()))
            found = _follow(given, derived, slopes)
            sides = _sides(given, slopes, output)
            named = {value: name for name, value in derived} | {Name(n): n for n in names}
            if (bare := next((each for each in sides if each not in named), None)) is None:
                break
            name = next(n for k in range(len(names) + 1) if (n := f"operand{k + 1}") not in names)
            derived = [*derived, Formula(name, bare)]
            columns = with_derived(columns[: len(features)], features, derived)
        _check_rows(slopes)
    guards = []
    for operand in sorted(sides, key=slopes.size):  # A guard relies on those of its own operands.
        _, sign, is_strict, _ = slopes.conditions[operand]
        cut = CUTS[is_strict != (sign > 0)]
        guards.append(Guard(names.index(named[operand]), cut, sign > 0, sides[operand]))
    direction = np.array([found.get(name, 0) for name in names], dtype=np.int64)
    up, down = (tuple(compress(names, direction == s * output.last_class_sign)) for s in (1, -1))
    return Ordering(
        inputs,
        tuple(derived),
        list(columns),
        direction,
        replace(output, increasing=up, decreasing=down),
        tuple(guards),
        frozenset(map(names.index, slopes.conditional)),
        {names.index(name): sign for name, sign in slopes.one_sided.items()},
    )


def _inputs(features: Sequence[Feature], derived: Sequence[Formula]) -> list[Feature]:
    return [*features, *(Feature(each.name) for each in derived)]


def _given(setting: Any, inputs: Sequence[Feature], output: Output) -> dict[str, int]:
    by_place = {} if setting is None else by_input(setting, inputs, "monotonic_cst")
    with located("monotonic_cst"):
        for index, direction in by_place.items():
            if direction not in (-1, 0, 1):
                raise RulecError(f"{inputs[index].name!r} needs 1, -1 or 0")
            if direction and inputs[index].categories:
                raise RulecError(f"{inputs[index].name!r} needs to be a number")
        if any(by_place.values()) and len(output.classes) not in (0, 2):
            raise RulecError("needs a quantity or two classes")
    return {inputs[index].name: int(each) for index, each in by_place.items() if each}


def _follow(given: Mapping[str, int], derived: Sequence[Formula], slopes: Slopes) -> dict[str, int]:
    """The directions, with those that follow for derived inputs."""
    found = dict(given)
    for along, direction in given.items():
        for name in (name for name, _ in derived if name != along):
            with located(cause_of(name, along)):
                follows = direction * slopes.of_input(name, along)
                if follows and found.setdefault(name, follows) != follows:
                    raise RulecError("its own conflicts")
    return found


def _sides(given: Mapping[str, int], slopes: Slopes, output: Output) -> dict[Expr, int]:
    """For each condition, whether the rows that break it get the highest leaf or the lowest.

    An input with a direction settles that if it moves the operand. Otherwise either would keep
    the directions, and they get the adverse one.
    """
    found, adverse = {}, output.last_class_sign
    # An operand's own slope can bring further conditions.
    while condition := next(
        (e for e in slopes.conditions.values() if e.operand not in found), None
    ):
        operand = condition.operand
        with located(condition.cause):
            sides = {-way * condition.sign * slopes.of(operand, x) for x, way in given.items()} - {
                0
            }
            if len(sides) > 1:
                raise RulecError(f"the directions conflict where {condition.breach}")
            found[operand] = sides.pop() if sides else adverse
            if output.positive is not None and found[operand] != adverse:
                raise RulecError(
                    f"every row where {condition.breach} would have to get the best outcome; "
                    "write the ratio the other way up, or leave out that direction"
                )
    return found


def _check_rows(slopes: Slopes) -> None:
    """Guards are for a divisor's zero and for stray values, and not for ordinary rows."""
    every = [*slopes.conditions.values(), *slopes.assumed.values()]
    taken = [each.breaks(slopes.values(each.operand)) for each in every if each.is_strict]
    free = ~np.any(taken, axis=0)
    for condition in every:
        is_past = condition.sign * slopes.values(condition.operand) < 0
        if is_past.mean() > _MOST_PAST_ZERO if condition.is_strict else (is_past & free).any():
            raise RulecError(
                f"{condition.cause}: it both rises and falls with it, because "
                f"{Notation().formula(condition.operand)} is on the other side of zero in "
                f"{counted(int(is_past.sum()), 'row')}; correct those rows, or leave out the "
                "derived input or the direction"
            )
