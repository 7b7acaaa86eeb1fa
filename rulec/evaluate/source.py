"""The library that a model came from, whose answers are the truth."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from rulec.deferred import pd
from rulec.evaluate.answers import Answers
from rulec.ir import Numbers, Region
from rulec.ir.region import holds
from rulec.passes.flatten import Flags, Floats

HUGE = 1e30
"""A library that refuses infinity may also overflow to it, in a scaler or a cast to float32."""


@dataclass(frozen=True)
class Source:
    title: Callable[[], str]
    """The libraries and their versions. This imports them."""
    answer: Callable[[pd.DataFrame, bool], Answers]
    """Calls the library on a normal table or, if told so, on a user's columns as they are."""
    domains: tuple[Region, ...]
    """What the library accepts in each feature, even one that the model does not use."""
    slack: float = 0.0
    """How far off the library itself is, where it cannot read its own file exactly."""
    missing_values: Mapping[int, float | None] = field(default_factory=dict)
    """For the features in which it tells None from NaN, the one that it takes for missing."""

    def accepts(self, rows: Floats) -> Flags:
        accepted = np.ones(len(rows), dtype=np.bool_)
        for column, domain in zip(rows.T, self.domains, strict=True):
            accepted &= holds(domain, column)
            if isinstance(domain, Numbers) and math.inf not in domain:
                accepted &= ~(np.abs(column) > HUGE)
        return accepted
