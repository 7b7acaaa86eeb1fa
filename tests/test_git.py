"""The review example and the documented hook and CI job, in a real git repository."""

import pandas as pd

import rulec
from tests.golden import GOLDEN
from tests.support import ROOT, command, scripts


def test_the_example_goes_through_an_edit_and_a_retrain(shell, tmp_path):
    assert command("example", "review", tmp_path).returncode == 0
    start, edit, retrain, gate = scripts(tmp_path / "README.md")
    hook, job = scripts(ROOT / "docs" / "review.md")
    rows = pd.read_csv(tmp_path / "applications-2026.csv")

    def outcomes():
        return rulec.load(tmp_path / "policy.rules").predict(rows)

    shell(start + "git update-ref refs/remotes/origin/main HEAD")
    first, shown = outcomes(), shell(edit)
    rounded = rows.eval("Job == 'temporary' and Years <= 2 and 2420 < Income <= 2500")
    moved = ((rows["Age"] < 21) | rounded) & (first == "good")
    assert ((second := outcomes()) != first).tolist() == moved.tolist()
    assert f"the outcome changes for {moved.sum()} of 2,000 rows" in shown
    assert "good -> bad  [R4 -> R3]" in shown and "\n+K1: Age < 21 -> bad" in shown

    shown = shell(retrain)
    assert "Kept K1, R1." in shown and "-K1" not in shown and "-R1" not in shown
    trained = rulec.load(tmp_path / "retrained.json").predict(rows)
    assert outcomes().tolist() == pd.Series(trained).mask(rows["Age"] < 21, "bad").tolist()
    assert "is not current.\nTo update them, run" in shell(hook, status=1)
    assert "Needs approval." in shell(gate)
    assert f"for {(outcomes() != second).sum()} of 2,000" in (tmp_path / "comment.md").read_text()
    assert "agrees" in shell(job, status=1)
    assert "over the limit of 2%" in (tmp_path / "comment.md").read_text()


def test_the_driver_explains_any_change_and_never_stops_git(shell, tmp_path):
    model = (GOLDEN / "multiway" / "model.json").read_text()
    (tmp_path / "my [model].json").write_text(model)
    (tmp_path / "-a.rules").write_text(table := (GOLDEN / "multiway/rules/model.rules").read_text())
    (tmp_path / ".gitattributes").write_bytes(b"*.png binary")
    (tmp_path / "typer.py").write_text("raise SystemExit('the repository ran its own code')")
    shell("git init -q && rulec git-setup && git add . && git commit -qm one")
    assert (
        (tmp_path / ".gitattributes").read_text().startswith("*.png binary\n*.rules diff=rulec\n")
    )
    (tmp_path / "my [model].json").write_text(model.replace("2.5", "3.5"))
    (tmp_path / "-a.rules").write_text(table.replace("size > 10", "size > 11"))
    (tmp_path / "new.rules").write_text(table)
    shown = shell("git add . && git diff --cached")
    for part in ("where  2.5 < size <= 3.5", "no rule matches where 10 <", "+R1: (size", "is new."):
        assert part in shown
