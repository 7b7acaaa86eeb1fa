"""What an importer gives, and the pieces that importers build outputs from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulec.errors import RulecError
from rulec.evaluate.source import Source
from rulec.ir import Feature, Label, Model, validate
from rulec.passes.columns import default_names


@dataclass(frozen=True)
class Imported:
    model: Model
    source: Source | None = None


def finish(model: Model, source: Source | None) -> Imported:
    """Validate the model, and let a feature that no tree reads take any value."""
    lenient = [replace(each, required=False, unseen="missing") for each in model.features]
    used = replace(model, features=tuple(lenient)).used_inputs
    features = [each if i in used else lenient[i] for i, each in enumerate(model.features)]
    return Imported(validate(replace(model, features=tuple(features))), source)


def as_labels(values: Iterable[Any]) -> tuple[Label, ...]:
    """NumPy's scalars as Python's."""
    found = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
    for value in found:
        if not isinstance(value, Label):
            raise RulecError(f"the label {value!r} is not text or a number; convert it and refit")
    return found


def numeric_features(
    names: Sequence[str] | None, count: int, *, required: bool
) -> tuple[Feature, ...]:
    given = default_names(count) if names is None else names
    return tuple(Feature(str(name), required=required) for name in given)


def sum_names(count: int, stem: str = "raw") -> tuple[str, ...]:
    return (stem,) if count == 1 else tuple(f"{stem}{place}" for place in range(count))
