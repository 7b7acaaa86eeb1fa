"""Arranging a model to fit an earlier interface: new things are appended, and retired ones stay."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rulec.errors import some
from rulec.formats.interface import Category, Input, Interface, Kind, Result, digest_of
from rulec.formats.notation import label, word
from rulec.ir import Feature, Label, Model
from rulec.passes.arrange import (
    codebook,
    with_classes,
    with_codes,
    with_features,
    with_output_order,
)
from rulec.passes.unread import NOT_LISTED, read_inputs
from rulec.targets.interface.scores import score_class


class Kept(NamedTuple):
    model: Model
    interface: Interface
    notes: list[str]


def keep(model: Model, earlier: Interface | None, read: Collection[str], *, coded: bool) -> Kept:
    """`read` names the features that matter. With `coded`, callers pass text as codes."""
    arranged = model
    if earlier:
        arranged = with_features(model, _features(model, earlier, read, coded))
        arranged = _with_outputs(arranged, earlier.outputs)
    before = {each.name: each for each in earlier.inputs} if earlier else {}
    tested = read_inputs(arranged)
    inputs = [
        describe_input(
            each, before.get(each.name), each.name in read, coded and each.is_text
        ).model_copy(update={"is_tested": index in tested})
        for index, each in enumerate(arranged.features)
    ]
    own = {output.name: set(output.classes) for output in model.outputs}
    outputs = [
        Result(
            name=each.name,
            classes=each.classes,
            retired=tuple(c for c in each.classes if c not in own[each.name]),
            score_class=score_class(model),
        )
        for each in arranged.outputs
    ]
    interface = Interface(inputs=tuple(inputs), outputs=tuple(outputs))
    return Kept(arranged, interface, _notes(model, interface, earlier) if earlier else [])


def describe_input(feature: Feature, earlier: Input | None, is_read: bool, coded: bool) -> Input:
    """The record of an arranged feature. Earlier categories that it lacks are kept as digests."""
    codes = codebook(feature) if coded and is_read else {}
    is_itself = all(category == code for category, code in codes.items())
    kind: Kind = "text" if feature.is_text else "number" if is_itself else "code"
    if earlier and not is_read:
        kind = earlier.kind
    known = earlier.categories if earlier and earlier.kind == kind else ()
    categories = {each.key: Category(code=each.code, digest=each.key) for each in known}
    for category, code in codes.items():
        number = int(code) if code % 1 == 0 else code
        categories[digest_of(category)] = Category(code=number, label=category)
    return Input(name=feature.name, kind=kind, categories=tuple(categories.values()))


def without_unread_categories(earlier: Interface, read: Collection[str]) -> Interface:
    """The first release listed every category of an unread input, such as e-mail addresses."""
    if earlier.id is not None:
        return earlier
    inputs = [
        each if each.name in read else each.model_copy(update={"categories": ()})
        for each in earlier.inputs
    ]
    return earlier.model_copy(update={"inputs": tuple(inputs)})


def _features(
    model: Model, earlier: Interface, read: Collection[str], coded: bool
) -> list[Feature]:
    """The earlier inputs in their order, and then the new ones if the model reads any of them."""
    new = {feature.name: feature for feature in model.features}
    if new.keys().isdisjoint(each.name for each in earlier.inputs):
        return list(model.features)
    kept = []
    for each in earlier.inputs:
        feature, is_text = new.pop(each.name, None), each.kind == "text"
        if feature is None or (each.name not in read and feature.is_text != is_text):
            feature = Feature(each.name, (NOT_LISTED,) if is_text else None)
        elif coded and each.name in read and feature.is_text == is_text:
            feature = _recoded(feature, each) if feature.categories and each.categories else feature
        kept.append(feature)
    return kept if new.keys().isdisjoint(read) else [*kept, *new.values()]


def _recoded(feature: Feature, earlier: Input) -> Feature:
    """Known and retired categories keep their codes, and new ones get the next."""
    new = {digest_of(category): category for category in feature.categories or ()}
    codes: dict[Label, float] = {}
    for each in earlier.categories:
        category = new.pop(each.key, each.label)
        if category is not None:
            codes[category] = each.code
    first_free = max(each.code for each in earlier.categories) + 1
    for code, category in enumerate(new.values(), start=int(first_free)):
        codes[category] = float(category) if earlier.kind == "number" else code
    return with_codes(feature, codes)


def _with_outputs(model: Model, earlier: Sequence[Result]) -> Model:
    """Outputs are matched by name if all the names are the same, and else by position."""
    place_of = {output.name: place for place, output in enumerate(model.outputs)}
    if len(earlier) != len(model.outputs):
        return model
    if {each.name for each in earlier} == place_of.keys():
        model = with_output_order(model, [place_of[str(each.name)] for each in earlier])
    pairs = zip(earlier, model.outputs, strict=True)
    return with_classes(model, [_classes(old.classes, new.classes) for old, new in pairs])


def _classes(earlier: Sequence[Label], own: Sequence[Label]) -> list[Label]:
    """Text and numbers cannot be classes side by side, so a change between them starts afresh."""
    if not (earlier and own) or isinstance(earlier[0], str) != isinstance(own[0], str):
        return list(own)
    new = {each: each for each in own}
    kept = [new.pop(each, each) for each in earlier]
    return [*kept, *new]


def _notes(model: Model, new: Interface, earlier: Interface) -> list[str]:
    """What callers may want to know, although they need no change."""
    own, taken = [each.name for each in model.features], [each.name for each in new.inputs]
    own_set, taken_set, notes = set(own), set(taken), []
    if [name for name in taken if name in own_set] != [name for name in own if name in taken_set]:
        notes.append(f"The inputs keep their earlier order: {some(list(map(word, taken)))}.")
    if gone := [word(name) for name in taken if name not in own_set]:
        notes.append(
            f"The model no longer has these inputs, which keep their places: {some(gone)}."
        )
    if unread := [word(name) for name in own if name not in taken_set]:
        notes.append(f"These new inputs are left out, since no rule reads them: {some(unread)}.")
    if woken := sorted(map(word, earlier.untested.intersection(taken) - new.untested)):
        notes.append(f"No rule read these inputs before; see that they are filled: {some(woken)}.")
    emptied = _with_named_categories(earlier) - _with_named_categories(new)
    if unnamed := sorted(map(word, emptied & new.untested)):
        notes.append(
            "No rule reads these inputs now, so the constants for their categories are left out, "
            f"and any value will do: {some(unnamed)}."
        )
    known = {each for output in earlier.outputs for each in output.classes}
    if added := [label(c) for output in new.outputs for c in output.classes if c not in known]:
        notes.append(f"These classes are new, and come after the earlier ones: {some(added)}.")
    if retired := [label(each) for output in new.outputs for each in output.retired]:
        notes.append(f"These classes are retired, and keep their codes: {some(retired)}.")
    before, now = earlier.outputs[0], new.outputs[0]
    if before.score_class != now.score_class and set(before.predicted) != set(now.predicted):
        if now.score_class is not None:
            notes.append(f"There is now one raw score, which rises with {label(now.score_class)}.")
        elif len(model.scores) > 1:
            notes.append("There was one raw score, and there is now one for each class.")
    return notes


def _with_named_categories(interface: Interface) -> set[str]:
    """The text inputs whose categories have constants."""
    texts = (each for each in interface.inputs if each.kind == "text")
    return {each.name for each in texts if any(c.label is not None for c in each.categories)}
