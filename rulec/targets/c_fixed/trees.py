"""Trees over integer inputs: as branches, or as one table of tests."""

import math
from dataclasses import dataclass

import numpy as np

from rulec.ir import Categories, Feature, Model, Numbers, Region
from rulec.passes.flatten import PLAIN, Flat, Ints
from rulec.passes.grid import Grid, Run
from rulec.targets.curly import Constants

AT_MOST, AT_MOST_OR_OTHER_END, IN_RUNS = range(3)
"""Kinds of test. The second treats the missing value the other way round from the first."""


def integer(value: int) -> str:
    """A literal that has the right value where `int` has 16 bits."""
    if value in (-(2**31), -(2**63)):
        return f"({integer(value + 1)} - 1)"
    return str(value) + ("" if abs(value) < 2**15 else "L" if abs(value) < 2**31 else "LL")


@dataclass(frozen=True)
class Conditions:
    model: Model
    grid: Grid
    constants: Constants
    missing: str

    def spell(self, index: int, region: Region) -> str:
        feature, subject = self.model.features[index], f"x[{self.constants.inputs[index].name}]"
        if isinstance(region, Categories):
            return self._membership(subject, feature, region)
        tests = [self._run(subject, run) for run in self.grid.runs(index, feature, region)]
        return " || ".join(f"({t})" if "&&" in t and len(tests) > 1 else t for t in tests)

    def _membership(self, subject: str, feature: Feature, region: Categories) -> str:
        names = [constant.name for constant in self.constants.categories[feature.name]]
        inverted = feature.unseen_code in region.codes
        listed = [name for code, name in enumerate(names) if (code in region.codes) != inverted]
        if region.missing != inverted and self.grid.reserves_missing:
            listed.append(self.missing)
        op, joiner = ("!=", " && ") if inverted else ("==", " || ")
        return joiner.join(f"{subject} {op} {name}" for name in listed)

    def _run(self, subject: str, run: Run) -> str:
        (low, high), (least, most), missing = run, self.grid.limits, self.grid.missing
        if low == high:
            return f"{subject} == {self.missing if low == missing else integer(low)}"
        tests = [] if low == least else [f"{subject} >= {integer(low)}"]
        tests += [] if high == most else [f"{subject} <= {integer(high)}"]
        if missing in (low - 1, high + 1):
            tests[0 if missing == low - 1 else -1] = f"{subject} != {self.missing}"
        return " && ".join(tests)


@dataclass(frozen=True)
class NodeTable:
    """Links below `len(kind)` are tests. The others, less that, are rows of leaf values."""

    kind: Ints
    """Four times the input, plus the kind of test."""
    limit: list[int]
    """The greatest value that goes left, or the number of a set of runs."""
    links: Ints
    roots: Ints
    first_run: list[int]
    runs: list[Run]


def node_table(model: Model, flat: Flat, grid: Grid, leaf_row: Ints) -> NodeTable:
    kinds, limits = [], []
    sets: dict[tuple[Run, ...], int] = {}
    tests = zip(flat.input.tolist(), flat.cut.tolist(), flat.region, flat.missing_left, strict=True)
    for index, cut, region, missing_left in tests:
        feature = model.features[index]
        if region == PLAIN:
            natural = feature.required or missing_left == grid.signed
            kind, limit = AT_MOST if natural else AT_MOST_OR_OTHER_END, grid.floor(index, cut)
        if region != PLAIN or limit < grid.limits[0]:
            left = Numbers(((-math.inf, cut),), bool(missing_left))
            runs = grid.runs(index, feature, left if region == PLAIN else flat.regions[region][1])
            kind, limit = IN_RUNS, sets.setdefault(tuple(runs), len(sets))
        kinds.append(4 * index + kind)
        limits.append(limit)

    def linked(links: Ints) -> Ints:
        return np.where(links < 0, len(kinds) + leaf_row[np.where(links < 0, ~links, 0)], links)

    return NodeTable(
        kind=np.array(kinds, dtype=np.int64),
        limit=limits,
        links=linked(np.column_stack([flat.left, flat.right])),
        roots=linked(flat.root),
        first_run=np.cumsum([0, *map(len, sets)]).tolist(),
        runs=[run for each in sets for run in each],
    )


def limit_type(table: NodeTable, value_type: str, grid: Grid) -> str:
    """The input type, unless there are more sets than it can number."""
    return value_type if len(table.first_run) <= grid.limits[1] else "int32_t"
