"""Everything that a report says of a model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rulec.audit.audited import Audited, Identity
from rulec.audit.drift import Drift, measure_drift
from rulec.audit.holdout import rows_to_judge
from rulec.audit.importance import Importances, Retrain, weigh_inputs
from rulec.audit.outline import Outline
from rulec.audit.quality import Classification, Regression, judge
from rulec.audit.sections.evidence import Evidence
from rulec.audit.sections.overview import Overview
from rulec.audit.sections.structure import Structure
from rulec.evaluate.tallies import Tally
from rulec.formats.words import Brief, counted
from rulec.ir import Candidate, Label, Leaf
from rulec.pages.blocks import Page
from rulec.pages.presented import Presented
from rulec.passes.flatten import Floats
from rulec.passes.paths import branches
from rulec.review.lint import Findings, check

_THIN_RULE = 20


class RuleRow(NamedTuple):
    id: str
    conditions: list[str]
    outcome: Label
    rows: int
    coverage: float
    rate: float | None
    """Its bad rate, or the mean of its true values."""


class Contest(NamedTuple):
    depth: int
    rows: int
    split: str
    candidates: tuple[Candidate, ...]
    """The winner first."""


@dataclass(frozen=True, repr=False)
class Handbook(Presented):
    model: Identity
    rows: int
    judged_on: str
    """`held-out` or `training` rows, if the data is what the model was trained on; else `given`."""
    quality: Classification | Regression | None
    rules: list[RuleRow]
    importance: Importances
    splits: list[Contest]
    drift: Drift | None
    lint: Findings
    notes: list[str]
    outline: Outline = field(repr=False)

    def page(self) -> Page:
        overview, structure, evidence = Overview(self), Structure(self), Evidence(self)
        blocks = [
            *overview.summary(),
            *overview.quality(),
            structure.drawing(),
            *structure.rules(),
            *structure.inputs(),
            *evidence.importance(),
            *evidence.splits(),
            *evidence.drift(),
            *evidence.lint(),
            *structure.appendix(),
        ]
        basis = (
            f"Fingerprint {self.model.fingerprint}. Figures are from {counted(self.rows, 'row')}."
        )
        return Page(f"Model report: {self.model.name}", basis, blocks, str(self.model))


def write_handbook(
    audited: Audited,
    costs: Mapping[Any, float | str] | None,
    retrain: Retrain | None,
    population: Floats | None,
) -> Handbook:
    judged_on, where = rows_to_judge(audited, outline := Outline(audited))
    importance = weigh_inputs(audited, outline, where, retrain)
    notes = [*audited.notes, *importance.notes]
    if refused := int((~audited.answers.valid).sum()):
        notes.append(
            f"The model has no answer for {counted(refused, 'row')}, which no figure counts."
        )
    adverse = audited.truth.adverse if audited.positive is None else audited.positive
    positive = adverse if audited.truth.is_labelled or audited.positive is not None else None
    name = audited.identity.name
    return Handbook(
        model=audited.identity,
        rows=len(audited.rows),
        judged_on=judged_on,
        quality=judge(audited, where, costs),
        rules=list(_rules(audited)),
        importance=importance,
        splits=sorted(_contests(outline), key=lambda each: (each.depth, -each.rows)),
        drift=measure_drift(outline, where, population),
        lint=check(
            audited.subject, name, audited.frame, audited.label, positive, (), {}, _THIN_RULE
        ),
        notes=notes,
        outline=outline,
    )


def _rules(audited: Audited) -> Iterator[RuleRow]:
    if (ids := audited.answers.rules) is None:
        return
    tallies, total = audited.rated.tallies(ids), max(int(audited.answers.valid.sum()), 1)
    for rule in audited.rules.values():
        tally, conditions = (
            tallies.get(rule.id, Tally()),
            audited.conditions(rule.box),
        )
        outcome = audited.outcome(rule.outcome.values[0])
        lines = conditions or ["otherwise" if rule.otherwise else "always"]
        yield RuleRow(rule.id, lines, outcome, tally.rows, tally.rows / total, tally.mean)


def _contests(outline: Outline) -> Iterator[Contest]:
    inputs = outline.audited.model.inputs
    for at, node in enumerate(outline.tree.nodes):
        if not isinstance(node, Leaf) and node.stats and node.stats.candidates:
            feature = inputs[node.input]
            (_, region), *others = branches(node, feature)
            title = outline.audited.glossary.title(feature.name)
            text = Brief().condition(title, feature, region)
            split = text if len(others) < 2 else f"{title}, in {len(others) + 1} branches"
            yield Contest(
                int(outline.nodes.depth[at]) + 1, node.stats.rows, split, node.stats.candidates
            )
