"""Keeping the scales, the type and the missing value of an earlier header."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.errors import some
from rulec.formats.interface import Input, Interface
from rulec.formats.notation import word
from rulec.ir import Feature, Model
from rulec.passes.arrange import codebook, with_codes
from rulec.passes.flatten import Floats
from rulec.passes.grid import EXACT, Axis, Grid
from rulec.passes.paths import cuts_by_input
from rulec.targets.c_fixed.options import FixedOptions, by_feature
from rulec.targets.c_fixed.scales import TYPES, choose_grid, given_axes, known_values
from rulec.targets.target import Job

_FINE_SCALE = 10_000
"""From this scale on, rounding is expected, and is not worth a note."""


class KeptGrid(NamedTuple):
    grid: Grid
    causes: list[str]
    """Why the earlier grid will not do."""


def keep_grid(
    model: Model, options: FixedOptions, data: Floats | None, earlier: Interface | None
) -> KeptGrid:
    """Options come first, and then the earlier grid, if it holds the values that the model reads.

    If it does not, the type is widened up to 32 bits. Failing that, inputs are rescaled.

    A scale that rulec chose to fill 32 bits leaves little room, so the next rows often pass its
    range. There it is enough that the thresholds fit: a saturated value then gets the same answer.
    """
    if earlier is None or earlier.integers is None or options.input_type == "float32":
        return KeptGrid(choose_grid(model, options, data), [])
    integers, given = earlier.integers, given_axes(model, options)
    if integers.input_type == "float32":
        if not (options.input_type or given or options.missing is False):
            options = options.model_copy(update={"input_type": "float32"})
        return KeptGrid(choose_grid(model, options, data), [])

    missing = integers.missing is not None if options.missing is None else options.missing
    fresh = choose_grid(model, options.model_copy(update={"missing": missing}), data)
    before = {each.name: each for each in earlier.inputs}
    axes = tuple(
        _kept_axis(feature, before.get(feature.name), index in given, index in model.used_inputs)
        or axis
        for index, (feature, axis) in enumerate(zip(model.features, fresh.axes, strict=True))
    )
    grids = [Grid(axes, *each, missing) for each in TYPES]
    kept = next(g for g in grids if g.type_name == (options.input_type or integers.input_type))
    formats = {at: each.bits for at, each in by_feature("scale", options.scale, model).items()}
    ends = _ends(model, data, formats, thresholds_only=kept.bits >= 32)

    def overflowing(grid: Grid) -> list[int]:
        return [index for index, values in ends.items() if not _holds(grid, index, values)]

    def rescaled(grid: Grid) -> Grid:
        misfits = set(overflowing(grid)).difference(overflowing(replace(grid, axes=fresh.axes)))
        chosen = (fresh.axes[at] if at in misfits else axis for at, axis in enumerate(axes))
        return replace(grid, axes=tuple(chosen))

    def will_do(grid: Grid) -> bool:
        least_bits = max(formats.values(), default=0)
        has_format = grid.bits >= least_bits and (grid.signed or not least_bits)
        return has_format and not overflowing(grid)

    if options.input_type:
        grid = rescaled(kept)
    else:
        wider = [each for each in grids if kept.bits <= each.bits <= max(kept.bits, 32)]
        grid = next(filter(will_do, [kept, *wider, *map(rescaled, wider)]), fresh)
    causes = [
        f"The values of {word(model.features[index].name)} go from {ends[index][0]:.10g} to "
        f"{ends[index][1]:.10g}, and the earlier integers hold {_span(kept, index)}."
        for index in overflowing(kept)
        if grid != kept and model.features[index].name in before
    ]
    return KeptGrid(grid, causes)


def _kept_axis(
    feature: Feature, earlier: Input | None, is_given: bool, is_read: bool
) -> Axis | None:
    """A category that is not read is declared as a number, but a scale for all is not for it."""
    if earlier is None or feature.categories:
        return None
    return earlier.axis if not is_given or (earlier.categories and not is_read) else None


def _ends(
    model: Model, data: Floats | None, formats: dict[int, int], *, thresholds_only: bool
) -> dict[int, Floats]:
    """The least and greatest value of each input that is read. A category's value is its code."""
    cuts, ends = cuts_by_input(model), {}
    for index in sorted(model.used_inputs):
        if (feature := model.features[index]).categories:
            values = np.array(list(codebook(feature).values()))
            if (values % 1).any() or np.abs(values).max() >= 2**31 - 2:
                values = np.arange(feature.unseen_code)
            values = np.append(values, values.max() + 1)  # An unseen category needs a value too.
        elif data is None and formats.get(index):
            continue
        elif data is None:
            known = replace(feature, range=None) if thresholds_only else feature
            values = known_values(known, cuts.get(index))
        else:
            values = data[np.isfinite(data[:, index]), index]
            if thresholds_only and values.size:
                limits = known_values(replace(feature, range=None), cuts.get(index))
                values = limits.clip(values.min(), values.max())
        if values.size:
            ends[index] = np.array([values.min(), values.max()])
    return ends


