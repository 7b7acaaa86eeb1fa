"""A retrained model in the place of a table's model, with the table's own declarations kept."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulec.errors import RulecError
from rulec.evaluate.adverse import with_adverse
from rulec.formats.notation import label, word
from rulec.formats.rules.document import Document
from rulec.ir import Feature, Formula, Name, Output, Policy, Unseen
from rulec.ir.formula import names_in, needed
from rulec.ir.model import as_labels
from rulec.passes.columns import loosely
from rulec.passes.transfer import Transfer, with_classes
from rulec.passes.unread import NOT_LISTED, read_inputs
from rulec.review.classes import adverse_of, paired


def succeed(previous: Document, new: Policy, positive: Any = None) -> Policy:
    """`new`, over inputs and classes that also serve the knock-outs of `previous`.

    `positive` is the adverse class of whichever names none, where their classes differ.
    """
    if new.knockouts:
        raise RulecError(
            "has knock-outs of its own, so it cannot take the place of a table's model"
        )
    old, spelled = previous.policy.head, _spelled_in_knockouts(previous)
    wanted = [Name(name) for name in spelled]
    kept = needed(old.derived, wanted)
    read = names_in([*wanted, *(value for _, value in kept)])

    fresh = {each.name: each for each in new.head.features}
    for each in old.features:
        for name in fresh.keys() - {f.name for f in old.features}:
            if loosely(name) == loosely(each.name):
                raise RulecError(
                    f"calls the input {word(each.name)} {word(name)}; rename one of them"
                )
    tested = {new.inputs[at].name for at in read_inputs(new.head, new)}
    features = [
        _merged(each, fresh.pop(each.name), spelled.get(each.name), each.name in tested)
        if each.name in fresh
        else each
        for each in old.features
        if each.name in fresh or each.name in read
    ]
    head = replace(
        new.head, features=(*features, *fresh.values()), derived=_derived(kept, new.head.derived)
    )
    places = {each.name: index for index, each in enumerate(head.inputs)}
    transfer = Transfer(
        new.inputs, head.inputs, {i: places[e.name] for i, e in enumerate(new.inputs)}
    )
    tables = [replace(each, rules=transfer.rules(each.rules)) for each in new.tables]
    if not (new.is_ensemble or previous.policy.is_ensemble):
        tables = [replace(tables[0], name=previous.policy.tables[-1].name)]
    renamed = _in_own_words(Policy(head, tuple(tables)), previous.policy, positive)
    return _with_outputs(renamed, old.outputs)


def _spelled_in_knockouts(previous: Document) -> dict[str, str]:
    """All the conditions on each input, as one text."""
    found: dict[str, str] = {}
    for rule in (rule for table in previous.policy.knockouts for rule in table.rules):
        for name, conditions in previous.statement(rule).conditions.items():
            found[name] = " ".join([found.get(name, ""), *conditions])
    return found


def _merged(old: Feature, new: Feature, conditions: str | None, is_read: bool) -> Feature:
    """What the table refused it still refuses, and a knock-out still means what it did.

    `conditions` are those of the knock-outs, and `is_read` says whether the new model reads it.
    """
    if not (is_read or new.is_guarded) and (conditions or old.refuses_unseen):
        return old  # The new model has no categories to add, and the table needs its own.
    is_open_set = new.categories and not (new.is_text or new.refuses_unseen)
    if conditions and old.categories is None and is_open_set:
        return old  # Rules on numeric categories can be written on a number.
    if (old.categories is None, old.is_text) != (new.categories is None, new.is_text):
        if conditions:
            raise RulecError(
                f"reads {word(new.name)} as another kind of value than a knock-out does"
            )
        return new
    new, refuses = replace(new, required=old.required or new.required), new.refuses_unseen
    if new.categories is None:
        return replace(new, decimals=old.decimals if new.decimals is None else new.decimals)
    unseen: Unseen = "error" if old.unseen == "error" else new.unseen
    wanted = {*new.codes, *(each for each in old.codes if label(each) in (conditions or ""))}
    if conditions and not refuses:
        if (old.unseen, new.unseen) == ("missing", "other"):
            raise RulecError(
                f"takes an unseen {word(new.name)} as other, which would change what a knock-out "
                "does; write `unseen as other` in the table first"
            )
        unseen, wanted = old.unseen, wanted | set(old.codes)
    known = [each for each in old.codes | new.codes if each in wanted]
    known = [each for each in known if each != NOT_LISTED] or known
    return replace(
        new, categories=tuple(known if new.is_text else sorted(known, key=float)), unseen=unseen
    )


def _derived(kept: Sequence[Formula], new: Sequence[Formula]) -> tuple[Formula, ...]:
    formulas = dict(new)
    for name, value in kept:
        if formulas.setdefault(name, value) != value:
            raise RulecError(f"derives {word(name)} in another way than a knock-out needs")
    return tuple(Formula(*each) for each in formulas.items())


def _in_own_words(policy: Policy, earlier: Policy, positive: Any) -> Policy:
    """Where the table has other words for two classes, the adverse ones pair up."""
    old, (new, *others) = earlier.head.outputs[0], policy.head.outputs
    ours, theirs = set(old.classes), set(new.classes)
    if others or len(theirs) != 2 or theirs <= ours or ours <= theirs:
        return policy
    was, now = adverse_of(old, positive), adverse_of(new, positive)
    if now is None:
        raise RulecError(f"{_other_classes(new, old)}; name its adverse class with --positive")
    if was is None:
        raise RulecError(
            f"{_other_classes(new, old)}; name the table's adverse class, by adding "
            "`, positive CLASS` after the classes in its output line"
        )
    said = {old.classes[int(r.outcome.values[0])] for t in earlier.deciding[-1:] for r in t.rules}
    own = ours if len(ours) == 2 else said | {was}
    if len(own) != 2 or not (names := paired(theirs, now, own, was)):
        return policy
    classes = as_labels(names[each] for each in new.classes)
    output = replace(with_adverse(new, now), classes=classes, positive=was)
    return replace(policy, head=replace(policy.head, outputs=(output,)))


def _other_classes(new: Output, old: Output) -> str:
    now, was = (", ".join(map(label, each.classes)) or "numbers" for each in (new, old))
    return f"gives {now}, and the table gives {was}"


def _with_outputs(policy: Policy, earlier: Sequence[Output]) -> Policy:
    """Keep the table's name for the output, its order of classes, and its declared directions."""
    if len(earlier) != len(policy.head.outputs):
        raise RulecError(
            f"has {len(policy.head.outputs)} outputs, and the table has {len(earlier)}"
        )
    if len(earlier) > 1:
        return policy
    (old,), (new,) = earlier, policy.head.outputs
    ours, theirs = set(old.classes), set(new.classes)
    if bool(ours) != bool(theirs) or (ours - theirs and theirs - ours):
        raise RulecError(f"{_other_classes(new, old)}; train it on the table's outcomes")
    if ours:
        order = new.classes + old.classes if policy.is_ensemble else old.classes + new.classes
        policy = with_classes(policy, tuple(dict.fromkeys(order)))
    positive = new.positive if old.positive is None else old.positive
    old = with_adverse(old, positive)
    if new.positive is None:
        new = with_adverse(new, positive)
    if new.positive not in (None, positive) and (new.cutoff is not None or new.directions):
        raise RulecError(
            f"has another positive class than the table; train with --positive {positive}"
        )
    free = {each.name for each in policy.inputs if each.categories is None} - set(new.directions)
    output = replace(
        policy.head.outputs[0],
        name=old.name,
        positive=positive,
        increasing=(*new.increasing, *(name for name in old.increasing if name in free)),
        decreasing=(*new.decreasing, *(name for name in old.decreasing if name in free)),
    )
    return replace(policy, head=replace(policy.head, outputs=(output,)))
