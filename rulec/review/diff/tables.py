"""The exact difference of two trees or tables: where an old rule meets a new one that differs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice

from rulec.evaluate.tallies import Tally
from rulec.formats.notation import Notation, word
from rulec.ir import Box, Policy, Rule
from rulec.ir import Region as Values
from rulec.passes.boxes import Members, TooIntricateError, members_by
from rulec.passes.declared import moved_box, shared_cuts
from rulec.review.diff.answers import said
from rulec.review.diff.change import Findings, Kind, Region, Said
from rulec.review.diff.space import Space
from rulec.review.examples import WITHHELD
from rulec.review.rule_list import Area, RuleList

_Pair = tuple[int, int]


def rule_lists(
    space: Space, rules: Sequence[Sequence[Rule]], ranks: Sequence[Sequence[int]]
) -> list[RuleList]:
    """Both models' rules over the same axes, with the same cuts between declared steps."""
    sides = [
        [
            (moved, rank)
            for rule, rank in zip(*each, strict=True)
            if (moved := space.rule(side, rule))
        ]
        for side, each in enumerate(zip(rules, ranks, strict=True))
    ]
    moves = shared_cuts([rule.box for side in sides for rule, _ in side], space.inputs)
    lists = []
    for side in sides:
        stepped = ((rule._replace(box=moved_box(rule.box, moves)), rank) for rule, rank in side)
        kept = [(rule, rank) for rule, rank in stepped if all(rule.box.values())]
        lists.append(RuleList([r for r, _ in kept], [rank for _, rank in kept], space.inputs))
    return lists


def compare_tables(
    space: Space, old: Policy, new: Policy, tallies: Mapping[tuple[str, str], Tally], limit: int
) -> Findings:
    """`tallies` counts the data's rows that change, by old and new rule."""
    search = _Search(space, old, new, tallies)
    found = {
        kind: list(islice(search.areas(kind), limit + 1)) for kind in (Kind.OUTCOME, Kind.SCORE)
    }
    listed = [(kind, *each) for kind, areas in found.items() for each in areas[:limit]]
    examples = space.examples
    rows, solved = examples.inside([area.sample for _, _, area in listed])

    @cache
    def condition(index: int, values: Values) -> str:
        if (name := space.inputs[index].name) in space.private:
            return f"{word(name)} in {WITHHELD}"
        return Notation().conjunction(space.inputs, {index: values})

    def conditions(box: Box) -> str:
        tests = (condition(*each) for each in sorted(box.items()))
        return " and ".join(test for test in tests if test != "always") or "always"

    regions = tuple(
        Region(
            kind,
            *search.said(pair),
            example=examples.example(row) if is_solved else None,
            telling=examples.example(row, area.sample) if is_solved else {},
            rules=search.ids(pair),
            conditions=conditions(area.box),
            unless=tuple(area.unless),
            tally=tallies.get(search.ids(pair)),
        )
        for (kind, pair, area), row, is_solved in zip(listed, rows, solved, strict=True)
    )
    unlisted = frozenset(kind for kind, areas in found.items() if len(areas) > limit)
    notes = (
        "Some rules cut across each other too much to be compared, so more may change.",
    ) * search.gave_up
    is_proof = not search.gave_up and bool(solved.all())
    return Findings(regions, unlisted, is_proof, notes, is_complete=not search.gave_up)


class _Search:
    def __init__(
        self, space: Space, old: Policy, new: Policy, tallies: Mapping[tuple[str, str], Tally]
    ) -> None:
        self.old, self.new = rule_lists(space, (old.rules, new.rules), (old.ranks, new.ranks))
        self.ours = [said(rule.outcome, old.head.outputs) for rule in self.old.rules]
        self.theirs = [said(rule.outcome, new.head.outputs) for rule in self.new.rules]
        self.gave_up = False
        one, other = (
            {r.id: at for at, r in enumerate(each.rules)} for each in (self.old, self.new)
        )
        busiest = sorted(tallies, key=lambda ids: -tallies[ids].rows)
        self._seen = dict.fromkeys(
            (one[a], other[b]) for a, b in busiest if a in one and b in other
        )

    def ids(self, pair: _Pair) -> tuple[str, str]:
        return self.old.rules[pair[0]].id, self.new.rules[pair[1]].id

    def said(self, pair: _Pair) -> tuple[Said, Said]:
        return self.ours[pair[0]], self.theirs[pair[1]]

    def areas(self, kind: Kind) -> Iterator[tuple[_Pair, Area]]:
        """Those that hold rows of the data come first."""
        equal, alike = members_by(self.theirs), members_by(each.outcome for each in self.theirs)

        def among(place: int) -> Members:
            ours = self.ours[place]
            return (
                alike[ours.outcome] & ~equal[ours] if kind is Kind.SCORE else ~alike[ours.outcome]
            )

        others = (pair for pair in self.old.pairs(self.new, among) if pair not in self._seen)
        for pair in chain(self._seen, others):
            before, after = self.said(pair)
            if (before.outcome != after.outcome) == (kind is Kind.OUTCOME):
                try:
                    if area := self.old.shared(pair[0], self.new, pair[1]):
                        yield pair, area
                except TooIntricateError:
                    self.gave_up = True
                    return
