"""Checks an integer header's helper functions, whose results follow from its manifest alone.

The host's driver reads each helper's arguments from `NAME.in`, and writes its results to `NAME.out`
as 64-bit integers.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.passes.flatten import Ints
from rulec.passes.grid import EXACT, Grid, float32_bits
from rulec.runners.runner import Run

_UNSET = 1
"""What the driver puts in a row before it calls `set`."""


class _Calls(NamedTuple):
    arguments: NDArray[Any]
    expected: Ints
    """Both have a row for each call."""


class Helpers:
    def __init__(self, job: Run) -> None:
        assert job.manifest.fixed_point is not None
        self._job, grid = job, job.manifest.fixed_point.grid
        self.calls = {} if grid.floats else {"saturate": _saturate(grid), "set": _set(grid)}
        if (ranges := job.manifest.details.get("inside")) is not None:
            self.calls["outside"] = self._outside(grid, ranges)
        for helper, calls in self.calls.items():
            calls.arguments.tofile(job.scratch / f"{helper}.in")

    def faults(self) -> Iterator[str]:
        """Once the driver has run: the first wrong result of each helper."""
        for helper, (arguments, expected) in self.calls.items():
            got = np.fromfile(self._job.scratch / f"{helper}.out", np.int64).reshape(expected.shape)
            for call in np.flatnonzero((got != expected).any(axis=1))[:1]:
                yield (
                    f"For {arguments[call].tolist()}, {self._job.manifest.name}_{helper} gives "
                    f"{got[call].tolist()}, and should give {expected[call].tolist()}."
                )

    def _outside(self, grid: Grid, ranges: dict[str, list[float] | None]) -> _Calls:
        """A row that is inside training, with each input in turn on and past its limits."""
        names = self._job.manifest.signature.features
        categories = self._job.manifest.details["categories"]
        start, tried = np.zeros(len(names), dtype=np.int64), list[tuple[int, int]]()
        for name, inside in ranges.items():
            index = names.index(name)
            known = [q for _, q in categories[name]] if inside is None else []
            edges = known or grid.nearest(index, np.array(inside)).tolist()
            start[index] = edges[0]
            near = {q + step for q in edges for step in (-1, 0, 1)}
            tried += [(index, q) for q in near if grid.present[0] <= q <= grid.present[1]]
            tried += [(index, grid.missing)] if grid.missing is not None else []
        rows = np.tile(start, (len(tried) + 1, 1))
        for row, (index, q) in zip(rows, tried, strict=False):
            row[index] = q

        expected = np.full(len(rows), -1)
        for name in sorted(ranges, key=names.index, reverse=True):
            column = rows[:, (index := names.index(name))]
            if (inside := ranges[name]) is None:
                is_inside = np.isin(column, [q for _, q in categories[name]])
            else:
                values = grid.value(index, column)
                is_inside = (inside[0] <= values) & (values <= inside[1])
            expected[~is_inside & (column != grid.missing)] = index
        return _Calls(as_inputs(rows, grid), expected[:, None])


def as_inputs(rows: Ints, grid: Grid) -> NDArray[Any]:
    """Integers in the type that the header takes."""
    kind = "i" if grid.signed else "u"
    return (
        float32_bits(rows).view(np.float32)
        if grid.floats
        else rows.astype(f"{kind}{grid.bits // 8}")
    )


def _saturate(grid: Grid) -> _Calls:
    (low, high), widest = grid.present, np.iinfo(np.int32 if grid.bits < 32 else np.int64)
    tried = {end + step for end in (low, high, 0) for step in (-1, 0, 1)} | {widest.min, widest.max}
    given = sorted(q for q in tried if widest.min <= q <= widest.max)
    return _Calls(np.array(given)[:, None], np.array([[min(max(q, low), high)] for q in given]))


def _set(grid: Grid) -> _Calls:
    """Each call is a feature and a number, and gives whether that was in range and its integer."""
    (low, high), given, expected = grid.present, list[Any](), list[Any]()
    ends = [end for end in (low, high) if abs(end) < EXACT // 1024]
    tried = [q + part for q in (0, 100, -100, *ends) for part in (-0.75, -0.25, 0, 0.25, 0.75)]
    for index, axis in enumerate(grid.axes):
        for wanted in (*tried, -2.0 * 2**64, 2.0 * 2**64):
            steps = axis.steps(value := axis.value(wanted))
            if math.isfinite(steps) and abs(steps % 1 - 0.5) > 0.1:  # A tie may go either way.
                given.append((index, value))
                expected.append((low <= round(steps) <= high, min(max(round(steps), low), high)))
        given.append((index, math.nan))
        expected.append((0, _UNSET) if grid.missing is None else (1, grid.missing))
    return _Calls(np.array(given, dtype=np.float64), np.array(expected, dtype=np.int64))
