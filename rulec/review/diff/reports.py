"""A change as text, as Markdown for a pull request, and as JSON."""

import json
import math
from typing import Any, NamedTuple

from rulec.errors import unknown
from rulec.evaluate.tallies import Tally
from rulec.formats.markdown import cell, code, prose
from rulec.formats.notation import label, word
from rulec.formats.words import counted, listed, percent
from rulec.ir import Label
from rulec.render import render
from rulec.review.diff.change import Change, Impact, Kind, Region, Said, Verdict
from rulec.review.examples import Example, spell_example, withheld

_TEMPLATES = {"text": "review/change.txt.j2", "markdown": "review/change.md.j2"}
_SHOWN_RULES, _SHOWN_MOVES, _SHOWN_INPUTS = 5, 12, 30


class Entry(NamedTuple):
    """A region in words."""

    move: str
    rules: str
    rows: str
    conditions: str
    unless: str
    example: str


class Section(NamedTuple):
    kind: str
    title: str
    entries: list[Entry]
    rest: str


def write_report(change: Change, format: str, limit: int) -> str:
    if format == "json":
        return json.dumps(_plain(_document(change)), ensure_ascii=False, indent=2) + "\n"
    if format not in _TEMPLATES:
        raise unknown("format", format, [*_TEMPLATES, "json"])
    impact = change.impact
    inputs = [f"{word(each.name)} {each.change}" for each in change.inputs]
    sections = [
        _section(change, Kind.OUTCOME, limit),
        _reasons(change, limit),
        _section(change, Kind.SCORE, limit),
    ]
    return render(
        _TEMPLATES[format],
        verdict=change.verdict.capitalize(),
        summary=_summary(change),
        rates=_rates(impact) if impact else [],
        swaps=_swaps(impact) if impact else [],
        inputs=inputs[:_SHOWN_INPUTS],
        more_inputs=max(len(inputs) - _SHOWN_INPUTS, 0),
        sections=list(filter(None, sections)),
        notes=[*change.notes, *(impact.notes if impact else ())],
        code=code,
        prose=prose,
        cell=cell,
    ).decode()


def _summary(change: Change) -> str:
    """It claims no more than was proved, or counted."""
    scope = "every input of the declared types" if change.is_typed else "every input"
    if change.verdict is Verdict.EQUIVALENT:
        declared = ", but the declarations differ" if change.inputs else ""
        return f"the outputs are the same for {scope}{declared}."
    found = {region.kind for region in change.regions if region.example is not None}
    if change.impact:
        return _counted_summary(change, change.impact, found)
    if change.verdict is Verdict.UNDECIDED:
        return "no input was found that they answer differently, and there is no proof."
    if Kind.OUTCOME in found:
        return "the outcome changes for some inputs."
    changes = {
        "scores change": Kind.SCORE in found,
        "the reasons for a decline change": bool(change.reasons),
        "the classes have other names": change.is_renamed,
        "they do not accept the same inputs": any(each.alters_answers for each in change.inputs),
    }
    told = listed(
        [text for text, holds in changes.items() if holds] or ["the inputs differ in kind"]
    )
    if not change.is_complete or any(each.kind is Kind.OUTCOME for each in change.regions):
        return f"{told}, and outcomes may change."
    return f"only {told}." if told == "scores change" else f"{told}."


def _counted_summary(change: Change, impact: Impact, found: set[Kind]) -> str:
    rows = f"the outcome changes for {impact.changed:,} of {counted(impact.rows, 'row')}"
    rows += f" ({percent(impact.share)})" if impact.changed else ""
    rows += f", and only the score for {impact.score_only:,}" if impact.score_only else ""
    if Kind.OUTCOME in found and not impact.changed:
        rows += ", but it does change for other inputs"
    if change.verdict is Verdict.UNDECIDED:
        rows += ", and there is no proof for other inputs"
    if impact.reasons or change.reasons:
        rows += f". The reasons for a decline change for {counted(impact.reasons, 'row')}"
        rows += "" if impact.reasons else ", but they do for other inputs"
    return f"{rows}."


def _rates(impact: Impact) -> list[tuple[str, str, str]]:
    """Each figure's name, and its value before and after."""
    if not (impact.approved and impact.approval_rates) or impact.adverse is None:
        return []
    title = "approval rate" if impact.two_sided else f"share not {label(impact.adverse)}"
    found = [(title, percent(impact.approval_rates[0]), percent(impact.approval_rates[1]))]
    if any(each.labelled for each in impact.approved):
        before, after = (
            "-" if each.mean is None else percent(each.mean) for each in impact.approved
        )
        found.append(("bad rate of those", before, after))
    return found


def _swaps(impact: Impact) -> list[tuple[str, str]]:
    if impact.shift and impact.changed:
        return [("mean change", f"{impact.shift[0]:+.4g}"), ("largest", f"{impact.shift[1]:+.4g}")]
    found = []
    if impact.swap_in and impact.swap_out and impact.changed and impact.two_sided:
        found = [("swap-in", impact.swap_in), ("swap-out", impact.swap_out)]
    if sum(each.rows for _, each in found) != impact.changed or not impact.two_sided:
        found += [(" -> ".join(move), each) for move, each in impact.moves.items()][:_SHOWN_MOVES]
    return [(name, _tally(each, interval=True)) for name, each in found]


def _tally(tally: Tally, *, interval: bool = False) -> str:
    rows = counted(tally.rows, "row")
    if tally.mean is None:
        return rows
    among = f" of the {tally.labelled:,} with a label" if tally.labelled < tally.rows else ""
    span = " (95% interval {:.0%} to {:.0%})".format(*tally.interval) * interval
    return f"{rows}, {percent(tally.mean)} bad{among}{span}"


