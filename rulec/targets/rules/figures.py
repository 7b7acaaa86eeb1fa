"""Each rule's coverage and bad rate, which the views show and the source does not."""

from typing import Any, NamedTuple

from rulec.evaluate import Evaluator
from rulec.evaluate.rows import as_frame, encode
from rulec.evaluate.tallies import Tally, Truth, training_tallies
from rulec.passes.assemble import MODEL_RULE
from rulec.passes.simplify import name_rules
from rulec.targets.rules import Listing, RulesOptions


class ViewOptions(RulesOptions):
    data: Any = None
    """Rows to count, in place of those that training saw."""
    label: Any = None
    positive: str | bool | int | float | None = None


class Figures(NamedTuple):
    columns: dict[str, dict[str, str]]
    """By heading, each rule's cell by its id."""
    notes: list[str]
    """What was counted."""


def count_rules(listing: Listing, options: ViewOptions) -> Figures:
    policy = listing.document.policy
    if not policy.rules:
        return Figures({}, [])
    if options.data is None:
        tallies = training_tallies(name_rules(listing.job.model)) if listing.keeps_ids else {}
        total = sum(each.rows for each in tallies.values())
        notes = [f"Counted on the {total:,} training rows."]
    else:
        frame, model = as_frame(options.data), listing.document.model()
        truth = Truth(model.outputs[0], frame, options.label, options.positive)
        answers = Evaluator(model).answers(encode(frame, model.features, model.unused_features))
        assert answers.rules is not None
        tallies, total = truth.tallies(answers.rules), len(frame)
        notes = [f"Counted on {total:,} rows.", *truth.notes]
        if refused := int((~answers.valid).sum()):
            notes.append(f"{refused:,} of them have no answer.")
    if not total:
        return Figures({}, [])
    ids = [*(rule.id for rule in policy.rules), *([MODEL_RULE] if policy.is_ensemble else [])]
    counted = {each: tallies.get(each, Tally()) for each in ids}
    columns = {
        "rows": {each: str(tally.rows) for each, tally in counted.items()},
        "coverage": {each: f"{tally.rows / total:.1%}" for each, tally in counted.items()},
    }
    heading, form = ("bad rate", ".1%") if policy.head.is_classifier else ("mean", ".4g")
    means = {each: format(t.mean, form) for each, t in counted.items() if t.mean is not None}
    return Figures(columns | ({heading: means} if means else {}), notes)
