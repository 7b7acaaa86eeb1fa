"""Leaving out the categories of inputs that no rule reads.

They change no answer, and they are values from the training rows, such as email addresses.
"""

from collections.abc import Collection, Container
from dataclasses import replace

from rulec.ir import Feature, Model, Policy

NOT_LISTED = "(not listed)"
"""The one category that is left to a text input, which keeps it text in every target."""


def is_unlisted(feature: Feature) -> bool:
    """Whether its categories were left out, so that nothing tells which values training saw.

    Rules that were added by hand may still name some of them.
    """
    return NOT_LISTED in feature.codes and not feature.refuses_unseen


def without_categories(feature: Feature) -> Feature:
    """The feature as it is declared if no rule reads it.

    Categories stay where any other value has no answer, since they then decide that. So do true
    and false, which tell nothing of the rows.
    """
    if feature.refuses_unseen or all(isinstance(each, bool) for each in feature.categories or ()):
        return feature
    if not feature.is_text:
        return replace(feature, categories=None, unseen="missing")
    # Were other text to count as missing, a new knock-out on `is missing` would take every row.
    return replace(feature, categories=(NOT_LISTED,), unseen="other")


def read_inputs(model: Model, policy: Policy | None = None) -> frozenset[int]:
    """The inputs that a split or a rule tests, or that take part in arithmetic."""
    boxes = (rule.box for table in (policy.tables if policy else ()) for rule in table.rules)
    return model.tested_inputs.union(model.computed_inputs, *boxes)


def without_unread_categories(model: Model, read: Container[int] | None = None) -> Model:
    """The model itself, if it has no such categories."""
    if not any(each.categories for each in model.features):
        return model
    read = read_inputs(model) if read is None else read
    features = tuple(
        each if index in read else without_categories(each)
        for index, each in enumerate(model.features)
    )
    return model if features == model.features else replace(model, features=features)


def policy_without_unread_categories(policy: Policy, also_read: Collection[str] = ()) -> Policy:
    """A condition that every value meets is not written, so it reads nothing and is dropped."""
    inputs = policy.inputs
    read = {at for at, each in enumerate(inputs) if each.name in also_read}
    for rule in (rule for table in policy.tables for rule in table.rules):
        read.update(at for at, region in rule.box.items() if region != inputs[at].domain)
    if (head := without_unread_categories(policy.head, read)) is policy.head:
        return policy
    tables = []
    for table in policy.tables:
        rules = (
            rule._replace(box={at: region for at, region in rule.box.items() if at in read})
            for rule in table.rules
        )
        tables.append(replace(table, rules=tuple(rules)))
    return Policy(head, tuple(tables))
