"""A rule table for rule engines, as one DMN 1.3 decision table."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple
from xml.sax.saxutils import escape

from rulec.artifact import Files
from rulec.errors import RulecError
from rulec.formats.names import Names
from rulec.formats.notation import label, quoted, word
from rulec.formats.rules.document import Document
from rulec.ir import Policy, Rule
from rulec.ir.offsets import linear_part
from rulec.layouts.results import result_columns
from rulec.render import render
from rulec.targets.rules import Listing, feel
from rulec.targets.rules.figures import Figures, ViewOptions, count_rules
from rulec.targets.target import Job, Target

_MAX_ROWS = 4096
"""For one rule."""


class Column(NamedTuple):
    name: str
    kind: str
    description: str


class Row(NamedTuple):
    description: str
    tests: Sequence[str]
    results: Sequence[str]


def _emit(job: Job, options: ViewOptions) -> Files:
    if job.document.policy.is_ensemble if job.document else not job.model.single_tree:
        cause = linear_part(job.model) if job.model.linear_inputs else "an ensemble"
        raise RulecError(f"a decision table has no form for {cause}; choose another target")
    listing = Listing(job, options)
    document, figures = listing.document, count_rules(listing, options)
    policy, inputs = document.policy, _inputs(document)
    tested = _tested(policy)
    (decision,) = feel.names([job.name], "model")
    origin = f"Written by rulec from the model {job.fingerprint}."
    text = render(
        "rules/table.dmn.j2",
        name=job.name,
        description=_sentences(origin, *figures.notes),
        preface=document.statements[0].remark,
        decision=Names(each.name for each in inputs).claim(decision),
        hit_policy="FIRST" if any(policy.ranks) else "UNIQUE",
        inputs=inputs,
        tested=tested,
        outputs=_outputs(document),
        rows=list(_rows(document, tested, figures)),
        xml=escape,
    )
    return listing.files("dmn", text)


def _tested(policy: Policy) -> list[int]:
    """The inputs that need a column. A table without conditions still gets one, for editors."""
    features = policy.head.features
    tested = {at for rule in policy.rules for at in rule.box}
    if derived := [word(policy.inputs[at].name) for at in sorted(tested) if at >= len(features)]:
        raise RulecError(
            f"derived inputs ({', '.join(derived)}) would not be exact, since FEEL's arithmetic "
            "is decimal; make them plain inputs, or choose another target"
        )
    return sorted(tested | {at for at, each in enumerate(features) if each.is_guarded}) or [0]


def _inputs(document: Document) -> list[Column]:
    features, columns = document.policy.head.features, []
    for name, each in zip(feel.names([f.name for f in features], "input"), features, strict=True):
        own = "" if name == each.name else f"The model's input {quoted(each.name)}."
        remark = document.named["input", each.name].remark
        columns.append(Column(name, feel.type_of(each.categories), _sentences(own, remark)))
    return columns


def _outputs(document: Document) -> list[Column]:
    model = document.model()
    layout = result_columns(model)
    wanted = [*layout["predictions"], *layout["probabilities"], *layout["rules"]]
    meanings = [
        (feel.type_of(each.classes), _remarked(document, each.name)) for each in model.outputs
    ]
    meanings += [
        ("number", f"The probability that {word(output.name)} is {label(each)}.")
        for output in model.outputs
        if output.probabilities
        for each in output.classes
    ]
    meanings.append(("string", "The rule that decided."))
    names = feel.names(wanted, "output")
    return [Column(name, *meaning) for name, meaning in zip(names, meanings, strict=True)]


def _remarked(document: Document, output: str) -> str:
    remark = document.named["output", output].remark
    return _sentences(f"The model's output {quoted(output)}.", remark)


def _rows(document: Document, tested: Sequence[int], figures: Figures) -> Iterator[Row]:
    """Each rule also tests the guarded inputs, so that none matches a row without an answer."""
    policy = document.policy
    free = {at: feel.cells(policy.inputs[at], policy.inputs[at].domain) for at in tested}
    for rule in policy.rules:
        cells = [
            feel.cells(policy.inputs[at], rule.box[at]) if at in rule.box else free[at]
            for at in tested
        ]
        if (count := math.prod(map(len, cells))) > _MAX_ROWS:
            raise RulecError(
                f"rule {word(rule.id)} needs {count:,} rows, one for each way to combine its "
                f"alternatives, and the limit is {_MAX_ROWS:,}; choose another target"
            )
        description, results = _annotation(document, rule, figures), _results(policy, rule)
        yield from (Row(description, tests, results) for tests in product(*cells))


def _results(policy: Policy, rule: Rule) -> list[str]:
    predictions = [
        feel.literal(each.classes[int(value)], feel.type_of(each.classes))
        if each.classes
        else feel.number(value)
        for each, value in zip(policy.head.outputs, rule.outcome.values, strict=True)
    ]
    chances = [feel.number(each) for output in rule.outcome.probabilities for each in output]
    return [*predictions, *chances, feel.string(rule.id)]


def _annotation(document: Document, rule: Rule, figures: Figures) -> str:
    """It goes in the rule's description, since pyDMNrules fails on a named annotation column."""
    counts = ", ".join(
        f"{heading} {cells[rule.id]}"
        for heading, cells in figures.columns.items()
        if rule.id in cells
    )
    return _sentences(document.statement(rule).remark, f"({counts})" if counts else "")


def _sentences(*parts: str) -> str:
    """One line, without the characters that XML cannot hold."""
    line = " ".join(filter(None, parts))
    return "".join(char if char.isprintable() else quoted(char)[1:-1] for char in line)


TARGET = Target(ViewOptions, _emit)
