"""Giving a probe's derived inputs the values that it wants, by choosing their operands."""

import numpy as np

from rulec.passes.flatten import Flags, Floats, Ints
from rulec.verification.derived import operands, steered
from rulec.verification.probes.space import Boxes, Space


def steer(
    space: Space,
    boxes: Boxes,
    box_of: Ints,
    wanted: Floats,
    pinned: Ints,
    random: np.random.Generator,
) -> Floats:
    """Real rows like those `wanted`, of which as many as it can manage lie in their boxes.

    Each row has one `pinned` input that must keep its value. If that is `debt / income` at 0.3,
    the row gets a random income, and then the very debt at which the ratio crosses 0.3.
    """
    model, rows = space.model, wanted.copy()
    derived = range(len(model.features), len(model.inputs))
    for operand in sorted({each for index in derived for each in operands(model, index)}):
        values = _scattered(rows[:, operand], random)
        moves = (pinned != operand) & boxes.allow(box_of, operand, values)
        moves &= random.random(len(rows)) < 0.9
        rows[moves, operand] = values[moves]

    def move(chosen: Flags, index: int) -> None:
        places, choices = np.flatnonzero(chosen), operands(model, index)
        choice = random.integers(max(len(choices), 1), size=len(places))
        for number, operand in enumerate(choices):
            some = places[(choice == number) & (pinned[places] != operand)]
            options = steered(space.evaluator, rows[some], operand, index) if len(some) else []
            best = np.zeros(len(some))
            for moved, helps in options:
                helps = helps & boxes.allow(box_of[some], operand, moved[:, operand])
                helps &= boxes.allow(box_of[some], index, space.inputs_of(moved)[:, index])
                luck = np.where(helps, random.random(len(some)), 0)
                rows[some[luck > best], operand] = moved[luck > best, operand]
                best = np.maximum(best, luck)

    # A value that its box does not ask for may still be what gets the row past a knock-out.
    for index in derived:
        is_outside = ~boxes.allow(box_of, index, space.inputs_of(rows)[:, index])
        move((is_outside | (random.random(len(rows)) < 0.5)) & (pinned != index), index)
    for index in derived:
        move(pinned == index, index)
    return space.inputs_of(rows)


def _scattered(values: Floats, random: np.random.Generator) -> Floats:
    """Numbers of about the same size, some of them whole and some with two decimals."""
    with np.errstate(over="ignore", invalid="ignore"):
        found = np.where(values == 0, 1.0, values) * np.exp(random.normal(size=len(values)))
        steps = random.choice([1.0, 100.0, 1e9], len(values))
        rounded = np.rint(found * steps) / steps
    return np.where((rounded != 0) & np.isfinite(rounded), rounded, values)
