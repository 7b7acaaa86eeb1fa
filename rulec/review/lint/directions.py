"""The directions to check, and what counts as a higher risk."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulec.errors import RulecError, unknown
from rulec.evaluate.adverse import needs_adverse, tone
from rulec.formats.notation import Notation, label, word
from rulec.ir import Label, Model, Output
from rulec.ir.region import above
from rulec.passes.flatten import Floats

_SIGNS = {"increasing": 1, "decreasing": -1}


class Direction(NamedTuple):
    input: int
    sign: int
    """1 if the risk may only rise with the input, -1 if it may only fall."""
    output: int
    adverse: int | None
    """The position of the class whose risk it is; None for a regressor."""
    levels: tuple[float, ...]
    """For each class, how bad it is. Classes whose order is unknown have the same level."""
    seeks_ties: bool = False
    """If set, the only steps that count as breaches are those between classes of one level."""

    @property
    def tied(self) -> list[int]:
        return [at for at, level in enumerate(self.levels) if self.levels.count(level) > 1]

    def risks(self, outcomes: Floats, chances: Floats) -> Floats:
        """What must keep its order, in two columns: the outcome's level, and the probability."""
        if self.adverse is None:
            return np.column_stack([outcomes, outcomes])
        if self.seeks_ties:
            return np.where(np.isin(outcomes, self.tied), outcomes, np.nan)[:, None] * [1, -1]
        levels = np.array(self.levels)[np.nan_to_num(outcomes).astype(np.intp)]
        return np.column_stack([levels, chances[:, self.adverse] if chances.size else levels])


class Step(NamedTuple):
    """Two rows that differ only in the direction's input."""

    inputs: tuple[float, float]
    outcomes: Sequence[float]
    risks: Floats
    """A line for each row, as `Direction.risks` gives them."""


def directions(head: Model, given: Mapping[str, str], adverse: Label | None) -> Iterator[Direction]:
    """Given ones speak of `adverse` in the first output, and declared ones of their own output."""
    numbers = {each.name: at for at, each in enumerate(head.inputs) if each.categories is None}

    def direction(name: str, way: str, place: int, bad: Label | None) -> Direction:
        if name not in numbers:
            raise unknown("numeric input", name, numbers)
        if way not in _SIGNS:
            raise RulecError(f"the direction of {name!r} must be increasing or decreasing")
        if not (classes := head.outputs[place].classes):
            return Direction(numbers[name], _SIGNS[way], place, None, ())
        if bad is None:
            raise needs_adverse("a direction")
        worst = classes.index(bad)
        return Direction(numbers[name], _SIGNS[way], place, worst, _levels(classes, worst))

    if adverse is None and head.outputs[0].classes == (0, 1):
        adverse = head.outputs[0].classes[1]  # As the libraries' monotone constraints have it.
    yield from (direction(name, way, 0, adverse) for name, way in given.items())
    for place, output in enumerate(head.outputs):
        own = output.classes[-1] if output.classes and output.positive is None else output.positive
        for way, names in (("increasing", output.increasing), ("decreasing", output.decreasing)):
            yield from (direction(name, way, place, own) for name in names)


def _levels(classes: Sequence[Label], adverse: int) -> tuple[float, ...]:
    """The adverse class is the worst, and a word such as `approve` the best.

    The others go by the order in which they are listed, if the adverse class is at one end of it.
    Words in alphabetical order, as a library lists them, tell nothing.
    """
    tones = [tone(str(each)) for each in classes]
    opposite = -1 if tones[adverse] > 0 else 1
    best = tones.index(opposite) if tones.count(opposite) == 1 else None
    words = [each for each in classes if isinstance(each, str) and len(each) > 1]
    is_alphabetical = len(words) == len(classes) and words == sorted(words)
    is_listed = adverse in (0, len(classes) - 1) and not is_alphabetical
    levels = [-float(abs(at - adverse)) if is_listed else -1.0 for at in range(len(classes))]
    if best is not None:
        levels[best] = -float(len(classes))
    levels[adverse] = 0.0
    return tuple(levels)


def order_note(output: Output, direction: Direction) -> str:
    """How three or more classes are ranked."""
    ranked = sorted(set(direction.levels))
    pairs = list(zip(output.classes, direction.levels, strict=True))
    groups = (" or ".join(label(name) for name, own in pairs if own == level) for level in ranked)
    return f"For directions, the outcomes rank in this order: {', then '.join(groups)}."


def tell(head: Model, direction: Direction, step: Step) -> str:
    """A breach in words."""
    name, (low, high) = word(head.inputs[direction.input].name), step.inputs
    output = head.outputs[direction.output]
    moves = f"passes {spell_cut(low)}"
    if high != above(low):
        moves = f"goes from {Notation().number(low)} to {Notation().number(high)}"
    what = "the value" if len(head.outputs) == 1 else word(output.name)
    result = "it goes from {:.6g} to {:.6g}".format(*step.risks[:, 1])
    if direction.adverse is not None:
        what = f"the risk of {label(output.classes[direction.adverse])}"
        was, now = (label(output.classes[int(each)]) for each in step.outcomes)
        if direction.seeks_ties:
            return (
                f"the direction of {name} cannot be checked: as it {moves} the outcome goes from "
                f"{was} to {now}, and nothing says which is worse; list the classes in a rule "
                "table from the best to the worst, and not alphabetically"
            )
        if direction.sign * (step.risks[1, 0] - step.risks[0, 0]) < 0:
            result = f"the outcome goes from {was} to {now}"
    way = "fall" if direction.sign > 0 else "rise"
    return f"{what} must not {way} as {name} rises, but as it {moves} {result}"


def spell_cut(cut: float) -> str:
    return min(map(Notation().number, (cut, above(cut))), key=len)
