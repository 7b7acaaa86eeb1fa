"""A model: inputs, then trees that add to sums, then formulas that make outputs of the sums."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rulec.errors import RulecError
from rulec.ir.dtypes import ColumnType
from rulec.ir.formula import Expr, Formula, names_in
from rulec.ir.region import Categories, Numbers, Region
from rulec.ir.tree import Leaf, Tree

Label = str | bool | int | float
Precision = Literal["float64", "float32"]
Unseen = Literal["missing", "other", "error"]
"""An unseen category goes where a missing value goes, or to each last child, or has no answer."""


def as_labels(values: Iterable[Any]) -> tuple[Label, ...]:
    """Classes or categories as plain Python values."""
    found = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
    for value in found:
        if not isinstance(value, Label):
            raise RulecError(f"the label {value!r} is not text or a number; convert it and refit")
    return found


def as_categories(values: Iterable[Any]) -> tuple[Label, ...]:
    """In order. pandas makes floats of whole numbers beside a missing one; this undoes that."""
    plain = (int(v) if isinstance(v, float) and v % 1 == 0 else v for v in as_labels(values))
    return tuple(sorted(plain, key=lambda each: (isinstance(each, str), each)))


@dataclass(frozen=True)
class Feature:
    name: str
    categories: tuple[Label, ...] | None = None
    """All text, or ascending numbers; a category's code is its position. None for a number."""
    required: bool = False
    """Whether a missing value has no answer."""
    unseen: Unseen = "missing"
    range: tuple[float, float] | None = None
    """The least and greatest value in training. It never affects an answer."""
    decimals: int | None = None
    """How many decimals the user declares its values to have. It never affects an answer."""
    column_type: ColumnType | None = None
    """What its preprocessing was folded for, if that matters. It never affects an answer."""

    @cached_property
    def is_text(self) -> bool:
        return self.categories is not None and all(isinstance(c, str) for c in self.categories)

    @property
    def unseen_code(self) -> int:
        return len(self.categories or ())

    @property
    def refuses_unseen(self) -> bool:
        refused = self.unseen == "error" or (self.unseen == "missing" and self.required)
        return self.categories is not None and refused

    @property
    def is_guarded(self) -> bool:
        """Whether some value has no answer."""
        return self.required or self.refuses_unseen

    @cached_property
    def domain(self) -> Region:
        """The values that have an answer."""
        if self.categories is None:
            return Numbers(((-math.inf, math.inf),), not self.required)
        count = len(self.categories) + (not self.refuses_unseen)
        return Categories(frozenset(range(count)), not self.required)

    @cached_property
    def codes(self) -> dict[Label, int]:
        return {category: code for code, category in enumerate(self.categories or ())}

    @cached_property
    def category_numbers(self) -> tuple[float, ...]:
        """How each category is passed among doubles: text as its code, a number as itself."""
        categories = self.categories or ()
        return tuple(map(float, range(len(categories)) if self.is_text else categories))


@dataclass(frozen=True)
class Ensemble:
    """Sums that start at `base`, to which each tree in turn adds its leaf's values."""

    sums: tuple[str, ...]
    base: tuple[float, ...]
    trees: tuple[Tree, ...]


@dataclass(frozen=True)
class Output:
    name: str
    value: Expr
    """The prediction: a number, or a position in `classes`."""
    classes: tuple[Label, ...] = ()
    probabilities: tuple[Expr, ...] = ()
    positive: Label | None = None
    """The adverse class. This and the rest never affect an answer; they guide a refit."""
    cutoff: float | None = None
    """The probability of the adverse class from which training gave a row that class."""
    class_weights: tuple[float, ...] = ()
    """What a row of each class weighed in the probabilities."""
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    """The inputs with which training made the value, or the adverse class's probability, move."""

    @property
    def directions(self) -> dict[str, int]:
        """1 or -1 by input, for the value or the last class's probability."""
        sign = self.last_class_sign
        return dict.fromkeys(self.increasing, sign) | dict.fromkeys(self.decreasing, -sign)

    @property
    def last_class_sign(self) -> int:
        return 1 if self.positive is None or self.positive == self.classes[-1] else -1


