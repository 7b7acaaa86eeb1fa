"""`verify` runs every path of the files that it ships, and names those that it cannot."""

import re

import pytest
from lightgbm import LGBMClassifier

import rulec
from rulec.runners import c
from rulec.verification.report import Status
from tests.cases import FRAME, NUMBERS, RISK
from tests.support import command, lacking, need_program, verdicts, verified


@pytest.fixture(scope="module")
def booster():
    model = LGBMClassifier(n_estimators=40, num_leaves=12, min_child_samples=3, verbose=-1)
    return rulec.load(model.fit(NUMBERS, verdicts(RISK)))


@pytest.fixture(scope="module")
def tree():
    return rulec.load(rulec.CARTClassifier(max_depth=4).fit(FRAME, verdicts(RISK)))


def after_edit(model, path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text("utf-8"), count=1)
    assert count == 1
    path.write_text(text, "utf-8")
    return verified(model, path.parent).results[0]


@pytest.mark.parametrize(
    ("condition", "entry"),
    [
        ("defined(__AVX2__)", "built with AVX2"),
        ("!defined(__GNUC__)", "built as plain C"),
        ("defined(__GNUC__) && !defined(__AVX2__)", "predict_batch:"),
    ],
)
def test_each_build_of_c_is_run(booster, condition, entry, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", need_program("gcc", "gcc"))
    if "AVX2" in entry and not c.has_avx2():
        pytest.skip("this processor lacks AVX2")
    rulec.compile(booster, "c").write(tmp_path)
    fault = rf"\g<0>\n#if {condition}\n        s[0] += 1;\n#endif"
    result = after_edit(booster, tmp_path / "model.c", r"model_sum_many\(x, count, s\);", fault)
    assert result.status is Status.DIFFERS
    assert entry in str(result.first_mismatch)


def test_a_flipped_comparison_in_the_vector_code_differs(booster, tmp_path):
    if not c.has_avx2():
        pytest.skip("this processor lacks AVX2")
    rulec.compile(booster, "c").write(tmp_path)
    result = after_edit(booster, tmp_path / "model.c", r"slot\[v\] > limit", "slot[v] >= limit")
    assert result.status is Status.DIFFERS


def test_avx2_is_named_where_the_processor_lacks_it(booster, tmp_path, monkeypatch):
    monkeypatch.setattr(c, "has_avx2", lambda: False)
    rulec.compile(booster, "c").write(tmp_path)
    report = verified(booster, tmp_path)
    assert report.ok
    assert "Not run: the code for AVX2" in str(report)


@pytest.mark.parametrize(
    ("helper", "pattern", "replacement"),
    [
        ("saturate", r"(model_saturate\(int\d+_t q\)\n\{)", r"\1 return 0;"),
        ("saturate", r"\(q > 32767\) \? 32767", "(q > 32767) ? 32766"),
        ("set", r"(MODEL_REAL value\)\n\{)", r"\1 return 1;"),
        ("set", r"\* \(MODEL_REAL\)100\.0", "* (MODEL_REAL)10.0"),
        ("set", r"whole \+ \(int32_t\)twice", "whole"),
        ("outside", r"(model_outside\(.*\)\n\{)", r"\1 return -1;"),
        ("outside", r">= 6901", ">= 6902"),
    ],
)
def test_the_headers_helpers_are_run(tree, helper, pattern, replacement, tmp_path):
    rulec.compile(tree, "c-fixed", scale=100, input_type="int16").write(tmp_path)
    result = after_edit(tree, tmp_path / "model.h", pattern, replacement)
    assert result.status is Status.DIFFERS
    assert any(f"model_{helper} gives" in note for note in result.notes)


def test_the_rule_constants_are_checked(tree, tmp_path):
    rulec.compile(tree, "c-fixed", scale=100).write(tmp_path)
    result = after_edit(tree, tmp_path / "model.h", r"(MODEL_RULE_R2) \d+", r"\1 0")
    assert result.status is Status.FAILED
    assert "MODEL_RULE_R2 should be" in result.notes[0]


def test_the_code_for_avr_is_named_as_not_run(booster, tmp_path):
    rulec.compile(booster, "c-fixed", scale=100).write(tmp_path)
    assert "Not run: the macros that read the tables on AVR" in str(verified(booster, tmp_path))


def test_a_java_field_that_does_not_start_out_missing_differs(tree, tmp_path):
    rulec.compile(tree, "java").write(tmp_path)
    result = after_edit(tree, tmp_path / "Model.java", r"String job;", 'String job = "none";')
    assert result.status is Status.DIFFERS


def test_java_is_verified_in_a_folder_with_accents_under_an_ascii_locale(tree, tmp_path):
    tree.save(tmp_path / "model.json")
    rulec.compile(tree, "java").write(tmp_path / "modèle")
    done = command("verify", "model.json", "modèle", cwd=tmp_path, LC_ALL="C")
    if "not run" in done.stdout:
        lacking(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
