"""What generated code promises besides its answers."""

import sys

import numpy as np
import onnxruntime
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.runners.c import find_compiler
from tests.cases import CASES, FRAME, NUMBERS, RISK
from tests.golden import GOLDEN, folder_of
from tests.support import STRICT, TARGETS, assert_agrees, build, need_program, verdicts, verified

TREE = rulec.CARTClassifier(max_depth=3).fit(FRAME, verdicts(RISK))


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("clang", "-std=c99"), ("g++", "-xc++")])
def test_c_is_clean_and_models_share_a_program(compiler, tmp_path):
    need_program(compiler[0], compiler[0])
    deep = RandomForestRegressor(2, max_leaf_nodes=300, random_state=0).fit(
        *[np.random.default_rng(0).random((900, 2))] * 2
    )
    models = {case: GOLDEN / case / "model.json" for case in CASES}
    models |= {"deep": deep, "large": rulec.CARTRegressor().fit(FRAME, RISK)}
    lines = []
    for name, model in models.items():
        rulec.compile(model, "c", name=name).write(tmp_path)
        lines.append(f'#include "{name}.c"')
    (tmp_path / "all.c").write_text("\n".join([*lines, ""]))
    done = build(tmp_path, *STRICT, "-O2", "-c", "all.c", compiler=compiler)
    assert done.returncode == 0, done.stderr[:3000]


def test_c_refuses_fast_math(tmp_path):
    done = build(tmp_path, "-ffast-math", "-c", folder_of("multiway", "c") / "model.c")
    assert "without fast-math" in done.stderr


@pytest.mark.parametrize("case", ["lightgbm_linear_leaves", "derived_input", "lightgbm_softmax"])
@pytest.mark.parametrize(
    "flags",
    ["-march=native -ffp-contract=fast", "-fsanitize=address,undefined -fno-sanitize-recover"],
)
def test_c_is_exact_with_fused_multiply_add_and_sound_under_sanitizers(case, flags, monkeypatch):
    monkeypatch.setenv("CC", f"{need_program('gcc', 'gcc')} {flags}")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    report = verified(GOLDEN / case / "model.json", folder_of(case, "c"))
    assert report.ok, str(report)


def test_the_ziglang_wheel_is_enough_for_c(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    assert find_compiler()[0] == sys.executable
    assert_agrees(TREE, "c", tmp_path)


def test_java_is_clean_for_release_8(tmp_path):
    javac = need_program("javac", "default-jdk-headless")
    for case in CASES:
        rulec.compile(GOLDEN / case / "model.json", "java", name=case, package="a.b").write(
            tmp_path
        )
    done = build(
        tmp_path,
        "--release",
        "8",
        "-encoding",
        "ascii",
        "-Xlint:all,-options",
        "-Werror",
        *tmp_path.glob("*.java"),
        compiler=[javac],
    )
    assert done.returncode == 0, done.stderr


def test_onnx_sums_do_not_depend_on_threads():
    forest = RandomForestRegressor(200, max_depth=3, random_state=0).fit(NUMBERS, RISK)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 4
    session = onnxruntime.InferenceSession(rulec.compile(forest, "onnx")["model.onnx"], options)
    for rows in (NUMBERS[:1], NUMBERS[:40], NUMBERS):
        prediction, *_ = session.run(None, {"input": rows.to_numpy()})
        np.testing.assert_array_equal(prediction, forest.predict(rows))


@pytest.fixture(scope="module")
def deep_tree():
    tree = DecisionTreeClassifier().fit(np.arange(5001.0)[:, None], np.arange(5001) % 2)
    assert tree.get_depth() == 5000
    return rulec.load(tree)


@pytest.mark.parametrize("system", [False, True])
def test_a_deep_tree_overflows_nothing(deep_tree, system, tmp_path):
    for number, target in enumerate(TARGETS):
        if (target in ("java", "sql:postgres", "sql:mysql")) == system:
            rulec.compile(deep_tree, target).write(tmp_path / str(number))
    report = verified(deep_tree, tmp_path)
    assert report.ok, str(report)
    assert {each.branches_covered for each in report.results} == {10_000}


@pytest.mark.parametrize("target", TARGETS)
def test_the_fingerprint_is_in_every_file_but_the_rule_table(target):
    fingerprint = rulec.load(TREE).fingerprint.encode()
    assert all(
        (fingerprint in text) == (target != "rules")
        for text in rulec.compile(TREE, target).values()
    )


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("jav", {}, "did you mean 'java'"),
        ("sql:postgress", {}, "did you mean 'postgres'"),
        ("sql", {"tabel": "t"}, "did you mean 'table'"),
        ("sql", {"keep": ["prediction"]}, "two result columns named"),
        ("c", {"name": "../loan"}, "must start with a letter"),
        ("c", {"name": "math"}, "would hide"),
        ("java", {"package": "a;b"}, "not a Java package"),
        ("c-fixed", {"scale": 0}, "greater than 0"),
        ("c-fixed", {"scale": [1, 2]}, "2 values for 4 features"),
        ("c-fixed", {"scale": {"agee": 1}}, "did you mean 'age'"),
    ],
)
def test_a_bad_option_is_named(target, options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.compile(TREE, target, **options)
