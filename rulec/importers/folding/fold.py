"""Rewriting trees over an estimator's columns as trees over the user's features."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulec.errors import RulecError
from rulec.importers.folding.columns import Column, Inputs, Raw
from rulec.importers.folding.dtypes import is_nullable
from rulec.importers.folding.maps import MISSING, points
from rulec.ir import (
    Categories,
    CategorySplit,
    Feature,
    Leaf,
    Linear,
    Node,
    Numbers,
    NumberSplit,
    Region,
    Split,
    Tree,
    Unseen,
)
from rulec.ir.dtypes import FLOATS
from rulec.ir.model import as_categories
from rulec.ir.region import holds
from rulec.ir.tree import successors
from rulec.passes.paths import branches, two_way

Forest = tuple[Sequence[Tree], Sequence[Column]]
"""Trees with two-way splits on numbers, and the columns that their inputs number."""

_Test = tuple[int, tuple[float, ...], tuple[bool, ...]]
"""A split without its place in a tree: its input, its cuts, and which slots go the first way."""

_ANY_NUMBER = Feature("")


class Folding:
    def __init__(self, inputs: Inputs, forests: Sequence[Forest]) -> None:
        raws = inputs.raws
        self._places = {id(raw): index for index, raw in enumerate(raws)}
        self._number = inputs.number
        self._pulled = _pull_tests(forests)
        inputs.settle_types()  # Pulling the tests has shown which rounded fill values matter.
        self._pulled |= _pull_tests(forests, skip=self._pulled)
        sets: dict[int, list[Numbers]] = {id(raw): [] for raw in raws}
        for column, by_test in self._pulled.items():
            sets[id(column.raw)] += by_test.values()
        decided = [self._decide(raw, sets[id(raw)]) for raw in raws]
        self.features = tuple(feature for feature, _ in decided)
        self._samples = [samples for _, samples in decided]
        for column, by_test in self._pulled.items():
            if not self._samples[self._places[id(column.raw)]] and column.raw.rounding:
                moved = column.raw.rounding.pull(list(by_test.values()))
                by_test.update(zip(by_test, moved, strict=True))
        self.domains = tuple(self._domain(index, raw) for index, raw in enumerate(raws))
        """What the library accepts in each feature."""
        self.missing_values = {
            index: raw.missing_values[0]
            for index, raw in enumerate(raws)
            if raw.missing_values and self.features[index].is_text
        }

    def _decide(self, raw: Raw, sets: Sequence[Numbers]) -> tuple[Feature, list[float]]:
        """The feature; and for a category, a number for each code, the unseen one included."""
        numeric = Feature(raw.name, required=not raw.accepted.missing, column_type=raw.column_type)
        is_text = any(isinstance(each, str) for each in raw.levels)
        markers = [each for each in raw.markers if isinstance(each, str) == is_text]
        levels = list(as_categories({*raw.levels, *markers}))
        known = points([self._number(each) for each in levels])
        others = ~(known | MISSING)
        closed = not raw.accepted & others
        alike = raw.accepted & others == others and all(
            (each & others).spans in ((), others.spans) for each in sets
        )
        if not (is_text or (raw.levels and (closed or alike))):
            return numeric, []
        levels = [each for each in levels if self._number(each) in raw.accepted]
        other = others.spans[-1][0]
        follows = raw.accepted.missing and all((other in each) == each.missing for each in sets)
        unseen: Unseen = "error" if closed else "missing" if follows else "other"
        feature = replace(numeric, categories=tuple(levels), unseen=unseen)
        return feature, [*map(self._number, levels), other]

    def _domain(self, index: int, raw: Raw) -> Region:
        """A narrow column holds only so much, and an integer one may hold no missing value."""
        accepted = raw.accepted
        if raw.narrow_dtype and (rounding := raw.rounding):
            kind = rounding.dtype
            limits = np.finfo(kind) if kind in FLOATS else np.iinfo(kind.replace("bool", "uint8"))
            ends = float(limits.min), 1.0 if kind == "bool" else float(limits.max)
            accepted &= raw.accepted_if_narrow
            accepted = accepted if self._samples[index] else rounding.pull([accepted])[0]
            accepted &= Numbers((ends,), kind in FLOATS or is_nullable(raw.narrow_dtype))
        return self._region(index, accepted)

    def _region(self, index: int, values: Numbers) -> Region:
        if not self._samples[index]:
            return values
        codes = np.flatnonzero(holds(values, np.array(self._samples[index])))
        return Categories(frozenset(codes.tolist()), values.missing)

    def trees(self, trees: Sequence[Tree], columns: Sequence[Column]) -> tuple[Tree, ...]:
        places = [self._places[id(column.raw)] for column in columns]
        if places == list(range(len(places))) and all(map(_is_plain, columns)):
            return tuple(trees)
        known: dict[_Test, Split | int] = {}

        def moved(split: NumberSplit) -> Split | int:
            """The split with the children 0 and 1, or the side that every value takes."""
            if (test := _test(split)) not in known:
                index = places[split.input]
                known[test] = self._split(index, self._pulled[columns[split.input]][test])
            return known[test]

        def fold(tree: Tree) -> Tree:
            def expand(index: int) -> tuple[Node, Mapping[int, int]]:
                while isinstance(node := tree.nodes[index], NumberSplit):
                    sides = successors(node)
                    if _is_plain(columns[node.input]):
                        return node._replace(input=places[node.input]), {s: s for s in sides}
                    if not isinstance(split := moved(node), int):
                        return split._replace(stats=node.stats), dict(enumerate(sides))
                    index = sides[split]
                assert isinstance(node, Leaf)
                return _moved_leaf(node, columns, places), {}

            return Tree.grow(0, expand)

        return tuple(map(fold, trees))

    def _split(self, index: int, first: Numbers) -> Split | int:
        feature = self.features[index]
        region = self._region(index, first)
        if (taken := region & feature.domain) == feature.domain or not taken:
            return int(not taken)
        if isinstance(region, Numbers):
            return two_way(index, region)
        assert isinstance(taken, Categories)
        rest = int(feature.unseen_code not in region.codes)
        listed = frozenset(
            c for c in range(feature.unseen_code) if (c in taken.codes) == bool(rest)
        )
        return CategorySplit(index, (listed,), (1 - rest, rest), int(not region.missing))


def _is_plain(column: Column) -> bool:
    return not (column.maps or column.raw.levels or column.raw.markers or column.raw.narrow_dtype)


def _test(split: NumberSplit) -> _Test:
    first = split.children[0]
    return (
        split.input,
        split.cuts,
        tuple(each == first for each in (*split.children, split.missing)),
    )


def _pull_tests(
    forests: Sequence[Forest], skip: Container[Column] = ()
) -> dict[Column, dict[_Test, Numbers]]:
    """For each distinct test, the raw values that go its first way."""
    found: dict[Column, dict[_Test, Numbers]] = {}
    for trees, columns in forests:
        folded = {
            index
            for index, column in enumerate(columns)
            if not (_is_plain(column) or column in skip)
        }
        for node in (node for tree in (trees if folded else ()) for node in tree.nodes):
            if isinstance(node, NumberSplit) and node.input in folded:
                tests = found.setdefault(columns[node.input], {})
                if (test := _test(node)) not in tests:
                    region = branches(node, _ANY_NUMBER)[0].region
                    assert isinstance(region, Numbers)
                    tests[test] = region
    return {
        column: dict(zip(tests, column.pull(list(tests.values())), strict=True))
        for column, tests in found.items()
    }


def _moved_leaf(leaf: Leaf, columns: Sequence[Column], places: Sequence[int]) -> Leaf:
    if not leaf.linear:
        return leaf
    for index, _ in leaf.linear.terms:
        if not _is_plain(columns[index]):
            raise RulecError(
                f"a linear leaf reads {columns[index].raw.name!r} after a step has changed it; "
                "pass that column through as it is, or train without linear_tree"
            )
    terms = tuple((places[index], weight) for index, weight in leaf.linear.terms)
    return leaf._replace(linear=Linear(leaf.linear.constant, terms))
