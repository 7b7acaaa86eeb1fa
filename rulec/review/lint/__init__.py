"""What is amiss in a rule table or a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rulec.deferred import pd
from rulec.evaluate.tallies import Truth
from rulec.formats.notation import word
from rulec.passes.boxes import TooIntricateError
from rulec.review.lint import structure
from rulec.review.lint.directions import directions
from rulec.review.lint.evidence import Evidence
from rulec.review.lint.findings import Check, Finding, Findings, unchecked
from rulec.review.lint.monotone import breaches
from rulec.review.lint.prohibited import prohibited
from rulec.review.lint.subject import Subject
from rulec.review.steps import off_step

__all__ = ["Findings", "Subject", "check"]

_MOST = 20
"""Findings of one check, at one level."""

_Results = Iterable[Finding | str]
"""The findings of a check, and its notes."""


def check(
    subject: Subject,
    name: str,
    frame: pd.DataFrame | None,
    label: Any,
    positive: Any,
    prohibit: Sequence[str],
    monotone: Mapping[str, str],
    min_rows: int,
) -> Findings:
    head = subject.head
    truth = Truth(head.outputs[0], frame, label, positive)
    checks: list[tuple[str, _Results]] = [
        ("overlaps", structure.overlaps(subject)),
        ("gaps", structure.gaps(subject)),
        ("hidden rules", structure.hidden(subject)),
        ("prohibited inputs", prohibited(subject, prohibit)),
        ("near cuts", structure.near_cuts(subject)),
    ]
    for each in dict.fromkeys(directions(head, monotone, truth.adverse)):
        title = f"the direction of {word(head.inputs[each.input].name)}"
        checks.append((title, breaches(subject, each)))
    if frame is not None:
        checks += _on_rows(subject, frame, truth, min_rows, label is not None)

    results = [*truth.notes, *(each for title, found in checks for each in _run(title, found))]
    if monotone and positive is None and head.is_classifier and head.outputs[0].positive is None:
        bad = "1" if truth.adverse is None else truth.adverse
        results.append(f"--monotone speaks of the risk of {bad}; --positive names another class.")
    if monotone and len(head.outputs) > 1:
        results.append(f"--monotone speaks of the first output, {word(head.outputs[0].name)}.")
    findings = sorted((e for e in results if isinstance(e, Finding)), key=lambda e: not e.is_error)
    notes = dict.fromkeys(each for each in results if isinstance(each, str))
    return Findings(name, tuple(findings), tuple(notes))


def _run(title: str, results: _Results) -> Iterator[Finding | str]:
    """Warnings never crowd out an error, and a search that gives up is a finding."""
    errors = warnings = 0
    try:
        for each in results:
            if isinstance(each, Finding):
                errors, warnings = errors + each.is_error, warnings + (not each.is_error)
                if (errors if each.is_error else warnings) > _MOST:
                    yield f"Only the first {_MOST} findings of {each.check} are listed."
                    if each.is_error:
                        return
                    continue
            yield each
    except TooIntricateError:
        yield unchecked(f"the check of {title} gave up: the rules cut across each other too much")


def _on_rows(
    subject: Subject, frame: pd.DataFrame, truth: Truth, min_rows: int, has_label: bool
) -> Iterator[tuple[str, _Results]]:
    def skipped(message: str) -> tuple[str, _Results]:
        return "the rows", [unchecked(message, is_error=False)]

    if not subject.model:
        yield skipped("the rows were not checked, because the table has a gap or an overlap")
        return
    yield "types", (Finding(Check.TYPE, each, False) for each in off_step(subject.model, frame))
    if not subject.is_table:
        yield skipped("thin and contradicted rules are looked for only in a single tree or table")
        return
    evidence = Evidence(subject, frame, truth, min_rows)
    yield "thin rules", evidence.thin()
    yield "contradicted rules", evidence.contradicted()
    if truth.is_labelled and len(subject.head.outputs) > 1:
        yield skipped("only the first output was compared with the labels")
    elif not truth.is_labelled and (has_label or truth.has_unread_labels):
        yield skipped("no row has a label that can be used, so no rule was compared with them")
    elif not truth.is_labelled:
        yield "the rows", ["The rows have no labels, so none can contradict a rule; see --label."]
