"""Random rule tables, their diffs and their faults, against brute force on a small grid."""

import random

import numpy as np
import pytest

import rulec
from tests.random_policies import GRID, HEAD, ROWS, VALUES, random_policy
from tests.support import TARGETS, assert_agrees, loaded, seeds


def says(model):
    answers = model.evaluator.answers(model.encode(GRID))
    said = zip(model.predict(GRID), answers.probabilities[:, 0], strict=True)
    return list(zip(answers.rules, said, strict=True))


def knockout_codes(policy, row):
    """The first four declining knock-outs that match; None if the row is approved."""
    if policy.decide(row)[1][0] != "no":
        return None
    declining = (rule for rule in policy.knockouts if rule[2][0] == "no")
    return tuple(n for n, tests, _ in declining if all(t.holds(row, policy.unseen) for t in tests))[
        :4
    ]


def mutated(policy, seed):
    """Another policy altogether, or this one with a small edit that may change nothing."""
    draw, other = random.Random(seed), random_policy(seed + 10_000, knockouts=9)
    above = policy.knockouts
    return draw.choice(
        [
            random_policy(seed + 20_000),
            policy._replace(model=policy.model[::-1]),
            policy._replace(knockouts=above[::-1]),
            policy._replace(knockouts=above[:-1]),
            policy._replace(knockouts=[*above, ("K0", *other.knockouts[0][1:])])
            if other.unseen == policy.unseen
            else other,
        ]
    )


@pytest.mark.parametrize("seed", seeds(40))
def test_a_table_and_its_rewritings_mean_what_it_says(seed, tmp_path):
    policy = random_policy(seed)
    model, expected = loaded(tmp_path, "a.rules", policy.text), list(map(policy.decide, ROWS))
    assert says(model) == expected
    for name in ("b.csv", "c.json"):
        model.save(tmp_path / name)
        assert says(rulec.load(tmp_path / name)) == expected
    for options in ({}, {"first_match": True}):
        shorter = rulec.table(model, **options)
        assert [said for _, said in says(shorter)] == [said for _, said in expected]
        assert len(shorter.document.policy.rules) <= len(model.document.policy.rules)
        assert rulec.diff(model, shorter).equivalent
        bare = rulec.table(model, outcomes_only=True, **options)
        assert bare.predict(GRID).tolist() == [said[0] for _, said in expected]


@pytest.mark.parametrize("seed", seeds(80))
def test_diff_finds_exactly_the_rows_that_change(seed, tmp_path):
    old, new = (policy := random_policy(seed)), mutated(policy, seed)
    change = rulec.diff(*(loaded(tmp_path, "a.rules", each.text) for each in (old, new)), data=GRID)
    expected = {}
    for place, row in enumerate(ROWS):
        (was, before), (now, after) = old.decide(row), new.decide(row)
        if before != after:
            kind = "score" if before[0] == after[0] else "outcome"
            expected.setdefault((kind, was, now), []).append(place)

    codes = [(knockout_codes(old, row), knockout_codes(new, row)) for row in ROWS]
    other_reasons = [pair for pair in codes if None not in pair and pair[0] != pair[1]]
    assert change.equivalent == (not expected and not other_reasons)
    assert change.impact.reasons == len(other_reasons)
    may_be_cut_off = any(len(each or ()) == 4 for pair in codes for each in pair)
    assert change.reasons or not other_reasons or may_be_cut_off
    assert {each[:2] for each in change.reasons} <= set(other_reasons)
    assert {(r.kind, *r.rules): r.tally.rows for r in change.regions} == {
        key: len(places) for key, places in expected.items()
    }
    assert change.impact.changed == sum(len(at) for key, at in expected.items() if "outcome" in key)
    assert len(change.witnesses) == len(change.regions)
    for region in change.regions:
        example = (
            region.example | {"job": "new"}
            if region.example["job"] == "(unseen)"
            else region.example
        )
        assert (old.decide(example)[0], new.decide(example)[0]) == region.rules
    for region in [each for each in change.regions if not each.unless][:3]:
        head = HEAD.replace("UNSEEN", old.unseen if old.unseen == new.unseen else "other")
        text = f"{head}table t: first match\nIn: {region.conditions} -> yes\nOut: always -> no"
        inside = np.flatnonzero(loaded(tmp_path, "a.rules", text).predict(GRID) == "yes")
        assert inside.tolist() == expected[region.kind, *region.rules]


@pytest.mark.parametrize("seed", seeds(40))
def test_lint_finds_gaps_hidden_rules_and_breaches_exactly(seed, tmp_path):
    policy = random_policy(seed)
    policy = policy._replace(model=policy.model[seed % 2 :] or policy.model)
    (path := tmp_path / "a.rules").write_text(policy.text)
    name = ["a", "b", "c"][seed % 3]
    found = list(rulec.lint(path, monotone={name: "increasing"}))
    decided = list(map(policy.decide, ROWS))

    gaps = [each for each in found if each.check == "gap"]
    assert bool(gaps) == (None in decided)
    for gap in gaps:
        example = {k: "new" if v == "(unseen)" else v for k, v in gap.example.items()}
        assert policy.decide(ROWS[0] | example) is None
    idle = {rule[0] for rule in policy.knockouts + policy.model} - {d[0] for d in decided if d}
    assert {each.rules[0] for each in found if each.check == "hidden"} == idle

    values = [each for each in VALUES[name] if each is not None]
    steps = {
        (low[0], high[0])
        for row, low in zip(ROWS, decided, strict=True)
        if low and row[name] in values[:-1]
        if (high := policy.decide(row | {name: values[values.index(row[name]) + 1]}))
        if high[1][1] < low[1][1]
    }
    breaches = {each.rules for each in found if each.check == "monotone"}
    assert breaches <= steps
    assert len(breaches) == min(len(steps), 20)


@pytest.mark.parametrize("target", [*TARGETS, "csv"])
@pytest.mark.parametrize(("seed", "knockouts"), [(1, 2), (2, 12), (3, 80)])
def test_knockouts_run_in_every_target(seed, knockouts, target, tmp_path):
    model = loaded(tmp_path, "a.rules", random_policy(seed, knockouts).text)
    options = {"scale": 2} if target == "c-fixed" else {}
    assert_agrees(model, target, tmp_path / "out", GRID, **options)
    assert rulec.compile(model, target, **options).manifest.signature.rules
