"""What a header offers besides the model's answers: its description, range check and self-test."""

import math

import numpy as np

from rulec.evaluate import Evaluator
from rulec.formats.notation import word
from rulec.ir import Categories, Numbers
from rulec.ir.region import Span
from rulec.passes.grid import Axis, float32_bits
from rulec.passes.paths import cuts_by_input
from rulec.passes.unread import is_unlisted
from rulec.targets.c_fixed.columns import Column, integer
from rulec.targets.c_fixed.outputs import PROBABILITY_SCALE
from rulec.targets.c_fixed.parts import Part
from rulec.targets.c_fixed.subject import Subject
from rulec.targets.curly import comment, wrapped

_CANDIDATES, _TEST_ROWS = 512, 12
WIDE_SCALE = 2**15


class SelfTest(Part):
    """Rows one after another, with float32 as its bits, and Python's answers."""

    def __init__(self, rows: int, inputs: Column, answers: Column) -> None:
        super().__init__("self_test", "self_test", code=0, columns=[inputs, answers])
        self.rows = rows


def describe_inputs(subject: Subject, units: dict[int, str]) -> list[str]:
    """A line on each input: what its integers stand for, and between which ends."""
    grid, lines = subject.grid, []
    for index, feature in enumerate(subject.model.features):
        unit = f" {word(units[index])}" if units.get(index) else ""
        if feature.categories:
            facts = ["a category"]
        elif grid.floats:
            facts = [f"a number{unit and ' of' + unit}"]
        else:
            low, high = sorted(grid.value(index, end) for end in grid.present)
            facts = [f"{_meaning(grid.axes[index])}{unit}, from {low:.10g} to {high:.10g}"]
        if index in subject.ranges:
            facts.append("trained on {:.10g} to {:.10g}".format(*subject.ranges[index]))
        facts += ["not read"] if index not in subject.model.used_inputs else []
        lines.append(comment(f"{subject.constants.features[index].name}: {'; '.join(facts)}"))
    return lines


def _meaning(axis: Axis) -> str:
    gain, scale, offset = (
        repr(n).removesuffix(".0") for n in (axis.gain, axis.scale, abs(axis.offset))
    )
    text = f"q * {gain}" if axis.gain != 1 else "q"
    text += f" / {scale}" if axis.scale != 1 else ""
    return text + (f" {'-' if axis.offset < 0 else '+'} {offset}" if axis.offset != 0 else "")


def scale_literal(scale: int) -> str:
    """A large scale has 64 bits, since `reading * scale` overflows a `long` of 32, as on ARM."""
    return f"{scale}LL" if scale >= WIDE_SCALE else str(scale)


def scale_constants(subject: Subject) -> dict[str, str]:
    """A constant for each scale that is a whole number, and says all there is to say."""
    grid, features, prefix = subject.grid, subject.model.features, f"{subject.name.upper()}_"
    return {
        prefix + "SCALE_OF_" + constant.name.removeprefix(prefix + "FEATURE_"): scale_literal(
            int(axis.scale)
        )
        for constant, feature, axis in zip(
            subject.constants.features, features, grid.axes, strict=True
        )
        if feature.categories is None and not grid.floats and axis == Axis(axis.scale)
        if axis.scale.is_integer() and axis.scale < 2**62
    }


def checked_values(subject: Subject) -> dict[str, object]:
    """The constants that callers rely on besides places, for a runner to check."""
    model, grid, prefix = subject.model, subject.grid, subject.name.upper()
    groups = [*subject.constants.categories.values(), *subject.constants.retired.values()]
    values: dict[str, object] = {each.name: each.value for group in groups for each in group}
    values |= {each.name: each.value for each in subject.rules}
    values |= scale_constants(subject) | {f"{prefix}_SCORE_SCALE": subject.scales.score}
    if model.is_classifier:
        values[f"{prefix}_PROBABILITY_SCALE"] = PROBABILITY_SCALE
    else:
        values[f"{prefix}_OUTPUT_SCALE"] = subject.scales.value
    if grid.missing is not None and not grid.floats:
        values[f"{prefix}_MISSING"] = integer(grid.missing)
    return values


def inside_ranges(subject: Subject) -> dict[str, Span | None] | None:
    """For each input that is read, the values that count as inside training; None for categories.

    None in all if a number's range is not known.
    """
    found: dict[str, Span | None] = {}
    for index in sorted(subject.model.used_inputs):
        if is_unlisted(feature := subject.model.features[index]):
            continue
        if feature.categories:
            found[feature.name] = None
        elif index in subject.ranges:
            # A training value is passed as its nearest integer, which may lie just past it.
            ends = subject.grid.value(
                index, subject.grid.nearest(index, np.array(subject.ranges[index]))
            )
            (low, high), (least, most) = subject.ranges[index], ends.tolist()
            found[feature.name] = (least, most) if low <= most and least <= high else (low, high)
        else:
            return None
    return found


def outside_conditions(subject: Subject) -> dict[str, str] | None:
    """By input's constant, when its value is outside training. None if a range is not known."""
    if (ranges := inside_ranges(subject)) is None:
        return None
    found = {}
    for index, feature in enumerate(subject.model.features):
        if feature.name in ranges:
            inside, unseen = ranges[feature.name], Categories(frozenset([feature.unseen_code]))
            region = ~Numbers((inside,), True) if inside else unseen
            if condition := subject.conditions.spell(index, region):
                found[subject.constants.features[index].name] = wrapped(condition)
    return found


def self_test(subject: Subject) -> SelfTest:
    """Rows that lie on thresholds, with as many different answers as could be found."""
    model, grid, random = subject.model, subject.grid, np.random.default_rng(0)
    cuts, shape = cuts_by_input(model), (_CANDIDATES, len(model.features))
    rows, given = np.empty(shape), np.empty(shape, dtype=np.int64)
    for index, feature in enumerate(model.features):
        if feature.categories:
            rows[:, index] = codes = random.integers(feature.unseen_code, size=_CANDIDATES)
            given[:, index] = np.array(grid.category_values(feature))[codes]
            continue
        near = grid.nearest(index, np.array(sorted(cuts.get(index) or [0.0])).clip(-1e38, 1e38))
        steps = random.choice(near, _CANDIDATES) + random.integers(-1, 2, _CANDIDATES)
        given[:, index] = steps.clip(*grid.present)
        rows[:, index] = grid.value(index, given[:, index])
    expected = np.rint(Evaluator(model).answers(rows).predictions * subject.scales.value)
    firsts = np.unique(expected, axis=0, return_index=True)[1]
    spread = firsts[:: math.ceil(len(firsts) / _TEST_ROWS)].tolist()
    kept = list(dict.fromkeys([*spread, *range(_TEST_ROWS)]))[:_TEST_ROWS]
    cells = (float32_bits(given) if grid.floats else given)[kept].ravel()
    return SelfTest(
        len(kept),
        Column("test_input", "uint32_t" if grid.floats else f"{subject.name}_value_t", cells),
        Column("test_answer", subject.prediction_type, expected[kept].ravel().astype(np.int64)),
    )
