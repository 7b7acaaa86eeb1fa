"""Every golden case in every target: its text, and its answers when it is run."""

import numpy as np
import pytest

import rulec
from rulec.artifact import Manifest
from rulec.errors import MissingToolError
from rulec.evaluate.rows import encode
from rulec.formats.inventory import MANIFEST_SUFFIX
from rulec.runners import Run, find_runner
from tests.cases import CASES
from tests.golden import GOLDEN, REFUSALS, TARGETS, compiled, folder_of, read_lines, read_rows
from tests.support import lacking

MATRIX = [(case, target) for case in CASES for target in TARGETS if (case, target) not in REFUSALS]


def assert_answers(model, got, expected, fixed=None):
    """Exact, but for the stated bound on probabilities, and one unit on fixed-point numbers."""
    assert got.valid.tolist() == [each["prediction"] is not None for each in expected]
    units = [0, 0, 0]
    if fixed:
        units = [1 / fixed.value_scale, 1 / fixed.probability_scale, 1 / fixed.score_scale]
    expected = [each for each in expected if each["prediction"] is not None]
    predictions = np.column_stack(model.outcomes(got))[got.valid]
    wanted = np.reshape([each["prediction"] for each in expected], predictions.shape)
    if model.classes:
        assert predictions.tolist() == wanted.tolist()
    else:
        np.testing.assert_allclose(predictions, wanted, rtol=0, atol=units[0])
    after_exp = 1e-6 if model.ir.precision == "float32" else 1e-14
    for kind, slack in (("probabilities", units[1] + after_exp), ("scores", units[2])):
        if kind in expected[0]:
            wanted = [each[kind] for each in expected]
            np.testing.assert_allclose(getattr(got, kind)[got.valid], wanted, rtol=0, atol=slack)
    for echo in got.echoes.values():
        np.testing.assert_array_equal(echo, got.predictions)


def test_every_folder_is_a_case():
    assert {path.name for path in GOLDEN.iterdir() if path.is_dir()} == set(CASES)


@pytest.mark.parametrize("case", CASES)
def test_evaluator(case):
    model = rulec.load(GOLDEN / case / "model.json")
    got = model.evaluator.answers(encode(read_rows(case), model.ir.features))
    assert_answers(model, got, read_lines(GOLDEN / case / "answers.jsonl"))


@pytest.mark.parametrize("case", CASES)
def test_model_file_is_saved_as_it_was_read(case, tmp_path):
    rulec.load(path := GOLDEN / case / "model.json").save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(("case", "target"), MATRIX)
def test_text(case, target):
    stale = compiled(case, target).stale(folder_of(case, target))
    assert not stale, "run `python -m tests.golden`, and read the diff"


@pytest.mark.parametrize(("case", "target"), MATRIX)
def test_answers(case, target, tmp_path, servers):
    model, folder = rulec.load(GOLDEN / case / "model.json"), folder_of(case, target)
    manifest = Manifest.read(next(folder.glob(f"*{MANIFEST_SUFFIX}")))
    frame, expected = read_rows(case), read_lines(GOLDEN / case / "answers.jsonl")
    if fixed := manifest.fixed_point:
        rows = encode(frame, model.ir.features)
        snapped = fixed.grid.snap(rows, model.ir.features)
        on_grid = np.flatnonzero(np.isclose(rows, snapped, 0, 0, equal_nan=True).all(axis=1))
        frame, expected = frame.iloc[on_grid], [expected[row] for row in on_grid]
    try:
        got = find_runner(manifest.target)(Run(manifest, folder, frame, tmp_path, servers))
    except MissingToolError as error:
        lacking(str(error))
    assert_answers(model, got, expected, fixed)


@pytest.mark.parametrize(("case", "target"), REFUSALS)
def test_refusal_names_its_cause(case, target):
    with pytest.raises(rulec.RulecError, match=REFUSALS[case, target]):
        compiled(case, target)
