"""`verify` must be able to fail, and must say why."""

import math
import re
import struct
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import rulec
from rulec.evaluate import Answers
from rulec.verification.bounds import Bounds
from rulec.verification.compare import compare
from rulec.verification.report import Status
from tests.cases import FRAME, NUMBERS, RISK
from tests.golden import GOLDEN
from tests.support import TARGETS, lacking, verdicts, verified

STEPS = pd.DataFrame({"x": [1.0, 2.25, 3.5, 4.75], "z": [0.0, 1.0, 0.0, 1.0]})
CUT = 2.875


@pytest.fixture(scope="module")
def tree():
    return rulec.CARTClassifier().fit(STEPS, ["low", "low", "high", "high"])


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(3, max_depth=3, random_state=0).fit(NUMBERS, verdicts(RISK))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def move_onnx_cut(path, cut, moved):
    model = onnx.load(path)
    (node,) = (each for each in model.graph.node if each.op_type == "TreeEnsemble")
    (splits,) = (each.t for each in node.attribute if each.name == "nodes_splits")
    values = onnx.numpy_helper.to_array(splits).copy()
    values[values.tolist().index(cut)] = moved
    splits.CopyFrom(onnx.numpy_helper.from_array(values))
    onnx.save(model, path)


def spelled_key(value, target):
    (bits,) = struct.unpack("q", struct.pack("d", value))
    signed = bits if bits >= 0 else bits ^ (2**63 - 1)
    high, low = (hex(each) if each else "0" for each in divmod(signed + 2**63, 2**32))
    return f"{low}, {high}" if target == "c" else str(signed)


def move_cut(target, path, cut, direction):
    """Move the first literal that is `cut` to its neighbour: a double, or an integer at 1000."""
    moved = math.nextafter(cut, direction * math.inf)
    if target == "onnx":
        return move_onnx_cut(path, cut, moved)
    if target == "c-fixed":
        cut = math.floor(cut * 1000)
        moved = cut + direction
    text = path.read_text(encoding="utf-8")
    if re.search(r"_cuts\[\]|long\[\] CUTS", text):  # A table has each cut as a key.
        old, new = (spelled_key(each, target) for each in (cut, moved))
        text = text.replace(",\n    ", ", ")
        assert old in text
        return path.write_text(text.replace(old, new, 1), "utf-8")
    numbers = re.finditer(r"(?<![\w.])-?\d+(\.\d+)?(e[-+]?\d+)?", text)
    literal = next(each for each in numbers if float(each[0]) == cut)
    spelled = f"{moved:.16e}" if target.startswith("sql") else repr(moved)
    return path.write_text(text[: literal.start()] + spelled + text[literal.end() :], "utf-8")


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_one_step_in_a_threshold_fails(kind, target, direction, request, tmp_path):
    model = rulec.load(request.getfixturevalue(kind))
    files = rulec.compile(model, target, **({"scale": 1000} if target == "c-fixed" else {}))
    files.write(tmp_path)
    assert verified(model, tmp_path).ok
    move_cut(target, tmp_path / [*files][-1], next(model.ir.trees).nodes[0].cuts[0], direction)
    (result,) = verified(model, tmp_path).results
    # One edited rule leaves a gap or an overlap, so the table no longer loads.
    assert result.status is (Status.FAILED if target == "rules" else Status.DIFFERS)


def test_a_cut_moved_in_every_rule_differs(tree, tmp_path):
    rulec.compile(tree, "rules").write(tmp_path)
    for sign in ("<=", ">"):
        edit(tmp_path / "model.rules", f"{sign} {CUT}", f"{sign} {math.nextafter(CUT, 9)}")
    (result,) = verified(tree, tmp_path).results
    assert (result.status, result.mismatches) == (Status.DIFFERS, 1)
    assert result.first_mismatch.row == {"x": math.nextafter(CUT, 9)}
    assert result.first_mismatch.path == ["(x > 2.875 or missing)"]
    assert "prediction: expected high, got low" in str(result.first_mismatch)


def test_every_cut_of_a_forest_is_watched(tmp_path):
    """Pure leaves often agree across a cut, so a probe must look for where they do not."""
    forest = RandomForestClassifier(2, max_depth=6, random_state=0)
    model = rulec.load(forest.fit(NUMBERS.fillna(0), verdicts(RISK)))
    cuts = {cut for tree in model.ir.trees for n in tree.nodes for cut in getattr(n, "cuts", ())}
    assert len(cuts) > 40
    for cut in cuts:
        rulec.compile(model, "onnx").write(tmp_path)
        move_onnx_cut(tmp_path / "model.onnx", cut, math.nextafter(cut, math.inf))
        assert not verified(model, tmp_path).ok, cut


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" COLLATE BINARY", " COLLATE NOCASE"),
        ('WHEN "income" >', 'WHEN "income" IS NULL OR "income" >'),
        (", 'none'", ""),
    ],
)
def test_a_change_to_missing_values_or_categories_fails(old, new, tmp_path):
    frame = FRAME.replace({"job": {"part-time": "casual"}})
    model = rulec.CARTClassifier(max_depth=4).fit(frame, verdicts(RISK))
    rulec.compile(model, "sql").write(tmp_path)
    edit(tmp_path / "model.sql", old, new)
    assert verified(model, tmp_path).results[0].status is Status.DIFFERS


def test_an_edited_comment_passes(tree, tmp_path):
    rulec.compile(tree, "c").write(tmp_path)
    edit(tmp_path / "model.c", "Do not edit", "Reviewed")
    assert verified(tree, tmp_path).ok


