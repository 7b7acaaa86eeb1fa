"""Data that does not keep to the types that a table declares."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rulec.deferred import pd
from rulec.evaluate.rows import encode
from rulec.formats.notation import type_of, word
from rulec.ir import Model


def off_step(model: Model, frame: pd.DataFrame) -> Iterator[str]:
    """A sentence for each input that holds values between its steps.

    It quotes none of them, since it may be posted to a pull request.
    """
    if all(each.decimals is None for each in model.features):
        return
    rows = encode(frame, model.features, model.unused_features)
    for feature, column in zip(model.features, rows.T, strict=True):
        if feature.decimals is not None:
            with np.errstate(all="ignore"):
                off = (column.round(feature.decimals) != column) & (np.abs(column) < 1e15)
            if off.any():
                yield (
                    f"{word(feature.name)} is declared {type_of(feature)}, and is not in "
                    f"{off.sum():,} of the rows."
                )
