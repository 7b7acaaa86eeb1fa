"""Where a model is an ensemble: a proof tree by tree if there is one, and otherwise probes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import islice

import numpy as np

from rulec.deferred import pd
from rulec.evaluate.rows import decode, encode
from rulec.evaluate.source import HUGE
from rulec.ir import Box, Leaf, Model, Outcome, Rule, Tree
from rulec.passes.boxes import members_by
from rulec.passes.flatten import Floats
from rulec.passes.paths import reachable
from rulec.review.diff.answers import kinds, said_for_row
from rulec.review.diff.change import Findings, Kind, Region
from rulec.review.diff.side import Side
from rulec.review.diff.space import Space
from rulec.review.diff.tables import rule_lists
from rulec.verification.probes import distinct, sample_probes

_PROBED_SPLITS = 2000
_SCATTERED_ROWS = 4000
_MAX_TREES, _AREAS_PER_TREE = 10, 20
"""How many of the trees that differ are searched, and for how many places."""


def compare_ensembles(space: Space, old: Side, new: Side, limit: int) -> Findings:
    examples = space.examples
    differing = list(islice(_differing_trees(space, old.model, new.model), _MAX_TREES))
    if not differing and _arithmetic(old.model) == _arithmetic(new.model):
        return Findings((), frozenset(), is_proof=True)

    boxes = [box for tree in differing for box in tree]
    spread = (boxes * _SCATTERED_ROWS)[:_SCATTERED_ROWS] + [space.accepted] * _SCATTERED_ROWS
    made = np.vstack([examples.inside(boxes)[0], examples.scattered(spread)])
    made = made[np.argsort(np.isnan(made).any(axis=1), kind="stable")]
    rows = distinct(
        np.vstack([made, *(_at_thresholds(space, *each) for each in enumerate((old, new)))])
    )
    frame = examples.frame(rows)
    before, after = (s.answers(space.columns_for(at, frame)) for at, s in enumerate((old, new)))
    changes = kinds(old.model, before, new.model, after)

    odd = (np.abs(rows) > HUGE).any(axis=1)  # A library may refuse these, so others go first.
    for place, side in enumerate((old, new)):
        if side.source:
            odd |= ~side.source.accepts(side.encode(space.columns_for(place, frame)))
    if pd.notna(changes[~odd]).any():
        changes[odd] = None
    found = {kind: np.flatnonzero(changes == kind.value) for kind in (Kind.OUTCOME, Kind.SCORE)}
    listed = [(kind, row) for kind, places in found.items() for row in places[:limit].tolist()]
    regions = tuple(
        Region(
            kind,
            said_for_row(old.model, before, row),
            said_for_row(new.model, after, row),
            examples.example(rows[row]),
            examples.example(rows[row], space.read),
        )
        for kind, row in listed
    )
    note = (
        f"An ensemble is compared by trying rows, which can miss a change. Of {len(rows):,} tried, "
        f"{len(found[Kind.OUTCOME]):,} change outcome and {len(found[Kind.SCORE]):,} only score."
    )
    if any(side.model.rule and not side.document for side in (old, new)):
        note += (
            " A model file holds many knock-outs as an ensemble; compare the rule tables instead."
        )
    unlisted = frozenset(kind for kind, places in found.items() if len(places) > limit)
    return Findings(regions, unlisted, is_proof=False, notes=(note,))


def _arithmetic(model: Model) -> object:
    """All that turns leaves into answers."""
    sums = [(each.sums, each.base, len(each.trees)) for each in model.ensembles]
    outputs = [(each.classes, each.value, each.probabilities) for each in model.outputs]
    return sums, model.precision, model.formulas, outputs, model.scores


def _differing_trees(space: Space, old: Model, new: Model) -> Iterator[list[Box]]:
    """For each tree that is not equivalent to its counterpart, some rows where it is not."""
    theirs = {each.sums: each.trees for each in new.ensembles}
    same_codes = space.places[0] == space.places[1] and [
        (each.categories, each.domain, each.unseen) for each in old.inputs
    ] == [(each.categories, each.domain, each.unseen) for each in new.inputs]
    for ensemble in old.ensembles:
        for trees in zip(ensemble.trees, theirs.get(ensemble.sums, ()), strict=False):
            if not (same_codes and _bare(trees[0]) == _bare(trees[1])) and (
                boxes := list(islice(_differences(space, (old, new), trees), _AREAS_PER_TREE))
            ):
                yield boxes


def _bare(tree: Tree) -> list[object]:
    return [node._replace(stats=None) for node in tree.nodes]


def _differences(
    space: Space, models: tuple[Model, Model], trees: tuple[Tree, Tree]
) -> Iterator[Box]:
    rules = [
        [
            Rule(str(at), box, Outcome(()))
            for at, box in reachable(tree, model.inputs)
            if isinstance(tree.nodes[at], Leaf)
        ]
        for model, tree in zip(models, trees, strict=True)
    ]
    old, new = rule_lists(space, rules, [[0] * len(each) for each in rules])

    def addend(side: int, rule: Rule) -> Hashable:
        leaf, axes = trees[side].nodes[int(rule.id)], space.places[side]
        assert isinstance(leaf, Leaf)
        linear = leaf.linear
        return leaf.values, linear and (linear.constant, *((axes[i], w) for i, w in linear.terms))

    equal = members_by(addend(1, rule) for rule in new.rules)
    for ours, theirs in old.pairs(new, lambda place: ~equal[addend(0, old.rules[place])]):
        if area := old.shared(ours, new, theirs):
            yield area.sample


def _at_thresholds(space: Space, place: int, side: Side) -> Floats:
    """Rows on and beside one model's thresholds, with typical values on the other axes."""
    own = decode(sample_probes(side.evaluator, _PROBED_SPLITS).rows, side.model.features)
    rows = np.repeat(space.examples.inside([space.accepted])[0], len(own), axis=0)
    for at, axis in space.places[place].items():
        if at < own.shape[1]:
            feature = space.inputs[axis]
            column = encode(own.iloc[:, [at]].set_axis([feature.name], axis=1), [feature])[:, 0]
            with np.errstate(all="ignore"):
                rows[:, axis] = (
                    column if feature.decimals is None else column.round(feature.decimals)
                )
    return rows
