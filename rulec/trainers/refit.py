"""Keeping a tree's rules, and estimating their outcomes again on other rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulec.errors import RulecError
from rulec.evaluate.answers import positions
from rulec.evaluate.predictor import Predictor
from rulec.evaluate.rows import Table, numbers
from rulec.ir import Leaf, Model, NumberSplit, Output, Stats, Tree
from rulec.ir.tree import successors
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.guards import guard_leaves
from rulec.trainers.models import single_tree_model
from rulec.trainers.monotone import held_in_order

ONE_TREE = "refit needs a single tree or rule table, with one output"


def refit_tree(
    old: Predictor, table: Table, labels: "pd.Series[Any]", row_weights: Floats
) -> tuple[Model, list[str]]:
    """The new model, and the ids of the rules that no row reached, which keep their outcomes."""
    evaluator, (output, *others) = old.evaluator, old.ir.outputs
    if others or (tree := evaluator.model.single_tree) is None:
        raise RulecError(ONE_TREE)
    if len(output.classes) > 2 and (output.cutoff is not None or output.directions):
        raise RulecError("refit follows a cut-off or a direction only between two classes")
    if refusal := old.refusal(table, rows := old.encode(table)):
        raise RulecError(refusal)
    before, leaves = evaluator.leaf_answers(), evaluator.flat.leaf_node
    reached = leaves[evaluator.sums(rows)[1]]
    counts, weights, sums = _tallies(tree, reached, labels, row_weights, output)
    values = sums / np.where(weights > 0, weights, 1)[:, None]

    answers = np.zeros(len(values), dtype=np.int64)
    answers[leaves], empty = before.predictions[:, 0] * bool(output.classes), weights[leaves] == 0
    kept = before.probabilities if output.classes else before.predictions
    values[leaves[empty]] = (np.eye(values.shape[1])[answers[leaves]] if kept is None else kept)[
        empty
    ]
    if output.directions:
        old_values = (before.predictions if kept is None else kept)[:, -1]
        was = dict(zip(leaves.tolist(), old_values.tolist(), strict=True))
        has_guards = any(name in output.directions for name, _ in old.ir.derived)
        guards = guard_leaves(tree, was) if has_guards else {}
        values = held_in_order(values, weights, lambda node: _in_order(old.ir, tree, node, guards))
        free = values[[leaf for leaf in was if leaf not in guards]]
        for leaf, side in guards.items():
            values[leaf], weights[leaf] = free[(free[:, -1] * side).argmax()], 1
    cutoff = _cutoff(output, before.probabilities, answers[leaves])
    decided = values.argmax(axis=1)
    if cutoff is not None and output.positive is None:
        # This cut-off is on the last class, and to record it would name that class adverse.
        decided, cutoff = (values[:, 1] >= cutoff).astype(np.int64), None
    answers = np.where(weights > 0, decided, answers)

    def updated(index: int) -> Any:
        node, rows = tree.nodes[index], counts[index].tolist()
        node = node._replace(stats=Stats(sum(rows), tuple(rows) if output.classes else ()))
        return (
            node._replace(values=tuple(values[index].tolist())) if isinstance(node, Leaf) else node
        )

    new = Tree(tuple(map(updated, range(len(values)))))
    by_leaf = [
        int(answers[index]) for index, node in enumerate(new.nodes) if isinstance(node, Leaf)
    ]
    output = replace(output, cutoff=cutoff)
    model = single_tree_model(old.ir.features, old.ir.derived, new, output, by_leaf)
    return model, [str(evaluator.flat.leaves[leaf].id) for leaf in np.flatnonzero(empty)]


def _tallies(
    tree: Tree, reached: Ints, labels: "pd.Series[Any]", weights: Floats, output: Output
) -> tuple[Ints, Floats, Floats]:
    """By node: the rows of each class; their weight; and each class's, or the numbers' sum."""
    groups = positions(labels, output.classes) if output.classes else np.zeros(len(labels))
    amounts = np.ones(len(labels)) if output.classes else numbers(labels)
    if not (known := (groups >= 0) & np.isfinite(amounts)).all():
        (label,) = labels.iloc[[row := int(known.argmin())]].tolist()
        place = f"{labels.index.name or 'row'} {labels.index[row]}"
        raise RulecError(f"{place}: {label!r} is not an outcome of the model")
    totals = np.zeros((len(tree.nodes), len(output.classes) or 1, 3))
    parts = np.column_stack([np.ones(len(labels)), weights, weights * amounts])
    np.add.at(totals, (reached, groups.astype(int)), parts)
    parts_of: dict[str | None, list[int]] = {}
    for index, node in reversed(list(enumerate(tree.nodes))):
        if isinstance(node, Leaf):
            parts_of.setdefault(node.id, []).append(index)
        else:
            totals[index] = totals[successors(node)].sum(axis=0)
    for leaves in parts_of.values():  # A rule that is in several leaves has one outcome.
        totals[leaves] = totals[leaves].sum(axis=0)
    factors = output.class_weights or 1
    return (
        totals[..., 0].astype(np.int64),
        (totals[..., 1] * factors).sum(axis=1),
        totals[..., 2] * factors,
    )


def _in_order(
    model: Model, tree: Tree, index: int, guards: Collection[int]
) -> tuple[Sequence[int], int]:
    """A guard's leaf follows the others, and so sets them no bound."""
    if isinstance(node := tree.nodes[index], Leaf):
        return (), 0
    ordered = isinstance(node, NumberSplit) and list(node.children) == successors(node)
    direction = model.outputs[0].directions.get(model.inputs[node.input].name, 0)
    return [child for child in successors(node) if child not in guards], direction * ordered


def _cutoff(output: Output, chances: Floats | None, answers: Ints) -> float | None:
    """The saved cut-off if the outcomes follow it, or else one that gives those outcomes."""
    if chances is None or len(output.classes) != 2:
        return output.cutoff
    positive = 1 if output.positive is None else output.classes.index(output.positive)
    risks, adverse = chances[:, positive], answers == positive
    if output.cutoff is not None and (adverse == (risks >= output.cutoff)).all():
        return output.cutoff
    if output.cutoff is None and (answers == chances.argmax(axis=1)).all():
        return None
    highest, lowest = risks[~adverse].max(initial=0), risks[adverse].min(initial=1)
    if highest >= lowest:
        raise RulecError(
            "its outcomes do not follow its probabilities, so a refit would undo a hand edit"
        )
    return float((highest + lowest) / 2)
