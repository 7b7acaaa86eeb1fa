"""CART as scikit-learn estimators that take a DataFrame as it comes."""

import math
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeFloat, PositiveInt
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from rulec.errors import RulecError, located, unknown
from rulec.evaluate.predictor import Predictor
from rulec.evaluate.rows import Table, as_frame, encode, numbers
from rulec.formats.schema import checked
from rulec.ir import Ensemble, Label, Model, Name, Output, Tree, call, validate
from rulec.passes.flatten import Floats
from rulec.trainers.columns import describe_columns


class _Settings(BaseModel):
    criterion: str
    max_depth: PositiveInt | None
    min_samples_split: PositiveInt
    min_samples_leaf: PositiveInt
    min_impurity_decrease: NonNegativeFloat
    unseen: Literal["missing", "error"]


class _CART(BaseEstimator):  # type: ignore[misc]
    model_: Model

    def get_n_leaves(self) -> int:
        return len(self._tree.leaves)

    def get_depth(self) -> int:
        return self._tree.depth

    def predict(self, X: Table) -> NDArray[Any]:
        check_is_fitted(self)
        return self._predictor.predict(X)

    def raw_scores(self, X: Table) -> Floats:
        """The leaf's class shares or mean, before any calibration."""
        check_is_fitted(self)
        return self._predictor.raw_scores(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    @property
    def _tree(self) -> Tree:
        check_is_fitted(self)
        return next(self.model_.trees)

    def _fit(
        self,
        X: Table,
        labels: NDArray[Any],
        sample_weight: Any,
        output: Output,
        criteria: tuple[str, ...],
    ) -> None:
        """`labels` are numbers, or positions in the output's classes."""
        from rulec.trainers.growth import Limits, grow, presort
        from rulec.trainers.nodes import build_tree
        from rulec.trainers.splits import Rows

        with checked():
            settings = _Settings(**self.get_params())
        if settings.criterion not in criteria:
            raise unknown("criterion", settings.criterion, criteria)
        frame = as_frame(X)
        if frame.empty or len(frame) != len(labels):
            raise RulecError(f"X has the shape {frame.shape}, and y has {len(labels)} rows")
        features = describe_columns(frame, settings.unseen)
        matrix = encode(frame.set_axis([each.name for each in features], axis=1), features)
        weights = _weights(sample_weight, len(frame))
        if not weights.all():
            matrix, labels, weights = (each[weights > 0] for each in (matrix, labels, weights))

        entropy, width = settings.criterion == "entropy", len(output.classes) or 1
        group = (labels if output.classes else np.zeros(len(labels))).astype(np.uint32)
        least = min(settings.min_samples_leaf, len(labels))
        rows = Rows(group, weights.copy(), weights, entropy, least)
        scale = 1 / float(weights.sum()) / (math.log(2) if entropy else 1)
        limits = Limits(
            min(settings.max_depth or len(labels), len(labels)),
            min(max(settings.min_samples_split, 2 * least), len(labels) + 1),
            settings.min_impurity_decrease / scale,
        )
        categorical = np.array([each.categories is not None for each in features])
        target = np.array([] if output.classes else labels, dtype=np.float64)
        grown = grow(*presort(matrix, categorical), categorical, rows, target, width, limits)
        tree = build_tree(grown, matrix, features, list(frame.dtypes == np.float32), scale)

        scores = output.probabilities or (output.value,)
        sums = tuple(each.name for each in scores if isinstance(each, Name))
        ensemble = Ensemble(sums, (0.0,) * width, (tree,))
        self.model_ = validate(Model(features, (ensemble,), (output,), scores))
        self._predictor = Predictor(self.model_)
        self.n_features_in_ = len(features)
        if list(frame.columns) == self._predictor.feature_names:
            self.feature_names_in_ = np.array(frame.columns, dtype=object)


class CARTClassifier(ClassifierMixin, _CART):  # type: ignore[misc]
    """A classification tree. Categories split as sets, and missing values get a learned side.

    `unseen` is "missing" to send an unseen category where a missing value goes, or "error" to give
    it no answer. `positive` names the adverse class, by default the rarest. The other parameters
    are those of scikit-learn's `DecisionTreeClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_impurity_decrease: float = 0.0,
        unseen: str = "missing",
        positive: Label | None = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.unseen = unseen
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Self:
        name, column = _label_column(y)
        try:
            self.classes_, labels = np.unique(column.to_numpy(), return_inverse=True)
        except TypeError:
            raise RulecError("y mixes text and numbers; give every class as text") from None
        classes = tuple(self.classes_.tolist())
        if not all(
            isinstance(c, str | int) or (isinstance(c, float) and c % 1 == 0) for c in classes
        ):
            raise RulecError(
                "Unknown label type: classes are text or whole numbers; use CARTRegressor"
            )
        chances = tuple(Name(f"share{place}") for place in range(len(classes)))
        rarest = classes[int(np.bincount(labels).argmin())]
        positive = rarest if self.positive is None else self.positive
        output = Output(name, call("argmax", *chances), classes, chances, positive)
        self._fit(X, labels, sample_weight, output, ("gini", "entropy"))
        return self

    def predict_proba(self, X: Table) -> Any:
        check_is_fitted(self)
        return self._predictor.predict_proba(X)


class CARTRegressor(RegressorMixin, _CART):  # type: ignore[misc]
    """A regression tree. Its parameters are those of `CARTClassifier`."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_impurity_decrease: float = 0.0,
        unseen: str = "missing",
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.unseen = unseen
        self.random_state = random_state

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Self:
        name, column = _label_column(y)
        if not np.isfinite(values := numbers(column.rename(name))).all():
            raise RulecError("y holds an infinite value")
        self._fit(X, values, sample_weight, Output(name, Name("mean")), ("squared_error",))
        return self


def _label_column(y: Any) -> "tuple[str, pd.Series[Any]]":
    with located("y"):
        frame = (
            y.to_frame()
            if isinstance(y, pd.Series)
            else as_frame(np.c_[y] if np.ndim(y) == 1 and isinstance(y, np.ndarray) else y)
        )
        if frame.shape[1] != 1 or frame.empty:
            raise RulecError(f"must be one column of labels, and has the shape {frame.shape}")
        column = frame.iloc[:, 0]
        if column.isna().any():
            raise RulecError(f"{frame.index.name or 'row'} {column.isna().idxmax()} has no label")
    return column.name if isinstance(column.name, str) and column.name else "y", column


def _weights(sample_weight: Any, count: int) -> Floats:
    if sample_weight is None:
        return np.ones(count)
    weights = numbers(pd.Series(np.ravel(sample_weight), name="sample_weight")).copy()
    usable = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
    if np.shape(sample_weight) != (count,) or not usable:
        raise RulecError("sample_weight needs a non-negative number for each row, not all zero")
    return weights
