"""A model as a policy: one rule for each leaf that some row reaches."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from rulec.errors import RulecError
from rulec.formats.names import Names
from rulec.ir import Box, Expr, Leaf, Model, Name, Outcome, Policy, Rule, RuleTable, Tree
from rulec.ir.offsets import linear_part
from rulec.layouts.tabulate import tabulate
from rulec.passes.paths import reachable
from rulec.passes.simplify import map_leaves, map_trees


def with_distinct_rules(model: Model) -> Model:
    """A single tree, tabulated. An id that is in two leaves becomes two ids."""
    ids = Names()

    def named(leaf: Leaf) -> Leaf:
        return leaf._replace(id=ids.claim(leaf.id or ""))

    listed = replace(tabulate(model), derived=model.derived)
    return map_trees(listed, lambda tree: map_leaves(tree, named))


def list_rules(model: Model) -> Policy:
    if model.linear_inputs:
        raise RulecError(
            f"a rule table has no form for {linear_part(model)}; choose another target"
        )
    if model.single_tree:
        listed = with_distinct_rules(model)
        (tree,), outcome = listed.trees, _outcome_reader(listed)
        rules = (Rule(leaf.id or "", box, outcome(leaf)) for leaf, box in _leaves(listed, tree))
        return Policy(replace(listed, ensembles=()), (RuleTable("model", tuple(rules)),))
    trees = [(each.sums, tree) for each in model.ensembles for tree in each.trees]
    tables = []
    for number, (sums, tree) in enumerate(trees, start=1):
        leaves = enumerate(_leaves(model, tree), start=1)
        rules = (Rule(f"T{number}R{n}", box, Outcome(leaf.values)) for n, (leaf, box) in leaves)
        tables.append(RuleTable(f"tree{number}", tuple(rules), sums=sums))
    bare = tuple(replace(each, trees=()) for each in model.ensembles)
    return Policy(replace(model, ensembles=bare, rule=None), tuple(tables))


def _leaves(model: Model, tree: Tree) -> Iterator[tuple[Leaf, Box]]:
    domains = [each.domain for each in model.inputs]
    for index, box in reachable(tree, model.inputs):
        if isinstance(leaf := tree.nodes[index], Leaf):
            yield leaf, {at: region for at, region in box.items() if region != domains[at]}


def _outcome_reader(model: Model) -> Callable[[Leaf], Outcome]:
    places: dict[Expr, int] = {Name(name): place for place, name in enumerate(model.sums)}
    scores = model.scores if model.scores != model.implied_scores else ()

    def outcome(leaf: Leaf) -> Outcome:
        def values(exprs: tuple[Expr, ...]) -> tuple[float, ...]:
            return tuple(leaf.values[places[each]] for each in exprs)

        chances = tuple(values(output.probabilities) for output in model.outputs)
        return Outcome(values(model.predictions), chances, values(scores))

    return outcome
