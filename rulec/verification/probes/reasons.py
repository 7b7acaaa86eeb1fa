"""Declined rows on which each reason is given at each rank, and on which it is only just not."""

import numpy as np

from rulec.attribution.lowering import reasons_model
from rulec.attribution.reasons import Reasons
from rulec.evaluate import Evaluator
from rulec.ir.region import holds
from rulec.passes.flatten import Flags, Floats
from rulec.passes.paths import reachable
from rulec.verification.probes.knockouts import KnockOuts
from rulec.verification.probes.showing import Showing
from rulec.verification.probes.space import Boxes, Space
from rulec.verification.probes.turns import TurnFinder

_MOST_SPLITS = 3000
"""The trees of the reasons are several times the model's, so past this many they are sampled."""
_CORNERS_PER_SPLIT, _MOST_CORNERS = 12, 120_000


def reason_rows(evaluator: Evaluator, reasons: Reasons, random: np.random.Generator) -> Floats:
    """Targets compute the reasons with a model of their own, which is probed like any other."""
    space = Space(Evaluator(reasons_model(reasons)))

    def is_declined(rows: Floats) -> Flags:
        return np.asarray(evaluator.answers(rows).predictions[:, 0] == reasons.adverse)

    # The last sums are those of the rules that are their own reasons, and so hide the others.
    own_reasons = space.model.sums[len(space.model.sums) - len(reasons.by_rule) :]
    splits = len(space.evaluator.flat.cut)
    is_small, is_table = splits <= _MOST_SPLITS, reasons.contributions.score.outcomes is not None
    finder = TurnFinder(space, KnockOuts(space, own_reasons), thorough=is_small)
    showing = Showing(space, list(finder.some_turns(_MOST_SPLITS)), is_declined)
    showing.explore()
    if not is_table or (is_small and not finder.undecided):
        return showing.rows
    corners = _corners(space, reasons, min(_CORNERS_PER_SPLIT * splits, _MOST_CORNERS), random)
    return np.vstack([showing.rows, corners[is_declined(corners[:, : len(space.model.features)])]])


def _corners(space: Space, reasons: Reasons, count: int, random: np.random.Generator) -> Floats:
    """For a table whose rules cross too much to search: rows in each of its declining leaves.

    Every value is at the end of a cell, and half are at an end of the leaf's own range.
    """
    score = reasons.contributions.score
    (tree,) = score.evaluator.model.trees
    declining = set(score.evaluator.flat.leaf_node[score.outcomes == reasons.adverse].tolist())
    found = [box for at, box in reachable(tree, space.model.inputs) if at in declining]
    if not found:
        return space.random_rows(0, random)
    boxes, box_of = Boxes(found, len(space.typical)), np.arange(count) % len(found)
    # Some rows are left wherever they fall, so that a large leaf gets more than a small one.
    rows = space.random_rows(count, random)
    aimed = box_of[: count // 2]
    for index, cells in enumerate(space.cells):
        for region, places in boxes.grouped(aimed, index):
            if region is not None:
                ends = [end for span in region.spans for end in space.ends(index, span)]
                ends += [np.nan] * region.missing
                inside = cells.ravel()[holds(region, cells.ravel())].tolist() or ends
                rows[places, index] = random.choice(
                    ends * len(inside) + inside * len(ends), len(places)
                )
    return rows
