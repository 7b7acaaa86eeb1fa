"""AdaBoost: weighted votes, and a weighted median."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.links import binary, largest, regression, sigmoid, softmax
from rulec.importers.sklearn.trees import convert_tree, require_numbers, structure
from rulec.ir import Expr, Output, call
from rulec.ir.model import as_labels

_PREFIX = 16
"""Running totals are named this often: each is a stage of a query."""


def classifier(estimator: Any, table: Table, into: Assembly) -> Head:
    """A tree adds its weight to the class that it votes for, and takes a share from each other."""
    if getattr(estimator, "algorithm", None) == "SAMME.R":
        raise RulecError("the algorithm SAMME.R is not supported; fit it with algorithm='SAMME'")
    columns, classes = into.inputs.of(estimator, table), as_labels(estimator.classes_)
    count, trees = len(classes), []
    for member, weight in zip(estimator.estimators_, estimator.estimator_weights_, strict=False):
        votes = member.classes_[(each := structure(member)).value[:, 0].argmax(axis=1)]
        values = np.where(
            votes[:, None] == estimator.classes_, weight, -1 / max(count - 1, 1) * weight
        )
        trees.append(convert_tree(each, values[:, 1:] if count == 2 else values, say=weight))
    require_numbers(estimator.predict, columns, table.sparse)
    sums = into.add(trees, columns, [0.0] * (1 if count == 2 else count))
    if count == 1:
        return Head((Output("y", 0.0, classes, (1.0,)),), (0.0,), None)
    shares = [each / float(estimator.estimator_weights_.sum()) for each in sums]
    if count == 2:  # The first class's share is exactly minus the second's.
        score = into.let("score", 2 * shares[0])
        output = binary(call(">", score, 0), sigmoid(score), classes, into)
        return Head((output,), (score,), estimator.decision_function)
    output = largest(shares, softmax([each / (count - 1) for each in shares], into), classes)
    return Head((output,), tuple(shares), estimator.decision_function)


def regressor(estimator: Any, table: Table, into: Assembly) -> Head:
    """The first of the sorted predictions at which the running weight reaches half the total."""
    columns = into.inputs.of(estimator, table)
    members = zip(map(structure, estimator.estimators_), estimator.estimator_weights_, strict=False)
    trees = [convert_tree(each, each.value, say=weight) for each, weight in members]
    require_numbers(estimator.predict, columns, table.sparse)
    values = [into.add([each], columns, [0.0])[0] for each in trees]
    weights: list[Expr] = estimator.estimator_weights_[: len(trees)].tolist()
    for a, b in _comparators(len(trees)):
        swap = call(">", values[a], values[b])
        for column, name in ((values, "value"), (weights, "weight")):
            column[a], column[b] = (
                into.let(name, call("if", swap, column[b], column[a])),
                into.let(name, call("if", swap, column[a], column[b])),
            )
    totals = _running_totals(weights, into)
    half = into.let("half", 0.5 * totals[-1])
    arms = [
        part for t, v in zip(totals[:-1], values, strict=False) for part in (call(">=", t, half), v)
    ]
    median = into.let("median", call("if", *arms, values[-1])) if arms else values[0]
    return Head(regression([median]), (median,), estimator.predict)


def _running_totals(terms: Sequence[Expr], into: Assembly) -> list[Expr]:
    totals = [terms[0]]
    for count, term in enumerate(terms[1:], start=1):
        total = call("+", totals[-1], term)
        totals.append(total if count % _PREFIX else into.let("running", total))
    return totals


def _comparators(count: int) -> Iterator[tuple[int, int]]:
    """The pairs that Batcher's odd-even merge sort puts in order, in turn."""
    run = 1
    while run < count:
        gap = run
        while gap:
            for low in range(gap % run, count - gap):
                if (low - gap % run) // gap % 2 == 0 and low // (2 * run) == (low + gap) // (
                    2 * run
                ):
                    yield low, low + gap
            gap //= 2
        run *= 2
