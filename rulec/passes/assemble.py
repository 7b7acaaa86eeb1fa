"""From a policy to a model: one tree if that stays small, else a tree for each layer of rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

from rulec.errors import located
from rulec.ir import (
    Box,
    Ensemble,
    Expr,
    Feature,
    Leaf,
    Model,
    Name,
    Outcome,
    Output,
    Policy,
    Rule,
    RuleTable,
    Tree,
    call,
    validate,
)
from rulec.passes.boxes import TooIntricateError, remainder
from rulec.passes.partition import NO_RULE, Partition, partition
from rulec.passes.simplify import map_leaves

MAX_GROWTH = 1000
"""A table is refused if its tree needs more than this many nodes per rule."""

_MAX_COPIES, _SMALL_TREE = 3, 200
"""In one tree, each knock-out with two conditions doubles the model below it. Past this many
copies the layers stay apart, unless the tree has few nodes anyway."""
_MAX_CHAIN = 32
"""More layers than this are searched in halves, since compilers recurse on a chain of `if`."""

MODEL_RULE = "model"
"""The rule id of a row that passes the knock-outs above an ensemble."""


class Gap(NamedTuple):
    table: RuleTable
    box: Box


class Overlap(NamedTuple):
    first: Rule
    second: Rule
    box: Box


class _Layer(NamedTuple):
    """Rules that are found by one tree: a table, or one rule of a first-match table."""

    table: RuleTable
    rules: Sequence[Rule]
    found: Partition


class _Choice(NamedTuple):
    """A layer as formulas."""

    matched: Expr
    """1 where one of its rules matches, else 0."""
    results: Sequence[Expr]


def table_tree(table: RuleTable, inputs: Sequence[Feature]) -> Partition:
    boxes = [rule.box for rule in table.rules]
    with located(f"table {table.name}"):
        most = MAX_GROWTH * (len(boxes) + 1) + 2 * sum(map(len, boxes))
        return partition(boxes, table.ranks, inputs, most)


class Assembly:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        layers = [layer for table in policy.tables for layer in self._layers(table)]
        self._deciding = [layer for layer in layers if not layer.table.sums]
        self._adding = [layer for layer in layers if layer.table.sums]

    def _layers(self, table: RuleTable) -> Iterator[_Layer]:
        apart = table.first_match and not table.sums
        for rules in ([rule] for rule in table.rules) if apart else [table.rules]:
            part = replace(table, rules=tuple(rules))
            yield _Layer(table, rules, table_tree(part, self.policy.inputs))

    def overlaps(self) -> Iterator[Overlap]:
        for _, rules, found in (*self._deciding, *self._adding):
            for (first, second), box in found.overlaps.items():
                yield Overlap(rules[first], rules[second], box)

    def gaps(self) -> Iterator[Gap]:
        for table, _, found in self._adding:
            yield from (Gap(table, box) for box in found.gaps)
        if self._adding or not all(layer.found.gaps for layer in self._deciding):
            return
        *upper, last = self._deciding
        above = [rule.box for layer in upper for rule in layer.rules]
        left = (remainder(box, above, self.policy.inputs) for box in last.found.gaps)
        for box in self._one_tree.gaps if self._one_tree else chain.from_iterable(left):
            yield Gap(last.table, box)

    @cached_property
    def _one_tree(self) -> Partition | None:
        if self._adding:
            return None
        if len(self._deciding) == 1:
            return self._deciding[0].found
        policy, nodes = self.policy, sum(len(each.found.tree.nodes) for each in self._deciding)
        with suppress(TooIntricateError):
            most = max(_MAX_COPIES * nodes, _SMALL_TREE)
            return partition([rule.box for rule in policy.rules], policy.ranks, policy.inputs, most)
        return None

    def model(self) -> Model:
        """The policy must have no gap and no overlap."""
        head, rules = self.policy.head, self.policy.rules
        if self._adding:
            model = replace(head, ensembles=tuple(map(self._with_trees, head.ensembles)))
            return validate(self._layered(model) if rules else model)
        if not self._one_tree:
            return validate(self._layered(head))
        leaves = [Leaf(_flat(rule.outcome), id=rule.id) for rule in rules]
        sums = tuple(f"v{place}" for place in range(len(leaves[0].values)))
        tree = _filled(self._one_tree.tree, leaves.__getitem__)
        model = replace(head, ensembles=(Ensemble(sums, (0.0,) * len(sums), (tree,)),))
        return validate(_reading(model, list(map(Name, sums)), rules[0].outcome))

    def _with_trees(self, ensemble: Ensemble) -> Ensemble:
        trees = [
            _filled(found.tree, [Leaf(rule.outcome.values) for rule in rules].__getitem__)
            for table, rules, found in self._adding
            if table.sums == ensemble.sums
        ]
        return replace(ensemble, trees=tuple(trees))

    def _layered(self, model: Model) -> Model:
        """Each result becomes an `if` that asks the layers in turn, and then the model's sums."""
        ids, ensembles, choices = list[str](), list[Ensemble](), list[_Choice]()
        taken = {*model.sums, *(formula.name for formula in model.formulas)}
        for layer in self._deciding:
            stem = layer.rules[0].id if layer.table.first_match else layer.table.name
            names = (name for n in count() if (name := f"{stem}_{n}" if n else stem) not in taken)
            ensemble, choice = _as_choice(layer, len(ids), names)
            taken.update(ensemble.sums)
            ids += [rule.id for rule in layer.rules]
            ensembles.append(ensemble)
            choices.append(choice)
        if self._adding:
            own = [
                each for output in model.outputs for each in (output.value, *output.probabilities)
            ]
            choices.append(_Choice(1.0, [*own, float(len(ids))]))
            ids.append(MODEL_RULE)
        *results, rule = (_first(choices, place) for place in range(len(choices[0].results)))
        layered = replace(
            model, ensembles=(*ensembles, *model.ensembles), rule=Output("rule", rule, tuple(ids))
        )
        read = _reading(layered, results, self.policy.rules[0].outcome)
        return replace(read, scores=model.scores) if self._adding else read


