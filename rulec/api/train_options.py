"""The options of `rulec train`, which are also the keys of a recipe's `[train]` table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from rulec.errors import RulecError

_PARAMETERS = {
    "max_rules": "max_leaf_nodes",
    "min_gain": "min_impurity_decrease",
    "bins": "n_bins",
    "edges": "bin_edges",
    "folds": "n_folds",
    "seed": "random_state",
}
"""The estimators' names, where they follow scikit-learn and an option does not."""
_OPTIONS = {parameter: option for option, parameter in _PARAMETERS.items()} | {
    "max_bins": "histogram",
    "monotonic_cst": "monotone",
}
_DIRECTIONS = {"increasing": 1, "decreasing": -1}
_OWN = frozenset("label ignore use weight task algorithm holdout histogram monotone".split())


class TrainOptions(BaseModel):
    """The estimators check their own parameters, so the types here are loose."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    label: str
    positive: str | bool | int | None = None
    ignore: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    weight: str | None = None
    task: Literal["classification", "regression"] | None = None
    algorithm: Literal["cart", "c45", "id3", "forest", "boosting"] = "cart"
    holdout: float = Field(0.25, ge=0, le=0.9)
    seed: int = Field(0, ge=0, lt=2**32)

    criterion: str | None = None
    histogram: bool = False
    max_depth: PositiveInt | None = None
    max_rules: PositiveInt | None = None
    min_samples_split: PositiveInt | None = None
    min_samples_leaf: PositiveInt | None = None
    min_gain: float | None = None
    min_category_size: PositiveInt | None = None
    pruning: Literal["cv", "reduced-error", "none"] | None = None
    folds: int | None = Field(None, ge=2)
    monotone: dict[str, Literal["increasing", "decreasing"]] = {}
    derived: dict[str, str] | None = None
    unseen: Literal["missing", "error"] | None = None
    bins: PositiveInt | None = None
    binning: str | None = None
    edges: dict[str, list[float]] | None = None
    trees: PositiveInt | None = None

    class_weight: Literal["balanced", "cost"] | None = None
    costs: dict[str, float] | None = None
    calibration: Literal["sigmoid", "isotonic"] | None = None
    cutoff: Literal["f1", "cost"] | float | None = None
    approval_rate: float | None = None

    @model_validator(mode="after")
    def _costs_are_used(self) -> Self:
        if self.costs and "cost" not in (self.cutoff, self.class_weight):
            raise ValueError("costs do nothing unless cutoff or class_weight is 'cost'")
        return self

    @staticmethod
    @contextmanager
    def in_own_words() -> Iterator[None]:
        """Where an estimator's refusal starts with a parameter, name the option."""
        try:
            yield
        except RulecError as error:
            named = re.sub(r"^\w+(?=:)", lambda at: _OPTIONS.get(at[0], at[0]), str(error))
            raise type(error)(named) from None

    def parameters(self, flip: bool) -> dict[str, Any]:
        """What was set, by the estimators' names. With `flip`, directions are turned round."""
        given = self.model_dump(exclude=set(_OWN), exclude_none=True)
        found = {_PARAMETERS.get(name, name): value for name, value in given.items()}
        if self.histogram:
            found["max_bins"] = 255
        if self.monotone:
            sign = -1 if flip else 1
            found["monotonic_cst"] = {
                name: sign * _DIRECTIONS[d] for name, d in self.monotone.items()
            }
        return found

    def refuse_others(self, parameters: dict[str, Any], known: set[str], task: str) -> None:
        for name in sorted(parameters.keys() - known):
            option = _OPTIONS.get(name, name)
            raise RulecError(
                f"{option} does not apply to {task} with the algorithm {self.algorithm}"
            )
