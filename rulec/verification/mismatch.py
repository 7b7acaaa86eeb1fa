"""One mismatch, told so that a person can follow it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulec.evaluate import Answers, Evaluator
from rulec.formats.notation import Notation, label, word
from rulec.ir import Feature, Model, Tree
from rulec.passes.flatten import Floats
from rulec.passes.paths import path_of

_LONGEST_PATH = 12


@dataclass(frozen=True)
class Mismatch:
    origin: str
    """A row of the user's data, or a probe."""
    row: dict[str, Any]
    """The features that the model uses."""
    expected: dict[str, str]
    got: dict[str, str]
    path: list[str]
    tree: int | None
    """For an ensemble, whose path it is: the tree with a cut nearest to the row."""

    def __str__(self) -> str:
        cells = (f"{word(k)} = {'missing' if v is None else label(v)}" for k, v in self.row.items())
        steps = (["..."] if len(self.path) > _LONGEST_PATH else []) + self.path[-_LONGEST_PATH:]
        path = f"path in tree {self.tree}" if self.tree else "path"
        lines = [f"{self.origin}: {', '.join(cells)}", f"{path}: {', '.join(steps) or 'no split'}"]
        lines += [f"{k}: expected {self.expected[k]}, got {self.got[k]}" for k in self.got]
        return "\n".join(lines)


def told(model: Model, answers: Answers, row: int, kind: str) -> str:
    """One kind of answer for one row."""
    if kind == "rule":
        return (
            "none" if answers.rules is None or not answers.rules[row] else str(answers.rules[row])
        )
    if kind == "reasons":
        codes = [] if answers.reasons is None else answers.reasons[row]
        return ", ".join(word(str(each)) for each in codes if each is not None) or "none"
    tables = {"probabilities": answers.probabilities, "scores": answers.scores, **answers.echoes}
    table = tables.get(kind, answers.predictions)
    values = [] if table is None else table[row].tolist()
    if all(map(math.isnan, values)):
        return "no answer"
    if model.is_classifier and kind not in ("probabilities", "scores"):
        names = [dict(enumerate(map(label, output.classes))) for output in model.outputs]
        return ", ".join(
            each.get(at, "no known class") for each, at in zip(names, values, strict=False)
        )
    return ", ".join(map(repr, values))


def telling_path(evaluator: Evaluator, row: Floats) -> tuple[int | None, list[str]]:
    """The number of the tree whose path runs closest to a cut, and that path."""
    model, (values,) = evaluator.model, evaluator.inputs(row[None])
    paths = [_path(tree, model.inputs, values) for tree in model.trees]
    number = int(np.argmin([gap for _, gap in paths]))
    return None if model.single_tree else number + 1, paths[number][0]


def _path(tree: Tree, inputs: Sequence[Feature], values: Floats) -> tuple[list[str], float]:
    steps = path_of(tree, inputs, row := values.tolist())
    gaps = (
        abs(row[step.input] - cut) / math.ulp(cut)
        for step in steps
        for cut in getattr(tree.nodes[step.split], "cuts", ())
    )
    texts = [Notation().conjunction(inputs, {step.input: step.region}) for step in steps]
    return texts, min([math.inf, *gaps])
