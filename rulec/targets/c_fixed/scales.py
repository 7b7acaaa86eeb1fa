"""Choosing the integer type of the inputs, and what each one's integers stand for."""

import math
from collections.abc import Iterable

import numpy as np

from rulec.errors import RulecError
from rulec.ir import Feature, Model
from rulec.passes.flatten import Floats
from rulec.passes.grid import EXACT, Axis, Grid
from rulec.passes.paths import cuts_by_input
from rulec.targets.c_fixed.options import FixedOptions, by_feature

TYPES = [(8, False), (8, True), (16, False), (16, True), (32, True), (32, False), (64, True)]
"""Bits, and whether signed. A Cortex-M0+ loads a narrow unsigned value in one instruction less."""
_HEADROOM = 16
"""Without data, an input may be this many times the largest value that the model knows of."""
_FINEST = 9
_EXTREME = 1e300


def choose_grid(model: Model, options: FixedOptions, data: Floats | None) -> Grid:
    """What is given is kept. Other scales are powers of ten, and the type is the narrowest."""
    if options.input_type == "float32":
        if options.scale or options.gain or options.offset or options.missing is False:
            raise RulecError("float32 inputs take no scale, gain or offset, and NaN is missing")
        return Grid((Axis(),) * len(model.features), 32, True, True, floats=True)
    reserves = _reserves_missing(model, options.missing, data)
    types = [
        each for each in TYPES if options.input_type in (None, Grid((), *each, False).type_name)
    ]
    room = Grid((), *(types[0] if options.input_type else (32, True)), reserves).present[1] - 1
    given, cuts = given_axes(model, options), cuts_by_input(model)
    formats = {at: each.bits for at, each in by_feature("scale", options.scale, model).items()}

    axes, ends, codes, least_bits = [], [0.0], [0], max(formats.values(), default=0)
    for index, feature in enumerate(model.features):
        if feature.categories is not None:
            whole = all(n.is_integer() and abs(n) < room for n in feature.category_numbers)
            numbers = feature.category_numbers if whole else (0, feature.unseen_code)
            ends += numbers[0], numbers[-1] + 1
            codes.append(feature.unseen_code)
            axes.append(Axis())
            continue
        if data is None:
            values, headroom = known_values(feature, cuts.get(index)), _HEADROOM
            if room < 2**16:  # So few steps are better spent on what is known.
                headroom = 1 if feature.range else 2
        else:
            values, headroom = data[np.isfinite(data[:, index]), index], 1
        scale = _power_of_ten(values * headroom, room, data is not None, feature.decimals)
        axes.append(given.get(index) or Axis(scale))
        if data is not None or (index in model.used_inputs and not formats.get(index)):
            with np.errstate(over="ignore"):
                steps = axes[-1].steps(values) * headroom
            ends += steps.min(initial=0), steps.max(initial=0)
            least_bits = max(least_bits, 32 * (data is None and feature.range is None))

    grids = [Grid(tuple(axes), *kind, reserves) for kind in types]
    if options.input_type:
        if any(formats.values()) and not grids[0].signed:
            raise RulecError(f"a Qm.n scale is signed, and {options.input_type} is not")
        if max(codes) > room or max(formats.values(), default=0) > grids[0].bits:
            raise RulecError(f"{options.input_type} is too narrow for the categories or scales")
        return grids[0]
    low, high = round(max(min(ends), -EXACT)), round(min(max(ends), EXACT))
    may_be_unsigned = data is not None and not any(formats.values())
    return next(
        grid
        for grid in grids
        if grid.present[0] <= low and high <= grid.present[1]
        if grid.bits >= least_bits and (grid.signed or may_be_unsigned)
    )


def known_values(feature: Feature, cuts: Iterable[float] | None) -> Floats:
    """What a model tells of a number's values: its thresholds, and its range in training."""
    return np.array([*(cut for cut in cuts or () if abs(cut) < 1e30), *(feature.range or ())])


def _reserves_missing(model: Model, asked: bool | None, data: Floats | None) -> bool:
    """Telling a missing value apart costs flash and time, so rows without any do without."""
    optional = [index for index in sorted(model.used_inputs) if not model.features[index].required]
    if asked is not None:
        return asked
    return bool(optional) if data is None else bool(np.isnan(data[:, optional]).any())


def given_axes(model: Model, options: FixedOptions) -> dict[int, Axis]:
    scales = {at: each.steps for at, each in by_feature("scale", options.scale, model).items()}
    gains = by_feature("gain", options.gain, model)
    offsets = by_feature("offset", options.offset, model)
    axes = {
        index: Axis(scales.get(index, 1.0), gains.get(index, 1.0), offsets.get(index, 0.0))
        for index in {*scales, *gains, *offsets}
    }
    for index, axis in sorted(axes.items()):
        feature = model.features[index]
        if feature.categories and feature.name in {*options.scale, *options.gain, *options.offset}:
            raise RulecError(
                f"{feature.name!r} is a category, so it takes no scale, gain or offset"
            )
        if not max(abs(axis.offset) / EXACT, 1 / _EXTREME) < abs(axis.gain) / axis.scale < 1e280:
            raise RulecError(f"a step of {feature.name!r} is too small or too large for a double")
    return axes


def _power_of_ten(values: Floats, room: int, are_data: bool, declared: int | None) -> float:
    """The fewest decimals that are declared or that hold the data, else the most that fit."""
    largest = float(np.abs(values).max(initial=0))
    fitting = min(math.floor(math.log10(room / largest)), 290) if largest > 1e-280 else 0
    # Past nine decimals, only inputs that are themselves tiny need a finer scale.
    digits = min(fitting, max(_FINEST, fitting - 3))
    if declared is not None:
        digits = min(digits, declared)
    for fewer in range(digits if are_data else 0):
        if (np.rint(values * 10.0**fewer) / 10.0**fewer == values).all():
            return float(10**fewer)
    return float(f"1e{digits}")
