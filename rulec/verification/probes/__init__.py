"""Rows made from a model, so that each of its decisions decides the answer for some row.

`turns` finds a row for each side of each split, and `knockouts` gets it past earlier rules.
`steering` solves for the operands of derived inputs. `showing` keeps the rows on which a wrong turn
would change an answer, which is also what coverage counts. `bulk` adds rows for table entries.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from rulec.attribution.lowering import reasons_model
from rulec.attribution.reasons import Reasons
from rulec.evaluate import Evaluator
from rulec.ir import Box, Leaf, Tree
from rulec.passes.flatten import Flags, Floats
from rulec.passes.paths import Restrict, narrowed, reachable, unrestricted
from rulec.verification.probes.bulk import near_ties, sweeps
from rulec.verification.probes.knockouts import KnockOuts
from rulec.verification.probes.showing import Showing, as_bytes
from rulec.verification.probes.space import Space
from rulec.verification.probes.turns import Branch, Turn, TurnFinder

_EXTREMES = (0.0, -0.0, 1e300, -1e300, math.inf, -math.inf)
_SEARCH_STEPS, _SPARE_STEPS = 300, 60_000
_REASON_SPLITS = 5000
"""The trees of the reasons are several times the model's, so past this they are sampled."""
_BULK_ROWS, _BULK_WORK, _BULK_CELLS = 60_000, 10_000_000, 2_000_000
"""The most sweeps; and the most that they may come to, times the trees, and times the inputs."""
_FEW_ROWS = 1000
"""The sweeps behind the near ties that every target gets."""


class Coverage(NamedTuple):
    covered: int
    """The branches at which a wrong turn would change the answer for some probe."""
    total: int
    """Those, and all others but the ones that are known to change no answer."""


class Probes(NamedTuple):
    rows: Floats
    bulk: int = 0
    """How many of the last rows are only for targets that look leaves up in tables."""


