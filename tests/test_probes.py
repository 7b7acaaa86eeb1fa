"""The probes alone make each rule, knock-out, reason and derived limit decide an answer."""

import json
import re

import numpy as np
import pytest

import rulec
from rulec.verification.probes import Prober, Probes, make_probes
from rulec.verification.report import Status
from tests import random_policies
from tests.mutation import bench
from tests.mutation.bench import Bench
from tests.mutation.edits import Edit
from tests.support import command, loaded, seeds, verified

PAIRS = range(1, 7)
SEVEN_KNOCK_OUTS = "\n".join(
    [
        "rulec 1\ninput age: number",
        *(f"input a{n}: number\ninput b{n}: number" for n in PAIRS),
        "output y: {approve, decline}, positive decline\ntable knockouts: first match",
        "K1: age < 21 -> decline",
        *(f"K{n + 1}: a{n} > 100 and b{n} > 5 -> decline" for n in PAIRS),
        "table model: one match\nR1: always -> approve\n",
    ]
)
RATIO = """\
rulec 1
input debt: number
input income: number
derived r = debt / income
output y: {approve, decline}
table model: first match
K1: income < 900 -> decline
R1: r <= 0.3 -> approve
R2: otherwise -> decline
"""


def without_checksums(folder):
    """Leaves the probes to find an edit on their own."""
    for path in folder.glob("*.rulec.json"):
        path.write_text(json.dumps({**json.loads(path.read_text()), "checksums": {}}))


def status_after(model, path, old, new, occurrence=0):
    text = path.read_text("utf-8")
    at = [each.start() for each in re.finditer(re.escape(old), text)][occurrence]
    path.write_text(text[:at] + new + text[at + len(old) :], "utf-8")
    status = verified(model, path.parent).results[0].status
    path.write_text(text, "utf-8")
    return status


@pytest.mark.parametrize(("target", "name"), [("sql", "model.sql"), ("python", "model.py")])
def test_each_knock_out_decides_a_probe(target, name, tmp_path):
    model = loaded(tmp_path, "model.rules", SEVEN_KNOCK_OUTS)
    rulec.compile(model, target).write(out := tmp_path / "out")
    without_checksums(out)
    (result,) = verified(model, out).results
    assert (result.status, result.branches_covered) == (Status.AGREES, result.branches)
    assert "not checked for edits" in result.notes[0]
    count = (out / name).read_text().count("100.0")
    assert count >= len(PAIRS)
    for each in range(count):
        assert status_after(model, out / name, "100.0", "999999.0", each) is Status.DIFFERS


def test_a_branch_that_cannot_decide_is_not_counted(tmp_path):
    """K1 hides K8, so of its six branches only `age >= 18` can change an answer."""
    hidden = "K8: age < 18 and a1 > 7 and b1 > 7 -> decline\ntable model"
    counts = []
    for text in (SEVEN_KNOCK_OUTS, SEVEN_KNOCK_OUTS.replace("table model", hidden)):
        model = loaded(tmp_path, "model.rules", text)
        assert model.ir.rule
        rulec.compile(model, "sql").write(tmp_path / "out")
        (result,) = verified(model, tmp_path / "out").results
        counts.append(result.branches_covered)
    assert counts[1] == counts[0] + 1


def test_a_branch_that_no_row_was_found_for_is_not_covered(tmp_path):
    text = RATIO.replace("r <= 0.3 ->", "r <= 0.3 and debt > 500 and income < 1000 ->")
    rulec.compile(model := loaded(tmp_path, "model.rules", text), "sql").write(tmp_path / "out")
    (result,) = verified(model, tmp_path / "out").results
    assert result.branches_covered < result.branches


@pytest.mark.parametrize("new", ["0.30000000000000004", "0.29999999999999993"])
def test_a_derived_limit_decides_a_probe_below_a_knock_out(new, tmp_path):
    model = loaded(tmp_path, "model.rules", RATIO)
    rulec.compile(model, "python").write(out := tmp_path / "out")
    without_checksums(out)
    assert status_after(model, out / "model.py", "0.3:", f"{new}:") is Status.DIFFERS


