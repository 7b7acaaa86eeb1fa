"""Holding a tree's values to the direction that an input must have.

At a split on such an input, the children are put in order, and a bound between neighbours holds for
everything below them. Any pruning of the result is monotone too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from rulec.errors import RulecError, located
from rulec.evaluate.formulas import Scope
from rulec.ir import Feature, Formula, Name, Output
from rulec.passes.flatten import Floats, Ints
from rulec.passes.lower import guard_divisions
from rulec.trainers.inputs import by_input

Children = Callable[[int], tuple[Sequence[int], int]]
"""A node's children by rising input, and the direction that they must have: 1, -1 or 0."""


def held_in_order(values: Floats, weights: Floats, children_of: Children) -> Floats:
    """`values` has a row per node: a mean, or two classes' shares, of which the last counts."""
    from sklearn.isotonic import isotonic_regression

    result, pending = values[:, -1].copy(), [(0, -np.inf, np.inf)]
    while pending:
        node, low, high = pending.pop()
        result[node] = min(max(result[node], low), high)
        children, direction = children_of(node)
        if not direction:
            pending += [(child, low, high) for child in children]
            continue
        rising = list(children)[::direction]
        ordered = result[rising]
        if (np.diff(ordered) < 0).any():
            ordered = isotonic_regression(ordered, sample_weight=weights[rising] + 1e-9)
        bounds = [low, *((ordered[1:] + ordered[:-1]) / 2).clip(low, high), high]
        pending += [(child, *ends) for child, ends in zip(rising, pairwise(bounds), strict=True)]
    return np.column_stack([1 - result, result])[:, -values.shape[1] :]


def directions(
    setting: Any,
    inputs: Sequence[Feature],
    derived: Sequence[Formula],
    columns: Sequence[Floats],
    output: Output,
) -> tuple[Ints, Output]:
    """Each input's direction, with those that follow for derived ones; and `output` noting them."""
    given = {} if setting is None else by_input(setting, inputs, "monotonic_cst")
    names, found = [each.name for each in inputs], np.zeros(len(inputs), dtype=np.int64)
    with located("monotonic_cst"):
        for index, direction in given.items():
            if direction not in (-1, 0, 1):
                raise RulecError(f"{names[index]!r} needs 1, -1 or 0")
            if direction and inputs[index].categories:
                raise RulecError(f"{names[index]!r} needs to be a number")
            found[index] = direction
        if found.any() and len(output.classes) not in (0, 2):
            raise RulecError("needs a quantity or two classes")
        values = dict(zip(names, columns, strict=True))
        for index in np.flatnonzero(found).tolist():
            for name, slope in _slopes(names[index], values, derived):
                place, follows = names.index(name), slope * found[index]
                if not follows or found[place] == -follows:
                    raise RulecError(
                        f"the derived input {name!r} could undo the direction of {names[index]!r}: "
                        + ("its own conflicts" if follows else "it both rises and falls with it")
                    )
                found[place] = follows
    up, down = (tuple(compress(names, found == s * output.last_class_sign)) for s in (1, -1))
    return found, replace(output, increasing=up, decreasing=down)


def _slopes(
    name: str, values: dict[str, Floats], derived: Sequence[Formula]
) -> Iterator[tuple[str, int]]:
    """How derived inputs move on the training rows as `name` rises: 1, -1, or 0 for both ways."""
    others = [Formula(each, guard_divisions(value)) for each, value in derived if each != name]
    column = values[name]
    steps = (column + 1e-6 * (np.abs(column) + 1), np.maximum(column, np.fmax.reduce(column)))
    scopes = [Scope(values | {name: step}, others) for step in steps]
    for other, _ in others:
        moved = [scope[Name(other)] for scope in scopes]
        rises = any((each > values[other]).any() for each in moved)
        falls = any((each < values[other]).any() for each in moved)
        if rises or falls:
            yield other, rises - falls
