"""What the estimators share: reading the data, pruning, and predicting."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rulec.errors import RulecError, located
from rulec.evaluate.rows import Table, encode
from rulec.ir import Feature, Model, Output
from rulec.passes.flatten import Floats, Ints
from rulec.trainers import pruning
from rulec.trainers.arguments import check_labelled, check_weights, check_width
from rulec.trainers.fitted import Fitted, Guarded, tested_columns
from rulec.trainers.growth.grown import LEAF, Grown, children_of, node_totals, reachable
from rulec.trainers.guards import UNGUARDED, Guard, first_guards
from rulec.trainers.inputs import Coding, merge_rare, read_inputs, with_derived
from rulec.trainers.monotone import held_in_order
from rulec.trainers.ordering import Ordering, order_inputs
from rulec.trainers.record import describe
from rulec.trainers.sample import Sample, held_out
from rulec.trainers.settings import Growing, check_parameters

Progress = Callable[[str], None]


@dataclass(eq=False, repr=False, kw_only=True)
class TreeEstimator(Growing, BaseEstimator, ABC):  # type: ignore[misc]
    algorithm: ClassVar[str]

    def fit(
        self,
        X: Table,
        y: Any,
        sample_weight: Any = None,
        *,
        validation: tuple[Table, Any] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """`validation` is rows and labels for reduced-error pruning, in place of a share of X."""
        check_parameters(self)
        frame, name, column = check_labelled(X, y)
        weights, report = check_weights(sample_weight, len(frame)), progress or (lambda _: None)
        output, labels = self._read_labels(name, column, weights)
        features, derived, columns = read_inputs(frame, self.derived or {}, self.unseen)
        ordering = order_inputs(self.monotonic_cst, features, derived, columns, output)
        inputs, derived, output = ordering.inputs, ordering.derived, ordering.output
        columns, direction = ordering.columns_to_train_on(), ordering.direction

        class_weights = np.array(output.class_weights or [1.0] * max(len(output.classes), 1))
        single = [*(frame.dtypes == np.float32), *[False] * len(derived)]
        sample = Sample(
            columns, [], single, direction, labels, len(output.classes), weights, class_weights
        )
        if not (kept := sample.full_weights > 0).all():
            sample = sample.take(kept)
        codings = self._codings(inputs, sample)
        _check_edges(codings, ordering)
        coded = [coding.apply(each) for coding, each in zip(codings, sample.columns, strict=True)]
        levels = [each.levels for each in codings]
        sample = replace(sample, columns=coded, levels=levels, raw=sample.columns)

        checks = None
        if validation is not None:
            with located("validation"):
                if self.pruning != "reduced-error":
                    raise RulecError('is only for pruning="reduced-error"')
                rows, _, column = check_labelled(*validation)
                raw = with_derived(list(encode(rows, features).T), features, derived)
                truth = self._known_labels(column, output)
            coded = [coding.apply(each) for coding, each in zip(codings, raw, strict=True)]
            checks = replace(
                sample, columns=coded, labels=truth, weights=np.ones(len(truth)), raw=None
            )
        tree, self.ccp_alpha_ = self._pruned_tree(sample, None, checks, report)
        guarded: list[Guarded] = []
        if ordering.guarded_inputs & tested_columns(tree):
            taken = first_guards(ordering.guards, ordering.columns)[kept]
            tree, sample, guarded = self._under_guards(
                ordering.guards, taken, sample, checks, report
            )

        width = sample.classes or 1
        leaves = tree.leaf_of if len(tree.leaf_of) == len(sample) else sample.leaves(tree)
        counts = node_totals(tree, leaves, sample.groups, None, width).astype(np.int64)
        tree = tree._replace(leaf_of=np.zeros(0, dtype=np.int64))
        training = describe(self.algorithm, self._changed_parameters(), output, labels)
        fitted = Fitted(
            features, derived, codings, output, tree, self._answers(tree), counts, training, guarded
        )
        self._fitted = self._decide(fitted, sample, report)
        self.n_features_in_ = len(features)
        self.__dict__.pop("feature_names_in_", None)
        if list(frame.columns) == [feature.name for feature in features]:
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        return self

    @property
    def model_(self) -> Model:
        """The tree in rulec's representation, which `rulec.load` takes."""
        return self._fitted.model

    def apply(self, X: Table) -> Ints:
        """A number for the leaf that each row reaches."""
        check_is_fitted(self)
        return self._fitted.leaves(check_width(X, self))

    def raw_scores(self, X: Table) -> Floats:
        """Each row's class shares, or its mean in one column."""
        leaves = self.apply(X)
        return self._fitted.tree.value[leaves]

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        tree = self._fitted.tree
        return int((reachable(tree) & (tree.kind == LEAF)).sum()) + len(self._fitted.guarded)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return next(self.model_.trees).depth

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity. Derived inputs come last."""
        tree = self._fitted.tree
        splits = reachable(tree) & (tree.kind != LEAF)
        gains = np.bincount(tree.column[splits], tree.gain[splits], len(self._fitted.codings))
        return np.asarray(gains / (gains.sum() or 1))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _grow(self, sample: Sample) -> Grown: ...

    @abstractmethod
    def _read_labels(
        self, name: str, y: "pd.Series[Any]", weights: Floats
    ) -> tuple[Output, NDArray[Any]]: ...

    @abstractmethod
    def _known_labels(self, y: "pd.Series[Any]", output: Output) -> NDArray[Any]: ...

    def _changed_parameters(self) -> dict[str, Any]:
        """Pruning by folds is given as the alpha that it chose."""
        now: dict[str, Any] = {
            each.name: (getattr(self, each.name), each.default) for each in fields(self)
        }
        if self.pruning == "cv":
            now |= {"pruning": (None, None), "ccp_alpha": (self.ccp_alpha_, 0.0)}
        return {name: got for name, (got, usual) in now.items() if not np.array_equal(got, usual)}

    def _answers(self, tree: Grown) -> Ints:
        return np.zeros(len(tree.kind), dtype=np.int64)

    def _decide(self, fitted: Fitted, sample: Sample, report: Progress) -> Fitted:
        return fitted

    def _codings(self, inputs: Sequence[Feature], sample: Sample) -> list[Coding]:
        least = self._rows(self.min_category_size or 0, sample)
        return [
            merge_rare(column, feature, sample.weights, least) if feature.categories else Coding()
            for feature, column in zip(inputs, sample.columns, strict=True)
        ]

    @staticmethod
    def _rows(size: float, sample: Sample) -> int:
        """A number of rows that may be given as a share."""
        return min(math.ceil(size * len(sample) if size < 1 else size), 2**40)

    def _under_guards(
        self,
        guards: Sequence[Guard],
        taken: Ints,
        sample: Sample,
        checks: Sample | None,
        report: Progress,
    ) -> tuple[Grown, Sample, list[Guarded]]:
        """Grow the tree again on the rows that no guard takes. Each guard counts as a rule."""
        if self.max_leaf_nodes and self.max_leaf_nodes < len(guards) + 2:
            raise RulecError(
                f"max_leaf_nodes: needs to be {len(guards) + 2} or more, to leave room for the "
                "rules that keep a derived input to its direction"
            )
        guarded = [Guarded.of(each, sample.take(taken == at)) for at, each in enumerate(guards)]
        rest = sample.take(taken == UNGUARDED)
        tree, self.ccp_alpha_ = self._pruned_tree(rest, None, checks, report, len(guards))
        return tree, rest, guarded

    def _pruned_tree(
        self,
        sample: Sample,
        alpha: float | None,
        checks: Sample | None,
        report: Progress,
        guards: int = 0,
    ) -> tuple[Grown, float]:
        """Also gives the alpha that it used: the one given, or else as the settings say."""
        if self.pruning == "reduced-error" and checks is None:
            held = held_out(
                sample.groups, sample.originals, self.validation_fraction, self.random_state
            )
            sample, checks = (
                (sample.take(~held), sample.take(held)) if held.any() else (sample, None)
            )
        report("Growing the tree")
        tree = self._grow(sample)
        if checks is not None:
            errors = checks.losses(tree, self._answers(tree) if sample.classes else None)
            tree.kind[pruning.by_errors(tree, errors)] = LEAF
        if alpha is None:
            by_folds = self.pruning == "cv"
            alpha = (
                pruning.best_alpha(tree, self._fold_trees(sample, report))
                if by_folds
                else self.ccp_alpha
            )
        if alpha:
            tree.kind[pruning.by_cost(tree, alpha * tree.weight[0], tree.gain)[0]] = LEAF
        if self.max_leaf_nodes:
            merit = pruning.merits(tree, len(sample), classifies=sample.classes > 0)
            most = min(self.max_leaf_nodes - guards, len(merit))
            tree.kind[pruning.within_budget(tree, merit, most)] = LEAF
        if sample.direction.any():
            tree = _monotone(tree, sample.direction)
        return tree, alpha

    def _fold_trees(self, sample: Sample, report: Progress) -> Iterator[tuple[Grown, Floats]]:
        for number, (rows, held) in enumerate(
            sample.folds(self.n_folds, self.random_state), start=1
        ):
            report(f"Choosing how far to prune: fold {number} of {self.n_folds}")
            yield (tree := self._grow(rows)), held.losses(tree)


def _check_edges(codings: Sequence[Coding], ordering: Ordering) -> None:
    for index, sign in ordering.one_sided.items():
        if (edges := codings[index].edges) is not None and (edges * sign < 0).any():
            raise RulecError(
                f"bin_edges: an edge of {ordering.inputs[index].name!r} is past zero, where it "
                "would undo a monotone direction; leave that edge out"
            )


def _monotone(tree: Grown, direction: Ints) -> Grown:
    def children(node: int) -> tuple[Sequence[int], int]:
        if tree.kind[node] == LEAF:
            return (), 0
        return children_of(tree, node), int(direction[tree.column[node]]) * (
            tree.cut[node] < np.inf
        )

    tree = tree._replace(value=held_in_order(tree.value, tree.weight, children))
    for node in np.flatnonzero(tree.kind != LEAF)[::-1].tolist():  # Bounds can make leaves equal.
        below = children_of(tree, node)
        if (tree.kind[below] == LEAF).all() and (tree.value[below] == tree.value[below[0]]).all():
            tree.kind[node], tree.value[node] = LEAF, tree.value[below[0]]
    return tree
