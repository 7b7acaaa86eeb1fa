"""The values that a numeric input could really take, as far as anything tells."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rulec.attribution.contributions import FEWEST_ROWS
from rulec.ir import Feature
from rulec.passes.flatten import Flags, Floats

_NOISE = 1e-6
"""A library's cut may be this far from the number that it stands for, as a share of it."""


class Possible(NamedTuple):
    low: float
    high: float
    decimals: int | None
    """None if any number between the ends will do."""

    @staticmethod
    def of(feature: Feature, own: float, cuts: Collection[float], column: Floats) -> "Possible":
        """From what the model declares or kept of training, or else from `column`, other rows.

        The row's `own` value is always possible. Without a range, a number is taken to be
        never negative unless a row or a cut shows otherwise.
        """
        seen = column[np.isfinite(column)]
        known = np.array([*(feature.range or ()), *seen, *([own] * math.isfinite(own))])
        limits = np.array([each for each in cuts if abs(each) < 1e15])
        if feature.range or len(seen) >= FEWEST_ROWS:
            ends = [*(feature.range or (seen.min(), seen.max())), own]
            low, high = float(np.nanmin(ends)), float(np.nanmax(ends))
        else:
            is_signed = (known < 0).any() or (limits < -1e-30).any()
            low, high = -math.inf if is_signed else 0.0, math.inf
        is_whole = feature.decimals is None and _is_whole(feature, known, limits, len(seen))
        return Possible(low, high, 0 if is_whole else feature.decimals)

    def holds(self, values: Floats) -> Flags:
        return np.asarray((self.low <= values) & (values <= self.high))

    def nearest(self, values: Floats) -> Floats:
        """The nearest step to each value."""
        if self.decimals is None:
            return values
        return np.asarray(np.rint(values * (scale := 10.0**self.decimals)) / scale + 0.0)

    def around(self, values: Floats) -> Floats:
        """The steps on both sides of each value."""
        if self.decimals is None:
            return values
        step = 10.0**-self.decimals
        return self.nearest((self.nearest(values)[:, None] + [-step, 0, step]).ravel())


def _is_whole(feature: Feature, known: Floats, cuts: Floats, rows: int) -> bool:
    """Training on whole numbers cuts halfway between two, or at one.

    A round limit that was typed by hand says nothing. XGBoost's cuts are values of its rows, and
    are told from those by lying a float32 step below.
    """
    if (known % 1 != 0).any():
        return False
    if rows >= FEWEST_ROWS:  # Two round figures, such as 10 and 50, say little.
        return len(np.unique(known)) > 2 or bool(np.ptp(known) == 1)
    halves = np.rint(cuts * 2)
    if not np.allclose(cuts * 2, halves, rtol=_NOISE, atol=1e-30):
        return False
    is_typed = np.allclose(cuts * 2, halves, rtol=1e-12, atol=1e-30)
    return bool(feature.range) or not is_typed or bool((halves % 2 == 1).any())
