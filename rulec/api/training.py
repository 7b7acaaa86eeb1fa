"""Training from a data file, for `rulec train` and recipes."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from rulec.api.loading import LoadedModel, load
from rulec.errors import RulecError, located, unknown
from rulec.formats.data import Data

_MOST_CLASSES = 20
"""A column of whole numbers with more values than this is a quantity."""


class TrainOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    label: str
    positive: str | bool | int | None = None
    ignore: tuple[str, ...] = ()
    task: Literal["classification", "regression"] | None = None
    algorithm: Literal["cart"] = "cart"
    max_depth: PositiveInt = 5
    min_samples_leaf: PositiveInt = 5
    unseen: Literal["missing", "error"] = "missing"
    holdout: float = Field(0.25, ge=0, le=0.9)
    seed: NonNegativeInt = 0


@dataclass(frozen=True)
class Training:
    model: LoadedModel
    rows: int
    held_out: int
    metrics: dict[str, float]
    """On the rows held out."""
    notes: list[str]


def train(data: Data, options: TrainOptions) -> Training:
    from rulec.trainers.cart import CARTClassifier, CARTRegressor
    from rulec.trainers.metrics import measure

    features, labels = data.for_training(label=options.label, ignore=options.ignore)
    classifies = options.task == "classification" if options.task else _holds_classes(labels)
    settings = options.model_dump(include={"max_depth", "min_samples_leaf", "unseen"})
    notes = []
    with located(data.path):
        if classifies:
            estimator = CARTClassifier(**settings, positive=_positive(labels, options.positive))
        elif options.positive is not None:
            raise RulecError(
                f"{options.label!r} holds quantities, so there is no positive class; see --task"
            )
        else:
            estimator = CARTRegressor(**settings)
        held = _hold_out(labels, classifies, options)
        model = load(estimator.fit(features[~held], labels[~held]))
    if classifies and options.positive is None:
        rarest = model.ir.outputs[0].positive
        notes.append(f"The adverse class is taken to be {rarest}, the rarest; --positive sets it.")
    metrics = measure(model, features[held], labels[held])
    return Training(model, int((~held).sum()), int(held.sum()), metrics, notes)


def _holds_classes(labels: "pd.Series[Any]") -> bool:
    kind = labels.dtype.kind
    return kind != "f" and (kind != "i" or labels.nunique() <= _MOST_CLASSES)


def _positive(labels: "pd.Series[Any]", wanted: object) -> Any:
    """The class that `wanted` spells: the command line has only text."""
    classes = labels.unique().tolist()
    exact = [each for each in classes if str(each) == str(wanted)]
    loose = [each for each in classes if str(each).casefold() == str(wanted).casefold()]
    if wanted is not None and not loose:
        raise unknown("positive class", wanted, classes)
    return None if wanted is None else (exact or loose)[0]


def _hold_out(labels: "pd.Series[Any]", classifies: bool, options: TrainOptions) -> Any:
    """The same share of each class, rounded down so that training sees every class."""
    groups = pd.factorize(labels)[0] if classifies else np.zeros(len(labels), dtype=int)
    draw = pd.Series(np.random.default_rng(options.seed).random(len(labels)))
    return (draw.groupby(groups).rank(pct=True) <= options.holdout).to_numpy()
