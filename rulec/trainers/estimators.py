"""ID3, C4.5 and CART as scikit-learn estimators that take a DataFrame as it comes.

docs/training.md describes their parameters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from sklearn.base import RegressorMixin

from rulec.errors import RulecError
from rulec.evaluate.rows import Table, numbers
from rulec.ir import Feature, Output
from rulec.passes.flatten import Floats
from rulec.trainers.base import TreeEstimator
from rulec.trainers.cart import grow_cart
from rulec.trainers.classifier import TreeClassifier
from rulec.trainers.growth.grown import Grown
from rulec.trainers.growth.multiway import Rules
from rulec.trainers.growth.work import Limits
from rulec.trainers.inputs import Coding, by_input
from rulec.trainers.numbers import bin_edges
from rulec.trainers.quinlan import grow_multiway
from rulec.trainers.sample import Sample
from rulec.trainers.settings import Rows

Bins = Annotated[int, Field(ge=2, le=255)]


def _limits(estimator: TreeEstimator, sample: Sample) -> Limits:
    least, count = estimator._rows(estimator.min_samples_leaf, sample), len(sample)
    weight = float(sample.full_weights.sum())
    return Limits(
        max_depth=min(estimator.max_depth or count, estimator.max_leaf_nodes or count, count),
        min_split=max(estimator._rows(estimator.min_samples_split, sample), 2 * least),
        min_leaf=least,
        min_gain=estimator.min_impurity_decrease * weight,
        min_weight=estimator.min_weight_fraction_leaf * weight,
    )


@dataclass(eq=False, repr=False, kw_only=True)
class CARTClassifier(TreeClassifier):
    """Two-way splits. Categories split as sets, and missing values get a learned side."""

    algorithm = "cart"
    criterion: Literal["gini", "entropy"] = "gini"
    max_bins: Bins | None = None

    def _grow(self, sample: Sample) -> Grown:
        entropy = self.criterion == "entropy"
        return grow_cart(sample, _limits(self, sample), entropy=entropy, max_bins=self.max_bins)


@dataclass(eq=False, repr=False, kw_only=True)
class CARTRegressor(RegressorMixin, TreeEstimator):  # type: ignore[misc]
    """CART for a quantity."""

    algorithm = "cart"
    criterion: Literal["squared_error"] = "squared_error"
    max_bins: Bins | None = None

    def predict(self, X: Table) -> Floats:
        return self.raw_scores(X)[:, 0]

    def _grow(self, sample: Sample) -> Grown:
        return grow_cart(sample, _limits(self, sample), entropy=False, max_bins=self.max_bins)

    def _read_labels(
        self, name: str, y: "pd.Series[Any]", weights: Floats
    ) -> tuple[Output, NDArray[Any]]:
        return (output := Output(name, 0.0)), self._known_labels(y, output)

    def _known_labels(self, y: "pd.Series[Any]", output: Output) -> NDArray[Any]:
        if not (np.abs(values := numbers(y.rename(output.name))) < 1e150).all():
            raise RulecError("y holds an infinite or huge value")
        return values


def _rules(estimator: TreeClassifier, sample: Sample, *, by_ratio: bool) -> Rules:
    depth, split, leaf, gain, weight = _limits(estimator, sample)
    sizes = float(split), float(max(leaf, weight)), gain
    return Rules(by_ratio, estimator._declared, depth, *sizes)


@dataclass(eq=False, repr=False, kw_only=True)
class C45Classifier(TreeClassifier):
    """Gain ratio, a branch per category, and pessimistic pruning. The defaults are J48's."""

    algorithm = "c45"
    min_samples_leaf: Rows = 2
    confidence: Annotated[float, Field(gt=0, le=0.5)] | None = 0.25
    subtree_raising: bool = True

    def _grow(self, sample: Sample) -> Grown:
        rules = _rules(self, sample, by_ratio=True)
        return grow_multiway(sample, rules, self._priority, self.confidence, self.subtree_raising)


@dataclass(eq=False, repr=False, kw_only=True)
class ID3Classifier(TreeClassifier):
    """Information gain and a branch per category. Numbers are binned at edges in the model."""

    algorithm = "id3"
    n_bins: Annotated[int, Field(ge=2, le=1000)] = 5
    binning: Literal["quantile", "uniform"] = "quantile"
    bin_edges: Any = None

    def _grow(self, sample: Sample) -> Grown:
        return grow_multiway(sample, _rules(self, sample, by_ratio=False), self._priority)

    def _codings(self, inputs: Sequence[Feature], sample: Sample) -> list[Coding]:
        codings = super()._codings(inputs, sample)
        own = by_input(self.bin_edges or {}, inputs, "bin_edges")
        for index, feature in enumerate(inputs):
            if index in own:
                edges = numbers(pd.Series(np.ravel(own[index]), name="bin_edges"))
                if feature.categories or not (
                    np.isfinite(edges).all() and (np.diff(edges) > 0).all()
                ):
                    raise RulecError(
                        f"bin_edges: {feature.name!r} needs to be a number, with edges that ascend"
                    )
                codings[index] = Coding(edges)
            elif not feature.categories:
                codings[index] = Coding(
                    bin_edges(sample.columns[index], sample.weights, self.n_bins, self.binning)
                )
        return codings
