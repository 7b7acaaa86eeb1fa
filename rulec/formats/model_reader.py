"""A model file's text to a validated model."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import cast

from pydantic import TypeAdapter

from rulec.errors import RulecError, located, unknown
from rulec.formats import model_schema as schema
from rulec.formats.parser import parse_formula
from rulec.formats.schema import checked
from rulec.ir import (
    Bands,
    Candidate,
    CategorySplit,
    ColumnType,
    Ensemble,
    Expr,
    Feature,
    Formula,
    Label,
    Leaf,
    Linear,
    Model,
    Node,
    NumberSplit,
    Output,
    Stats,
    Training,
    Tree,
    validate,
)

Inputs = Mapping[str, tuple[int, Feature]]


def read_model(text: str) -> Model:
    with checked():
        version = TypeAdapter(schema.Header).validate_json(text)["version"]
        if version not in schema.VERSIONS:
            raise RulecError(
                f"is model format {version}, and this rulec reads up to {schema.VERSIONS[-1]}; "
                "upgrade rulec"
            )
        document = TypeAdapter(schema.Document).validate_json(text)
    features = tuple(map(_feature, document["features"]))
    if version == 1 and any(each.column_type for each in features):
        raise RulecError('has a dtype, which needs "version": 2')
    derived = _formulas(document["derived"])
    every = (*features, *(Feature(formula.name) for formula in derived))
    inputs = {each.name: (index, each) for index, each in enumerate(every)}
    ensembles = []
    for number, entry in enumerate(document["ensembles"]):
        with located(f"ensembles[{number}]"):
            trees = tuple(_tree(at, nodes, inputs) for at, nodes in enumerate(entry["trees"]))
        ensembles.append(Ensemble(tuple(entry["sums"]), tuple(entry["base"]), trees))
    return validate(
        Model(
            features=features,
            derived=derived,
            ensembles=tuple(ensembles),
            precision=document["precision"],
            formulas=_formulas(document["formulas"]),
            scores=tuple(map(_expr, document["scores"])),
            outputs=tuple(map(_output, document["outputs"])),
            rule=_output(document["rule"]) if "rule" in document else None,
            training=_training(document["training"]) if "training" in document else None,
        )
    )


def _training(entry: schema.TrainingEntry) -> Training:
    return Training(
        entry["algorithm"],
        entry["settings"],
        entry["checksum"],
        entry["holdout"],
        entry["seed"],
        tuple(entry["costs"]),
        _bands(entry["bands"]) if "bands" in entry else None,
    )


def _bands(entry: schema.BandsEntry) -> Bands:
    edges, rows = entry["edges"], entry["rows"]
    if len(rows) != len(edges) + 1 or edges != sorted(edges) or not 0 < sum(rows) < 2**53:
        raise RulecError("training: bands needs ascending edges, and a count of rows for each band")
    return Bands(tuple(edges), tuple(rows))


def _expr(text: str) -> Expr:
    with located(f"formula {text[:60]!r}"):
        return parse_formula(text)


def _formulas(entries: Sequence[schema.FormulaEntry]) -> tuple[Formula, ...]:
    return tuple(Formula(entry["name"], _expr(entry["value"])) for entry in entries)


def _feature(entry: schema.FeatureEntry) -> Feature:
    column_type = ColumnType(tuple(entry.get("dtype", ())), entry.get("step"))
    return Feature(
        name=entry["name"],
        categories=tuple(entry["categories"]) if "categories" in entry else None,
        required=entry.get("required", False),
        unseen=entry.get("unseen", "missing"),
        range=entry.get("range"),
        decimals=entry.get("decimals"),
        column_type=column_type if "dtype" in entry or "step" in entry else None,
    )


def _output(entry: schema.OutputEntry) -> Output:
    return Output(
        name=entry["name"],
        value=_expr(entry["value"]),
        classes=tuple(entry.get("classes", ())),
        probabilities=tuple(map(_expr, entry.get("probabilities", ()))),
        positive=entry.get("positive"),
        cutoff=entry.get("cutoff"),
        class_weights=tuple(entry.get("class_weights", ())),
        increasing=tuple(entry.get("increasing", ())),
        decreasing=tuple(entry.get("decreasing", ())),
    )


def _tree(number: int, entries: Sequence[schema.NodeEntry], inputs: Inputs) -> Tree:
    nodes: list[Node] = []
    try:
        for entry in entries:
            if entry["node"] != len(nodes):
                raise RulecError(f"is numbered {entry['node']}; number the nodes in order from 0")
            nodes.append(_node(entry, inputs))
    except RulecError as error:
        raise RulecError(f"tree {number}: node {len(nodes)}: {error}") from None
    return Tree(tuple(nodes))


def _node(entry: schema.NodeEntry, inputs: Inputs) -> Node:
    stats = None
    if "rows" in entry:
        stats = Stats(
            entry["rows"],
            tuple(entry.get("counts", ())),
            entry.get("gain"),
            entry.get("weight"),
            tuple(starmap(Candidate, entry["candidates"])) if "candidates" in entry else (),
        )
    if "values" in entry:
        leaf, linear = cast(schema.LeafEntry, entry), None
        if "linear" in leaf:
            terms = [(_input(name, inputs)[0], weight) for name, weight in leaf["linear"]["terms"]]
            linear = Linear(leaf["linear"]["constant"], tuple(terms))
        return Leaf(tuple(leaf["values"]), stats, leaf.get("id"), linear)
    index, feature = _input(entry["input"], inputs)
    children, missing = tuple(entry["children"]), entry["missing"]
    if ("cuts" in entry) == ("groups" in entry):
        raise RulecError("needs either cuts or groups")
    if "cuts" in entry:
        return NumberSplit(index, tuple(entry["cuts"]), children, missing, stats)
    groups = tuple(category_codes(feature, group) for group in entry["groups"])
    return CategorySplit(index, groups, children, missing, stats)


def _input(name: str, inputs: Inputs) -> tuple[int, Feature]:
    if name not in inputs:
        raise unknown("input", name, inputs)
    return inputs[name]


def category_codes(feature: Feature, categories: Sequence[Label]) -> frozenset[int]:
    for category in categories:
        if category not in feature.codes:
            raise unknown(f"category of {feature.name!r}:", category, feature.codes)
    return frozenset(feature.codes[category] for category in categories)
