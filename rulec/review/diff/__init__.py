"""What changes between two models, and for whom."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rulec.deferred import pd
from rulec.formats.glossary import Glossary
from rulec.formats.notation import label as spell
from rulec.review.classes import in_words_of
from rulec.review.diff.change import Change, Findings, Kind, Verdict
from rulec.review.diff.ensembles import compare_ensembles
from rulec.review.diff.impact import measure_impact
from rulec.review.diff.reasons import compare_reasons
from rulec.review.diff.side import Side
from rulec.review.diff.space import Space
from rulec.review.diff.tables import compare_tables

__all__ = ["Change", "Side", "compare"]


def compare(
    old: Side,
    new: Side,
    frames: tuple[pd.DataFrame, pd.DataFrame] | None,
    label: Any,
    positive: Any,
    types: Mapping[str, str],
    limit: int,
    glossary: Glossary,
) -> Change:
    """`frames` holds the same rows twice, as each model reads them."""
    if renamed := in_words_of(old.original, new.original, positive):
        old = old.with_output(renamed)
    space = Space(old, new, types)
    impact, tallies = measure_impact(old, new, frames, label, positive) if frames else (None, {})
    if not space.is_comparable:
        return Change(Verdict.DIFFERENT, space.changes, impact=impact)
    if old.policy and new.policy:
        found = compare_tables(space, old.policy, new.policy, tallies, limit)
    else:
        found = compare_ensembles(space, old, new, limit)
    agree = found.is_proof and not found.regions
    reasons = compare_reasons(space, (old, new), frames, glossary, positive, answers_agree=agree)

    if (
        any(each.alters_answers for each in space.changes)
        or any(region.example is not None for region in found.regions)
        or (impact and len(impact.changes))
        or renamed
        or reasons.changes
        or reasons.rows
    ):
        verdict = Verdict.DIFFERENT
    else:
        verdict = Verdict.EQUIVALENT if agree and reasons.is_proof else Verdict.UNDECIDED
    seen = None
    if frames and impact and not found.is_proof:
        answered = impact.changes["change"].to_numpy() != Kind.ANSWER.value
        seen = space.shared_columns(*frames).iloc[impact.places[answered][:limit]]
    return Change(
        verdict,
        space.changes,
        found.regions,
        found.unlisted,
        impact and replace(impact, reasons=reasons.rows),
        (*found.notes, *reasons.notes, *_notes(old, new, space, found)),
        columns=tuple(each.name for each in space.head.features),
        changed_data=seen,
        reasons=reasons.changes,
        is_complete=found.is_complete or found.is_proof,
        is_renamed=renamed is not None,
        is_typed=any(each.decimals is not None for each in space.inputs),
        private=space.private,
    )


def _notes(old: Side, new: Side, space: Space, found: Findings) -> Iterator[str]:
    was, now = old.declared.outputs[0].classes, old.original.outputs[0].classes
    if was != now:
        pairs = ", ".join(f"{spell(a)} as {spell(b)}" for a, b in zip(was, now, strict=True))
        yield f"The old classes are compared under their new names: {pairs}."
    typed = {e.name for e in (*old.model.features, *new.model.features) if e.decimals is not None}
    if found.regions and typed - {e.name for e in space.inputs if e.decimals is not None}:
        yield "A type that only one model declares is not assumed; --type sets it for both."
