"""A model's trees over integer inputs: what every table of tests is made from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property

import numpy as np

from rulec.ir import Model, Numbers
from rulec.passes.flatten import PLAIN, Flat, Ints
from rulec.passes.grid import Grid, Run


class Kind(IntFlag):
    """How a test departs from "go right if the value is over the limit"."""

    MISSING_TURNS = 1
    """The missing value goes the other way."""
    REVERSED = 2
    SET = 4
    """The limit is the number of a set of runs, and a value outside them goes right."""


@dataclass(frozen=True)
class Forest:
    """Tests and leaves are numbered as in `flat`, which is the model's."""

    model: Model
    flat: Flat
    grid: Grid

    @property
    def tree_count(self) -> int:
        return len(self.flat.root)

    @cached_property
    def left_runs(self) -> list[tuple[Run, ...]]:
        """For each test, the integers that go left."""
        flat, features = self.flat, self.model.features
        columns = (flat.input, flat.cut, flat.region, flat.missing_left)
        found = []
        for index, cut, region, missing in zip(*(each.tolist() for each in columns), strict=True):
            # A row that lacks a required value has no answer, so either way will do.
            if features[index].required:
                missing = self.grid.signed == (self.grid.axes[index].gain > 0)
            left = (
                Numbers(((-math.inf, cut),), missing)
                if region == PLAIN
                else flat.regions[region][1]
            )
            found.append(tuple(self.grid.runs(index, features[index], left)))
        return found

    @cached_property
    def sets(self) -> list[tuple[Run, ...]]:
        return list(dict.fromkeys(runs for runs in self.left_runs if not self._as_limit(runs)))

    @cached_property
    def tests(self) -> Ints:
        """A row for each test: its kind, and its limit."""
        numbers = {runs: (Kind.SET, number) for number, runs in enumerate(self.sets)}
        found = [numbers.get(runs) or self._as_limit(runs) for runs in self.left_runs]
        return np.array(found, dtype=np.int64).reshape(-1, 2)

    @cached_property
    def kinds(self) -> Kind:
        """All that some test needs."""
        return Kind(int(np.bitwise_or.reduce(self.tests[:, 0])))

    @property
    def kind_bits(self) -> int:
        return self.kinds.bit_length()

    @cached_property
    def codes(self) -> Ints:
        """Each test's input, with its kind in the lowest `kind_bits`."""
        return self.flat.input << self.kind_bits | self.tests[:, 0]

    @property
    def limits(self) -> Ints:
        return self.tests[:, 1]

    @cached_property
    def depths(self) -> list[int]:
        """The most tests on a path, by tree."""
        return list(map(int, np.maximum.reduceat(self.flat.leaf_depth, self.flat.first_leaf[:-1])))

    def _as_limit(self, runs: tuple[Run, ...]) -> tuple[Kind, int] | None:
        (low, high), missing = self.grid.present, self.grid.missing
        values = [(max(a, low), min(b, high)) for a, b in runs if b >= low and a <= high]
        if len(values) != 1 or not (values[0][0] == low or values[0][1] == high):
            return None
        ((first, last),) = values
        kind, limit = (Kind(0), last) if first == low else (Kind.REVERSED, first - 1)
        if missing is not None:
            goes_left = missing in (runs[0][0], runs[-1][1])
            if goes_left != ((missing <= limit) != bool(kind)):
                kind |= Kind.MISSING_TURNS
        return kind, limit


def longest_paths(links: list[list[int]], roots: list[int], costs: list[int]) -> list[int]:
    """The greatest cost from each root to a leaf. A link is to a later test, or negative."""
    below = [0] * len(links)
    for test in reversed(range(len(links))):
        below[test] = costs[test] + max(below[link] if link >= 0 else 0 for link in links[test])
    return [below[root] if root >= 0 else 0 for root in roots]


def rings(grid: Grid, runs: Sequence[Run]) -> list[Run]:
    """Each run as its first value, unsigned, and its span. Those at the type's two ends join."""
    size, joined = 1 << grid.bits, list(runs)
    if len(runs) > 1 and (runs[0][0], runs[-1][1]) == grid.limits:
        joined = [*runs[1:-1], (runs[-1][0], runs[0][1] + size)]
    return [(first % size, last - first) for first, last in joined]
