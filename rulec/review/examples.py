"""Made-up rows that lie in given boxes, with numbers that are easy to read and to type."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from rulec.deferred import pd
from rulec.evaluate import Evaluator
from rulec.evaluate.rows import decode, unseen_value
from rulec.evaluate.source import HUGE
from rulec.formats.names import Names
from rulec.formats.notation import Notation, label, word
from rulec.ir import (
    Box,
    Categories,
    Ensemble,
    Feature,
    Label,
    Leaf,
    Model,
    Numbers,
    Region,
    Tree,
)
from rulec.ir.region import above
from rulec.passes.flatten import Flags, Floats
from rulec.verification.derived import operands, steered

Example = dict[str, Label | None]
"""A value for each feature by name; None for a missing one."""

WITHHELD = "(withheld)"
_TINY = 1e-30
_SCATTERED_CUTS = 64
_STARTS = 16, 256
"""How many more rows are tried in a box, in each round, while none is found."""


def spell_example(example: Example) -> str:
    def value(each: Label) -> str:
        return Notation().number(each) if isinstance(each, float) else label(each)

    return ", ".join(
        f"{word(name)} is missing" if each is None else f"{word(name)} = {value(each)}"
        for name, each in example.items()
    )


def withheld(example: Example, private: Collection[str]) -> Example:
    """The example as a report may show it, without the categories of the inputs in `private`."""
    return {
        name: WITHHELD if name in private and value is not None else value
        for name, value in example.items()
    }


class Examples:
    """For the inputs of `head`. Its rows are encoded, and have the features alone."""

    def __init__(self, head: Model, cuts: Mapping[int, set[float]]) -> None:
        self.head, self._member = head, cache(self._find_member)
        self._cuts = [
            sorted(cut for cut in cuts.get(index, ()) if abs(cut) < HUGE)
            for index in range(len(head.inputs))
        ]
        self._sources = [(at, *operands(head, at)) for at in range(len(head.inputs))]
        self._typical = [self._member(at, each.domain) for at, each in enumerate(head.inputs)]

    def inside(self, boxes: Sequence[Box]) -> tuple[Floats, Flags]:
        """A row for each box, and whether it is in the box. Derived inputs may rule that out."""
        return self._solved(np.tile(self._typical, (len(boxes), 1)), boxes)

    def scattered(self, boxes: Sequence[Box]) -> Floats:
        """As `inside`, but what a box leaves open is drawn at random, the same way each time."""
        draw = np.random.default_rng(0)
        columns = [draw.choice(self._choices(at), len(boxes)) for at in range(len(self._typical))]
        return self._solved(np.column_stack(columns), boxes)[0]

    def have_rows(self, boxes: Sequence[Box]) -> Flags:
        """Whether a row is found in each box, by a wider search than that of `inside`.

        It starts from other places in the box, since `Debt / Income` may reach a limit only with
        the most debt and the least income.
        """
        found, draw = self.inside(boxes)[1], np.random.default_rng(0)
        for starts in _STARTS:
            if not (left := np.repeat(np.flatnonzero(~found), starts)).size:
                break
            tried = [boxes[at] for at in left.tolist()]
            wanted = np.array([self._anywhere_in(box, draw) for box in tried])
            with np.errstate(all="ignore"):  # An end may be infinite.
                found[left[self._steered(wanted, tried)[1]]] = True
        return found

    def frame(self, rows: Floats) -> pd.DataFrame:
        return decode(rows, self._spelled)

    def example(self, row: Floats, box: Box | None = None) -> Example:
        """With a box, only the features that it depends on."""
        shown = {at for index in box or () for at in self._sources[index]}
        return {
            feature.name: None
            if math.isnan(value)
            else feature.categories[int(value)]
            if feature.categories
            else value
            for at, (feature, value) in enumerate(zip(self._spelled, row.tolist(), strict=True))
            if box is None or at in shown
        }

    @cached_property
    def _spelled(self) -> list[Feature]:
        """The features, with a last category that stands for an unseen one."""

        def extended(feature: Feature) -> Feature:
            known = feature.categories or ()
            new = (
                Names(map(str, known)).claim("(unseen)")
                if feature.is_text
                else unseen_value(feature)
            )
            return replace(feature, categories=(*known, new))

        return [extended(each) if each.categories else each for each in self.head.features]

    def _find_member(self, index: int, region: Region) -> float:
        if isinstance(region, Categories):
            unseen = self.head.inputs[index].unseen_code
            known = region.codes - {unseen} if region.missing else region.codes
            return float(min(known, default=math.nan))
        feature, cuts = self.head.inputs[index], self._cuts[index]
        near = cuts[len(cuts) // 2] if cuts else sum(feature.range or (1, 1)) / 2
        spans = ((min(max(near, low), high), low, high) for low, high in region.spans)
        nearest = min(spans, key=lambda each: abs(each[0] - near), default=None)
        return math.nan if nearest is None else _round_within(*nearest, feature.decimals)

    def _choices(self, index: int) -> list[float]:
        feature, cuts = self.head.inputs[index], self._cuts[index]
        if feature.categories:
            values = list(map(float, range(feature.unseen_code)))
        else:
            cuts = cuts[:: len(cuts) // _SCATTERED_CUTS + 1]
            spans = zip([-math.inf, *map(above, cuts)], [*cuts, math.inf], strict=True)
            values = [self._member(index, Numbers((span,))) for span in spans]
        return values * 4 + ([math.nan] if not feature.required else [])

    def _solved(self, wanted: Floats, boxes: Sequence[Box]) -> tuple[Floats, Flags]:
        for row, box in zip(wanted, boxes, strict=True):
            for index, region in box.items():
                row[index] = self._member(index, region)
        return self._steered(wanted, boxes)

    def _anywhere_in(self, box: Box, draw: np.random.Generator) -> list[float]:
        """A row with each number at an end of its span, near one of its cuts, or missing."""
        row = list(self._typical)
        for index in {at for each in box for at in self._sources[each]}:
            region = box.get(index, self.head.inputs[index].domain)
            row[index] = self._member(index, region)
            if isinstance(region, Numbers):
                values = [row[index], *(end for span in region.spans for end in span)]
                near = row[index] * 2 ** draw.normal(0, 2, 3) * [1, 1, -1]
                values += [each for each in (*near.tolist(), 0.0, math.nan) if each in region]
                row[index] = values[draw.integers(len(values))]
        return row

    def _steered(self, wanted: Floats, boxes: Sequence[Box]) -> tuple[Floats, Flags]:
        """Move operands until the derived inputs have their `wanted` values, where they can."""
        count, found = len(self.head.features), np.ones(len(boxes), dtype=np.bool_)
        for index in sorted({index for box in boxes for index in box if index >= count}):
            found = self._holds(wanted, boxes, index)
            for rows in self._attempts(wanted.copy(), index):
                better = self._holds(rows, boxes, index) & ~found
                wanted[better], found = rows[better], found | better
                if found.all():
                    break
        return wanted[:, :count], found

    def _attempts(self, wanted: Floats, index: int) -> Iterator[Floats]:
        """Rows with one operand of a derived input moved, the roundest first."""
        for operand in operands(self.head, index):
            declared = self.head.features[operand].decimals
            moved = [rows for rows, _ in steered(self._evaluator, wanted, operand, index)]
            for decimals in (0, 2, 6) if declared is None else (declared,):
                for rows, toward in (
                    (rows, each) for rows in moved for each in (np.floor, np.ceil)
                ):
                    rounded = rows.copy()
                    rounded[:, operand] = toward(rows[:, operand] * 10**decimals) / 10**decimals
                    yield rounded
            yield from moved * (declared is None)

    def _holds(self, rows: Floats, boxes: Sequence[Box], last: int) -> Flags:
        """Whether each row has an answer, and is in its box on the inputs up to `last`."""
        features = rows[:, : len(self.head.features)]
        inside = [
            all(row[index] in region for index, region in box.items() if index <= last)
            for row, box in zip(self._evaluator.inputs(features).tolist(), boxes, strict=True)
        ]
        return np.asarray(np.array(inside) & ~self._evaluator.refusals(features).any(axis=1))

    @cached_property
    def _evaluator(self) -> Evaluator:
        nothing = Ensemble(("s",), (0.0,), (Tree((Leaf((0.0,)),)),))
        return Evaluator(Model(self.head.features, (nothing,), (), (), derived=self.head.derived))


def _round_within(value: float, low: float, high: float, decimals: int | None) -> float:
    """The number with the fewest decimals that is near `value` and in the span."""
    if not math.isfinite(value):
        return value
    first = 1 - math.floor(math.log10(abs(value))) if _TINY < abs(value) < 1 else 0
    for digits in range(first if decimals is None else min(first, decimals), 50):
        rounded, step = round(value, digits), 10.0**-digits
        for each in (rounded, round(rounded + step, digits), round(rounded - step, digits)):
            if low <= each <= high:
                return each + 0.0
    return value
