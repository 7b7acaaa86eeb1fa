"""Which class of one model is which class of another, where they use other words."""

from dataclasses import replace
from typing import Any

from rulec.errors import RulecError, some
from rulec.evaluate.adverse import assume_adverse, tone, with_adverse
from rulec.evaluate.tallies import label_key
from rulec.formats.notation import label
from rulec.ir import Label, Model, Output


def adverse_of(output: Output, positive: Any = None) -> Label | None:
    """The class that the output names, or else that `positive` spells, or that its words tell."""
    if output.positive is not None or not output.classes:
        return output.positive
    for each in output.classes if positive is not None else ():
        if label_key(each) == label_key(positive):
            return each
    assumed = assume_adverse(output)
    return assumed.label if assumed else None


def in_words_of(old: Model, new: Model, positive: Any) -> Output | None:
    """The old output with the new one's names for its classes. None if they need no matching.

    Two classes pair up through the adverse ones, as {approve, decline} does with {0, 1}. Classes
    that cannot be paired are refused, since every row would seem to change.
    """
    if len(old.outputs) > 1 or len(new.outputs) > 1:
        return None
    (before,), (after,) = old.outputs, new.outputs
    ours, theirs = set(before.classes), set(after.classes)
    if ours <= theirs or theirs <= ours:
        return None
    was, now = adverse_of(before, positive), adverse_of(after, positive)
    spellings = {label_key(each): each for each in after.classes}
    if len(ours) == len(theirs) == 2 and was is not None and now is not None:
        if not (names := paired(ours, was, theirs, now)):
            return None
    elif len(ours) == len(spellings) and set(map(label_key, ours)) == set(spellings):
        names = {each: spellings[label_key(each)] for each in ours}
    elif ours & theirs and len(ours) + len(theirs) > 4 and (was == now or None in (was, now)):
        return None
    else:
        raise _unmatched(before, after)
    return replace(
        with_adverse(before, was),
        classes=tuple(names[each] for each in before.classes),
        positive=None if was is None else names[was],
    )


def paired(ours: set[Label], was: Label, theirs: set[Label], now: Label) -> dict[Label, Label]:
    """Their name for each of our two classes, given the adverse ones.

    It is empty if only the other class differs, and not just in its word: `accept` is `approve`
    by another name, but `refer` is another outcome.
    """
    (one,), (other,) = ours - {was}, theirs - {now}
    is_other_outcome = was == now and tone(str(one)) != tone(str(other))
    return {} if is_other_outcome else {was: now, one: other}


def _unmatched(old: Output, new: Output) -> RulecError:
    was, now = (some([*map(label, each.classes)]) for each in (old, new))
    remedy = "give them the same classes, as by renaming those of a rule table"
    if len(old.classes) == len(new.classes) == 2:
        remedy = (
            "they are matched through their adverse classes, so name one with --positive, and "
            "the other, if it is still unknown, with `positive` in a rule table's output line"
        )
    return RulecError(f"the old model gives {{{was}}} and the new one {{{now}}}; {remedy}")
