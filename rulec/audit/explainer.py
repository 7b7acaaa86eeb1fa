"""Working out an explanation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rulec.attribution.contributions import FEWEST_ROWS, Contributions, stand_in_counts
from rulec.attribution.reasons import NO_REASON, Reasons
from rulec.attribution.score import Score
from rulec.audit.audited import Audited
from rulec.audit.changes import Flip, flips
from rulec.audit.explanation import (
    Breakdown,
    Change,
    Contribution,
    Explanation,
    GivenReason,
    Outside,
    PathStep,
    RuleFigures,
)
from rulec.audit.outline import Outline
from rulec.audit.possible import Possible
from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate import Evaluator
from rulec.evaluate.rows import normalize, training_ranges
from rulec.evaluate.tallies import Tally
from rulec.formats.notation import comparisons
from rulec.formats.words import Exact, Plain, counted
from rulec.ir import Label, Region
from rulec.ir.region import holds
from rulec.passes.paths import cuts_by_input, path_of
from rulec.passes.unread import NOT_LISTED, is_unlisted

_MOVES = {">": "rises above", ">=": "rises to", "<": "falls below", "<=": "falls to"}
_LONGEST_PATH = 16
"""A longer one is told as one condition for each input."""


class Explainer:
    """The audited rows stand in for whatever the model did not keep of its training.

    Where they are only the batch that the row came in, they give coverage and ranges, but have no
    part in its reasons or contributions.
    """

    def __init__(
        self, audited: Audited, evaluator: Evaluator, applicant: pd.DataFrame, place: int | None
    ) -> None:
        """`evaluator` is the model as it was loaded.

        `place` is the row's place in the audited rows, and None if those are a population.
        """
        self.audited, self.evaluator, self.model = audited, evaluator, audited.model
        self.rows, self.notes = audited.encode(applicant), [*audited.notes]
        self.others = audited.rows if place is None else np.delete(audited.rows, place, axis=0)
        self.population = audited.rows if place is None else None
        (self.inputs,) = evaluator.inputs(self.rows)
        self.answers = audited.subject.evaluator.answers(self.rows)
        self.decided = float(self.answers.predictions[0, 0])
        (cells,) = normalize(applicant, self.model).to_numpy(dtype=object).tolist()
        cells += self.inputs[len(cells) :].tolist()
        self.values: list[Label | None] = [None if pd.isna(each) else each for each in cells]
        for index, feature in enumerate(self.model.features):
            if feature.categories and self.inputs[index] < feature.unseen_code:
                self.values[index] = feature.categories[int(self.inputs[index])]
        self.adverse = self._adverse()
        self.titles = {each.name: audited.glossary.title(each.name) for each in self.model.inputs}

    def explain(self, row: str) -> Explanation:
        audited, model, output = self.audited, self.model, self.audited.output
        chances = (
            [] if self.answers.probabilities is None else self.answers.probabilities[0].tolist()
        )
        rule, path = self._rule()
        changes = sorted(flips(self.evaluator, self.rows[0], self._possible), key=self._size)
        has_ranges = all(model.features[at].range for at in self._ranges)
        return Explanation(
            model=audited.identity,
            row=row,
            output=output.name,
            prediction=audited.outcome(self.decided),
            probabilities=dict(zip(map(str, output.classes), chances, strict=False)),
            adverse=None if self.adverse is None else output.classes[self.adverse],
            reasons=self._reasons(),
            rule=rule,
            path=path,
            breakdown=self._breakdown(),
            changes=list(map(self._change, changes)),
            outside=list(self._outside()),
            inputs={model.inputs[at].name: self.values[at] for at in sorted(model.used_inputs)},
            notes=self.notes,
            titles=self.titles,
            is_judged=self._place == self.adverse,
            classifies=bool(output.classes),
            rate_name=audited.rate_name,
            range_name="the training rows" if has_ranges else "the other rows",
        )

    def _adverse(self) -> int | None:
        """A guess from a batch's labels, or from a few, could turn every reason round."""
        audited = self.audited
        is_of_model = audited.assumed or (audited.output.positive, audited.positive) != (None, None)
        is_of_population = self.population is not None and self._has_rows
        if audited.adverse is not None and (is_of_model or is_of_population):
            return audited.adverse
        if audited.output.classes:
            self.notes = [each for each in self.notes if "--positive" not in each]
            self.notes.append(
                "There are reasons only once --positive names the class that declines."
            )
        return None

    def _rule(self) -> tuple[RuleFigures | None, list[PathStep]]:
        audited = self.audited
        name = None if self.answers.rules is None else self.answers.rules[0]
        if (rule := audited.rules.get(name or "")) is None:
            return None, []
        conditions, tallies = list(rule.box.items()), list[Tally]()
        if not audited.written:
            outline = Outline(audited)
            steps = path_of(outline.tree, self.model.inputs, self.inputs)
            if len(steps) <= _LONGEST_PATH:
                conditions = [(step.input, step.region) for step in steps]
            if (trained := outline.trained) and (
                trained[0].labelled or not (self._has_rows and audited.truth.is_labelled)
            ):
                whole, *tallies = (trained[at] for at in (0, *(step.child for step in steps)))
                figures = self._figures(rule.id, [whole, *tallies][-1], whole.rows, "training row")
                return figures, self._steps(conditions, tallies * (len(steps) <= _LONGEST_PATH))
        elif rule.otherwise or audited.subject.rules.ahead(
            list(audited.rules).index(rule.id), rule.box
        ):
            self.notes.append(f"No rule that comes before {rule.id} matches this row.")
        if not self._has_rows:
            return RuleFigures(rule.id, None, None, None, None), self._steps(conditions, [])
        ranks = dict(zip(audited.rules, audited.subject.rules.ranks, strict=True))
        earlier = [name for name, rank in ranks.items() if rank < ranks[rule.id]]
        inside = audited.answers.valid & ~np.isin(
            np.asarray(audited.answers.rules, dtype=str), earlier
        )
        inputs = self.evaluator.inputs(audited.rows)
        for index, region in conditions:
            tallies.append(audited.rated.tally(inside := inside & holds(region, inputs[:, index])))
        own = audited.rated.tally(np.asarray(audited.answers.rules == rule.id))
        return self._figures(rule.id, own, len(inputs), "given row"), self._steps(
            conditions, tallies
        )

    @property
    def _has_rows(self) -> bool:
        return len(self.audited.rows) >= FEWEST_ROWS

    @staticmethod
    def _figures(name: str, tally: Tally, total: int, noun: str) -> RuleFigures:
        return RuleFigures(
            name, tally.rows, tally.rows / total, tally.mean, f"the {counted(total, noun)}"
        )

    def _steps(self, conditions: list[tuple[int, Region]], tallies: list[Tally]) -> list[PathStep]:
        steps = []
        for place, (index, region) in enumerate(conditions):
            feature, value = self.model.inputs[index], float(self.inputs[index])
            text = Plain(value).condition(self.titles[feature.name], feature, region)
            if feature.categories and value == feature.unseen_code and feature.unseen == "missing":
                text += " (an unknown category counts as missing)"
            rows, rate = (tallies[place].rows, tallies[place].mean) if tallies else (None, None)
            steps.append(PathStep(feature.name, self.values[index], text, rows, rate))
        return steps

    @property
    def _place(self) -> int:
        """Contributions speak for the adverse one of two classes, or for the one that was given."""
        count, adverse = len(self.audited.output.classes), self.adverse
        return adverse if count == 2 and adverse is not None else int(self.decided) if count else 0

    @cached_property
    def _contributions(self) -> Contributions | None:
        audited = self.audited
        try:
            score = Score.of(self.evaluator, audited.written, self._place)
        except RulecError as error:
            lacked = "contributions" if self.adverse is None else "contributions or reasons"
            self.notes.append(f"There are no {lacked}: {error}.")
            return None
        return Contributions(score, stand_in_counts(score, self.population, self.adverse))

    def _reasons(self) -> list[GivenReason]:
        audited = self.audited
        if self.adverse is None or self.decided != self.adverse or not self._contributions:
            return []
        basis = audited.written, audited.glossary, self.adverse
        if not self._contributions.is_weighed and (cause := Reasons.lacks_counts(*basis)):
            self.notes.append(f"There are no reasons: {cause}.")
            return []
        reasons = Reasons(self._contributions, *basis)
        given = [reasons.listed[at] for at in reasons.places(self.rows)[0] if at != NO_REASON]
        if not set(reasons.unworded).isdisjoint(each.code for each in given):
            self.notes.append(
                "A reason that the recipe does not word is named after its input or rule."
            )
        return [GivenReason(each.code, each.text) for each in given]

    def _breakdown(self) -> Breakdown | None:
        found, rules = self._contributions, self.answers.rules
        written = self.audited.written
        knockouts = {r.id for each in written.knockouts for r in each.rules} if written else set()
        if not (found and found.is_weighed) or (rules is not None and rules[0] in knockouts):
            return None
        (moves,), scale = found.of_rows(self.rows), found.unit * found.score.sign
        parts = [
            Contribution(
                self.model.inputs[at].name,
                self.values[at],
                float(moves[at] * scale),
                bool(moves[at] > 0),
            )
            for at in np.argsort(-np.abs(moves), kind="stable")[: np.count_nonzero(moves)]
        ]
        score = found.baseline + sum(each.amount for each in parts)
        return Breakdown(found.score.title, found.baseline, score, parts)

    @cached_property
    def _ranges(self) -> dict[int, tuple[float, float]]:
        return training_ranges(self.model, self.others if self._has_rows else None)

    def _outside(self) -> Iterator[Outside]:
        for index, feature in enumerate(self.model.features):
            is_judged = index in self.model.used_inputs and not is_unlisted(feature)
            if is_judged and (value := self.values[index]) is not None:
                low, high = self._ranges.get(index, (-math.inf, math.inf))
                if feature.categories and self.inputs[index] == feature.unseen_code:
                    yield Outside(feature.name, value, None)
                elif not low <= self.inputs[index] <= high:
                    yield Outside(feature.name, value, (low, high))

    def _size(self, flip: Flip) -> float:
        """A number's move as a share of its range. Any other change counts as the whole."""
        own, index = self.inputs[flip.feature], flip.feature
        if self.model.features[index].categories or math.isnan(own):
            return 1.0
        ends = self._ranges.get(index) or (*self._cuts.get(index, ()), own, flip.value)
        return float(abs(flip.value - own) / ((max(ends) - min(ends)) or 1))

    @cached_property
    def _cuts(self) -> dict[int, set[float]]:
        return cuts_by_input(self.model)

    def _possible(self, index: int) -> Possible:
        own, cuts = float(self.inputs[index]), self._cuts.get(index, ())
        return Possible.of(self.model.features[index], own, cuts, self.others[:, index])

    def _change(self, flip: Flip) -> Change:
        feature, own = self.model.features[flip.feature], float(self.inputs[flip.feature])
        title, words, to = self.titles[feature.name], Exact(), flip.value
        if is_unlisted(feature) and feature.codes[NOT_LISTED] in (to, *flip.others):
            rest = [code for code in feature.codes.values() if code not in (to, *flip.others)]
            text = words.none_of(title, feature, rest) if rest else words.is_present(title)
        elif feature.categories:
            text = words.one_of(title, feature, [int(to), *flip.others][:6])
        elif flip.span:
            tests = comparisons(flip.span)
            text = words.between(f"{title} is given and", tests) if tests else f"{title} is given"
        elif self._possible(flip.feature).decimals is not None:
            text = f"{title} {_MOVES['>=' if to > own else '<=']} {words.number(to)}"
        else:
            (test,) = comparisons((to, math.inf) if to > own else (-math.inf, to))
            text = f"{title} {_MOVES[test[0]]} {words.number(test[1] + 0.0)}"
        value = feature.categories[int(to)] if feature.categories else to
        return Change(
            feature.name, self.values[flip.feature], value, text, self.audited.outcome(flip.outcome)
        )
