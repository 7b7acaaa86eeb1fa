"""Choosing the integer type and the scales of inputs and outputs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rulec.errors import RulecError, unknown
from rulec.evaluate.formulas import Scope
from rulec.evaluate.intervals import INTERVALS, Interval, interval
from rulec.ir import Expr, Model
from rulec.passes.flatten import PLAIN, Flat, Floats
from rulec.passes.grid import EXACT, Grid

Scale = float | Sequence[float] | Mapping[str, float] | None

_TYPES = [(bits, signed) for bits in (8, 16, 32) for signed in (True, False)] + [(64, True)]
_INT32 = 2**31 - 2
_HEADROOM = 16
"""Without data, an input may be this many times the largest value that the model knows of."""
_FINEST = 9


def choose_grid(model: Model, flat: Flat, scale: Scale, data: Floats | None) -> Grid:
    """Given scales are kept. Others are powers of ten: the data's own, or the finest that fits."""
    given, scales, low, high = _given(model, scale), [], 0.0, 0.0
    for index, feature in enumerate(model.features):
        if feature.categories is not None:
            whole = all(n.is_integer() and abs(n) < _INT32 for n in feature.category_numbers)
            numbers = feature.category_numbers if whole else (0, feature.unseen_code)
            scales.append(1.0)
            low, high = min(low, numbers[0]), max(high, numbers[-1] + 1)
            continue
        if data is None:
            known = [*_cuts(flat, index), *(feature.range or ())]
            values = np.array([0.0, *known]) * _HEADROOM
        else:
            values = np.append(data[np.isfinite(data[:, index]), index], 0.0)
        scales.append(given.get(index) or _power_of_ten(values, exact=data is not None))
        if index in model.used_inputs or data is not None:
            low = min(low, float(values.min()) * scales[-1])
            high = max(high, float(values.max()) * scales[-1])
    low, high = max(low, -EXACT), min(high, EXACT)
    reserves = any(not model.features[index].required for index in model.used_inputs)
    grids = (Grid(tuple(scales), *kind, reserves) for kind in _TYPES)
    return next(
        grid
        for grid in grids
        if grid.present[0] <= round(low) and round(high) <= grid.present[1]
        if data is not None or (grid.signed and grid.bits >= 32)
    )


def _given(model: Model, scale: Scale) -> dict[int, float]:
    names = [feature.name for feature in model.features]
    if scale is None:
        return {}
    if isinstance(scale, Mapping):
        for name in scale:
            if name not in names:
                raise unknown("feature", name, names)
        return {names.index(name): each for name, each in scale.items()}
    if isinstance(scale, Sequence) and len(scale) != len(names):
        raise RulecError(f"scale has {len(scale)} numbers for {len(names)} features")
    return dict(enumerate(scale if isinstance(scale, Sequence) else [scale] * len(names)))


def _cuts(flat: Flat, index: int) -> list[float]:
    cuts: list[float] = flat.cut[(flat.input == index) & (flat.region == PLAIN)].tolist()
    ends = [
        end for i, region in flat.regions if i == index for span in region.spans for end in span
    ]
    return [cut for cut in cuts + ends if abs(cut) < 1e30]


def _power_of_ten(values: Floats, *, exact: bool) -> float:
    largest = float(np.abs(values).max())
    fitting = min(math.floor(math.log10(_INT32 / largest)), 300) if largest > 1e-290 else 0
    # Past nine decimals, only inputs that are themselves tiny need a finer scale.
    digits = min(fitting, max(_FINEST, fitting - 3))
    for fewer in range(digits if exact else 0):
        if (np.rint(values * 10.0**fewer) / 10.0**fewer == values).all():
            return float(10**fewer)
    return float(f"1e{digits}")


def largest(model: Model, flat: Flat, results: Sequence[Expr]) -> float:
    """A bound on the size of `results`, over all rows."""
    ends = []
    for extreme in (np.minimum, np.maximum):
        per_tree = extreme.reduceat(flat.values, flat.first_leaf[:-1])
        ends.append((flat.base + np.add.reduceat(per_tree, flat.first_tree[:-1])).ravel())
    sums = {name: Interval(ends[0][at], ends[1][at]) for name, at in flat.sum_place.items()}
    scope = Scope(sums, model.formulas, INTERVALS)
    return max((abs(float(end)) for each in results for end in interval(scope[each])), default=0.0)


def output_shift(bound: float, bits: int) -> int:
    """The power of two that makes the best use of a signed type, with a bit to spare."""
    return min(30, bits - 2 - math.frexp(bound)[1])