def _section(change: Change, kind: Kind, limit: int) -> Section | None:
    if not (regions := [each for each in change.regions if each.kind is kind]):
        return None
    what = "The outcome changes" if kind is Kind.OUTCOME else "Only the score changes"
    entries = [_entry(each, change) for each in regions[:limit]]
    if regions[0].conditions is None:
        return Section(kind, f"{what} for inputs such as these", entries[:3], "")
    more = "more than " if kind in change.unlisted else ""
    left = len(regions) - limit
    rest = "and more" if more else f"and {left:,} more" if left > 0 else ""
    return Section(kind, f"{what} in {more}{counted(len(regions), 'region')}", entries, rest)


def _reasons(change: Change, limit: int) -> Section | None:
    def codes(own: tuple[str, ...]) -> str:
        return ", ".join(map(word, own)) or "(its inputs)"

    entries = [
        Entry(f"{codes(old)} -> {codes(new)}", "", "", "", "", _example(telling, change))
        for old, new, _, telling in change.reasons[:limit]
    ]
    title = "The reasons for a decline change for inputs such as these"
    rest = "and more" if len(change.reasons) > limit else ""
    return Section("reasons", title, entries, rest) if entries else None


def _example(example: Example, change: Change) -> str:
    return spell_example(withheld(example, change.private)) or "any row"


def _entry(region: Region, change: Change) -> Entry:
    impact, (old, new) = change.impact, region.rules or ("", "")
    unless = [*map(word, region.unless[:_SHOWN_RULES])]
    if (left := len(region.unless) - _SHOWN_RULES) > 0:
        unless.append(f"{left:,} more")
    return Entry(
        move=_move(region.old, region.new, impact.adverse if impact else None),
        rules=" -> ".join(map(word, dict.fromkeys((old, new)))) if region.rules else "",
        rows=_tally(region.tally or Tally()) if impact and region.rules else "",
        conditions=region.conditions or "",
        unless=" or ".join(unless),
        example="" if region.example is None else _example(region.telling, change),
    )


def _move(old: Said, new: Said, adverse: Label | None) -> str:
    was, now = ("; ".join(map(label, each.outcome)) for each in (old, new))
    if old.outcome != new.outcome:
        return f"{was} -> {now}"
    for before, after in zip(
        map(dict, old.probabilities), map(dict, new.probabilities), strict=True
    ):
        if before != after and not (before and after):
            return f"{was}, {'now with' if after else 'now without'} probabilities"
        if moved := [each for each in before | after if before.get(each) != after.get(each)]:
            shown = (
                adverse
                if adverse in moved
                else min(moved, key=lambda c: (c not in old.outcome, str(c)))
            )
            return f"{was}, p({label(shown)}) {_apart(before.get(shown, 0), after.get(shown, 0))}"
    pairs = (each for each in zip(old.scores, new.scores, strict=False) if each[0] != each[1])
    pair = next(pairs, None)
    return f"{was}, score {_apart(*pair)}" if pair else f"{was}, with other raw scores"


def _apart(one: float, other: float) -> str:
    """With as many digits as it takes to tell them apart."""
    digits = next(n for n in range(3, 18) if f"{one:.{n}g}" != f"{other:.{n}g}" or n == 17)
    return f"{one:.{digits}g} -> {other:.{digits}g}"


def _document(change: Change) -> dict[str, Any]:
    impact = change.impact
    return {
        "verdict": change.verdict,
        "equivalent": change.equivalent,
        "inputs": [each._asdict() for each in change.inputs],
        "data": impact
        and {
            "rows": impact.rows,
            "changed": impact.changed,
            "share": impact.share,
            "score_only": impact.score_only,
            "reasons": impact.reasons,
            "adverse": impact.adverse,
            "approval_rates": impact.approval_rates,
            "approved": impact.approved,
            "swap_in": impact.swap_in,
            "swap_out": impact.swap_out,
            "moves": [{"old": a, "new": b, "data": each} for (a, b), each in impact.moves.items()],
            "shift": impact.shift and dict(zip(("mean", "largest"), impact.shift, strict=True)),
        },
        "regions": [
            {
                "kind": each.kind,
                "old": _answer(each.old, each.rules and each.rules[0]),
                "new": _answer(each.new, each.rules and each.rules[1]),
                "conditions": each.conditions,
                "unless": each.unless,
                "example": each.example and withheld(each.example, change.private),
                "data": (each.tally or Tally()) if impact and each.rules else None,
            }
            for each in change.regions
        ],
        "reasons": [
            {"old": each.old, "new": each.new, "example": withheld(each.example, change.private)}
            for each in change.reasons
        ],
        "unlisted": sorted(change.unlisted),
        "notes": [*change.notes, *(impact.notes if impact else ())],
    }


def _answer(said: Said, rule: str | None) -> dict[str, Any]:
    chances = [dict(sorted(each, key=str)) for each in said.probabilities]
    several = len(said.outcome) > 1
    return {
        "rule": rule,
        "outcome": said.outcome if several else said.outcome[0],
        "probabilities": chances if several else chances[0],
        "scores": said.scores,
    }


def _plain(value: Any) -> Any:
    """JSON has no infinity, so that becomes text."""
    match value:
        case Tally(rows, labelled, bad):
            return {"rows": rows, "labelled": labelled, "bad": int(bad), "bad_rate": value.mean}
        case dict():
            return {key: _plain(each) for key, each in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
