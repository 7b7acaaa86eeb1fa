"""The answers that targets are held to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulec.errors import RulecError
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.rows import decode
from rulec.evaluate.source import Source
from rulec.passes.flatten import Flags, Floats
from rulec.verification.probes import typical_row


def true_answers(
    evaluator: Evaluator, source: Source | None, frame: pd.DataFrame, rows: Floats
) -> Answers:
    """The source library's answers, or the evaluator's if there is none. Rule ids are rulec's."""
    own = evaluator.answers(rows)
    if source is None:
        return own
    tamed, asked = _tamed(evaluator, source, frame, rows), own.valid
    try:
        truth = _merged(own, asked, source.answer(tamed[asked])) if asked.any() else own
    except Exception as error:  # The library may raise anything.
        raise RulecError(f"{source.name} refused rows that the model answers: {error}") from error
    # Where the model has no answer, the library must refuse: try a row for each cause.
    refused, missing = evaluator.refusals(rows), np.isnan(rows)
    for cause in (*(refused & missing).T, *(refused & ~missing).T):
        for row in np.flatnonzero(cause & (refused.sum(axis=1) == 1))[:1]:
            try:
                answer = source.answer(tamed.iloc[[row]])
            except Exception:
                continue
            truth = _merged(truth, np.arange(len(rows)) == row, answer)
    return truth


def _tamed(evaluator: Evaluator, source: Source, frame: pd.DataFrame, rows: Floats) -> pd.DataFrame:
    """Change the cells that the library refuses although they cannot change its answer.

    Those are huge numbers, and missing or unseen values in features that the model does not use.
    """
    features = evaluator.model.features
    typical = decode(np.array([typical_row(evaluator)[: len(features)]]), features)
    tamed = frame.copy()
    for index, (feature, strict) in enumerate(zip(features, source.features, strict=True)):
        column, cells = frame[feature.name], rows[:, index]
        if feature.categories is None:
            column = column.clip(-source.limit, source.limit)
        if index not in evaluator.model.used_inputs:
            refused = strict.required & np.isnan(cells)
            refused |= strict.refuses_unseen & (cells == strict.unseen_code)
            column = column.mask(refused, typical.iloc[0, index])
        tamed[feature.name] = column
    return tamed


def _merged(answers: Answers, where: Flags, others: Answers) -> Answers:
    def merged(table: Floats | None, part: Floats | None) -> Floats | None:
        if table is not None and part is not None:
            table = table.copy()
            table[where] = part
        return table

    predictions = merged(answers.predictions, others.predictions)
    assert predictions is not None
    return replace(
        answers,
        predictions=predictions,
        probabilities=merged(answers.probabilities, others.probabilities),
        scores=merged(answers.scores, others.scores),
    )