def test_a_derived_limit_is_tried_with_operands_that_round_differently(tmp_path):
    rows = make_probes(loaded(tmp_path, "model.rules", RATIO).evaluator).rows
    debt, income = rows[rows[:, 1] >= 900].T
    assert ((debt / income <= 0.3) != (1 / income * debt <= 0.3)).any()


@pytest.mark.parametrize("seed", seeds(20))
def test_each_rule_that_can_decide_does(seed, tmp_path):
    written = random_policies.random_policy(seed)
    model = loaded(tmp_path, "model.rules", written.text)
    probed = model.evaluator.answers(make_probes(model.evaluator).rows).rules
    assert set(probed) >= {written.decide(row)[0] for row in random_policies.ROWS}


def test_the_mutation_harness_tells_caught_edits_from_missed_ones(tmp_path, monkeypatch):
    """CI runs a larger sample, on every model and target."""
    monkeypatch.setattr(bench, "ROWS", 2000)
    tally = Bench("tree", "sql", tmp_path).tally(12, seed=0)
    assert (tally.wrong > 6, tally.missed) == (True, [])
    one_row = Probes(np.ones((1, len(bench.loaded("tree").feature_names))))
    monkeypatch.setattr(Prober, "probes", lambda *_, **__: one_row)
    assert len(Bench("tree", "sql", tmp_path).tally(12, seed=0).missed) > 3


@pytest.mark.parametrize(
    ("target", "name", "old", "new"),
    [
        ("rules", "model.rules", "K1:", "K0: 60 < age < 90 and a1 > 7777 -> decline\nK1:"),
        ("python", "model.py", "def rule_id(row):", "def rule_id(row):\n    str(row)"),
        ("sql", "model.sql", "< 21.0", '< 21.0 OR "a1" = 12345.678'),
        ("c", "model.c", "int out;", "int out;\nif (x[1] == 12345.678) return 0;"),
    ],
)
def test_code_that_no_probe_can_fault_is_still_a_finding(target, name, old, new, tmp_path):
    model = loaded(tmp_path, "policy.rules", SEVEN_KNOCK_OUTS)
    rulec.compile(model, target, name="model").write(out := tmp_path / "out")
    assert status_after(model, out / name, old, new) is Status.EDITED
    assert verified(model, out).ok


def test_a_rule_that_was_added_to_a_table_of_the_first_release_is_a_finding(tmp_path):
    model = loaded(tmp_path, "policy.rules", SEVEN_KNOCK_OUTS)
    rulec.compile(model, "rules", name="model").write(out := tmp_path / "out")
    without_checksums(out)
    added = "K0: 60 < age < 90 and a1 > 7777 -> decline\nK1:"
    assert status_after(model, out / "model.rules", "K1:", added) is Status.EDITED
    assert status_after(model, out / "model.rules", "K1:", "# why\nK1:") is Status.AGREES


def test_an_edit_is_a_finding_where_nothing_can_be_run(tmp_path):
    model = loaded(tmp_path, "policy.rules", SEVEN_KNOCK_OUTS)
    for target in ("sql", "sql:bigquery", "dmn"):
        rulec.compile(model, target).write(tmp_path / "out" / target.replace(":", "-"))
    for path in (tmp_path / "out/sql-bigquery/policy.sql", tmp_path / "out/dmn/policy.dmn"):
        path.write_text(path.read_text().replace("21", "18"))
    statuses = {each.target: each.status for each in rulec.verify(model, tmp_path / "out").results}
    assert statuses == {
        "sql:sqlite": Status.AGREES,
        "sql:bigquery": Status.EDITED,
        "dmn": Status.EDITED,
    }
    done = command("verify", "policy.rules", "out", cwd=tmp_path)
    assert (done.returncode, "not what rulec compile wrote" in done.stdout) == (1, True)


def test_a_changed_bit_in_a_mask_table_differs(tmp_path):
    booster, random = Bench("booster", "c", tmp_path), np.random.default_rng(0)
    text = booster.texts["model.c"]
    table = re.search(r"model_masks\[\].*?;", text, re.S)
    zeros = [each.start() for each in re.compile(r"\b0\b").finditer(text, *table.span())]
    edits = [Edit("entry", "model.c", int(at), "0", "1") for at in random.choice(zeros, 3)]
    tally = booster.try_edits(edits, classify_caught=False)
    assert (tally.wrong > 0, tally.missed) == (True, [])