class Prober:
    """Makes the probes of one model, for targets that take the values that `restrict` leaves."""

    def __init__(self, evaluator: Evaluator, restrict: Restrict = unrestricted) -> None:
        self._space = space = Space(evaluator, restrict)
        self._knockouts, model = KnockOuts(space), space.model
        has_copies = model.has_rules or any(len(each.sums) > 2 for each in model.ensembles)
        finder = TurnFinder(space, self._knockouts, _SEARCH_STEPS, _SPARE_STEPS * has_copies)
        self._showing = Showing(space, list(_every_turn(finder, self._knockouts)))
        self._undecided, self._random = finder.undecided, np.random.default_rng(0)
        self._has_ties = model.is_classifier and not model.single_tree
        if model.rule or not (model.single_tree or model.scores):
            self._showing.explore()

    def probes(self, reasons: Sequence[Reasons] = (), *, bulk: bool = False) -> Probes:
        space, trees = self._space, len(self._space.evaluator.flat.root)
        most = min(_BULK_ROWS, _BULK_WORK // trees, _BULK_CELLS // len(space.typical)) + 1
        parts = [_extremes(space), self._showing.rows, *map(self._reason_rows, reasons)]
        if self._has_ties:
            some, leaves = sweeps(self._showing, min(most, _FEW_ROWS), self._random)
            parts.append(near_ties(space, some, np.zeros_like(leaves), self._random))
        rows = _features(space, parts)
        if not bulk:
            return Probes(rows)
        many, leaves = sweeps(self._showing, most, self._random)
        ties = [near_ties(space, many, leaves, self._random)] if self._has_ties else []
        every = _features(space, [rows, many, *ties])
        return Probes(every, len(every) - len(rows))

    def _reason_rows(self, reasons: Reasons) -> Floats:
        """Declined rows on which each reason is given, at each rank, and is only just not given."""
        evaluator, space = self._space.evaluator, Space(Evaluator(reasons_model(reasons)))

        def is_declined(rows: Floats) -> Flags:
            return np.asarray(evaluator.answers(rows).predictions[:, 0] == reasons.adverse)

        finder = TurnFinder(space, self._knockouts, _SEARCH_STEPS, _SPARE_STEPS)
        showing = Showing(space, list(_some_turns(finder, _REASON_SPLITS)), is_declined)
        showing.explore()
        return _features(space, [showing.rows])

    def coverage(self, kinds: Collection[str]) -> Coverage:
        """For a target that gives these kinds of answer."""
        showing, model = self._showing, self._space.model
        kind_of = [
            *["predictions"] * len(model.predictions),
            *["probabilities"] * len(model.probabilities),
            *["scores"] * len(model.scores),
            *["rules"] * (2 if model.rule else 1),
        ]
        shows = showing.changes[:, [each in kinds for each in kind_of]].any(axis=1)
        covered = {showing.turns[turn].branch for turn in showing.turn_of[shows].tolist()}
        # In a single tree the two leaves settle whether a turn shows. Elsewhere another row might.
        in_doubt = showing.without_rows.tolist() if model.single_tree else range(len(showing.turns))
        turns = (showing.turns[each] for each in in_doubt)
        possible: set[Branch] = {turn.branch for turn in turns if turn.leaves}
        return Coverage(len(covered), len(covered | possible | self._undecided))


def make_probes(evaluator: Evaluator, restrict: Restrict = unrestricted) -> Probes:
    return Prober(evaluator, restrict).probes()


def sample_probes(evaluator: Evaluator, splits: int) -> Probes:
    """Rows on both sides of up to about `splits` splits. This is quick, and measures nothing."""
    space = Space(evaluator)
    is_small = len(evaluator.flat.cut) <= splits
    turns = list(_some_turns(TurnFinder(space, None, _SEARCH_STEPS * is_small), splits))
    wanted = np.array([turn.row for turn in turns]).reshape(-1, len(space.typical))
    rows = Showing(space, turns).rows if space.model.derived else wanted
    return Probes(_features(space, [_extremes(space), rows]))


def distinct(rows: Floats) -> Floats:
    """Each row once, in order. NaN equals NaN."""
    return rows[np.sort(np.unique(as_bytes(rows), return_index=True)[1])]


def _features(space: Space, parts: list[Floats]) -> Floats:
    return distinct(np.vstack([each[:, : len(space.model.features)] for each in parts]))


def _every_turn(finder: TurnFinder, knockouts: KnockOuts | None = None) -> Iterator[Turn]:
    """With `knockouts`, the rows for a tree must pass those that are above it."""
    space = finder.space
    for number, tree in enumerate(space.model.trees):
        above = knockouts.above(number) if knockouts else 0
        for index, box in reachable(tree, space.model.inputs, space.restrict):
            if not isinstance(node := tree.nodes[index], Leaf):
                yield from finder.of_split(number, tree, node, box, above)


def _some_turns(finder: TurnFinder, splits: int) -> Iterator[Turn]:
    """Those of about `splits` splits, along paths that are random but the same each time."""
    space, draw = finder.space, Random(0)
    if len(space.evaluator.flat.cut) <= splits:
        yield from _every_turn(finder)
        return
    trees: list[tuple[int, Tree]] = list(enumerate(space.model.trees))
    while splits > 0:
        (number, tree), index = draw.choice(trees), 0
        box: Box = {}
        while (splits := splits - 1) > 0 and not isinstance(node := tree.nodes[index], Leaf):
            yield from finder.of_split(number, tree, node, box)
            index, box = draw.choice(list(narrowed(node, space.model.inputs, box).items()))


def _extremes(space: Space) -> Floats:
    """The typical row, and that row with each feature missing, unseen, zero or huge."""
    model, rows = space.model, [space.typical]
    for index, feature in enumerate(model.features):
        values: tuple[float, ...] = _EXTREMES[: 2 if index in model.computed_inputs else None]
        if feature.categories:
            values = tuple(range(feature.unseen_code + 1))
        if index in model.unused_features:
            values = ()
        for value in (math.nan, *values):
            rows.append([*space.typical[:index], value, *space.typical[index + 1 :]])
    return np.array(rows)
