"""A model as JSON with one feature, formula or node per line, and its fingerprint."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rulec.formats.model_schema import FORMAT
from rulec.formats.notation import Notation
from rulec.ir import Feature, Formula, Leaf, Model, Node, NumberSplit, Output, Stats

Entry = dict[str, Any]

_NOTES = frozenset(
    "range decimals dtype step positive cutoff class_weights increasing decreasing".split()
)
"""Like node statistics, these never affect an answer."""

_spell = Notation().formula
_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def dump_model(model: Model) -> str:
    return "\n".join(_lines(_document(model, notes=True), "", "")) + "\n"


def fingerprint(model: Model) -> str:
    """Sixteen hex digits that change with anything that can change an answer."""
    return hashlib.sha256(_compact(_document(model, notes=False)).encode()).hexdigest()[:16]


def _document(model: Model, *, notes: bool) -> Entry:
    def kept(entry: Entry) -> Entry:
        return {k: v for k, v in entry.items() if v is not None and (notes or k not in _NOTES)}

    features = [kept(_feature(feature)) for feature in model.features]
    training = kept(asdict(model.training)) if notes and model.training else {}
    return {
        "format": FORMAT,
        # The lowest version that holds all that is written, so that notes move no fingerprint.
        "version": 2 if "bands" in training or any("dtype" in each for each in features) else 1,
        "features": features,
        "derived": _formulas(model.derived),
        "outputs": [kept(_output(output)) for output in model.outputs],
        **({"rule": kept(_output(model.rule))} if model.rule else {}),
        "scores": [_spell(score) for score in model.scores],
        "formulas": _formulas(model.formulas),
        "precision": model.precision,
        **({"training": training} if training else {}),
        "ensembles": [
            {
                "sums": ensemble.sums,
                "base": ensemble.base,
                "trees": [
                    [_node(i, node, model.inputs, notes) for i, node in enumerate(tree.nodes)]
                    for tree in ensemble.trees
                ],
            }
            for ensemble in model.ensembles
        ],
    }


def _formulas(formulas: Sequence[Formula]) -> list[Entry]:
    return [{"name": name, "value": _spell(value)} for name, value in formulas]


def _feature(feature: Feature) -> Entry:
    dtypes, step = feature.column_type or (None, None)
    return {
        "name": feature.name,
        "categories": feature.categories,
        "unseen": feature.unseen if feature.categories else None,
        "required": feature.required or None,
        "range": feature.range,
        "decimals": feature.decimals,
        "dtype": dtypes,
        "step": step,
    }


def _output(output: Output) -> Entry:
    return {
        "name": output.name,
        "classes": output.classes or None,
        "positive": output.positive,
        "cutoff": output.cutoff,
        "class_weights": output.class_weights or None,
        "increasing": output.increasing or None,
        "decreasing": output.decreasing or None,
        "value": _spell(output.value),
        "probabilities": [_spell(each) for each in output.probabilities] or None,
    }


def _node(index: int, node: Node, inputs: Sequence[Feature], notes: bool) -> Entry:
    entry: Entry = {"node": index}
    if isinstance(node, Leaf):
        if node.id:
            entry["id"] = node.id
        entry["values"] = node.values
        if node.linear:
            terms = [(inputs[each].name, weight) for each, weight in node.linear.terms]
            entry["linear"] = {"constant": node.linear.constant, "terms": terms}
    else:
        entry["input"] = inputs[node.input].name
        if isinstance(node, NumberSplit):
            entry["cuts"] = node.cuts
        else:
            known = inputs[node.input].categories or ()
            entry["groups"] = [[known[code] for code in sorted(group)] for group in node.groups]
        entry["children"], entry["missing"] = node.children, node.missing
    if notes and node.stats:
        entry |= _stats(node.stats)
    return entry


def _stats(stats: Stats) -> Entry:
    entry = {key: each for key, each in stats._asdict().items() if each not in (None, ())}
    if stats.candidates:
        entry["candidates"] = [
            each[:2] if each.ratio is None else each for each in stats.candidates
        ]
    return entry


def _lines(value: Any, indent: str, key: str) -> Iterator[str]:
    """Break lists of lists or of objects into lines, and the objects that hold trees."""
    if isinstance(value, dict) and ("ensembles" in value or "trees" in value):
        brackets, items = "{}", [(f'"{name}": ', each) for name, each in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], list | dict):
        brackets, items = "[]", [("", each) for each in value]
    else:
        yield indent + key + _compact(value)
        return
    yield indent + key + brackets[0]
    for place, (name, each) in enumerate(items, start=1):
        *lines, last = _lines(each, indent + "  ", name)
        yield from lines
        yield last + ("," if place < len(items) else "")
    yield indent + brackets[1]
