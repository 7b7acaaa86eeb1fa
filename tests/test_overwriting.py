"""No write destroys hand edits or another kind of file, and a plain rebuild needs no flag."""

import errno
import json
import os
import pickle
import tempfile
from pathlib import Path

import pytest

import rulec
from rulec.cli import app
from rulec.guard.kinds import Kind, kind_of
from rulec.targets import TARGETS
from tests.support import applicants, command, verdicts

pytestmark = pytest.mark.filterwarnings("error:.*the old file is kept")

FRAME, RISK = applicants(200)
LABELLED = FRAME.assign(status=verdicts(RISK))
KNOCKOUT = "table knockouts: first match\nK1: age < 21 -> bad  # by law\n\ntable model"
EDITS = {
    "knock-out": lambda text: text.replace("table model", KNOCKOUT),
    "comment": lambda text: text + "# Agreed by the committee.\n",
    "outcome": lambda text: text.replace("-> good", "-> bad", 1),
    "threshold": lambda text: text.replace(f" {CUT}", " 0.125"),
}


def tree(depth):
    fitted = rulec.CARTClassifier(max_depth=depth, positive="bad").fit(FRAME, LABELLED["status"])
    return rulec.load(fitted)


OLD, NEW = tree(2), tree(3)
CUT = next(OLD.ir.trees).nodes[0].cuts[0]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LABELLED.to_csv("data.csv", index=False)
    OLD.save("old.json")
    NEW.save("new.json")


def run(line):
    return app(line.split(), standalone_mode=False) or 0


def edit(path, change):
    before = Path(path).read_text()
    Path(path).write_text(after := change(before))
    assert after != before
    return after


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(write, message):
    before = snapshot()
    with pytest.raises(rulec.RulecError, match=message):
        run(write) if isinstance(write, str) else write()
    assert snapshot() == before


def backups():
    return [path.read_text() for path in sorted(Path().rglob("*.bak"))]


def forget(path):
    Path(path).with_name(f".{Path(path).name}.checksums").unlink()


@pytest.mark.parametrize("name", EDITS)
def test_no_route_erases_an_edit_to_a_table(name):
    OLD.save("p.rules")
    rulec.compile(OLD, "rules", name="p").write("out/rules")
    for path in ("p.rules", "out/rules/p.rules"):
        edit(path, EDITS[name])
    for write in (
        lambda: NEW.save("p.rules"),
        lambda: OLD.save("p.rules"),
        lambda: rulec.table(NEW).save("p.rules"),
        lambda: NEW.save("out/rules/p.rules"),
        lambda: rulec.compile(NEW, "rules", name="p").write("out/rules"),
        lambda: rulec.compile(NEW, "rules", name="p").write("."),
        "train data.csv --label status -o p.rules",
        "refit old.json data.csv -o p.rules",
        "distill new.json data.csv -o p.rules",
        "table new.json -o p.rules",
        "compile new.json -t c -t rules --name p -o out",
    ):
        assert_refused(write, "this would lose")


