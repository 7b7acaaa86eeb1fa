"""The checks that a model passes before anything evaluates or compiles it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import numpy as np

from rulec.errors import RulecError, located, unknown
from rulec.ir.dtypes import DOUBLE, FLOATS, NARROW
from rulec.ir.formula import (
    ARITHMETIC,
    ARITY,
    COMPARISONS,
    INEXACT,
    Call,
    Expr,
    Formula,
    Name,
    operations,
)
from rulec.ir.model import Ensemble, Feature, Label, Model, Output
from rulec.ir.tree import CategorySplit, Leaf, NumberSplit, Split, Tree
from rulec.limits import DEEPEST_FORMULA

MAX_DECIMALS = 15
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def validate(model: Model) -> Model:
    """Refuse a model that is inconsistent, or return it."""
    _need(model.features and model.ensembles and model.outputs, "needs features, trees and outputs")
    _distinct("input", [each.name for each in model.inputs])
    for feature in model.features:
        with located(f"feature {feature.name!r}"):
            check_feature(feature)
    _check_formulas(model)
    for ensemble in model.ensembles:
        with located(f"ensemble {', '.join(ensemble.sums)!r}"):
            _check_ensemble(model, ensemble)
    _distinct("output", [output.name for output in model.outputs])
    for output in model.outputs:
        with located(f"output {output.name!r}"):
            _need(bool(output.classes) == model.is_classifier, "all outputs need classes, or none")
            _check_output(model, output)
    if model.rule:
        with located("rule"):
            ids = model.rule.classes
            _need(ids and all(each and isinstance(each, str) for each in ids), "needs text ids")
            _check_output(model, model.rule)
    return model


def _need(condition: object, message: str) -> None:
    if not condition:
        raise RulecError(message)


def _distinct(kind: str, labels: Sequence[Label]) -> None:
    for label, count in Counter(labels).items():
        _need(count == 1, f"the {kind} {label!r} appears {count} times")
        if isinstance(label, str):
            _need(not _UNWRITABLE.search(label), f"the {kind} {label!r} is not valid text")
        else:
            _need(abs(label) <= np.finfo(float).max, f"the {kind} {label!r} is not finite")


def _one_kind(kind: str, labels: Sequence[Label]) -> None:
    _distinct(kind, labels)
    mixed = len({isinstance(label, str) for label in labels}) > 1
    _need(not mixed, f"mixes text and numbers; give every {kind} as text")


def _ascending(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise((-math.inf, *values, math.inf)))


def check_feature(feature: Feature) -> None:
    _need(feature.name, "has no name")
    if feature.column_type:
        dtypes, step = feature.column_type
        known = FLOATS if step else (DOUBLE, *NARROW)
        _need(dtypes and set(dtypes) <= set(known), f"its dtype must be one of {', '.join(known)}")
    if feature.decimals is not None:
        _need(feature.categories is None, "is a category, so it has no decimals")
        _need(0 <= feature.decimals <= MAX_DECIMALS, f"may have 0 to {MAX_DECIMALS} decimals")
    if feature.categories is not None:
        _need(feature.categories, "has no categories")
        _one_kind("category", feature.categories)
        _need(
            _ascending(feature.category_numbers),
            "numeric categories must ascend, and differ as doubles; give long ids as text",
        )


def check_derived(features: Sequence[Feature], derived: Sequence[Formula]) -> None:
    numbers = {feature.name for feature in features if feature.categories is None}
    for name, value in derived:
        with located(f"derived input {name!r}"):
            _check_expr(value, numbers, ARITHMETIC)
        numbers.add(name)


def _check_formulas(model: Model) -> None:
    check_derived(model.features, model.derived)
    _distinct("name", [*model.sums, *(formula.name for formula in model.formulas)])
    known = set(model.sums)
    for name, value in model.formulas:
        with located(f"formula {name!r}"):
            _check_expr(value, known, ARITY)
        known.add(name)
    for result in model.results:
        _check_expr(result, known, ARITY)
    inexact = operations(model.formulas, model.scores) & INEXACT
    _need(not inexact, "a raw score cannot use exp or log, whose last bits differ by platform")


def _check_expr(root: Expr, names: Collection[str], allowed: Collection[str]) -> None:
    pending = [(root, 0, False)]
    while pending:
        expr, depth, is_test = pending.pop()
        _need(depth <= DEEPEST_FORMULA, f"nests deeper than {DEEPEST_FORMULA} levels")
        compares = isinstance(expr, Call) and expr.op in COMPARISONS
        _need(compares == is_test, "write a comparison as if(comparison, value, otherwise)")
        match expr:
            case Name(name):
                if name not in names:
                    raise unknown("name", name, sorted(names))
            case Call(op, args):
                if op not in allowed:
                    raise unknown("operation", op, sorted(allowed))
                count = len(args)
                fits = count % 2 and count > 1 if op == "if" else count == (ARITY[op] or count)
                _need(count and fits, f"{op} cannot take {count} values")
                tests = range(0, count - 1, 2) if op == "if" else ()
                pending += [(arg, depth + 1, place in tests) for place, arg in enumerate(args)]
            case _:
                _need(math.isfinite(expr), f"the number {expr} is not finite")


def _check_ensemble(model: Model, ensemble: Ensemble) -> None:
    _need(ensemble.sums and ensemble.trees, "needs a sum and a tree")
    _need(len(ensemble.base) == len(ensemble.sums), "needs one base for each sum")
    reach = _largest(model, [ensemble.base])
    for number, tree in enumerate(ensemble.trees):
        with located(f"tree {number}"):
            _check_tree(model, tree, len(ensemble.sums))
            if model.precision == "float32" and (number or any(ensemble.base)):
                # Added to zero, it is the same whether a target rounds it before or after adding.
                is_plain = not any(leaf.linear for leaf in tree.leaves)
                _need(is_plain, "a float32 sum may have a linear leaf only first, on a base of 0")
            reach += _largest(model, [leaf.values for leaf in tree.leaves])
    _need(reach < float(np.finfo(model.precision).max) / 2, "its sums could overflow")


def _largest(model: Model, rows: Sequence[tuple[float, ...]]) -> float:
    values = np.array(rows)
    with np.errstate(over="ignore"):
        held = np.isfinite(values) & (values.astype(model.precision) == values)
    _need(held.all(), f"every value must be a finite {model.precision}")
    return float(np.abs(values).max())


def _check_tree(model: Model, tree: Tree, width: int) -> None:
    _need(tree.nodes, "has no nodes")
    inputs, count = model.inputs, len(tree.nodes)
    reached: list[int] = []
    index = 0
    try:
        for index, node in enumerate(tree.nodes):
            if isinstance(node, Leaf):
                if len(node.values) != width:
                    raise RulecError(f"has {len(node.values)} values for {width} sums")
                if node.linear or node.id is not None:
                    _check_leaf_details(model, node)
                continue
            below = {*node.children, node.missing}
            if min(below) <= index or max(below) >= count:
                raise RulecError(f"its children must be later nodes, up to {count - 1}")
            if not 0 <= node.input < len(inputs):
                raise RulecError(f"there is no input {node.input}")
            _check_split(node, inputs[node.input])
            reached += below
    except RulecError as error:
        raise RulecError(f"node {index}: {error}") from None
    parents = np.bincount(np.array([0, *reached]), minlength=count)
    wrong = int(np.argmax(parents != 1))
    _need(parents[wrong] == 1, f"node {wrong}: has {parents[wrong]} parents, not one")


def _check_leaf_details(model: Model, leaf: Leaf) -> None:
    if leaf.id is not None:
        _need(leaf.id, "its id is empty")
        _distinct("id", [leaf.id])
    if leaf.linear:
        _need(
            len(leaf.values) == 1 and leaf.linear.terms, "a linear leaf needs a term, and one sum"
        )
        for index, weight in leaf.linear.terms:
            numeric = 0 <= index < len(model.inputs) and model.inputs[index].categories is None
            _need(numeric, "a linear leaf reads numeric inputs only")
            _need(math.isfinite(weight + leaf.linear.constant), "its terms must be finite")


def _check_split(split: Split, feature: Feature) -> None:
    if isinstance(split, NumberSplit) and feature.categories is None:
        tests = len(split.cuts)
        if not (math.isfinite(split.cuts[0]) if tests == 1 else _ascending(split.cuts)):
            raise RulecError("its cuts must be finite and ascend")
    elif isinstance(split, CategorySplit) and feature.categories is not None:
        tests = len(split.groups)
        codes = frozenset[int]().union(*split.groups)
        _need(len(codes) == sum(map(len, split.groups)), "a category is in two groups")
        _need(all(0 <= code < feature.unseen_code for code in codes), "a category is unknown")
    else:
        raise RulecError(f"{feature.name!r}: numbers take cuts, and categories take groups")
    if len(split.children) != tests + 1:
        raise RulecError(f"needs {tests + 1} children")


def _check_output(model: Model, output: Output) -> None:
    _need(len(output.probabilities) in (0, len(output.classes)), "needs a probability per class")
    check_notes(output, model.inputs)
    if output.classes:
        fits = set(_positions(model, output.value)) <= set(range(len(output.classes)))
        _need(fits, "its value must be a class's position: use argmax, or if with whole numbers")


def check_notes(output: Output, inputs: Sequence[Feature]) -> None:
    """All of an output but its formulas."""
    _one_kind("class", output.classes)
    _need(len(output.class_weights) in (0, len(output.classes)), "needs a weight per class")
    if output.positive is not None and output.positive not in output.classes:
        raise unknown("positive class", output.positive, output.classes)
    _need(all(weight >= 0 for weight in output.class_weights), "a class weight is negative")
    _need(output.cutoff is None or output.positive is not None, "a cut-off needs a positive class")
    numbers = [each.name for each in inputs if each.categories is None]
    for name in output.directions:
        ordered = len(output.classes) in (0, 2) or output.positive is not None
        _need(ordered, "a direction needs a number, two classes, or a positive class")
        if name not in numbers:
            raise unknown("numeric input", name, numbers)


def _positions(model: Model, expr: Expr) -> Iterable[float]:
    """Every value that `expr` can take, or NaN where they cannot be listed."""
    match expr:
        case float():
            return [expr]
        case Call("argmax", args):
            return range(len(args))
        case Call("if", args):
            return [each for arg in (*args[1::2], args[-1]) for each in _positions(model, arg)]
        case Name(name):
            for ensemble in model.ensembles:
                if name in ensemble.sums and len(ensemble.trees) == 1:
                    place = ensemble.sums.index(name)
                    return [
                        math.nan if leaf.linear else ensemble.base[place] + leaf.values[place]
                        for leaf in ensemble.trees[0].leaves
                    ]
    return [math.nan]
