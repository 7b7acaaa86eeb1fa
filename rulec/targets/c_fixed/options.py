"""What a user may ask of the header."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, PositiveInt

from rulec.errors import RulecError, unknown
from rulec.ir import Model
from rulec.targets.target import Options

_EVERY = ("[every feature]",)
"""No feature has this key, and for its brackets a message leaves it out."""

Value = TypeVar("Value")
InputType = Literal["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "float32"]


class Scale(NamedTuple):
    steps: float
    """Per unit."""
    bits: int = 0
    """The width that a Qm.n format asks for."""


def _scale(given: object) -> Scale:
    if binary := re.fullmatch(r"[Qq](?:(\d\d?)\.)?(\d\d?)", text := str(given).strip()):
        whole, fraction = int(binary[1] or 0), int(binary[2])
        if whole + fraction > 64:
            raise ValueError(f"{text} has more than 64 bits")
        return Scale(2.0**fraction, max(whole + fraction, 1))
    try:
        steps = float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number, or a binary format such as Q4.12") from None
    if not 0 < steps < math.inf:
        raise ValueError("Input should be greater than 0, and finite")
    return Scale(steps)


def _nonzero(gain: float) -> float:
    if not gain:
        raise ValueError("a gain cannot be zero")
    return gain


def _bytes(given: object) -> object:
    if not isinstance(given, str):
        return given
    if size := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([km])i?)?b?", given.strip().lower()):
        return int(float(size[1]) * {None: 1, "k": 2**10, "m": 2**20}[size[2]])
    raise ValueError(f"{given!r} is not a size; write it like 6000, 8k or 1M")


def _keyed(given: Any) -> object:
    """A list names the features by place, and a lone value is for every one."""
    if given is None or hasattr(given, "items"):
        return {} if given is None else dict(given.items())
    return dict(enumerate(np.ravel(given).tolist())) if np.ndim(given) else {_EVERY: given}


PerFeature = Annotated[dict[Any, Value], BeforeValidator(_keyed)]


class FixedOptions(Options):
    scale: PerFeature[Annotated[Scale, PlainValidator(_scale)]] = Field(default_factory=dict)
    gain: PerFeature[Annotated[float, AfterValidator(_nonzero)]] = Field(default_factory=dict)
    offset: PerFeature[float] = Field(default_factory=dict)
    unit: PerFeature[str] = Field(default_factory=dict)
    data: Any = None
    """Rows from which to choose the scales and the narrowest type."""
    input_type: InputType | None = None
    missing: bool | None = None
    """Whether an integer is reserved for a missing value."""
    output_scale: Annotated[int, Field(gt=0, lt=2**31)] | None = None
    optimize: Literal["size", "speed", "constant-time"] | None = None
    flash_budget: Annotated[PositiveInt, BeforeValidator(_bytes)] | None = None
    undecided: bool = False
    """Whether a near tie may be reported, and not settled."""
    self_test: bool = False
    arduino: bool = False


def by_feature(option: str, given: Mapping[Any, Value], model: Model) -> dict[int, Value]:
    """An option's value for each feature that has one, by the feature's place."""
    names = [feature.name for feature in model.features]
    if _EVERY in given:
        return dict.fromkeys(range(len(names)), given[_EVERY])
    if given and list(given) == list(range(len(given))):
        if len(given) != len(names):
            raise RulecError(f"{option} has {len(given)} values for {len(names)} features")
        return dict(given)
    for name in given:
        if name not in names:
            raise unknown("feature", name, names)
    return {names.index(name): each for name, each in given.items()}


def for_arranged(options: FixedOptions, original: Model, arranged: Model) -> FixedOptions:
    """The options by name, since a list of values follows the order of the user's own model."""
    names = {feature.name for feature in arranged.features}
    if [each.name for each in original.features] == [each.name for each in arranged.features]:
        return options
    own = {feature.name for feature in original.features}
    update = {}
    for option in ("scale", "gain", "offset", "unit"):
        given = getattr(options, option)
        if 0 in given:
            values = by_feature(option, given, original).items()
            features = [(original.features[place], value) for place, value in values]
            given = {each.name: value for each, value in features if not each.categories}
        update[option] = {key: given[key] for key in given if key in names or key not in own}
    return options.model_copy(update=update)
