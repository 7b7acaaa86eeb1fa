"""Estimators that hold other estimators."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.errors import RulecError, located
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.sklearn.routing import active_steps, selector, through
from rulec.importers.source import as_matrix
from rulec.ir import Expr, call


def pipeline(estimator: Any, table: Table, into: Assembly) -> Head:
    *earlier, (name, last) = estimator.steps
    steps = active_steps(earlier)
    table = through(steps, table, into)
    with located(f"step {name!r}"):
        return _after(into.convert(last, table), [step for _, step in steps])


def _after(head: Head, steps: Sequence[Any]) -> Head:
    def transformed(rows: Any) -> Any:
        for step in steps:
            rows = step.transform(rows)
        return rows

    raw, ask = head.raw, head.with_offsets
    return replace(
        head,
        raw=raw and (lambda rows: raw(transformed(rows))),
        with_offsets=ask and (lambda rows, margins: ask(transformed(rows), margins)),
    )


def search(estimator: Any, table: Table, into: Assembly) -> Head:
    if not hasattr(estimator, "best_estimator_"):
        raise RulecError("has no best estimator; fit it with refit=True")
    return into.convert(estimator.best_estimator_, table)


def eliminating(estimator: Any, table: Table, into: Assembly) -> Head:
    """Recursive feature elimination, as the last step: it selects, and then predicts."""
    head = into.convert(estimator.estimator_, selector(estimator, table, into))
    return _after(head, [estimator])


def frozen(estimator: Any, table: Table, into: Assembly) -> Head:
    return into.convert(estimator.estimator, table)


def several(estimator: Any, table: Table, into: Assembly) -> Head:
    heads = [into.convert(each, table) for each in estimator.estimators_]
    outputs = tuple(output for head in heads for output in head.outputs)
    return Head(outputs, *joined_scores(heads))


def joined_scores(heads: list[Head]) -> tuple[tuple[Expr, ...], Callable[[Any], Any] | None]:
    """The scores of several estimators side by side, and how to ask for them."""
    asks = [head.raw for head in heads if head.raw]

    def raw(rows: Any) -> Any:
        return [as_matrix(ask(rows), rows.shape[0]) for ask in asks]

    return tuple(s for head in heads for s in head.scores), raw if len(asks) == len(heads) else None


def threshold(estimator: Any, table: Table, into: Assembly) -> Head:
    """The positive class wherever its score reaches the threshold."""
    inner = getattr(estimator, "estimator_", estimator.estimator)
    head = into.convert(inner, table)
    (output,) = head.outputs
    if len(output.classes) != 2:
        raise RulecError("a threshold needs a classifier of two classes")
    method = estimator.response_method
    by_chance = method == "predict_proba" or (method == "auto" and hasattr(inner, "predict_proba"))
    if hasattr(estimator, "best_threshold_"):
        limit, positive = estimator.best_threshold_, estimator._curve_scorer._get_pos_label()
    else:
        limit, positive = estimator.threshold, estimator.pos_label
    limit = 0.5 * by_chance if isinstance(limit, str) else limit
    if head.single:  # NumPy compares a float32 array with a Python float in float32.
        limit = (np.zeros(1, dtype=np.float32) + limit)[0]
    place = 1 if positive is None else output.classes.index(positive)
    score = (
        output.probabilities[place] if by_chance else head.scores[0] if place else -head.scores[0]
    )
    decision = call("if", call(">=", score, float(limit)), place, 1 - place)
    return replace(
        head, outputs=(replace(output, value=decision),), stand_in=None, with_offsets=None
    )
