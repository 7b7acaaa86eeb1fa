"""The one number that contributions add up to, as a term for each leaf."""

from dataclasses import dataclass, replace

import numpy as np

from rulec.errors import RulecError
from rulec.evaluate import Evaluator
from rulec.evaluate.formulas import Scope
from rulec.ir import Ensemble, Leaf, Model, Name, Output, Policy
from rulec.ir.offsets import linear_part
from rulec.passes.affine import Affine, affine_forms, leaf_terms
from rulec.passes.assemble import Assembly, table_tree
from rulec.passes.flatten import Floats
from rulec.passes.partition import NO_RULE
from rulec.passes.simplify import map_leaves


@dataclass(frozen=True)
class Score:
    """It is the model's own, below any knock-outs."""

    evaluator: Evaluator
    start: float
    terms: Floats
    """For each of the evaluator's leaves; NaN where only a knock-out covers the rows."""
    title: str
    sign: int = 1
    """-1 if a lower score speaks for the class."""
    outcomes: Floats | None = None
    """Each leaf's prediction, where one tree settles it."""

    @staticmethod
    def of(evaluator: Evaluator, policy: Policy | None, place: int) -> "Score":
        """The score for the class at `place`, or a regressor's."""
        model = evaluator.original
        if len(model.outputs) > 1:
            raise RulecError("contributions need a model with one output")
        if model.linear_inputs:
            raise RulecError(f"contributions cannot add up to a score with {linear_part(model)}")
        if policy and not policy.is_ensemble:
            return _of_table(policy, place)
        if policy and policy.knockouts:
            adding = tuple(each for each in policy.tables if each.sums)
            return _of_sums(Evaluator(Assembly(replace(policy, tables=adding)).model()), place)
        if model.rule:
            raise RulecError("its knock-outs are known only from its rule table; give that file")
        return _of_tree(evaluator, place) if model.single_tree else _of_sums(evaluator, place)


def _title(output: Output, place: int) -> str:
    if not output.classes:
        return "predicted value"
    return f"{'probability' if output.probabilities else 'share'} of {output.classes[place]}"


def _of_tree(evaluator: Evaluator, place: int) -> Score:
    answers, (output,) = evaluator.leaf_answers(), evaluator.model.outputs
    terms = outcomes = answers.predictions[:, 0]
    if output.classes:
        terms = terms == place if answers.probabilities is None else answers.probabilities[:, place]
    return Score(evaluator, 0.0, terms.astype(np.float64), _title(output, place), 1, outcomes)


def _of_table(policy: Policy, place: int) -> Score:
    table, (output,) = policy.tables[-1], policy.head.outputs

    def leaf(found: Leaf) -> Leaf:
        if (number := int(found.values[0])) == NO_RULE:
            return Leaf((np.nan, np.nan))
        rule = table.rules[number]
        (value,), (chances,) = rule.outcome.values, rule.outcome.probabilities
        term = chances[place] if chances else float(value == place) if output.classes else value
        return Leaf((term, value), id=rule.id)

    tree = map_leaves(table_tree(table, policy.inputs).tree, leaf)
    bare = Model(
        policy.head.features,
        (Ensemble(("score", "outcome"), (0.0, 0.0), (tree,)),),
        (Output(output.name, Name("score")),),
        scores=(),
        derived=policy.head.derived,
    )
    evaluator = Evaluator(bare)
    shown = replace(output, probabilities=table.rules[0].outcome.probabilities[0])
    terms, outcomes = evaluator.flat.values.T
    return Score(evaluator, 0.0, terms, _title(shown, place), 1, outcomes)


def _of_sums(evaluator: Evaluator, place: int) -> Score:
    model, flat = evaluator.model, evaluator.flat
    forms = affine_forms(model, flat, model.scores or model.implied_scores)
    if not forms:
        raise RulecError("its score is no plain sum of its trees, so no contributions add up to it")
    mix, title = _mix(model, forms, flat.base.shape, place)
    starts, by_score = leaf_terms(flat, forms)
    # Not a matrix product, whose last bits differ between machines.
    terms = np.asarray(sum(factor * each for factor, each in zip(mix, by_score.T, strict=True)))
    sign = _sign(evaluator, terms, place) if model.is_classifier else 1
    return Score(evaluator, float((starts * mix).sum()), terms, title, sign)


def _mix(
    model: Model, forms: list[Affine], shape: tuple[int, ...], place: int
) -> tuple[Floats, str]:
    """What each raw score counts for. A calibrated model has a set of them for each fold."""
    (output,), count = model.outputs, len(forms)
    ensembles = {each.weights.reshape(shape).any(axis=1).tobytes() for each in forms}
    width = len(output.classes)
    if width <= 2 and len(ensembles) == count:
        return np.full(count, 1 / count), "raw score" if count == 1 else "mean raw score"
    if count % max(width, 1):
        raise RulecError("its raw scores are not one for each class, so none speaks for a class")
    own, folds = np.arange(count) % width == place, count // width
    if model.scores == model.implied_scores:
        return own / folds, _title(output, place)
    title = f"lead of the raw score of {output.classes[place]} over the mean of the others"
    return np.where(own, 1, -1 / max(width - 1, 1)) / folds, title


def _sign(evaluator: Evaluator, terms: Floats, place: int) -> int:
    """Put the model's formulas to its lowest leaves and to its highest."""
    model, flat = evaluator.model, evaluator.flat
    sums = evaluator.starting_sums(2).astype(np.float64)
    ensemble_of = np.repeat(np.arange(len(sums)), np.diff(flat.first_tree))
    for ensemble, first, end in zip(
        ensemble_of, flat.first_leaf, flat.first_leaf[1:], strict=False
    ):
        own = terms[first:end]
        sums[ensemble] += flat.values[[first + own.argmin(), first + own.argmax()]]
    (output,), scope = model.outputs, Scope(evaluator.named(sums), model.formulas)
    chances = output.probabilities[place : place + 1]
    decided, *chance = scope.table([output.value, *chances], 2).T
    low, high = (decided == place) + sum(chance, 0.0)
    return -1 if low > high else 1