@dataclass(frozen=True)
class Bands:
    """Some rows, counted by their score. A band ends at its edge, and the last has none."""

    edges: tuple[float, ...]
    rows: tuple[int, ...]


@dataclass(frozen=True)
class Training:
    """How one of rulec's trainers made a model, so that a report can do it again."""

    algorithm: str
    settings: Mapping[str, Any]
    """The parameters that shape its trees, where they are not the defaults."""
    checksum: int
    """Of the rows, with those held out. It tells the same rows when they come again."""
    holdout: float = 0.0
    seed: int = 0
    costs: tuple[float, ...] = ()
    """Of misjudging a row of each class."""
    bands: Bands | None = None
    """For an ensemble, whose leaves' counts do not tell how its score was spread."""


@dataclass(frozen=True)
class Model:
    features: tuple[Feature, ...]
    ensembles: tuple[Ensemble, ...]
    outputs: tuple[Output, ...]
    scores: tuple[Expr, ...]
    """The raw scores, which every target gives bit for bit."""
    formulas: tuple[Formula, ...] = ()
    """Over the sums and earlier formulas."""
    derived: tuple[Formula, ...] = ()
    """Over the numeric features and earlier derived inputs. Division by zero gives missing."""
    precision: Precision = "float64"
    """Each sum is rounded to this after every tree."""
    rule: Output | None = None
    """Which rule decides, where no single tree's leaf tells. Its classes are the ids."""
    training: Training | None = field(default=None, compare=False)

    @cached_property
    def inputs(self) -> tuple[Feature, ...]:
        """What a split may test: the features, then the derived inputs."""
        return self.features + tuple(Feature(formula.name) for formula in self.derived)

    @property
    def trees(self) -> Iterator[Tree]:
        return (tree for ensemble in self.ensembles for tree in ensemble.trees)

    @property
    def sums(self) -> tuple[str, ...]:
        return tuple(name for ensemble in self.ensembles for name in ensemble.sums)

    @property
    def probabilities(self) -> tuple[Expr, ...]:
        return tuple(each for output in self.outputs for each in output.probabilities)

    @property
    def predictions(self) -> tuple[Expr, ...]:
        return tuple(output.value for output in self.outputs)

    @property
    def results(self) -> tuple[Expr, ...]:
        """Everything that a target computes from the sums."""
        rule = (self.rule.value,) if self.rule else ()
        return (*self.predictions, *self.probabilities, *self.scores, *rule)

    @property
    def has_rules(self) -> bool:
        """Whether it can say which rule decides."""
        return bool(self.rule or self.single_tree)

    @property
    def implied_scores(self) -> tuple[Expr, ...]:
        """The raw scores of a model without a link: its probabilities, or its values."""
        return self.probabilities if self.is_classifier else self.predictions

    @property
    def is_classifier(self) -> bool:
        return bool(self.outputs[0].classes)

    @cached_property
    def linear_inputs(self) -> frozenset[int]:
        """The inputs that linear leaves read."""
        linear = [leaf.linear for tree in self.trees for leaf in tree.leaves if leaf.linear]
        return frozenset(index for each in linear for index, _ in each.terms)

    @cached_property
    def computed_inputs(self) -> frozenset[int]:
        """The inputs that take part in arithmetic, and not just in comparisons."""
        named = names_in(formula.value for formula in self.derived)
        return self.linear_inputs | {i for i, each in enumerate(self.inputs) if each.name in named}

    @cached_property
    def tested_inputs(self) -> frozenset[int]:
        nodes = (node for tree in self.trees for node in tree.nodes)
        return frozenset(node.input for node in nodes if not isinstance(node, Leaf))

    @cached_property
    def used_inputs(self) -> frozenset[int]:
        """The inputs on which an answer depends."""
        guarded = {index for index, each in enumerate(self.features) if each.is_guarded}
        return self.computed_inputs | self.tested_inputs | guarded

    @cached_property
    def unused_features(self) -> frozenset[int]:
        """These may hold anything."""
        return frozenset(range(len(self.features))) - self.used_inputs

    @cached_property
    def single_tree(self) -> Tree | None:
        """The tree, if the leaf of one tree settles every output. Its leaves are the rules."""
        first, *others = self.trees
        several = others or self.rule or any(leaf.linear for leaf in first.leaves)
        return None if several else first
