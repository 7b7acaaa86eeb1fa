"""What the classifiers share: classes and their weights, calibration, and the cut-off."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from rulec.errors import RulecError, unknown
from rulec.evaluate.adverse import assume_adverse
from rulec.evaluate.answers import positions
from rulec.evaluate.rows import Table
from rulec.ir import Output
from rulec.ir.model import as_labels
from rulec.passes.flatten import Floats, Ints
from rulec.trainers.base import Progress, TreeEstimator
from rulec.trainers.fitted import Fitted
from rulec.trainers.growth.grown import Grown
from rulec.trainers.outcomes import choose_cutoff, class_weights, fit_calibration, wants_cutoff
from rulec.trainers.quinlan import majority
from rulec.trainers.sample import Sample
from rulec.trainers.settings import Deciding


@dataclass(eq=False, repr=False, kw_only=True)
class TreeClassifier(ClassifierMixin, Deciding, TreeEstimator):  # type: ignore[misc]
    def predict(self, X: Table) -> NDArray[Any]:
        leaves = self.apply(X)
        return np.asarray(self.classes_[self._fitted.answers[leaves]])

    def predict_proba(self, X: Table) -> Floats:
        return self.raw_scores(X)

    @property
    def cutoff_(self) -> float | None:
        """The probability of the adverse class from which a row is given that class."""
        return self._fitted.output.cutoff

    def _read_labels(
        self, name: str, y: "pd.Series[Any]", weights: Floats
    ) -> tuple[Output, NDArray[Any]]:
        found, distinct = pd.factorize(y)
        try:
            self.classes_, places = np.unique(np.asarray(distinct), return_inverse=True)
        except TypeError:
            raise RulecError("y mixes text and numbers; give every class as text") from None
        classes, labels = as_labels(self.classes_.tolist()), places[found]
        if any(isinstance(each, float) and not each.is_integer() for each in classes):
            raise RulecError("Unknown label type: continuous. For a quantity, use CARTRegressor")
        # A `category` column declares its classes, and the order in which they win ties.
        declared = list(y.cat.categories) if isinstance(y.dtype, pd.CategoricalDtype) else classes
        self._priority = np.array([classes.index(each) for each in declared if each in classes])
        self._declared = len(declared)

        sizes = np.bincount(labels, weights).astype(np.float64)
        output = Output(name, 0.0, classes)
        if self.positive is None:
            assumed = assume_adverse(output, np.bincount(labels).tolist(), sizes.tolist())
            positive = assumed.label if assumed else None
        elif self.positive in classes:
            positive = classes[classes.index(self.positive)]
        else:
            raise unknown("positive class", self.positive, classes)
        output = replace(output, positive=positive)
        wants_cutoff(self, output)
        factors = tuple(class_weights(self, classes, sizes).tolist()) if self.class_weight else ()
        return replace(output, class_weights=factors), labels

    def _known_labels(self, y: "pd.Series[Any]", output: Output) -> NDArray[Any]:
        if ((found := positions(y, output.classes)) < 0).any():
            raise unknown("class", y.iloc[int(found.argmin())], output.classes)
        return found.astype(np.int64)

    def _answers(self, tree: Grown) -> Ints:
        return majority(tree.value, self._priority)

    def _decide(self, fitted: Fitted, sample: Sample, report: Progress) -> Fitted:
        """A tree is too sure of its own rows, so this goes by trees that did not see them."""
        tree, output = fitted.tree, fitted.output
        if self.calibration or isinstance(self.cutoff, str):
            shares, labels, weights = self._unseen_shares(sample, report)
        if self.calibration:
            calibrate = fit_calibration(self.calibration, shares, labels, weights)
            tree, shares = tree._replace(value=calibrate(tree.value)), calibrate(shares)
            output = replace(output, class_weights=())
        fitted = replace(fitted, tree=tree, output=output, answers=self._answers(tree))
        if not wants_cutoff(self, output):
            return fitted
        positive = output.classes.index(output.positive)
        if self.approval_rate:  # This needs no labels, and must hold for the tree itself.
            leaves = np.append(sample.leaves(tree), fitted.guard_leaves)
            weights = np.append(sample.weights, [each.weight for each in fitted.guarded])
            shares, labels = tree.value[leaves], np.zeros_like(leaves)
        if isinstance(self.cutoff, str) or self.cutoff is None:
            cutoff = choose_cutoff(
                self, output.classes, positive, shares[:, positive], labels, weights
            )
        else:
            cutoff = float(self.cutoff)
        answers = np.where(tree.value[:, positive] >= cutoff, positive, 1 - positive)
        return replace(fitted, answers=answers, output=replace(output, cutoff=cutoff))

    def _unseen_shares(self, sample: Sample, report: Progress) -> tuple[Floats, Ints, Floats]:
        parts = []
        for number, (rows, held) in enumerate(
            sample.folds(self.n_folds, self.random_state), start=1
        ):
            report(f"Scoring unseen rows: fold {number} of {self.n_folds}")
            tree, _ = self._pruned_tree(rows, self.ccp_alpha_, None, lambda _: None)
            parts.append((tree.value[held.leaves(tree)], held.labels, held.weights))
        if not parts:
            raise RulecError("calibration and choosing a cut-off need more than one row")
        shares, labels, weights = map(np.concatenate, zip(*parts, strict=True))
        return shares, labels, weights
