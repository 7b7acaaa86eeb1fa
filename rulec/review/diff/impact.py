"""What a change does to the rows of a table."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate.answers import positions
from rulec.evaluate.tallies import Tally, Truth, label_key
from rulec.formats.notation import label as spell
from rulec.ir import Output
from rulec.review.diff.answers import kinds, outcomes
from rulec.review.diff.change import Impact, Kind
from rulec.review.diff.side import Side
from rulec.review.steps import off_step

NO_ANSWER = "no answer"


def measure_impact(
    old: Side, new: Side, frames: tuple[pd.DataFrame, pd.DataFrame], label: Any, positive: Any
) -> tuple[Impact, dict[tuple[str, str], Tally]]:
    """With the rows that change, counted by old and new rule."""
    if not len(frames[1]):
        raise RulecError("the data has no rows")
    before, after = old.answers(frames[0]), new.answers(frames[1])
    changes = kinds(old.model, before, new.model, after)
    was, now = outcomes(old.model, before), outcomes(new.model, after)
    places = np.flatnonzero(pd.notna(changes))
    columns = {"change": changes, "old": _joined(was), "new": _joined(now)}
    rules = {"old_rule": before.rules, "new_rule": after.rules}
    columns |= {name: ids for name, ids in rules.items() if ids is not None}
    score_only = int((changes == Kind.SCORE.value).sum())
    impact = Impact(
        rows=len(changes),
        changed=len(places) - score_only,
        score_only=score_only,
        changes=pd.DataFrame(columns, frames[1].index, dtype=object).iloc[places],
        places=places,
    )

    first, second = old.model.outputs[0], new.model.outputs[0]
    classes = tuple(dict.fromkeys(second.classes + first.classes))
    adverse = first.positive if second.positive is None else second.positive
    output = replace(second, classes=classes, positive=adverse)
    truth = _in_old_words(old, output, frames[1], label, positive) or Truth(
        output, frames[1], label, positive
    )
    if first.classes and second.classes:
        truth.assume_rarest(positions(was[before.valid, 0], classes))
        impact = _with_swaps(impact, truth, was[:, 0], now[:, 0])
    elif not classes and (both := before.valid & after.valid).any():
        shifts = (after.predictions[:, 0] - before.predictions[:, 0])[both]
        impact = replace(
            impact, shift=(float(shifts.mean()), float(shifts[np.abs(shifts).argmax()]))
        )

    notes = [*truth.notes, *off_step(old.model, frames[0]), *off_step(new.model, frames[1])]
    if neither := int((~before.valid & ~after.valid).sum()):
        notes.append(f"Neither model has an answer for {neither:,} of the rows.")
    by_rules = {}
    if before.rules is not None and after.rules is not None:
        by_rules = truth.tallies(
            np.where(pd.notna(changes), before.rules, np.array(None)), after.rules
        )
    if not classes:  # The mean of a regressor's labels is no bad rate.
        by_rules = {ids: Tally(each.rows) for ids, each in by_rules.items()}
    return replace(impact, notes=tuple(dict.fromkeys(notes)), unanswered=neither), by_rules


def _in_old_words(
    old: Side, output: Output, frame: pd.DataFrame, label: Any, positive: Any
) -> Truth | None:
    """The labels, if the classes were renamed and the data still has the old names."""
    own, renamed = old.declared.outputs[0], old.original.outputs[0]
    if own.classes == renamed.classes or renamed.positive is None:
        return None
    bad = own.classes[renamed.classes.index(renamed.positive)]
    if positive is None or label_key(positive) in map(label_key, (bad, renamed.positive)):
        with suppress(RulecError):
            if Truth(replace(own, name=output.name, positive=bad), frame, label).is_labelled:
                return Truth(output, frame, label, bad)
    return None


def _joined(table: NDArray[np.object_]) -> NDArray[np.object_]:
    """One column for several outputs."""
    if table.shape[1] == 1:
        return table[:, 0]
    return np.array([None if None in row else "; ".join(map(str, row)) for row in table.tolist()])


def _with_swaps(
    impact: Impact, truth: Truth, was: NDArray[np.object_], now: NDArray[np.object_]
) -> Impact:
    names = {each: spell(each) for each in truth.output.classes} | {None: NO_ANSWER}
    before, after = (np.array([names[each] for each in side], object) for side in (was, now))
    moves = truth.tallies(np.where(before != after, before, np.array(None)), after)
    impact = replace(impact, moves=dict(sorted(moves.items(), key=lambda move: -move[1].rows)))
    if truth.adverse is None:
        return impact
    old, new = ((side != names[truth.adverse]) & (side != NO_ANSWER) for side in (before, after))
    return replace(
        impact,
        adverse=truth.adverse,
        two_sided=len(truth.output.classes) == 2,
        approved=(truth.tally(old), truth.tally(new)),
        swap_in=truth.tally(new & ~old),
        swap_out=truth.tally(old & ~new),
    )
