"""The differences between two interfaces that would give an unchanged caller wrong answers."""

from collections.abc import Iterator, Sequence

from rulec.errors import some
from rulec.formats.interface import Input, Integers, Interface, Result
from rulec.formats.notation import label, word
from rulec.formats.words import counted
from rulec.ir import Label
from rulec.passes.grid import Axis

_KINDS = {"number": "a number", "text": "a text category", "code": "the code of a category"}


def changed_meanings(old: Interface, new: Interface) -> list[str]:
    """A sentence for each. An appended class or category is no change, nor is a retired one."""
    changes = [*_inputs(old.inputs, new.inputs), *_outputs(old.outputs, new.outputs)]
    if old.integers and new.integers:
        changes += _integers(old.integers, new.integers)
    return changes


def _inputs(old: Sequence[Input], new: Sequence[Input]) -> Iterator[str]:
    before, names = {each.name: each for each in old}, {each.name for each in new}
    yield from (f"The input {word(name)} is gone." for name in before if name not in names)
    for place, each in enumerate(new):
        name = word(each.name)
        if (earlier := before.get(each.name)) is None:
            yield f"The input {name} is new, at position {place}, and callers do not fill it."
        elif earlier.kind != each.kind:
            yield f"The input {name} was {_KINDS[earlier.kind]}, and is now {_KINDS[each.kind]}."
        else:
            yield from _axis(name, earlier.axis, each.axis)
            codes = {category.key: category.code for category in earlier.categories}
            moved = [c for c in each.categories if codes.get(c.key, c.code) != c.code]
            if moved:
                yield f"The input {name} has other codes for {len(moved):,} of its categories."


def _axis(name: str, old: Axis | None, new: Axis | None) -> Iterator[str]:
    for part in ("scale", "gain", "offset") if old and new else ():
        if (before := getattr(old, part)) != (now := getattr(new, part)):
            yield f"The {part} of {name} goes from {before:.15g} to {now:.15g}."


def _outputs(old: Sequence[Result], new: Sequence[Result]) -> Iterator[str]:
    if len(old) != len(new):
        yield f"The model had {counted(len(old), 'output')}, and now has {len(new)}."
        return
    for place, (before, now) in enumerate(zip(old, new, strict=True)):
        if len(old) > 1 and before.name not in (None, now.name):
            yield f"Output {place} was {word(str(before.name))}, and is now {word(str(now.name))}."
        if now.classes[: len(before.classes)] != before.classes or (
            now.classes and not before.classes
        ):
            yield f"The result was {_result(before)}, and is now {_result(now)}."
        elif before.predicted and set(before.predicted).isdisjoint(now.predicted):
            yield f"No class remains: the result was {_result(before)}, and is now {_result(now)}."
        elif len(now.classes) > len(before.classes) and place < len(old) - 1:
            yield f"Output {place} has a new class, which moves the probabilities of later outputs."
        elif set(before.predicted) == set(now.predicted):
            yield from _score_sign(before.score_class, now.score_class)


def _score_sign(before: Label | None, now: Label | None) -> Iterator[str]:
    if before is not None and now is not None and before != now:
        yield f"The raw score rose with {label(before)}, and now rises with {label(now)}."


def _result(output: Result) -> str:
    return f"one of {some(list(map(label, output.predicted)))}" if output.classes else "a number"


def _integers(old: Integers, new: Integers) -> Iterator[str]:
    if old.input_type != new.input_type:
        yield f"The inputs' type goes from {old.input_type} to {new.input_type}."
    if old.missing != new.missing:
        before, now = ("none" if each.missing is None else each.missing for each in (old, new))
        yield f"The integer for a missing value goes from {before} to {now}."
    if old.value_scale != new.value_scale:
        yield f"The output's scale goes from {old.value_scale} to {new.value_scale}."
    if old.score_scale != new.score_scale:
        yield f"The scores' scale goes from {old.score_scale} to {new.score_scale}."
    if old.result_bits != new.result_bits:
        yield f"The results' type goes from int{old.result_bits} to int{new.result_bits}."
