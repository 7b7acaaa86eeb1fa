"""An ensemble's sums in fixed point, each with a proven bound on its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulec.passes.affine import Affine, leaf_terms
from rulec.passes.flatten import Flat, Floats, Ints
from rulec.targets.c_fixed.columns import Column, working_type
from rulec.targets.c_fixed.entries import entry_columns

_SLACK = 1 + 2.0**-20
"""Covers the roundings in working out a bound itself."""


@dataclass(frozen=True)
class Sums:
    """Integers to start from, and a row for each leaf with the integers that it adds."""

    start: Ints
    terms: Ints
    first_leaf: Ints

    def by_tree(self, extreme: np.ufunc) -> Ints:
        return np.asarray(extreme.reduceat(self.terms, self.first_leaf[:-1]))

    @cached_property
    def size(self) -> int:
        """A bound on the size of any sum, at any tree."""
        largest = np.maximum(self.by_tree(np.maximum), -self.by_tree(np.minimum))
        return int((np.abs(self.start) + largest.sum(axis=0)).max())

    def columns(self, name: str, type: str, *, packed: bool, steady: bool) -> list[Column]:
        def payload(values: Ints) -> list[Column]:
            return [Column(f"{name}_term", type, values, packed=packed)]

        entries = entry_columns(
            name, self.terms, self.first_leaf, payload, packed=packed, keep_zeros=steady
        )
        return [Column(f"{name}_start", type, self.start), *entries]


@dataclass(frozen=True)
class Estimate:
    """Each sum, shifted right by `guard` and less `raised`, is within 1 of its scaled result."""

    sums: Sums
    guard: int
    raised: int
    """Keeps the sums from ending negative, where C leaves open how they shift."""

    @property
    def type(self) -> str:
        return working_type(-self.sums.size, self.sums.size)


def estimate(flat: Flat, forms: Sequence[Affine], scale: int) -> Estimate | None:
    """None if Python's own roundings are too coarse for the scale, or the sums too wide."""
    start, terms = leaf_terms(flat, forms)
    # The last shift rounds by up to a half. The leaves get what Python leaves of the other half.
    room = 0.5 / _SLACK - scale * max(each.error for each in forms)
    if room < 0.25:
        return None
    trees = np.logical_or.reduceat(terms != 0, flat.first_leaf[:-1]).sum(axis=0).max()
    guard = math.ceil(math.log2((trees + 1) / 2 / room))
    factor = float(scale << guard)
    if factor * max(each.size for each in forms) > 2.0**59:
        return None
    sums = Sums(
        _rounded(start * factor) + (1 << guard) // 2, _rounded(terms * factor), flat.first_leaf
    )
    raised = max(0, -(int((sums.start + sums.by_tree(np.minimum).sum(axis=0)).min()) >> guard))
    return Estimate(replace(sums, start=sums.start + (raised << guard)), guard, raised)


@dataclass(frozen=True)
class Vote:
    """Sums that tell the winner of a contest, unless it is close.

    Two scores make one sum, their difference, which tells once it is past `margin` either way.
    More make a sum each, none negative, and one wins when it leads the next by more than `margin`.
    """

    sums: Sums
    margin: int
    open_within: float
    """Where the sums do not tell, Python's two largest scores are at most this far apart."""

    @property
    def is_duel(self) -> bool:
        return len(self.sums.start) == 1

    @property
    def type(self) -> str:
        size = 2 * self.sums.size + self.margin
        return working_type(-size, size)

    def order(self, shares: Floats) -> list[int]:
        """The trees, with those first that bring the outcome closest.

        A tree does so by what it adds, given each leaf's share of rows, and by being done.
        """
        added = np.abs(self.sums.terms).max(axis=1) * shares
        worth = (np.add.reduceat(added, self.sums.first_leaf[:-1]) + self._reach).round(6)
        return sorted(range(len(worth)), key=lambda tree: -worth[tree])

    def decisive(self, order: Sequence[int]) -> Ints:
        """For a duel: after each tree in `order`, the size past which the sum tells."""
        reach = self._reach[list(order)]
        return np.asarray(reach.sum() - np.cumsum(reach) + self.margin)

    def checks(self, order: Sequence[int]) -> list[bool]:
        """After each tree in `order`, whether the outcome can be known yet."""
        largest = np.maximum(self.sums.by_tree(np.maximum), -self.sums.by_tree(np.minimum))
        most = (np.abs(self.sums.start) + np.cumsum(largest[list(order)], axis=0)).max(axis=1)
        needed = self.decisive(order) if self.is_duel else self.majority
        return [False] * len(order) if needed is None else list(most > needed)

    @cached_property
    def majority(self) -> int | None:
        """For more scores: a sum past this has won, whatever follows. None if out of reach."""
        total = int(self.sums.start.sum() + self._reach.sum())
        return half if (half := (total + self.margin) // 2) < self.sums.size else None

    @cached_property
    def _reach(self) -> Ints:
        """By tree, the most that a leaf adds to all the sums together."""
        added = np.abs(self.sums.terms).sum(axis=1)
        return np.asarray(np.maximum.reduceat(added, self.sums.first_leaf[:-1]))


def vote(flat: Flat, forms: Sequence[Affine], levels: int, least: int = 0) -> Vote:
    """No leaf adds more than `levels`. A term under `least` is left out, and widens the margin."""
    start, terms = leaf_terms(flat, forms)
    trees, leaves = flat.first_leaf[:-1], np.diff(flat.first_leaf)
    if is_duel := len(forms) == 2:
        start, terms = np.diff(start), np.diff(terms)
    # Each tree's least term, or in a duel its middle one, goes to the start.
    low, high = np.minimum.reduceat(terms, trees), np.maximum.reduceat(terms, trees)
    fixed = (low + high) / 2 if is_duel else low
    start, terms = start + np.cumsum(fixed, axis=0)[-1], terms - np.repeat(fixed, leaves, axis=0)
    if not is_duel:
        start -= start.min()

    python = 2 * max(each.error for each in forms)
    unit = max(float(np.abs(terms).max()) / levels, float(np.abs(start).max()) / 2**24, python)
    sums = Sums(_rounded(start / unit), _rounded(terms / unit), flat.first_leaf)
    sums.terms[np.abs(sums.terms) < least] = 0

    def spread(errors: Floats) -> Floats:
        return np.asarray(np.abs(errors[..., 0]) if is_duel else np.ptp(errors, axis=-1))

    worst = np.maximum.reduceat(spread(terms / unit - sums.terms), trees)
    error = (math.fsum(worst) + float(spread(start / unit - sums.start)) + python / unit) * _SLACK
    return Vote(sums, math.floor(error), 2 * error * unit)


def _rounded(values: Floats) -> Ints:
    return np.rint(values).astype(np.int64)
