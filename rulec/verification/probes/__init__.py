"""Rows made from a model, so that each of its decisions decides the answer for some row.

`turns` finds a row for each side of each split, and `knockouts` gets it past earlier rules.
`steering` solves for the operands of derived inputs. `showing` keeps the rows on which a wrong turn
would change an answer, which is also what coverage counts. `reasons` does the same for decline
reasons, and `bulk` adds rows for table entries and near ties.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from rulec.attribution.reasons import Reasons
from rulec.evaluate import Evaluator
from rulec.passes.flatten import Floats
from rulec.passes.paths import Restrict, unrestricted
from rulec.verification.probes.bulk import near_ties, sweeps
from rulec.verification.probes.knockouts import KnockOuts, match_flags
from rulec.verification.probes.reasons import reason_rows
from rulec.verification.probes.showing import Showing, as_bytes
from rulec.verification.probes.space import Space
from rulec.verification.probes.turns import Branch, TurnFinder

_EXTREMES = (0.0, -0.0, 1e300, -1e300, math.inf, -math.inf)
_BULK_ROWS, _BULK_WORK, _BULK_CELLS = 60_000, 10_000_000, 2_000_000
"""The most sweeps; and the most that they may come to, times the trees, and times the inputs."""
_FEW_TIES, _MANY_TIES = 500, 30_000
"""The sweeps among which near ties are sought: for every target, and in bulk."""


class Coverage(NamedTuple):
    covered: int
    """The branches at which a wrong turn would change the answer for some probe."""
    total: int
    """Those, and all others but the ones that are known to change no answer."""


class Probes(NamedTuple):
    rows: Floats
    bulk: int = 0
    """How many of the last rows are in bulk, and so only for targets that are fast."""


class Prober:
    """Makes the probes of one model, for targets that take the values that `restrict` leaves."""

    def __init__(self, evaluator: Evaluator, restrict: Restrict = unrestricted) -> None:
        self._space = space = Space(evaluator, restrict)
        model = space.model
        has_copies = model.has_rules or any(len(each.sums) > 2 for each in model.ensembles)
        finder = TurnFinder(space, KnockOuts(space, match_flags(model)), thorough=has_copies)
        self._showing = Showing(space, list(finder.every_turn(in_order=True)))
        self._undecided = finder.undecided
        if model.rule or not (model.single_tree or model.scores):
            self._showing.explore()

    def probes(
        self, reasons: Sequence[Reasons] = (), *, entries: bool = False, ties: bool = False
    ) -> Probes:
        """`entries` asks for rows in bulk for table entries, and `ties` for near ties."""
        space, showing, random = self._space, self._showing, np.random.default_rng(0)
        trees, inputs = len(space.evaluator.flat.root), len(space.typical)
        most = min(_BULK_ROWS, _BULK_WORK // trees, _BULK_CELLS // inputs) + 1
        parts, bulk = [_extremes(space), showing.rows], []
        parts += [reason_rows(space.evaluator, each, random) for each in reasons]
        if space.model.is_classifier and not space.model.single_tree:
            rows, leaves = sweeps(showing, min(most, _FEW_TIES), random)
            parts.append(near_ties(space, rows, np.zeros_like(leaves), random))
            if ties:
                rows, leaves = sweeps(showing, min(most, _MANY_TIES), random)
                bulk.append(near_ties(space, rows, leaves, random))
        if entries:
            bulk.append(sweeps(showing, most, random)[0])
        usual = _features(space, parts)
        every = _features(space, [usual, *bulk])
        return Probes(every, len(every) - len(usual))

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
    turns = list(TurnFinder(space, quick=len(evaluator.flat.cut) > splits).some_turns(splits))
    wanted = np.array([turn.row for turn in turns]).reshape(-1, len(space.typical))
    rows = Showing(space, turns).rows if space.model.derived else wanted
    return Probes(_features(space, [_extremes(space), rows]))


def distinct(rows: Floats) -> Floats:
    """Each row once, in order. NaN equals NaN."""
    return rows[np.sort(np.unique(as_bytes(rows), return_index=True)[1])]


def _features(space: Space, parts: list[Floats]) -> Floats:
    return distinct(np.vstack([each[:, : len(space.model.features)] for each in parts]))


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
