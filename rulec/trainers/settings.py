"""The estimators' parameters, declared once for scikit-learn, validation and recipes."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    create_model,
)

from rulec.errors import RulecError
from rulec.formats.schema import checked
from rulec.ir import Label

Share = Annotated[float, Field(gt=0, lt=1)]
Rows = PositiveInt | Share
"""A number of rows, or a share of them."""


@dataclass(eq=False, repr=False, kw_only=True)
class Growing:
    """Parameters of every tree. docs/training.md describes them."""

    max_depth: PositiveInt | None = None
    min_samples_split: Rows = 2
    min_samples_leaf: Rows = 1
    min_weight_fraction_leaf: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    min_impurity_decrease: NonNegativeFloat = 0.0
    max_leaf_nodes: PositiveInt | None = None
    ccp_alpha: NonNegativeFloat = 0.0
    pruning: Literal["cv", "reduced-error"] | None = None
    n_folds: Annotated[int, Field(ge=2)] = 5
    validation_fraction: Share = 0.25
    monotonic_cst: Any = None
    min_category_size: Rows | None = None
    derived: dict[str, str] | None = None
    unseen: Literal["missing", "error"] = "missing"
    random_state: Any = 0


@dataclass(eq=False, repr=False, kw_only=True)
class Deciding:
    """Parameters of every classifier."""

    positive: Any = None
    class_weight: Literal["balanced", "cost"] | dict[Label, NonNegativeFloat] | None = None
    costs: dict[Label, PositiveFloat] | None = None
    calibration: Literal["sigmoid", "isotonic"] | None = None
    cutoff: Literal["f1", "cost"] | Annotated[float, Field(ge=0, le=1)] | None = None
    approval_rate: Share | None = None


DECIDING = frozenset(each.name for each in fields(Deciding))


def check_parameters(estimator: Any) -> None:
    with checked():
        valid = _schema(estimator.__class__).model_validate(vars(estimator), strict=False)
    # Strict validation would refuse NumPy's numbers, which parameter searches pass.
    for name, value in valid:
        given = getattr(estimator, name)
        if any(isinstance(given, kind) and not isinstance(value, kind) for kind in (str, float)):
            raise RulecError(f"{name}: give {value!r}, not {given!r}")


@cache
def _schema(kind: type) -> type[BaseModel]:
    hints = get_type_hints(kind, include_extras=True)
    declared: dict[str, Any] = {each.name: (hints[each.name], ...) for each in fields(kind)}
    return create_model(kind.__name__, __config__=ConfigDict(allow_inf_nan=False), **declared)
