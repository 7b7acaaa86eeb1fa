"""rulec's own trees, where a pipeline or a calibration holds one."""

import math
from typing import Any

from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Column, Table, or_missing
from rulec.importers.folding.maps import PRESENT, Steps, points
from rulec.importers.linked import Fork, linked_tree
from rulec.ir import Call, Expr, Feature, Leaf, Model, Name, Numbers, Output, call
from rulec.passes.flatten import PLAIN, flatten


def estimator(fitted: Any, table: Table, into: Assembly) -> Head:
    model: Model = fitted.model_
    pairs = zip(into.inputs.of(fitted, table), model.features, strict=True)
    columns, flat = [_coded(column, feature, into) for column, feature in pairs], flatten(model)

    def node_at(link: int) -> Leaf | Fork:
        if link < 0:
            return flat.leaves[~link]
        spans = ((-math.inf, float(flat.cut[link])),)
        if flat.region[link] != PLAIN:
            spans = flat.regions[flat.region[link]][1].spans
        left = Numbers(tuple((float(a), float(b)) for a, b in spans), bool(flat.missing_left[link]))
        return int(flat.input[link]), left, int(flat.left[link]), int(flat.right[link]), None

    (ensemble,), (output,) = model.ensembles, model.outputs
    sums = into.add([linked_tree(int(flat.root[0]), node_at)], columns, ensemble.base)
    names = dict(zip(ensemble.sums, sums, strict=True))

    def renamed(expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return call(expr.op, *map(renamed, expr.args))
        return names[expr.name] if isinstance(expr, Name) else expr

    for name, value in model.formulas:
        names[name] = into.let(name, renamed(value))
    chances = tuple(map(renamed, output.probabilities))
    moved = Output(output.name, renamed(output.value), output.classes, chances, output.positive)
    return Head((moved,), tuple(map(renamed, model.scores)), fitted.raw_scores)


def _coded(column: Column, feature: Feature, into: Assembly) -> Column:
    accepted = PRESENT
    if feature.categories:
        codes = {into.inputs.number(each): float(code) for each, code in feature.codes.items()}
        column.note_levels(feature.categories)
        accepted = points(list(codes)) if feature.refuses_unseen else PRESENT
    column.require(or_missing(accepted, not feature.required))
    return (
        column.then(Steps.of_table(codes, feature.unseen_code, math.nan))
        if feature.categories
        else column
    )
