"""A file of each format version. Never rewrite one: every later release must open it as it is."""

import numpy as np
import pandas as pd
import pytest

import rulec
from tests.support import ROOT, command

SAVED = ROOT / "tests" / "saved"
ROWS = pd.read_csv(SAVED / "rows.csv")


def test_model_version_1():
    """The answers are those of the estimator that it was saved from."""
    model = rulec.load(SAVED / "model-1.json")
    labels, chances = np.loadtxt(SAVED / "model-1.answers", dtype=str).T
    assert model.predict(ROWS).tolist() == labels.tolist()
    assert model.predict_proba(ROWS)[:, 0].tolist() == list(map(float, chances))
    root = next(model.ir.trees).nodes[0]
    assert (model.ir.training.algorithm, root.stats.rows, len(root.stats.candidates)) == (
        "cart",
        300,
        4,
    )
    assert (model.ir.outputs[0].cutoff, model.ir.outputs[0].decreasing) == (0.4, ("age",))


@pytest.mark.parametrize("name", ["table-1.rules", "table-1.csv"])
def test_table_version_1(name):
    model, age, job = rulec.load(SAVED / name), ROWS["age"], ROWS["job"]
    risky = job.isin(["none", "part-time"]) & ~(ROWS["balance"] / ROWS["income"] > 0.05)
    expected = np.select(
        [age < 21, risky, (job == "retired") & age.between(30, 49)], [1, 0.75, 0.5], 0.125
    )
    assert model.predict_proba(ROWS)[:, 0].tolist() == expected.tolist()
    assert b"K1: age < adult -> bad  # by law" in rulec.compile(model, "rules", name="t")["t.rules"]


def test_recipe_version_1(tmp_path):
    done = command("build", SAVED / "recipe-1.toml", "-o", tmp_path, "--strict")
    assert done.returncode == 0, done.stderr
    assert "'J' -- Type of work" in (tmp_path / "sql-sqlite/saved.sql").read_text()


def test_model_version_2_with_the_bands_of_its_score():
    model = rulec.load(SAVED / "model-2-bands.json")
    assert sum(model.ir.training.bands.rows) == 301
    assert rulec.report(model, ROWS).drift.baseline == "training"


@pytest.mark.parametrize("name", ["model-2-dtypes.json", "table-2.rules", "table-2.csv"])
def test_version_2_with_column_types(name):
    """The answers are those of the pipeline that it was saved from."""
    model = rulec.load(SAVED / name)
    rows = ROWS.astype({"income": "float32", "balance": "float32", "age": "int16"})
    assert model.predict(rows).tolist() == np.loadtxt(SAVED / "model-2-dtypes.answers").tolist()
    with pytest.raises(rulec.RulecError, match="was loaded for float32"):
        model.predict(ROWS)
    with pytest.raises(rulec.RulecError, match="was loaded for int16"):
        model.predict(rows.astype({"age": "int8"}))
