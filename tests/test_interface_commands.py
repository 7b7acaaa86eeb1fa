"""`rulec compile` and `rulec build` keep the interface of the files that they replace."""

import pytest
from typer.testing import CliRunner

from rulec import RulecError
from rulec.cli import app

POLICY = """rulec 1
{inputs}
output status: {{hot, ok}}
table t: first match
R1: {condition} -> hot
R2: otherwise -> ok
"""
TEMP, DAMP = "input temp: number", "input damp: number"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        done = CliRunner().invoke(app, line.split())
        if isinstance(done.exception, RulecError):
            assert status == 2, done.exception
            return str(done.exception)
        assert done.exit_code == status, done.output
        return done.output

    return run


def write_policy(folder, inputs, condition):
    (folder / "oven.rules").write_text(POLICY.format(inputs="\n".join(inputs), condition=condition))


def test_compile_lists_every_change_and_check_passes_after_it(tmp_path, run):
    compile = "compile oven.rules -t c -t python -o out"
    write_policy(tmp_path, [TEMP], "temp > 30")
    run(compile)
    write_policy(tmp_path, [DAMP, TEMP], "temp > 30 and damp > 5")
    assert run(compile, 2).count("The input damp is new, at position 1") == 2
    assert "damp" not in (tmp_path / "out/python/oven.py").read_text()
    assert "The input damp is new" in run(f"{compile} --check", 1)
    assert "Accepted: The input damp is new" in run(f"{compile} --accept-interface")
    run(f"{compile} --check")
    assert "keep their earlier order: temp, damp" in run(compile)


def test_a_recipe_can_name_the_build_to_match(tmp_path, run):
    write_policy(tmp_path, [TEMP], "temp > 30")
    run("compile oven.rules -t python -o released")
    recipe = 'name = "oven"\nmodel = "oven.rules"\ninterface_from = "released"\n[targets.python]\n'
    (tmp_path / "rulec.toml").write_text(recipe)
    write_policy(tmp_path, [DAMP, TEMP], "temp > 30 and damp > 5")
    assert "The input damp is new" in run("build", 2)
    assert not (tmp_path / "build").exists()
    run("build --accept-interface")
    assert "FEATURES = ('temp', 'damp')" in (tmp_path / "build/python/oven.py").read_text()
