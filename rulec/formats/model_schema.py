"""The shape of a model file. Version 2 adds a feature's `dtype` and `step`, and `bands`."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import (
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    Tag,
    with_config,
)
from typing_extensions import TypedDict

from rulec.ir import Label, Precision, Unseen

FORMAT, VERSIONS = "rulec-model", (1, 2)

_strict = with_config(ConfigDict(extra="forbid", strict=True, allow_inf_nan=False))


@_strict
class FeatureEntry(TypedDict):
    name: str
    categories: NotRequired[list[Label]]
    unseen: NotRequired[Unseen]
    required: NotRequired[bool]
    range: NotRequired[tuple[float, float]]
    decimals: NotRequired[int]
    dtype: NotRequired[list[str]]
    step: NotRequired[str]


@_strict
class FormulaEntry(TypedDict):
    name: str
    value: str


@_strict
class OutputEntry(TypedDict):
    name: str
    value: str
    classes: NotRequired[list[Label]]
    probabilities: NotRequired[list[str]]
    positive: NotRequired[Label]
    cutoff: NotRequired[float]
    class_weights: NotRequired[list[float]]
    increasing: NotRequired[list[str]]
    decreasing: NotRequired[list[str]]


class StatsEntry(TypedDict, total=False):
    rows: NonNegativeInt
    counts: list[NonNegativeInt]
    gain: float
    weight: NonNegativeFloat
    candidates: list[tuple[str, float] | tuple[str, float, float]]


@_strict
class LinearEntry(TypedDict):
    constant: float
    terms: list[tuple[str, float]]


@_strict
class LeafEntry(StatsEntry):
    node: int
    values: list[float]
    id: NotRequired[str]
    linear: NotRequired[LinearEntry]


@_strict
class SplitEntry(StatsEntry):
    node: int
    input: str
    cuts: NotRequired[list[float]]
    groups: NotRequired[list[list[Label]]]
    children: list[int]
    missing: int


def _node_kind(entry: Any) -> str:
    return "leaf" if isinstance(entry, dict) and "values" in entry else "split"


NodeEntry = Annotated[
    Annotated[LeafEntry, Tag("leaf")] | Annotated[SplitEntry, Tag("split")],
    Discriminator(_node_kind),
]


@_strict
class EnsembleEntry(TypedDict):
    sums: list[str]
    base: list[float]
    trees: list[list[NodeEntry]]


@_strict
class BandsEntry(TypedDict):
    edges: list[float]
    rows: list[NonNegativeInt]


@_strict
class TrainingEntry(TypedDict):
    algorithm: Literal["cart", "c45", "id3", "forest", "boosting"]
    settings: dict[str, JsonValue]
    checksum: int
    holdout: Annotated[float, Field(ge=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    costs: list[float]
    bands: NotRequired[BandsEntry]


class Header(TypedDict):
    format: Literal["rulec-model"]
    version: int


@_strict
class Document(Header):
    features: list[FeatureEntry]
    derived: list[FormulaEntry]
    outputs: list[OutputEntry]
    rule: NotRequired[OutputEntry]
    scores: list[str]
    formulas: list[FormulaEntry]
    precision: Precision
    training: NotRequired[TrainingEntry]
    ensembles: list[EnsembleEntry]
