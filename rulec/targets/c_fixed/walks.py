"""Tables by which a row finds its leaf in each tree. Leaves are numbered across all trees."""

import numpy as np
from numpy.typing import ArrayLike

from rulec.passes.flatten import Ints
from rulec.targets.c_fixed.bands import Bands, candidate_bands
from rulec.targets.c_fixed.bits import Codes
from rulec.targets.c_fixed.columns import Array, Column, flash_of, word_type, working_type
from rulec.targets.c_fixed.forest import Forest, Kind, longest_paths, rings
from rulec.targets.c_fixed.parts import COMPARATOR, Part

_KIND_CODE = {Kind.MISSING_TURNS: 36, Kind.REVERSED: 16, Kind.SET: 64}


class Walk(Part):
    """The header has a function `name(x, tree)` that gives the leaf."""

    def __init__(self, form: str, name: str, forest: Forest, code: int) -> None:
        super().__init__(form, name, code=code)
        self.forest, self.steps = forest, sum(forest.depths)

    @property
    def fits_16_bits(self) -> bool:
        return len(self.forest.flat.leaves) < 2**16 and super().fits_16_bits

    def _column(self, part: str, type: str, values: ArrayLike) -> Column:
        return Column(f"{self.name}_{part}", type, values)


class _LimitWalk(Walk):
    """A walk whose tests are a code and a limit."""

    def __init__(self, form: str, name: str, forest: Forest, code: int) -> None:
        super().__init__(form, name, forest, code + sum(_KIND_CODE[each] for each in forest.kinds))
        low, high = forest.grid.limits
        self.limit_type = working_type(low, max(high, len(forest.sets)))
        self.columns.append(self._column("first_test", "size_t", forest.flat.first_test))
        if forest.sets:
            ends = [end for runs in forest.sets for run in runs for end in run]
            self.columns += [
                self._column("first_run", "size_t", np.cumsum([0, *map(len, forest.sets)])),
                self._column("run", self.limit_type, ends),
            ]


class Table(_LimitWalk):
    """Two aligned arrays with no links: a test says how many tests are on its left.

    That is the way to its right child, the number of leaves passed, and whether the end has come.
    """

    def __init__(self, name: str, forest: Forest) -> None:
        super().__init__("table", name, forest, code=70)
        self.code_bits = int(forest.codes.max(initial=0)).bit_length()
        shapes = forest.flat.subtree_tests[:, 0] << self.code_bits | forest.codes
        self.shape_type = "unsigned" if shapes.max(initial=0) < 2**16 else "uint32_t"
        self.columns += [
            self._column("shape", self.shape_type, shapes),
            self._column("limit", self.limit_type, forest.limits),
        ]


