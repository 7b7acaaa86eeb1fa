"""Geometry on boxes: what two have in common, which of many one meets, and what many leave."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from rulec.errors import RulecError
from rulec.ir import Box, Feature, Region

_MAX_STEPS = 200_000

Key = TypeVar("Key")

Members = int
"""A set of places in a list, one bit each."""


class TooIntricateError(RulecError):
    """A search passed its limit, so nothing is known either way."""


def meet(one: Box, other: Box) -> Box | None:
    """The rows in both; None if there are none."""
    box = dict(one)
    for index, region in other.items():
        if index in box and not (region := region & box[index]):
            return None
        box[index] = region
    return box


def remainder(
    box: Box, blockers: Sequence[Box], inputs: Sequence[Feature], steps: int | None = None
) -> Iterator[Box]:
    """Disjoint boxes that hold the rows of `box` that are in none of `blockers`.

    This is as hard as satisfiability. Splitting on the blocker that has the fewest conditions left
    settles real policies at once.
    """
    pending = [(box, blockers)]
    for _ in range(_MAX_STEPS if steps is None else steps):
        if not pending:
            return
        box, blockers = pending.pop()
        live = [left for each in blockers if (left := _left(each, box, inputs)) is not None]
        if not live:
            yield box
            continue
        for index, inside in min(live, key=len).items():
            pending.append(({**box, index: box.get(index, inputs[index].domain) - inside}, live))
            box = {**box, index: inside}
    raise TooIntricateError("its rules cut across each other too much to tell what they leave")


def trimmed(
    box: Box, blockers: Mapping[Key, Box], inputs: Sequence[Feature]
) -> tuple[Box, list[Key]] | None:
    """Cut from `box` the blockers that leave a box, and name the others. None if one covers it."""
    while True:
        live = {k: left for k, b in blockers.items() if (left := _left(b, box, inputs)) is not None}
        simplest = min(live.values(), key=len, default=None)
        if simplest is None or len(simplest) > 1:
            return box, list(live)
        if not simplest:
            return None
        ((index, inside),) = simplest.items()
        box, blockers = {**box, index: box.get(index, inputs[index].domain) - inside}, live


def _left(blocker: Box, box: Box, inputs: Sequence[Feature]) -> Box | None:
    """The conditions that some row of `box` fails; None if there is one that every row fails."""
    left = {}
    for index, region in blocker.items():
        here = box.get(index, inputs[index].domain)
        if not (inside := here & region):
            return None
        if inside != here:
            left[index] = inside
    return left


def places(members: Members) -> Iterator[int]:
    while members:
        yield (lowest := members & -members).bit_length() - 1
        members ^= lowest


def members_by(keys: Iterable[Key]) -> defaultdict[Key, Members]:
    """The places at which each key stands."""
    found = defaultdict[Key, Members](int)
    for place, key in enumerate(keys):
        found[key] |= 1 << place
    return found


class BoxIndex:
    """Tells which of many boxes another one meets, with one AND of bit sets per condition."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        tested: dict[int, dict[int, Region]] = {}
        for place, box in enumerate(boxes):
            for index, region in box.items():
                tested.setdefault(index, {})[place] = region
        self._axes = {index: _Axis(regions, len(boxes)) for index, regions in tested.items()}
        self._all = (1 << len(boxes)) - 1

    def meeting(self, box: Box) -> Members:
        found = self._all
        for index, region in box.items():
            if index in self._axes:
                found &= self._axes[index].meeting(region)
        return found


class _Axis:
    def __init__(self, regions: dict[int, Region], count: int) -> None:
        spans = [(*span, place) for place, region in regions.items() for span in region.spans]
        self._lows, self._highs, owners = np.array(spans).reshape(-1, 3).T.copy()
        self._owners = owners.astype(np.intp)
        self._free = np.ones(count, dtype=np.bool_)
        self._free[list(regions)] = False
        self._free_or_missing = self._free.copy()
        self._free_or_missing[[place for place, each in regions.items() if each.missing]] = True
        self.meeting = lru_cache(maxsize=256)(self._meeting)

    def _meeting(self, region: Region) -> Members:
        if len(spans := region.spans) == 1:
            touched = (self._lows <= spans[0][1]) & (self._highs >= spans[0][0])
        else:
            lows, highs = np.array([*spans, (math.nan, math.nan)]).T
            touched = lows[np.searchsorted(highs[:-1], self._lows)] <= self._highs
        met = (self._free_or_missing if region.missing else self._free).copy()
        met[self._owners[touched]] = True
        return int.from_bytes(np.packbits(met, bitorder="little").tobytes(), "little")
