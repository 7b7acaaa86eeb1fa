"""Which feature of one model is which of another, and how their declarations differ."""

from collections.abc import Callable, Collection, Iterator, Sequence

from rulec.errors import some
from rulec.formats.notation import Notation, label, type_of, word
from rulec.ir import Feature, Label, Model
from rulec.passes.columns import default_names, loosely
from rulec.passes.unread import NOT_LISTED
from rulec.review.diff.change import InputChange

Pair = tuple[int | None, int | None]
"""A feature's place in the old model and in the new."""

_SHOWN = 6


def pair_features(old: Sequence[Feature], new: Sequence[Feature]) -> list[Pair]:
    """By name as columns are matched, or by position if one model's features have no names."""
    ours, theirs = [each.name for each in old], [each.name for each in new]
    nameless = len(ours) == len(theirs) and default_names(len(ours)) in (ours, theirs)
    if nameless and set(ours).isdisjoint(theirs):
        return [(at, at) for at in range(len(ours))]
    exact = {name: at for at, name in enumerate(ours)}
    loose = {loosely(name): at for name, at in exact.items() if name not in theirs}
    pairs: list[Pair] = [
        (exact[name] if name in exact else loose.pop(loosely(name), None), at)
        for at, name in enumerate(theirs)
    ]
    kept = {at for at, _ in pairs}
    return pairs + [(at, None) for at in range(len(ours)) if at not in kept]


def declaration_changes(
    old: Model, new: Model, pairs: Sequence[Pair], private: Collection[str]
) -> Iterator[InputChange]:
    """The categories of the inputs in `private` are counted, and not named."""
    for before, after in pairs:
        if before is not None and after is not None:
            spell = _counted if new.features[after].name in private else _listed
            yield from _feature_changes(old.features[before], new.features[after], spell)
        elif after is not None:
            unused = ", and no rule reads it" if after in new.unused_features else ""
            added = new.features[after]
            yield InputChange(added.name, f"is new{unused}", added.is_guarded)
        elif before is not None:
            yield InputChange(old.features[before].name, "is gone", old.features[before].is_guarded)
    kept = [before for before, after in pairs if before is not None and after is not None]
    if moved := [at for at, place in zip(kept, sorted(kept), strict=True) if at != place]:
        yield InputChange(
            old.features[moved[0]].name, "has moved, so the inputs are in another order"
        )
    was, now = dict(old.derived), dict(new.derived)
    for name in was | now:
        if name not in now:
            yield InputChange(name, "is no longer derived")
        elif was.get(name) != now[name]:
            yield InputChange(name, f"is now derived as {Notation().formula(now[name])}")
    yield from _output_changes(old, new)


def _feature_changes(
    old: Feature, new: Feature, spell: Callable[[Sequence[Label]], str]
) -> Iterator[InputChange]:
    name = new.name
    if old.name != name:
        yield InputChange(name, f"was called {word(old.name)}")
    if old.required != new.required:
        yield InputChange(name, f"is now {'required' if new.required else 'optional'}", True)
    if old.column_type and new.column_type:
        was, now = old.column_type.dtypes[0], new.column_type.dtypes[0]
        if was != now:
            yield InputChange(name, f"was read as {was}, and is now read as {now}")
    if not (old.categories and new.categories and old.is_text == new.is_text):
        if (old.categories, old.decimals) != (new.categories, new.decimals):
            closed = old.refuses_unseen or new.refuses_unseen
            was, now = (spell(e.categories) if e.categories else type_of(e) for e in (old, new))
            yield InputChange(name, f"was {was}, and is now {now}", closed)
        return
    for one, other, verb in ((new, old, "gains"), (old, new, "loses")):
        lacking = [each for each in one.codes if each not in other.codes]
        if extra := [each for each in lacking if each != NOT_LISTED or other.refuses_unseen]:
            yield InputChange(name, f"{verb} {spell(extra)}", other.refuses_unseen)
    if old.unseen != new.unseen:
        change = f"takes an unseen category as {new.unseen}, and no longer as {old.unseen}"
        yield InputChange(name, change, old.refuses_unseen != new.refuses_unseen)


def _output_changes(old: Model, new: Model) -> Iterator[InputChange]:
    if len(old.outputs) != len(new.outputs):
        yield InputChange("outputs", f"were {len(old.outputs)}, and are now {len(new.outputs)}")
    for before, after in zip(old.outputs, new.outputs, strict=False):
        if before.name != after.name:
            moved = any(each.name == after.name for each in old.outputs)
            yield InputChange(
                after.name, f"is in the place of the output {word(before.name)}", moved
            )
        for note in ("positive", "cutoff", "increasing", "decreasing"):
            was, now = (_noted(getattr(each, note)) for each in (before, after))
            if was != now:
                yield InputChange(after.name, f"had {note} {was}, and now has {now}")
        if before.classes != after.classes:
            was, now = (_listed(e.classes) if e.classes else "a number" for e in (before, after))
            yield InputChange(after.name, f"was {was}, and is now {now}")
        elif bool(before.probabilities) != bool(after.probabilities):
            verb = "now has" if after.probabilities else "no longer has"
            yield InputChange(after.name, f"{verb} probabilities")


def _noted(value: Label | tuple[str, ...] | None) -> str:
    if value is None or value == ():
        return "none"
    return (
        f"with {', '.join(map(word, sorted(value)))}" if isinstance(value, tuple) else label(value)
    )


def _counted(labels: Sequence[Label]) -> str:
    return "1 category" if len(labels) == 1 else f"{len(labels):,} categories"


def _listed(labels: Sequence[Label]) -> str:
    return "{" + some([*map(label, labels)], _SHOWN) + "}"