def _holds(grid: Grid, index: int, values: Floats) -> bool:
    with np.errstate(over="ignore"):
        steps = np.rint(grid.axes[index].steps(values)).clip(-EXACT, EXACT)
    return bool(grid.present[0] <= steps.min() and steps.max() <= grid.present[1])


def _span(grid: Grid, index: int) -> str:
    return "{:.10g} to {:.10g}".format(*sorted(grid.value(index, end) for end in grid.present))


def with_grid_codes(feature: Feature, grid: Grid) -> Feature:
    """The feature, with its categories numbered from 0 if the grid cannot hold their numbers."""
    if not feature.categories:
        return feature
    numbers = [float(grid.value(0, q) if grid.floats else q) for q in grid.category_values(feature)]
    if tuple(numbers) == feature.category_numbers:
        return feature
    return with_codes(feature, dict(zip(feature.categories, numbers, strict=True)))


def kept_notes(model: Model, options: FixedOptions, data: Floats | None, grid: Grid) -> list[str]:
    """Where the rows have more in them than a kept grid can pass."""
    if data is None or grid.floats:
        return []
    given, rounded, blank, beyond = given_axes(model, options), [], [], []
    for index in sorted(model.used_inputs):
        feature, column = model.features[index], data[:, index]
        if np.isnan(column).any() and not grid.reserves_missing and options.missing is None:
            blank.append(word(feature.name))
        values = column[np.isfinite(column)]
        if feature.categories or not values.size:
            continue
        if not _holds(grid, index, values):
            beyond.append(f"{word(feature.name)} ({_span(grid, index)})")
        elif index not in given and grid.axes[index].scale < _FINE_SCALE:
            is_rounded = grid.value(index, grid.nearest(index, values)) != values
            rounded += [word(feature.name)] if is_rounded.any() else []
    notes = []
    if beyond:
        notes.append(f"Some rows pass the range of {some(beyond)}; saturate such readings.")
    if rounded:
        notes.append(
            f"The earlier scale is kept, although some rows have finer values: {some(rounded)}."
        )
    if blank:
        notes.append(
            f"As before, no integer stands for a missing value, although some rows lack "
            f"{some(blank)}. The option missing would reserve one."
        )
    return notes


def unscaled_warnings(job: Job, options: FixedOptions, grid: Grid) -> list[str]:
    """Without rows, an input that no rule read got the scale 1, which may now be too coarse."""
    if not (job.earlier and job.interface) or options.data is not None or grid.floats:
        return []
    newly_read = job.earlier.untested - job.interface.untested
    given = given_axes(job.model, options)
    names = [
        word(feature.name)
        for index, feature in enumerate(job.model.features)
        if feature.name in newly_read and index not in given
        if grid.axes[index] == Axis() and not (feature.categories or feature.decimals == 0)
    ]
    if not names:
        return []
    return [
        f"These inputs keep the scale 1, which they got while no rule read them: {some(names)}. "
        "If their values have decimals, give them a scale and accept the change of interface."
    ]
