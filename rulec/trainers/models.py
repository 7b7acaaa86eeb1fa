"""The model around one tree whose leaves hold class shares or a mean."""

from collections.abc import Sequence
from dataclasses import replace

from rulec.ir import (
    Ensemble,
    Expr,
    Feature,
    Formula,
    Model,
    Name,
    Output,
    Tree,
    call,
    validate,
)
from rulec.passes.simplify import map_leaves


def single_tree_model(
    features: Sequence[Feature],
    derived: Sequence[Formula],
    tree: Tree,
    output: Output,
    answers: Sequence[int],
) -> Model:
    """`answers` are the leaves' classes. They are stored only if no formula gives them."""
    sums = [f"share{place}" for place in range(len(output.classes))] or ["mean"]
    scores: tuple[Expr, ...] = tuple(map(Name, sums))
    value = scores[0]
    if output.cutoff is not None:
        positive = output.classes.index(output.positive)
        value = call("if", call(">=", scores[positive], output.cutoff), positive, 1 - positive)
    elif output.classes:
        value = call("argmax", *scores)
        if list(answers) != [leaf.values.index(max(leaf.values)) for leaf in tree.leaves]:
            remaining, value, sums = iter(answers), Name("class"), [*sums, "class"]
            tree = map_leaves(
                tree, lambda leaf: leaf._replace(values=(*leaf.values, float(next(remaining))))
            )
    output = replace(output, value=value, probabilities=scores if output.classes else ())
    # A feature that the tree does not read may hold anything.
    lenient = tuple(replace(each, unseen="missing") for each in features)
    model = Model(
        lenient,
        (Ensemble(tuple(sums), (0.0,) * len(sums), (tree,)),),
        (output,),
        scores,
        derived=tuple(derived),
    )
    kept = [
        each if index in model.used_inputs else lenient[index]
        for index, each in enumerate(features)
    ]
    return validate(replace(model, features=tuple(kept)))
