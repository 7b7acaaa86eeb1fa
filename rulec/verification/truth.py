"""The answers that targets are held to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.source import Source
from rulec.passes.dtypes import is_declared, typed_like
from rulec.passes.flatten import Flags, Floats


def true_answers(
    evaluator: Evaluator,
    source: Source | None,
    frame: pd.DataFrame,
    rows: Floats,
    given: pd.DataFrame | None = None,
) -> Answers:
    """The source library's answers. The evaluator gives rule ids, and what the library refuses.

    `given` is the first rows as the user gave them. The library sees those unconverted if it takes
    them so, which checks rulec's idea of their columns too.
    """
    truth = evaluator.answers(rows)
    if source is None:
        return truth
    asked = source.accepts(rows) & truth.valid
    try:
        truth = _merged(truth, asked, source.answer(frame[asked], False), source.slack)
        if given is not None and (own := asked & (np.arange(len(rows)) < len(given))).any():
            answers = _as_typed(source, given[own[: len(given)]], frame[own])
            truth = _merged(truth, own, answers, source.slack)
    except Exception as error:  # The library may raise anything.
        raise RulecError(f"{source.title()} refused rows that rulec answers: {error}") from error

    # Where the model has no answer, the library must refuse: try a row for each cause.
    refused, missing = evaluator.refusals(rows), np.isnan(rows)
    alone = refused.sum(axis=1) == 1
    for cause in (*(refused & missing).T, *(refused & ~missing).T):
        for row in np.flatnonzero(cause & alone)[:1]:
            with suppress(Exception):
                answer = source.answer(frame.iloc[[row]], False)
                truth = _merged(truth, np.arange(len(rows)) == row, answer, source.slack)
    return truth


def _as_typed(source: Source, given: pd.DataFrame, normal: pd.DataFrame) -> Answers:
    """The library's answers for the user's rows, with their numbers in the user's types.

    It may refuse the frame as it stands, because it wants text as pandas categories, for example.
    Then it gets the normal rows in those types, as it does for rows that were read from a file.
    """
    if not is_declared(given):
        with suppress(Exception):
            return source.answer(given, True)
    return source.answer(typed_like(normal, given), False)


def _merged(answers: Answers, where: Flags, others: Answers, slack: float) -> Answers:
    def merged(table: Floats | None, part: Floats | None) -> Floats | None:
        if table is not None and part is not None:
            table = table.copy()
            same = np.isclose(table[where], part, rtol=slack, atol=slack)
            table[where] = np.where(same, table[where], part)
        return table

    predictions = merged(answers.predictions, others.predictions)
    assert predictions is not None
    return replace(
        answers,
        predictions=predictions,
        probabilities=merged(answers.probabilities, others.probabilities),
        scores=merged(answers.scores, others.scores),
    )
