"""How rows spread over a model's score: what the population stability index compares."""

import numpy as np

from rulec.evaluate.answers import Answers
from rulec.ir import Bands, Output
from rulec.passes.flatten import Floats, Ints

BANDS = 10


def has_score(output: Output) -> bool:
    """If not, rows are compared by the class that they get."""
    return not output.classes or len(output.probabilities) == len(output.classes) == 2


def scores_of(answers: Answers, output: Output) -> Floats:
    """For the first output: the second of two classes' probability, or else the prediction."""
    if output.classes and has_score(output) and answers.probabilities is not None:
        return answers.probabilities[:, 1]
    return answers.predictions[:, 0]


def bands_of(scores: Floats, rows: Ints, output: Output) -> Bands:
    """Tenths of the rows, as nearly as ties allow; or a band for each of a few scores, or classes.

    `rows` is how many rows have each of `scores`.
    """
    # Scores that differ only in their last bits, which depend on the machine, share a band.
    rounded = scores.clip(-1e38, 1e38).astype(np.float32).astype(np.float64)
    levels, places = np.unique(rounded, return_inverse=True)
    edges: Floats = (levels[:-1] + levels[1:]) / 2.0
    if not has_score(output):
        edges = np.arange(0.5, len(output.classes) - 1, dtype=np.float64)
    elif len(levels) > BANDS:
        below = np.cumsum(np.bincount(places, rows))[:-1] / rows.sum()
        nearest = [np.abs(below - tenth / BANDS).argmin() for tenth in range(1, BANDS)]
        edges = edges[np.unique(nearest)]
    ends = tuple(float(f"{edge:.9g}") for edge in edges)
    return Bands(ends, tuple(rows_in(ends, scores, rows).tolist()))


def rows_in(edges: tuple[float, ...], scores: Floats, rows: Ints | None = None) -> Ints:
    return np.bincount(np.searchsorted(edges, scores), rows, len(edges) + 1).astype(np.int64)
