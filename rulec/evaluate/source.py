"""The library that a model came from, whose answers are the truth."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from rulec.evaluate.answers import Answers
from rulec.ir import Feature


@dataclass(frozen=True)
class Source:
    name: str
    answer: Callable[[pd.DataFrame], Answers]
    """Calls the library on a normal table. It raises whatever the library raises."""
    features: tuple[Feature, ...]
    """As strict as the library is, even where the model does not use a feature."""
    limit: float = math.inf
    """The library refuses a number that is larger in size."""