def test_the_library_is_the_truth_and_not_our_reading_of_it(tmp_path):
    forest = RandomForestClassifier(3, max_depth=3, random_state=0).fit(NUMBERS, verdicts(RISK))
    model = rulec.load(forest)
    rulec.compile(model, "onnx").write(tmp_path)
    forest.estimators_[0].tree_.threshold[0] += 0.5
    report = verified(model, tmp_path)
    assert report.compared_with.startswith("scikit-learn")
    assert "reading of the model also differs" in report.results[0].notes[0]


def test_users_rows_are_run_and_those_that_moved_are_counted(tree, tmp_path):
    rulec.compile(tree, "c-fixed", scale=2).write(tmp_path)
    without, with_data = (verified(tree, tmp_path, data).results[0] for data in (None, STEPS))
    assert (with_data.rows - without.rows, with_data.moved_rows) == (4, 2)


def test_a_missing_toolchain_is_not_agreement(tree, tmp_path, monkeypatch):
    rulec.compile(tree, "java").write(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    report = rulec.verify(tree, tmp_path)
    assert not report.ok
    assert report.results[0].status is Status.NOT_RUN
    assert "install" in report.results[0].notes[0]


@pytest.mark.parametrize("target", TARGETS)
def test_a_broken_or_absent_file_fails(tree, target, tmp_path):
    files = rulec.compile(tree, target)
    files.write(tmp_path)
    path = tmp_path / [*files][-1]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert verified(tree, tmp_path).results[0].status is Status.FAILED
    path.unlink()
    assert "is gone" in verified(tree, tmp_path).results[0].notes[0]


def test_files_of_another_model_differ(tree, tmp_path):
    rulec.compile(tree, "sql").write(tmp_path)
    retrained = rulec.CARTClassifier().fit(STEPS, ["low", "high", "high", "high"])
    assert "another model" in verified(retrained, tmp_path).results[0].notes[0]
    relabelled = rulec.CARTClassifier().fit(STEPS, [0, 0, 1, 1])
    assert "classes differ" in verified(relabelled, tmp_path).results[0].notes[0]


def test_two_models_share_a_folder(tree, forest, tmp_path):
    rulec.compile(tree, "sql", name="one").write(tmp_path)
    rulec.compile(forest, "sql", name="two").write(tmp_path)
    report = verified(forest, tmp_path)
    assert report.ok
    assert report.notes[0] == "Left out one, which is another model."


def test_an_empty_folder_is_refused(tree, tmp_path):
    with pytest.raises(rulec.RulecError, match="run rulec compile first"):
        rulec.verify(tree, tmp_path)


@pytest.mark.parametrize("target", ["sql:postgres", "sql:mysql"])
def test_the_private_server_leaves_nothing_behind(target, tree, tmp_path, monkeypatch):
    rulec.compile(tree, target, table="credit.applications", keep=["id"]).write(tmp_path)
    scratch = Path(tempfile.mkdtemp())
    scratch.chmod(0o755)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (result,) = rulec.verify(tree, tmp_path).results
    scratch.rmdir()  # This fails unless it is empty.
    if result.status is Status.NOT_RUN:
        lacking(result.notes[0])
    assert result.status is Status.AGREES


def test_a_near_tie_is_counted_apart():
    model = rulec.load(GOLDEN / "lightgbm_softmax" / "model.json")
    chances = np.array([[0.4, 0.4 - 1e-16, 0.2], [0.5, 0.3, 0.2]])
    truth = Answers(np.zeros((2, 1)), chances)
    bounds = Bounds(model.evaluator, np.ones((2, 3)), truth)
    found = compare(truth, Answers(np.ones((2, 1)), chances), bounds, None)
    assert (found.near_ties.tolist(), found.mismatches.tolist()) == ([True, False], [False, True])


def test_files_of_an_earlier_table_are_stale_although_no_probe_differs(tmp_path):
    head = "rulec 1\ninput x: number\noutput y: {a, b}\ntable t: one match\n"
    (table := tmp_path / "t.rules").write_text(head + "A: x < 7 or x > 8 -> a\nB: 7 <= x <= 8 -> b")
    rulec.compile(table, "sql").write(tmp_path / "out")
    table.write_text(head + "A: always -> a")
    report = verified(table, tmp_path / "out")
    assert (report.ok, report.results[0].status) == (False, Status.STALE)


def test_an_unedited_table_stands_for_its_model(forest, tmp_path):
    for target in ("rules", "sql"):
        rulec.compile(forest, target).write(tmp_path)
    assert verified(tmp_path / "model.rules", tmp_path).ok


@pytest.mark.parametrize(
    ("target", "name", "old", "new"),
    [
        ("c", "model.c", '"high", "low"', '"low", "high"'),
        ("java", "Model.java", '"high", "low"', '"low", "high"'),
        ("c", "model.h", "CLASS_LOW 1", "CLASS_LOW 0"),
        ("c-fixed", "model.h", "FEATURE_Z 1", "FEATURE_Z 0"),
        ("java", "Model.java", "CLASS_LOW = 1", "CLASS_LOW = 0"),
        ("sql", "model.sql", 't."id"', "0"),
    ],
)
def test_what_callers_use_besides_the_answer_is_checked(tree, target, name, old, new, tmp_path):
    rulec.compile(tree, target, **({"keep": ["id", "X"]} if target == "sql" else {})).write(
        tmp_path
    )
    assert verified(tree, tmp_path).ok
    edit(tmp_path / name, old, new)
    found = Status.DIFFERS if target == "sql" else Status.FAILED
    assert verified(tree, tmp_path).results[0].status is found


def test_a_target_without_its_manifest_is_not_passed_over(tree, tmp_path):
    rulec.compile(tree, "sql").write(tmp_path / "sql")
    (tmp_path / "c-fixed").mkdir()
    with pytest.raises(rulec.RulecError, match="c-fixed: has no"):
        rulec.verify(tree, tmp_path)
