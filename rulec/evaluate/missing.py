"""Refusing a missing value that the source library would not take for one.

rulec has one missing value. scikit-learn's steps know only the one that they were fitted on: to an
imputer that was fitted on NaN, `None` is a category that it has not seen.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate.rows import normalize
from rulec.evaluate.source import Source
from rulec.ir import Model
from rulec.passes.dtypes import is_declared, typed_like


def check_missing(frame: pd.DataFrame, model: Model, source: Source) -> None:
    """`frame` has the model's features. It passes if the library answers both values alike."""
    for place, known in () if is_declared(frame) else source.missing_values.items():
        cells = frame.iloc[:, place].to_numpy()
        if cells.dtype.kind != "O":
            continue
        rows = [
            int(at)
            for at in np.flatnonzero(pd.isna(cells))
            if (cells[at] is None) != (known is None)
        ]
        if rows and _answers_otherwise(frame.iloc[rows], model, source):
            remedy = "rows.where(rows.notna(), numpy.nan)"
            if known is None:
                remedy = "rows.astype(object).where(rows.notna(), None)"
            raise RulecError(
                f"column {model.features[place].name!r} holds {cells[rows[0]]!r}, but the pipeline "
                f"knows only {known!r} as its missing value, and takes this for a category. "
                f"Every target takes both for missing. Give the pipeline and rulec {remedy}"
            )


def _answers_otherwise(rows: pd.DataFrame, model: Model, source: Source) -> bool:
    with suppress(Exception):  # Where the library refuses the rows, it has no other answer.
        given = source.answer(rows, True)
        normal = source.answer(typed_like(normalize(rows, model), rows), False)
        kinds = ("predictions", "probabilities", "scores")
        return not all(np.array_equal(getattr(given, e), getattr(normal, e)) for e in kinds)
    return False
