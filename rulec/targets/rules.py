"""A flat table with one rule per line, which `rulec.load` reads back."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulec.artifact import Files, Signature
from rulec.errors import RulecError
from rulec.formats.names import Names
from rulec.formats.notation import Notation, label, word
from rulec.formats.rules_reader import VERSION
from rulec.ir import Expr, Leaf, Model, Name, Output, Tree
from rulec.ir.formula import needed
from rulec.layouts.tabulate import tabulate
from rulec.passes.paths import reachable
from rulec.passes.simplify import drop_unreachable, map_trees, merge_leaves
from rulec.render import render
from rulec.targets.target import Job, Options, Target

_NOTATION = Notation()


class RulesOptions(Options):
    outcomes_only: bool = False


class Rule(NamedTuple):
    id: str
    conditions: str
    outcome: str


class Table(NamedTuple):
    name: str
    sums: Sequence[str]
    rules: Iterator[Rule]


def _emit(job: Job, options: RulesOptions) -> Files:
    model = job.model
    if model.linear_inputs:
        raise RulecError("a rule table has no form for linear leaves; choose another target")
    if options.outcomes_only:
        model = _outcomes_only(model)
    if model.single_tree:
        listed = tabulate(model)
        if options.outcomes_only:
            listed = map_trees(drop_unreachable(listed), merge_leaves)
        (tree,) = listed.trees
        ids = Names()

        def rule(leaf: Leaf, _: int) -> tuple[str, str]:
            return ids.claim(leaf.id or ""), _outcome(listed, leaf)

        tables = [Table("model", (), _rules(listed, tree, rule))]
    else:
        trees = [(each.sums, tree) for each in model.ensembles for tree in each.trees]
        tables = [
            Table(f"tree{number}", sums, _rules(model, tree, _addend(number)))
            for number, (sums, tree) in enumerate(trees, start=1)
        ]
    text = render(
        "rules/table.rules.j2",
        version=VERSION,
        model=model,
        tables=tables,
        word=word,
        words=lambda labels: ", ".join(map(label, labels)),
        formula=_NOTATION.formula,
    )
    signature = Signature.of(model)
    if options.outcomes_only or not _ids_differ(model):
        signature = signature.model_copy(update={"rules": False})
    return job.files({f"{job.name}.rules": text}, signature=signature, checksum=zlib.crc32(text))


def _ids_differ(model: Model) -> bool:
    """Whether each rule keeps its id. One that is in two leaves becomes two rules."""
    ids = [leaf.id.casefold() for tree in model.trees for leaf in tree.leaves if leaf.id]
    return len(set(ids)) == len(ids)


def _outcomes_only(model: Model) -> Model:
    outputs = tuple(replace(output, probabilities=(), cutoff=None) for output in model.outputs)
    formulas = needed(model.formulas, model.predictions)
    return replace(model, outputs=outputs, scores=(), formulas=formulas)


def _rules(
    model: Model, tree: Tree, name: Callable[[Leaf, int], tuple[str, str]]
) -> Iterator[Rule]:
    paths = ((tree.nodes[index], box) for index, box in reachable(tree, model.inputs))
    leaves = ((node, box) for node, box in paths if isinstance(node, Leaf))
    for number, (leaf, box) in enumerate(leaves, start=1):
        rule_id, outcome = name(leaf, number)
        yield Rule(word(rule_id), _NOTATION.conjunction(model.inputs, box), outcome)


def _addend(tree: int) -> Callable[[Leaf, int], tuple[str, str]]:
    return lambda leaf, number: (f"T{tree}R{number}", _numbers(leaf.values))


def _numbers(values: Sequence[float]) -> str:
    return ", ".join(map(_NOTATION.number, values))


def _outcome(model: Model, leaf: Leaf) -> str:
    """What a tabulated leaf says: `bad, p(bad) = 0.75, p(good) = 0.25`."""
    values: dict[Expr, float] = dict(zip(map(Name, model.sums), leaf.values, strict=True))

    def of(output: Output) -> str:
        if not output.classes:
            return _NOTATION.number(values[output.value])
        chances = [
            f"p({label(each)}) = {_NOTATION.number(values[chance])}"
            for each, chance in zip(output.classes, output.probabilities, strict=False)
            if values[chance] or each == output.classes[int(values[output.value])]
        ]
        return ", ".join([label(output.classes[int(values[output.value])]), *chances])

    parts = list(map(of, model.outputs))
    if model.scores and model.scores != model.implied_scores:
        parts.append("score " + _numbers([values[score] for score in model.scores]))
    return "; ".join(parts)


TARGET = Target(RulesOptions, _emit)
