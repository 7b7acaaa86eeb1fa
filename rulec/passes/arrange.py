"""Put a model's inputs, categories and classes in another order, without changing an answer.

Generated code is called with positions and codes. These passes give a retrained model the ones
that the callers of an earlier build already use.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import count

import numpy as np

from rulec.ir import (
    Call,
    CategorySplit,
    Expr,
    Feature,
    Formula,
    Label,
    Leaf,
    Model,
    Name,
    Node,
    Output,
    Tree,
    call,
)
from rulec.passes.flatten import Floats
from rulec.passes.simplify import map_trees


@dataclass(frozen=True)
class CodedFeature(Feature):
    """A feature whose categories are passed as given codes, which may have gaps.

    A retired category is in the codebook but not in `categories`, so its code is an unseen value.
    """

    codebook: tuple[tuple[Label, float], ...] = ()

    @cached_property
    def category_numbers(self) -> tuple[float, ...]:
        codes = dict(self.codebook)
        return tuple(float(codes[category]) for category in self.categories or ())


def codebook(feature: Feature) -> dict[Label, float]:
    """The number that a caller passes for each category, retired ones included."""
    if isinstance(feature, CodedFeature):
        return dict(feature.codebook)
    return dict(zip(feature.categories or (), feature.category_numbers, strict=True))


def with_codes(feature: Feature, codes: Mapping[Label, float]) -> Feature:
    """The feature with these codes, and its categories in the order of their codes."""
    values = {field.name: getattr(feature, field.name) for field in fields(Feature)}
    values["categories"] = tuple(sorted(feature.categories or (), key=codes.__getitem__))
    return CodedFeature(**values, codebook=tuple(codes.items()))


def with_features(model: Model, features: Sequence[Feature]) -> Model:
    """The model over `features`, which are matched to its own by name.

    They may add features, leave out those that it does not read, and reorder categories.
    """
    if tuple(features) == model.features:
        return model
    arranged = replace(model, features=tuple(features), derived=_derived_beside(model, features))
    place_of = {feature.name: place for place, feature in enumerate(features)}
    places = [place_of.get(feature.name, -1) for feature in model.features]
    places += range(len(features), len(arranged.inputs))

    def moved(node: Node) -> Node:
        if isinstance(node, Leaf):
            if node.linear is None:
                return node
            terms = tuple((places[index], weight) for index, weight in node.linear.terms)
            return node._replace(linear=node.linear._replace(terms=terms))
        if isinstance(node, CategorySplit):
            labels = model.features[node.input].categories or ()
            codes = features[places[node.input]].codes
            groups = (frozenset(codes[labels[code]] for code in group) for group in node.groups)
            node = node._replace(groups=tuple(groups))
        return node._replace(input=places[node.input])

    return map_trees(arranged, lambda tree: Tree(tuple(map(moved, tree.nodes))))


def arranged_rows(rows: Floats, own: Sequence[Feature], features: Sequence[Feature]) -> Floats:
    """Rows that were encoded for `own`, encoded for `features`. An added feature is missing."""
    if tuple(own) == tuple(features):
        return rows
    place_of = {feature.name: place for place, feature in enumerate(own)}
    arranged = np.full((len(rows), len(features)), np.nan)
    for column, feature in zip(arranged.T, features, strict=True):
        if (place := place_of.get(feature.name)) is None:
            continue
        if labels := own[place].categories:
            codes = [feature.codes.get(label, feature.unseen_code) for label in labels]
            places = np.nan_to_num(rows[:, place], nan=-1).astype(np.intp)
            column[:] = np.array([*codes, feature.unseen_code, np.nan])[places]
        else:
            column[:] = rows[:, place]
    return arranged


def _derived_beside(model: Model, features: Sequence[Feature]) -> tuple[Formula, ...]:
    """The derived inputs, renamed where one has the name of an added feature."""
    names = {feature.name for feature in features}
    taken = names | {each.name for each in model.inputs}
    renamed = {name: _free_name(name, taken) for name, _ in model.derived if name in names}

    def rewrite(expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return Call(expr.op, tuple(map(rewrite, expr.args)))
        return Name(renamed.get(expr.name, expr.name)) if isinstance(expr, Name) else expr

    return tuple(Formula(renamed.get(name, name), rewrite(value)) for name, value in model.derived)


def with_output_order(model: Model, order: Sequence[int]) -> Model:
    """The outputs at these places, in turn. Scores that belong to an output move with it."""
    arranged = replace(model, outputs=tuple(model.outputs[place] for place in order))
    if model.scores == model.implied_scores:
        return replace(arranged, scores=arranged.implied_scores)
    return arranged


def with_classes(model: Model, classes: Sequence[Sequence[Label]]) -> Model:
    """The model with these classes for each output: all of its own, and perhaps retired ones.

    A retired class is never predicted. Its probability is 0, and its score is the lowest.
    """
    formulas = list(model.formulas)
    outputs = tuple(
        _renumbered(output, tuple(labels), model, formulas)
        for output, labels in zip(model.outputs, classes, strict=True)
    )
    if outputs == model.outputs:
        return model
    arranged = replace(model, outputs=outputs, formulas=tuple(formulas))
    if model.scores == model.probabilities:
        return replace(arranged, scores=arranged.probabilities)
    if len(outputs) == 1 and len(model.scores) == len(model.outputs[0].classes) > 1:
        scores = dict(zip(model.outputs[0].classes, model.scores, strict=True))
        lowest = call("min", *model.scores) - 1
        return replace(arranged, scores=tuple(scores.get(each, lowest) for each in classes[0]))
    return arranged


def with_rule_ids(model: Model, ids: Sequence[str]) -> Model:
    """The model with these ids for its `rule`, if it has one: all of its own, and perhaps more."""
    if model.rule is None:
        return model
    formulas = list(model.formulas)
    rule = _renumbered(model.rule, tuple(ids), model, formulas)
    return replace(model, rule=rule, formulas=tuple(formulas))


def _renumbered(
    output: Output, classes: tuple[Label, ...], model: Model, formulas: list[Formula]
) -> Output:
    """The winner is found in the model's own order, so that ties go as they did, and then mapped.

    For example, `argmax(a, b, c)` becomes `if(w == 0, 0, w == 1, 2, 1)`, and the formula
    `w = argmax(a, b, c)` is added to `formulas`.
    """
    if classes == output.classes:
        return output
    codes = [float(classes.index(label)) for label in output.classes]

    def recoded(expr: Expr) -> Expr:
        match expr:
            case float():
                return codes[int(expr)]
            case Call("if", args):
                tests, values = args[:-1:2], map(recoded, args[1::2])
                return _choice(zip(tests, values, strict=True), recoded(args[-1]))
            case Call("argmax", (first, second)):
                return _choice([(call(">", second, first), codes[1])], codes[0])
            case Call():
                name = _free_name("winner", {*model.sums, *(each.name for each in formulas)})
                formulas.append(Formula(name, expr))
                expr = Name(name)
        arms = [(call("==", expr, place), code) for place, code in enumerate(codes[:-1])]
        return _choice(arms, codes[-1])

    is_in_order = codes == list(range(len(codes)))
    chances = dict(zip(output.classes, output.probabilities, strict=False))
    return replace(
        output,
        value=output.value if is_in_order else recoded(output.value),
        classes=classes,
        probabilities=tuple(chances.get(label, 0.0) for label in classes) if chances else (),
    )


def _choice(arms: Iterable[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    operands = [part for arm in arms for part in arm]
    return call("if", *operands, otherwise) if operands else otherwise


def _free_name(stem: str, taken: set[str]) -> str:
    return next(name for number in count(1) if (name := f"{stem}{number}") not in taken)
