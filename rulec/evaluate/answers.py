"""What a model, its source library or a target says about some rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulec.ir import Label
from rulec.passes.flatten import Flags, Floats

NO_SUCH_CLASS = -2.0
"""The position given to a label that is none of the model's classes."""


@dataclass(frozen=True)
class Answers:
    """A row per input row. Where there is no answer, numbers are NaN and the rule is None."""

    predictions: Floats
    """A column per output: the value, or the position of the class."""
    probabilities: Floats | None = None
    """The columns of all outputs, side by side."""
    scores: Floats | None = None
    rules: NDArray[np.object_] | None = None
    reasons: NDArray[np.object_] | None = None
    """The codes of a declined row's reasons, and then None."""
    echoes: Mapping[str, Floats] = field(default_factory=dict)
    """The predictions again, from each other entry point of a target."""
    faults: tuple[str, ...] = ()
    """Sentences on what a runner itself found wrong, such as a helper function's result."""
    not_run: tuple[str, ...] = ()
    """Sentences that name each path of the files which the runner could not run."""

    @property
    def valid(self) -> Flags:
        return np.asarray(~np.isnan(self.predictions).any(axis=1))

    def details_unlike(self, other: "Answers") -> list[str]:
        """The kinds of answer, besides the predictions, in which the two are not just the same."""
        return [
            kind
            for kind in ("probabilities", "scores", "rules", "reasons")
            if (own := getattr(self, kind)) is not None
            and not np.array_equal(own, getattr(other, kind), equal_nan=own.dtype != object)
        ]

    def of_rows(self, rows: slice) -> "Answers":
        tables = (self.probabilities, self.scores, self.rules, self.reasons)
        others: list[Any] = [None if each is None else each[rows] for each in tables]
        return Answers(self.predictions[rows], *others)


def positions(labels: ArrayLike, classes: Sequence[Label]) -> Floats:
    """The position of each label in `classes`; NaN for None."""
    lookup: dict[Any, float] = {None: np.nan} | {label: at for at, label in enumerate(classes)}
    found = [lookup.get(label, NO_SUCH_CLASS) for label in np.asarray(labels, dtype=object)]
    return np.array(found, dtype=np.float64)


def labels(places: Floats, classes: Sequence[Label]) -> NDArray[Any]:
    """The class at each position; None for NaN."""
    if np.isnan(places).any():
        return np.array([*classes, None], object).take(np.nan_to_num(places, nan=-1).astype(int))
    dtype = object if isinstance(classes[0], str) else None
    return np.array(classes, dtype=dtype)[places.astype(np.intp)]
