"""Seeded random models that use all of the representation, and a naive reading of them."""

import math
import random

import numpy as np

from rulec.ir import (
    CategorySplit,
    Ensemble,
    Feature,
    Leaf,
    Model,
    Name,
    NumberSplit,
    Output,
    Tree,
    call,
    validate,
)

CUTS = [-1e30, -7.25, -2.5, -1e-35, 0.0, 0.1, 1 / 3, 1.0, 29.999999999999996, 4849.876181621255]
CATEGORIES = [None, None, ("a", "b", "c", "d", "e"), (-3, 0, 10, 300), (0.5, 2.25), (False, True)]


def random_model(seed):
    draw = random.Random(seed)
    features = tuple(
        Feature(
            f"f{index}",
            draw.choice(CATEGORIES),
            required=draw.random() < 0.15,
            unseen=draw.choice(["missing", "other", "error"]),
        )
        for index in range(draw.randint(1, 5))
    )
    precision, depth = draw.choice(["float64", "float32"]), draw.choice([0, 2, 3, 6])

    def numbers(count):
        values = [
            draw.choice([0.0, 0.25, draw.gauss(0, 1), draw.gauss(0, 1e3)]) for _ in range(count)
        ]
        return tuple(np.array(values, dtype=precision).tolist())

    def tree(width):
        def expand(level):
            if level >= depth or (level and draw.random() < 0.15):
                return Leaf(numbers(width)), {}
            index, tests = draw.randrange(len(features)), draw.choice([0, 1, 1, 1, 2, 3])
            *children, missing = (draw.randrange(tests + 2) for _ in range(tests + 2))
            states = dict.fromkeys(range(tests + 2), level + 1)
            if not features[index].categories:
                cuts = tuple(sorted(draw.sample(CUTS, tests)))
                return NumberSplit(index, cuts, tuple(children), missing), states
            owners = [draw.randint(0, tests) for _ in features[index].categories]
            groups = [frozenset(c for c, o in enumerate(owners) if o == g) for g in range(tests)]
            return CategorySplit(index, tuple(groups), tuple(children), missing), states

        return Tree.grow(0, expand)

    ensembles = []
    for number in range(draw.choice([1, 1, 3])):
        width = draw.choice([1, 1, 3])
        trees = tuple(tree(width) for _ in range(draw.choice([1, 1, 2, 9])))
        ensembles.append(
            Ensemble(tuple(f"s{number}_{k}" for k in range(width)), numbers(width), trees)
        )
    scores = tuple(Name(name) for ensemble in ensembles for name in ensemble.sums)
    if draw.random() < 0.5:
        outputs = (
            Output("y", call("argmax", *(s / 3 for s in scores)), tuple(range(len(scores)))),
        )
    else:
        outputs = tuple(Output(f"y{k}", score * 0.1 - 7) for k, score in enumerate(scores[:2]))
    return validate(Model(features, tuple(ensembles), outputs, scores, precision=precision))


def naive_sums(model, row):
    """The sums for an encoded row, straight from the documented meaning; None for no answer."""
    row = list(row)
    for index, feature in enumerate(model.features):
        if feature.categories and row[index] == len(feature.categories):
            if feature.unseen == "error":
                return None
            row[index] = math.nan if feature.unseen == "missing" else row[index]
        if feature.required and math.isnan(row[index]):
            return None
    sums = []
    for ensemble in model.ensembles:
        total = np.array(ensemble.base, dtype=model.precision)
        for tree in ensemble.trees:
            node = tree.nodes[0]
            while not isinstance(node, Leaf):
                value = row[node.input]
                if isinstance(node, NumberSplit):
                    passes = [value <= cut for cut in node.cuts]
                else:
                    passes = [value in group for group in node.groups]
                child = node.children[[*passes, True].index(True)]
                node = tree.nodes[node.missing if math.isnan(value) else child]
            total += np.array(node.values, dtype=model.precision)
        sums += total.tolist()
    return sums