class Stream(_LimitWalk):
    """The nodes as a stream of bits, depth first: a 0 for a leaf, or a 1 and a test.

    A left subtree is passed by reading it. Only a test with more than `span` tests under it says
    how many tests and bits to jump over.
    """

    def __init__(self, name: str, forest: Forest, span: int) -> None:
        super().__init__("stream", name, forest, code=130)
        self.span, self.is_large = span, forest.flat.subtree_tests[:, 1] > span
        self.code += 110 * bool(self.is_large.any())
        bands = min(candidate_bands(forest.codes, forest.limits), key=self._flash_with)
        self.last_band, self.widest = len(bands.code) - 1, int(bands.width.max())

        self.last_jump = 0
        while True:  # Jumps take bits too, so their width may have to grow.
            _, starts, jumps = self._encoded(bands)
            if jumps.max(initial=0) <= self.last_jump:
                break
            self.last_jump = 2 ** int(jumps.max()).bit_length() - 1
        self.stream = Array(f"{name}_bits", self._encoded(bands, jumps)[0].to_bytes())
        self.columns += [*self._band_columns(bands), self._column("start", "uint32_t", starts)]
        self.steps = self._most_read()

    def _band_columns(self, bands: Bands) -> list[Column]:
        return [
            self._column("code", "size_t", bands.code),
            self._column("low", self.limit_type, bands.low),
            self._column("width", "unsigned", bands.width),
        ]

    def _flash_with(self, bands: Bands) -> float:
        choices = Codes.of(bands.of_test, len(bands.code) - 1).lengths + bands.width[bands.of_test]
        return float(choices.sum()) / 8 + flash_of(self._band_columns(bands))

    def _encoded(self, bands: Bands, jumps: Ints | int = 0) -> tuple[Codes, Ints, Ints]:
        """The stream, where each tree starts, and the bits on the left of each large test."""
        flat, (left, whole), is_large = (
            self.forest.flat,
            self.forest.flat.subtree_tests.T,
            self.is_large,
        )
        place = np.arange(len(left)) + flat.leftmost_leaf  # It follows earlier tests and leaves.
        # A row for each node, with a column for each choice. A choice with no `last` is absent.
        values, lasts = np.zeros((2, len(place) + len(flat.leaves), 5), dtype=np.uint64)
        lasts[:, 0], values[place, 0] = 1, 1
        lasts[place[is_large], 0] = values[place[is_large], 0] = 0
        values[place[is_large], 1], lasts[place[is_large], 1] = left[is_large], whole[is_large] - 1
        values[place[is_large], 2], lasts[place[is_large], 2] = jumps, self.last_jump
        values[place, 3], lasts[place, 3] = bands.of_test, self.last_band
        values[place, 4] = (self.forest.limits - bands.low[bands.of_test]).astype(np.uint64)
        lasts[place, 4] = np.array([2**each - 1 for each in bands.width.tolist()], np.uint64)[
            bands.of_test
        ]
        codes = Codes.of(values, lasts)
        at = codes.starts[:: values.shape[1]]
        first_nodes = (flat.first_test + flat.first_leaf)[:-1]
        return codes, at[first_nodes], (at[place + 2 * left + 2] - at[place + 1])[is_large]

    def _most_read(self) -> int:
        flat = self.forest.flat
        links = np.where(self.is_large[:, None], np.column_stack([flat.left, flat.right]), -1)
        costs = np.where(self.is_large, 1, self.forest.flat.subtree_tests[:, 1])
        return sum(longest_paths(links.tolist(), flat.root.tolist(), costs.tolist()))


class Steady(Walk):
    """The same steps for every row: one comparator, and a table of where each answer leads.

    A node asks whether the value is at most `span` past `from`, counting round the end of the type.
    A set takes a node for each run. A leaf is a node that leads to itself.
    """

    def __init__(self, name: str, forest: Forest) -> None:
        super().__init__("steady", name, forest, code=110)
        self.needs.append(COMPARATOR)
        flat, nodes = forest.flat, [rings(forest.grid, runs) for runs in forest.left_runs]
        first: list[int] = np.cumsum([0, *map(len, nodes)]).tolist()
        self.first_leaf = first[-1]

        def node(link: int) -> int:
            return first[link] if link >= 0 else self.first_leaf + ~link

        rows = [
            (flat.input[test], *ring, node(flat.left[test]), following)
            for test, each in enumerate(nodes)
            for ring, following in zip(
                each,
                [*range(first[test] + 1, first[test + 1]), node(flat.right[test])],
                strict=True,
            )
        ]
        rows += [(0, 0, 0, node(~leaf), node(~leaf)) for leaf in range(len(flat.leaves))]
        table = np.array([list(map(int, row)) for row in rows], dtype=np.uint64)
        links = np.column_stack([flat.left, flat.right]).tolist()
        depths = longest_paths(links, flat.root.tolist(), list(map(len, nodes)))
        self.steps = sum(depths)
        self.columns += [
            self._column("root", "size_t", list(map(node, flat.root.tolist()))),
            self._column("depth", "size_t", depths),
            self._column("input", "size_t", table[:, 0]),
            self._column("from", word_type(forest.grid), table[:, 1]),
            self._column("span", word_type(forest.grid), table[:, 2]),
            self._column("next", "size_t", table[:, 3:].ravel()),
        ]