@pytest.mark.parametrize("path", ["p.rules", "p.csv", "p.md", "p.dmn", "p.json"])
def test_a_plain_retrain_needs_no_flag_and_leaves_no_backup(path):
    OLD.save(path)
    first = Path(path).read_bytes()
    NEW.save(path)
    # Git goes back to the first version, and changes its line endings.
    Path(path).write_bytes(first.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    NEW.save(path)
    NEW.save(f"fresh_{path}")
    assert Path(path).read_bytes() == Path(f"fresh_{path}").read_bytes()
    assert not backups()


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize("retrain", ["train data.csv --label status", "refit new.json data.csv"])
def test_an_edited_model_file_is_kept_as_a_backup(retrain, has_record):
    edited = edit("old.json", lambda text: text.replace(f"[{CUT}]", "[0.125]"))
    if not has_record:
        forget("old.json")
    rulec.load("old.json").save("old.json")
    with pytest.warns(UserWarning, match=r"edited by hand, so the old file is kept as old\.json"):
        run(f"{retrain} -o old.json")
    NEW.save("old.json")
    assert backups() == [edited]


def test_without_a_record_an_edit_that_does_not_show_is_backed_up():
    OLD.save("p.rules")
    forget("p.rules")
    Path("p.rules.bak").write_text("The user's own.")
    edited = edit("p.rules", EDITS["outcome"])
    Path("p.rules").chmod(0o600)
    with pytest.warns(UserWarning, match=r"kept as p\.rules\.2\.bak"):
        NEW.save("p.rules")
    assert backups() == [edited, "The user's own."]
    assert Path("p.rules.2.bak").stat().st_mode == Path("p.rules").stat().st_mode
    forget("p.rules")
    edit("p.rules", EDITS["knock-out"])
    assert_refused(lambda: OLD.save("p.rules"), "lose its rule K1")


@pytest.mark.parametrize("name", EDITS)
def test_loading_and_saving_an_edited_table_does_not_clear_it_for_replacement(name):
    OLD.save("p.rules")
    edited = edit("p.rules", EDITS[name])
    pickle.loads(pickle.dumps(rulec.load("p.rules"))).save("p.rules")
    assert Path("p.rules").read_text() == edited
    assert_refused(lambda: NEW.save("p.rules"), "this would lose")


def test_previous_keeps_knockouts_and_backs_up_the_edits_that_it_replaces():
    OLD.save("p.rules")
    run("table new.json --previous p.rules -o p.rules")
    run("refit p.rules data.csv -o p.rules")
    OLD.save("p.rules")
    edited = edit("p.rules", lambda text: EDITS["outcome"](EDITS["knock-out"](text)))
    with pytest.warns(UserWarning, match="was edited by hand"):
        run("table new.json --previous p.rules -o p.rules")
    run("table old.json --previous p.rules -o p.rules")
    assert "K1: age < 21 -> bad  # by law" in Path("p.rules").read_text()
    assert backups() == [edited]
    assert_refused("table new.json -o p.rules", "lose its rule K1")


def test_an_edited_table_goes_to_a_spreadsheet_and_back():
    OLD.save("p.rules")
    run("table p.rules -o p.csv")
    edited = edit("p.rules", EDITS["knock-out"])
    run("table p.rules -o p.csv")
    edit("p.csv", lambda text: text.replace("< 21", "< 18"))
    with pytest.warns(UserWarning, match="may hold hand edits"):
        run("table p.csv -o p.rules")
    assert "K1: age < 18" in Path("p.rules").read_text()
    assert backups() == [edited]


def test_an_edit_made_after_loading_is_not_lost_by_saving():
    OLD.save("p.rules")
    model = rulec.load("p.rules")
    edit("p.rules", EDITS["knock-out"])
    assert_refused(lambda: model.save("p.rules"), "lose its rule K1")


@pytest.mark.parametrize(
    "line",
    [
        "report old.json --data data.csv -o new.json",
        "report old.json --data data.csv -o notes.txt",
        "explain old.json data.csv --row 1 -o settings.json",
        "inspect data.csv -o index.html",
        "show old.json -o logo.svg",
        "train data.csv --label status -o other.csv",
        "train data.csv --label status -o rulec.toml",
        "train data.csv --label status -o settings.json",
        "table old.json -o README.md",
        "table old.json --format rules -o new.json",
        "refit old.json data.csv -o other.csv",
        "diff old.json new.json --data data.csv --rows other.csv",
        "compile old.json -t c --name loan -o .",
        "compile old.json -t sql --name loan -o .",
    ],
)
def test_another_kind_of_file_is_not_replaced(line):
    for name, text in {
        "other.csv": Path("data.csv").read_text(),
        "rulec.toml": 'name = "loan"\n',
        "settings.json": '{"learner": {}}',
        "README.md": "# Loans\n",
        "notes.txt": "Model notes\n",
        "index.html": "<!DOCTYPE html>\n",
        "logo.svg": "<svg/>",
        "c/loan.h": "/* Wraps the code generated by rulec. */\n",
        "sql/loan.sql": "SELECT 1\n",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    assert_refused(line, "would be lost")


def test_the_api_spares_other_kinds_and_its_own_inputs():
    OLD.save("p.rules")
    assert_refused(lambda: rulec.inspect(LABELLED).save("old.json"), "is a rulec model")
    assert_refused(lambda: OLD.save("data.csv"), "would be lost")
    assert_refused(lambda: rulec.compile("p.rules", "rules").write("."), "overwrite the model")
    student = rulec.distill("new.json", FRAME, max_rules=2).model
    assert_refused(lambda: student.save("new.json"), "overwrite the model")


def test_whatever_rulec_writes_it_knows_again():
    results = (
        rulec.report(OLD, LABELLED),
        rulec.explain(OLD, FRAME, 0),
        rulec.inspect(LABELLED, "status"),
    )
    for result in results:
        for name in ("r.html", "r.json", "r.txt"):
            result.save(name)
            assert kind_of(Path(name)) is Kind.REPORT
    for _ in range(2):
        rulec.show(OLD).save("t.svg")
        run("diff old.json new.json --data data.csv --rows changes.csv")
    options = {"c-fixed": {"arduino": True, "data": FRAME}, "sql": {"form": "expression"}}
    for target in TARGETS:
        for path in rulec.compile(OLD, target, **options.get(target, {})).write(target)[:-1]:
            assert kind_of(path), path


def test_a_pdf_is_backed_up_unless_rulec_wrote_it():
    pytest.importorskip("fpdf")
    Path("r.pdf").write_text("%PDF-1.4 A contract")
    result = rulec.inspect(FRAME[["age"]])
    with pytest.warns(UserWarning, match="may not be one of rulec's reports"):
        result.save("r.pdf")
    result.save("r.pdf")
    assert backups() == ["%PDF-1.4 A contract"]


@pytest.mark.parametrize(("target", "name"), [("python", "model.py"), ("markdown", "model.md")])
@pytest.mark.parametrize("has_manifest", [True, False])
def test_edited_code_is_replaced_and_kept_as_a_backup(target, name, has_manifest):
    *_, manifest = rulec.compile(NEW, target).write("out")
    (files := rulec.compile(OLD, target)).write("out")
    edited = edit(f"out/{name}", lambda text: "# Our licence.\n" + text)
    if not has_manifest:
        manifest.unlink()
    with pytest.warns(UserWarning, match=rf"edited by hand, so the old file is kept as .*{name}"):
        files.write("out")
    assert (backups(), files.stale("out")) == ([edited], [])


def test_targets_that_share_a_folder_do_not_take_each_others_files():
    rulec.compile(OLD, "c", reasons=True).write("out")
    other = rulec.compile(NEW, "c", name="model_reasons", accept_interface=True)
    assert_refused(lambda: other.write("out"), "belongs to the target c of model")
    rulec.compile(OLD, "sql").write("out")
    with pytest.warns(UserWarning, match="sql:duckdb takes the place of sql:sqlite"):
        rulec.compile(OLD, "sql:duckdb").write("out")


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
def test_a_link_is_written_through_and_its_target_is_judged():
    Path("store").mkdir()
    for link, target in (
        ("p.rules", "store/v1.rules"),
        ("r.json", "old.json"),
        ("o.json", "o.json"),
    ):
        Path(link).symlink_to(target)
    OLD.save("p.rules")
    NEW.save("p.rules")
    assert Path("p.rules").is_symlink()
    assert rulec.diff("store/v1.rules", NEW).equivalent
    edit("store/v1.rules", EDITS["outcome"])
    assert_refused(lambda: OLD.save("p.rules"), "hand edits")
    assert_refused(lambda: rulec.inspect(FRAME).save("r.json"), "is a rulec model")
    assert_refused(lambda: OLD.save("o.json"), "loop")
    assert_refused("example approval store/../p.rules", "cannot be written")


# Files that are no longer written.

RECIPE = 'name = "{}"\nmodel = "old.json"\n[targets.rules]\n{}'


def names(folder):
    return sorted(each.name for each in Path(folder).iterdir())


def as_first_release(manifest, **changes):
    entries = json.loads(Path(manifest).read_text())
    del entries["checksums"]
    Path(manifest).write_text(json.dumps(entries | changes))


def test_the_hook_passes_on_current_files_with_a_first_release_manifest():
    line = "compile old.json -t sql --name loan -o out"
    run(line)
    as_first_release("out/sql/loan.sql.rulec.json")
    assert run(f"{line} --check") == 0
    assert run(f"{line} --check --table other") == 1
    as_before = json.loads(Path("out/sql/loan.sql.rulec.json").read_text())
    Path("out/sql/loan.sql.rulec.json").write_text(json.dumps(as_before | {"fingerprint": "0"}))
    assert run(f"{line} --check") == 1


@pytest.mark.parametrize("target", ["c", "java"])
def test_reason_files_go_once_they_are_not_asked_for(target, capsys):
    compile = f"compile old.json -t {target} --name loan -o"
    for folder in ("fresh", "out"):
        run(f"compile new.json -t {target} --name other --reasons -o {folder}")
        run(f"compile old.json -t python --name loan -o {folder}")
    run(f"{compile} fresh")
    run(f"{compile} out --reasons")
    capsys.readouterr()
    assert run(f"{compile} out --check") == 1
    assert "easons." in capsys.readouterr().out
    run(f"{compile} out")
    assert "Removed" in capsys.readouterr().out
    for folder in (target, "python"):
        assert names(f"out/{folder}") == names(f"fresh/{folder}")
    assert run(f"{compile} out --check") == 0


def test_an_obsolete_file_that_was_edited_is_kept_as_a_backup():
    rulec.compile(OLD, "c", reasons=True).write("out")
    edited = edit("out/model_reasons.c", lambda text: text + "/* Ours. */\n")
    with pytest.warns(UserWarning, match="was edited by hand"):
        rulec.compile(OLD, "c").write("out")
    assert [each for each in names("out") if "reasons" in each] == ["model_reasons.c.bak"]
    assert backups() == [edited]


def test_reason_files_that_the_first_release_left_behind_are_found():
    rulec.compile(OLD, "c", reasons=True).write("out")
    left = Path("out/model_reasons.c").read_text()
    (files := rulec.compile(OLD, "c")).write("out")
    Path("out/model_reasons.c").write_text(left)
    Path("out/model_reasons.h").write_text("/* The user's own. */\n")
    assert files.stale("out") == [Path("out/model_reasons.c")]
    report = rulec.verify(OLD, "out")
    assert not report.ok and "model_reasons.c" in str(report)
    as_first_release("out/model.c.rulec.json")
    with pytest.warns(UserWarning, match="may have been edited"):
        files.write("out")
    assert (backups(), files.stale("out")) == ([left], [])
    assert Path("out/model_reasons.h").exists()


def test_a_build_removes_only_what_its_own_recipe_dropped():
    Path("rulec.toml").write_text(RECIPE.format("loan", "[targets.python]\n[targets.sql]"))
    Path("second.toml").write_text(RECIPE.format("card", ""))
    assert run("build") == run("build second.toml") == 0
    run("compile old.json -t dmn --name loan -o build")
    edited = edit("build/sql/loan.sql", lambda text: text + "-- Ours.\n")
    Path("rulec.toml").write_text(RECIPE.format("credit", ""))
    with pytest.warns(UserWarning, match="was edited by hand"):
        assert run("build") == 0
    assert names("build") == [".rulec-builds.json", "dmn", "rules", "sql"]
    assert {each.partition(".")[0] for each in names("build/rules")} == {"card", "credit"}
    assert (names("build/sql"), backups()) == (["loan.sql.bak"], [edited])
    assert rulec.verify("old.json", "build").ok


def test_a_trained_model_goes_with_its_name_unless_the_recipe_now_reads_it():
    trained = 'name = "{}"\ndata = "data.csv"\n[train]\nlabel = "status"\nmax_depth = 1\n'
    for recipe in (*map(trained.format, "ab"), 'name = "c"\nmodel = "build/b.json"\n'):
        Path("rulec.toml").write_text(recipe + "[targets.rules]\n")
        assert run("build") == 0
    assert [each.name for each in Path("build").glob("?.json")] == ["b.json"]


# Failures of the system.


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", ["lint old.json", "--version"])
def test_a_full_standard_output_is_named(arguments, shell):
    said = shell(f"rulec {arguments} > /dev/full", status=2, PYTHONUNBUFFERED="")
    assert said == "error: standard output: cannot be written: No space left on device\n"


def test_a_full_disk_leaves_nothing_half_written(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    assert_refused("compile old.json -t c -o out", r"old\.h: cannot be written: No space left")
    assert not Path("out").exists()


def test_a_full_scratch_folder_is_a_refusal(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "scratch")

    rulec.compile(OLD, "python").write("out")
    monkeypatch.setattr(tempfile, "mkdtemp", full)
    assert_refused(lambda: rulec.verify(OLD, "out"), "scratch: No space left.*TMPDIR")


def test_another_failure_of_the_system_is_no_fault_in_rulec():
    done = command("verify", "old.json", "x" * 300)
    assert done.returncode == 2
    assert "fault" not in done.stderr
