"""Reasons as a model of their own, which any target can spell.

Its outputs are the places of a declined row's reasons, or `NO_REASON`.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, product

import numpy as np

from rulec.artifact import MOST_REASONS
from rulec.attribution.reasons import BY_RULE, NO_REASON, Reasons
from rulec.ir import (
    Box,
    CategorySplit,
    Ensemble,
    Expr,
    Feature,
    Formula,
    Leaf,
    Model,
    Name,
    Node,
    NumberSplit,
    Output,
    Split,
    Tree,
    call,
    validate,
)
from rulec.ir.tree import successors
from rulec.passes.paths import reachable
from rulec.passes.simplify import merge_leaves

_MOST_GROWTH, _SMALL_TREE = 4, 256
"""A single tree may get this many times its leaves, or this many, by testing for missing values."""
_NAMES = tuple(f"reason{rank}" for rank in range(1, MOST_REASONS + 1))


def reasons_model(reasons: Reasons) -> Model:
    formulas: list[Formula] = []
    if tree := _one_tree(reasons):
        ensembles = [Ensemble(_NAMES, (0.0,) * len(_NAMES), (tree,))]
    else:
        ensembles, weights = _weights(reasons)
        formulas = list(_ranking(weights, reasons.overall, bool(reasons.by_rule)))
    head = reasons.contributions.score.evaluator.original
    outputs = tuple(Output(name, Name(name)) for name in _NAMES)
    return validate(Model(head.features, (*ensembles,), outputs, (), (*formulas,), head.derived))


def _presence(index: int, feature: Feature) -> Split:
    """Its second child takes what the model counts as missing."""
    return (CategorySplit if feature.categories else NumberSplit)(index, (), (1,), 2)


def _weights(reasons: Reasons) -> tuple[list[Ensemble], list[Expr]]:
    """Sums, and over them each reason's weight."""
    ensembles = list[Ensemble]()
    trees = reasons.contributions.trees_by_input() if reasons.by_input else {}

    def summed(name: str, parts: Sequence[Tree]) -> Name:
        ensembles.append(Ensemble((name,), (0.0,), tuple(parts)))
        return Name(name)

    terms: list[list[Expr]] = [[] for _ in reasons.listed]
    for index, present, missing in reasons.by_input:
        move = summed(f"adds{index}", trees[index])
        if missing in (None, present):
            terms[present].append(move)
            continue
        test = Tree((_presence(index, reasons.model.inputs[index]), Leaf((0.0,)), Leaf((1.0,))))
        lacks = call(">", summed(f"lacks{index}", [test]), 0)
        terms[present].append(call("if", lacks, 0, move))
        terms[missing].append(call("if", lacks, move, 0))
    weights: list[Expr] = [call("+", *each) if each else 0.0 for each in terms]
    by_place: dict[int, list[Expr]] = {}
    for number, (_, place, tree) in enumerate(reasons.by_rule):
        by_place.setdefault(place, []).append(summed(f"rule{number}", [tree]))
    for place, sums in by_place.items():
        weights[place] = call("max", weights[place], *sums)
    return ensembles or [Ensemble(("nothing",), (0.0,), (Tree((Leaf((0.0,)),)),))], weights


def _ranking(weights: Sequence[Expr], overall: int, has_rules: bool) -> Iterator[Formula]:
    """Weights are whole, so a key with the place in it breaks their ties and keeps their order."""
    count = len(weights)
    keys = {place: Name(f"key{place}") for place, each in enumerate(weights) if each != 0.0}
    yield from (Formula(key.name, call("*", weights[at], count) - at) for at, key in keys.items())
    floor: Expr = 0.0
    if has_rules:
        floor = call("if", call(">", Name("top1"), BY_RULE * count), BY_RULE * count, 0)
    left: list[Expr] = [*keys.values()]
    for rank, name in enumerate(_NAMES, start=1):
        top = Name(f"top{rank}")
        yield Formula(top.name, call("max", 0, *left))
        owner = call("max", 0, *(call("if", call("==", k, top), at, 0) for at, k in keys.items()))
        otherwise = overall if rank == 1 else NO_REASON
        yield Formula(name, call("if", call(">", top, floor), owner, otherwise))
        left = [call("if", call("<", key, top), key, 0) for key in keys.values()]


def _one_tree(reasons: Reasons) -> Tree | None:
    """A single tree's leaf settles the reasons, but for which of its inputs are missing."""
    tree, inputs = reasons.model.single_tree, reasons.model.inputs
    if tree is None or reasons.by_rule or not reasons.by_input:
        return None
    score = reasons.contributions.score
    declining = np.flatnonzero(np.asarray(score.outcomes) == reasons.adverse)
    moves = reasons.contributions.of_leaves(declining[None])
    by_node = dict(zip(score.evaluator.flat.leaf_node[declining].tolist(), moves, strict=True))
    boxes = {at: box for at, box in reachable(tree, inputs) if at in by_node}
    unsure = {at: _unsure(reasons, by_node[at], box) for at, box in boxes.items()}
    if sum(2 ** len(each) for each in unsure.values()) > _MOST_GROWTH * len(boxes) + _SMALL_TREE:
        return None

    cases = [(at, p) for at in boxes for p in product((False, True), repeat=len(unsure[at]))]
    lacking = np.zeros((len(cases), len(inputs)), dtype=np.bool_)
    for row, (at, pattern) in zip(lacking, cases, strict=True):
        row[[index for index in boxes[at] if not _may_be_present(inputs, boxes[at], index)]] = True
        row[list(compress(unsure[at], pattern))] = True
    by_case = np.array([by_node[at] for at, _ in cases]).reshape(lacking.shape)
    answers = dict(zip(cases, reasons.ranked(by_case, lacking, []).tolist(), strict=True))

    State = tuple[int, tuple[bool, ...]]

    def expand(state: State) -> tuple[Node, Mapping[int, State]]:
        at, pattern = state
        if not isinstance(node := tree.nodes[at], Leaf):
            return node._replace(stats=None), {child: (child, ()) for child in successors(node)}
        if len(pattern) == len(unsure.get(at, ())):
            places = answers.get(state, [NO_REASON] * MOST_REASONS)
            codes = ", ".join(reasons.listed[each].code for each in places if each != NO_REASON)
            return Leaf(tuple(map(float, places)), id=codes or "none"), {}
        index = unsure[at][len(pattern)]
        return _presence(index, inputs[index]), {
            1: (at, (*pattern, False)),
            2: (at, (*pattern, True)),
        }

    root: State = (0, ())
    return merge_leaves(Tree.grow(root, expand))


def _may_be_present(inputs: Sequence[Feature], box: Box, index: int) -> bool:
    feature, spans = inputs[index], box[index].spans
    unseen = feature.unseen_code
    as_missing = feature.categories and feature.unseen == "missing" and spans == ((unseen, unseen),)
    return bool(spans) and not as_missing


def _unsure(reasons: Reasons, moves: Sequence[float], box: Box) -> list[int]:
    """The inputs that may or may not be missing in `box`, where that could change a reason."""
    against = {place for at, *places in reasons.by_input if moves[at] > 0 for place in places}
    return [
        index
        for index, present, missing in reasons.by_input
        if moves[index] and missing is not None and against & {present, missing}
        if box[index].missing and _may_be_present(reasons.model.inputs, box, index)
    ]
