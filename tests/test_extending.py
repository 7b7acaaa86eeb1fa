"""Replacing a template, adding a target from a package, and calling the script targets by hand."""

import runpy
import subprocess

import pytest

import rulec
from tests.support import ROOT, applicants, code_blocks, need_program, verdicts, verified

FRAME, RISK = applicants(200)


@pytest.fixture(scope="module")
def tree():
    return rulec.CARTClassifier(max_depth=4).fit(FRAME, verdicts(RISK))


def overriding(folder, name, text):
    (path := folder / "own" / name).parent.mkdir(parents=True)
    path.write_text(text)
    return folder / "own"


def test_a_template_is_replaced_for_one_call(tree, tmp_path):
    own = overriding(
        tmp_path,
        "python/module.py.j2",
        '# {{ name }}, licensed\n{% include "rulec/python/module.py.j2" %}',
    )
    files = rulec.compile(tree, "python", templates=own)
    assert files["model.py"] == b"# model, licensed\n" + rulec.compile(tree, "python")["model.py"]
    files.write(tmp_path / "out")
    assert verified(tree, tmp_path / "out").ok


@pytest.mark.parametrize("target", ["c", "java", "sql", "c-fixed", "rules", "javascript"])
def test_rulecs_own_templates_run_in_the_sandbox(tree, target, tmp_path):
    own, options = (
        overriding(tmp_path, "python/module.py.j2", ""),
        {"scale": 100} if target == "c-fixed" else {},
    )
    assert dict(rulec.compile(tree, target, templates=own, **options)) == dict(
        rulec.compile(tree, target, **options)
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c/headers.h.j2", "", "did you mean 'c/header.h.j2'"),
        ("c/header.h.j2", "\n{{ nmae }}", r"header.h.j2, line 2: 'nmae' is undefined"),
        ("c/header.h.j2", "\n\n{% if %}", "header.h.j2, line 3"),
        ("c/header.h.j2", "{{ name.__class__ }}", "unsafe"),
        ("c/header.h.j2", "{{ 1 / (name | length - 5) }}", "line 1: division by zero"),
        ("c/header.h.j2", '{% include "header.h.j2" %}', "line 1: there is no template header"),
    ],
)
def test_a_faulty_template_is_refused_with_its_place(tree, name, text, message, tmp_path):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.compile(tree, "c", templates=overriding(tmp_path, name, text))


def test_the_docs_package_adds_a_target(tree, tmp_path, monkeypatch):
    (source,) = code_blocks(ROOT / "docs/extending.md", "py")
    (tmp_path / "rulec_bundle.py").write_text(source)
    (info := tmp_path / "rulec_bundle-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rulec-bundle\nVersion: 1\n")
    (declared,) = (
        each for each in code_blocks(ROOT / "docs/extending.md", "toml") if "entry-points" in each
    )
    (info / "entry_points.txt").write_text(
        declared.replace("project.entry-points.", "").replace('"', "")
    )
    monkeypatch.syspath_prepend(tmp_path)
    rulec.compile(tree, "bundle", owner="Risk").write(tmp_path / "out")
    assert (tmp_path / "out/model.py").read_text().startswith("# Owner: 'Risk'")
    assert [each.status for each in verified(tree, tmp_path / "out").results] == ["agrees"]
    with pytest.raises(rulec.RulecError, match="did you mean 'bundle'"):
        rulec.compile(tree, "bundel")

    (info / "entry_points.txt").write_text(
        "[rulec.targets]\nbundle = rulec_bundle:TARGET\nwrong = rulec_bundle:emit"
    )
    (result,) = rulec.verify(tree, tmp_path / "out").results
    assert result.status == "not run" and "runner for bundle" in result.notes[0]
    with pytest.raises(rulec.RulecError, match="must name a Target"):
        rulec.compile(tree, "wrong")


def test_the_python_module_refuses_a_row_that_does_not_fit(tree, tmp_path):
    rulec.compile(tree, "python").write(tmp_path)
    predict, row = runpy.run_path(str(tmp_path / "model.py"))["predict"], FRAME.dropna().iloc[0]
    assert predict(row) == predict(row.tolist()) == tree.predict(row)[0]
    for wrong, error in (
        ({"Age": 1}, KeyError),
        ([1, 2], ValueError),
        ({**row, "job": 3}, TypeError),
        ({**row, "age": "30"}, TypeError),
    ):
        with pytest.raises(error):
            predict(wrong)


def test_the_python_module_takes_pandas_missing_value(tree, tmp_path):
    rulec.compile(tree, "python").write(tmp_path)
    predict = runpy.run_path(str(tmp_path / "model.py"))["predict"]
    rows = [row for _, row in FRAME.convert_dtypes().iterrows()]
    assert list(map(predict, rows)) == tree.predict(FRAME).tolist()


@pytest.mark.parametrize("name", ["struct", "lambda"])
def test_a_python_module_must_have_a_name_that_can_be_imported(tree, name):
    with pytest.raises(rulec.RulecError, match="could not import"):
        rulec.compile(tree, "python", name=name)


def test_the_javascript_module_refuses_a_row_that_does_not_fit(tree, tmp_path):
    rulec.compile(tree, "javascript").write(tmp_path)
    script = """import { predict } from "./model.mjs";
    for (const row of [{ Age: 1 }, [1, 2], ["30", 1, 1, "none"], [30, null, 1, "none"]]) {
      try { console.log(predict(row)); } catch (error) { console.log(error.name); }
    }"""
    command = [need_program("node", "nodejs"), "--input-type=module", "-e", script]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()
    (expected,) = tree.predict({"age": 30, "income": None, "balance": 1, "job": "none"})
    assert said == ["TypeError", "RangeError", "TypeError", expected]
