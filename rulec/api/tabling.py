"""`rulec.table`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulec.api.loading import LoadedModel, load
from rulec.errors import located
from rulec.evaluate.predictor import Predictor
from rulec.evaluate.rows import Table
from rulec.formats.rules.document import Document
from rulec.formats.rules.reader import read_document
from rulec.guard import Origin
from rulec.ir import Policy
from rulec.layouts.listing import list_rules
from rulec.passes import shorten
from rulec.passes.assemble import Assembly
from rulec.passes.declared import cuts_of, declare, lies_on_step, move_cuts, mover
from rulec.review.ids import keep_ids
from rulec.review.succession import succeed
from rulec.targets.rules.text import write_policy


def table(
    model: Any,
    *,
    previous: Any = None,
    data: Table = None,
    types: Mapping[str, str] | None = None,
    outcomes_only: bool = False,
    first_match: bool = False,
    positive: Any = None,
) -> LoadedModel:
    """The model as a simplified rule table, to save and edit.

    With `previous`, it takes the place of that table's model, whose knock-outs, comments,
    declarations and ids are kept; `data` then helps to tell which rule is which. `types` declares
    inputs to be `integer` or `decimal(N)`. `positive` is the model's adverse class, for a
    table that has other words for the classes.
    """
    loaded = load(model, data=data)
    policy = loaded.document.policy if loaded.document else list_rules(loaded.public_ir)
    earlier = None if previous is None else as_table(load(previous))
    if earlier and earlier.document:
        with located("the new model"):
            policy = succeed(earlier.document, policy, positive)
        before = earlier.document.policy
        outcomes_only |= earlier.ir.is_classifier and not earlier.ir.probabilities
        first_match |= before.tables[-1].first_match
    kept = earlier.document if earlier else loaded.document
    policy = _declared(policy, types or {}, kept)
    policy = shorten.outcomes_only(policy) if outcomes_only else policy
    policy = shorten.simplified(policy, first_match=first_match)
    if earlier and earlier.document and not policy.is_ensemble:
        with located("the new model"):
            policy = keep_ids(earlier.document, policy, _shared(earlier, policy, data))
    origin = loaded.origin.joined(earlier.origin) if earlier else loaded.origin
    return from_policy(policy, kept, (earlier or loaded).name, origin)


def from_policy(
    policy: Policy, earlier: Document | None, name: str, origin: Origin | None = None
) -> LoadedModel:
    """Reading the text back makes the model the one that is saved."""
    with located("the new table"):
        document = read_document(write_policy(policy, earlier))
        return LoadedModel(document.model(), None, name, document, origin)


def as_table(model: LoadedModel) -> LoadedModel:
    return model if model.document else from_policy(list_rules(model.ir), None, model.name)


def _declared(policy: Policy, types: Mapping[str, str], earlier: Document | None) -> Policy:
    """Move the cuts of declared inputs to short numbers, or to where `earlier` has them."""
    features = declare(policy.head.features, types)
    written = [rule.box for each in earlier.policy.tables for rule in each.rules] if earlier else []
    was = {each.name: at for at, each in enumerate(earlier.policy.inputs)} if earlier else {}
    moves = {}
    for index, feature in enumerate(features):
        if (decimals := feature.decimals) is not None:
            cuts = [
                c for c in cuts_of(written, was.get(feature.name, -1)) if lies_on_step(c, decimals)
            ]
            moves[index] = mover(cuts, decimals)
    head = replace(policy.head, features=features)
    return move_cuts(replace(policy, head=head), moves)


def _shared(earlier: LoadedModel, policy: Policy, data: Table) -> Counter[tuple[str, str]]:
    """Rows by old and new rule, leaving out those that a knock-out takes."""
    if data is None or earlier.document is None or earlier.document.policy.is_ensemble:
        return Counter()
    models = earlier, Predictor(Assembly(policy).model())
    old, new = (each.evaluator.answers(each.encode(data)).rules for each in models)
    own = {rule.id for rule in earlier.document.policy.tables[-1].rules}
    assert old is not None and new is not None
    return Counter(pair for pair in zip(old, new, strict=True) if pair[0] in own and pair[1])