def _as_choice(layer: _Layer, first_id: int, names: Iterator[str]) -> tuple[Ensemble, _Choice]:
    """What all of a layer's rules agree on is a constant. The rest its tree gives, in sums."""
    rows = [
        (*_flat(rule.outcome), float(place)) for place, rule in enumerate(layer.rules, first_id)
    ]
    columns = list(zip(*rows, strict=True))
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    sums = tuple(next(names) for _ in range(len(varying) + 1))

    def leaf(rule: int) -> Leaf:
        if rule == NO_RULE:
            return Leaf((0.0,) * len(sums))
        return Leaf((1.0, *(rows[rule][place] for place in varying)))

    read = dict(zip(varying, map(Name, sums[1:]), strict=True))
    results = [read.get(place, column[0]) for place, column in enumerate(columns)]
    ensemble = Ensemble(sums, (0.0,) * len(sums), (_filled(layer.found.tree, leaf),))
    return ensemble, _Choice(Name(sums[0]), results)


def _first(choices: Sequence[_Choice], place: int) -> Expr:
    """One result of the first layer that matches. The last is taken to."""
    *tested, last = choices
    while tested and tested[-1].results[place] == last.results[place]:
        tested.pop()
    if len(tested) > _MAX_CHAIN:
        upper, lower = tested[: len(tested) // 2], [*tested[len(tested) // 2 :], last]
        matched = call(">", call("max", *(each.matched for each in upper)), 0)
        return call("if", matched, _first(upper, place), _first(lower, place))
    arms = [part for each in tested for part in (call(">", each.matched, 0), each.results[place])]
    return call("if", *arms, last.results[place]) if arms else last.results[place]


def _filled(tree: Tree, leaf_of: Callable[[int], Leaf]) -> Tree:
    return map_leaves(tree, lambda leaf: leaf_of(int(leaf.values[0])))


def _flat(outcome: Outcome) -> tuple[float, ...]:
    """Each output's value and probabilities, and then the scores."""
    pairs = zip(outcome.values, outcome.probabilities, strict=True)
    return (*(each for value, chances in pairs for each in (value, *chances)), *outcome.scores)


def _reading(model: Model, results: Sequence[Expr], like: Outcome) -> Model:
    """Give `model` the results that are laid out as `_flat(like)`."""
    remaining = iter(results)
    outputs = tuple(
        replace(each, value=next(remaining), probabilities=tuple(next(remaining) for _ in chances))
        for each, chances in zip(model.outputs, like.probabilities, strict=True)
    )
    model = replace(model, outputs=outputs)
    return replace(model, scores=tuple(remaining) or model.implied_scores)
