"""LightGBM writes a space in a column's name as an underscore. Users keep their own names."""

import json
import runpy
import sqlite3
import subprocess

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from tests.faults import FRAME, RISK, lgbm
from tests.support import assert_agrees, need_program

TYPES = FRAME["job"].map({"none": "WD ", "fixed": "WD", "retired": " New", "part-time": "Con LD"})
ROWS = pd.get_dummies(
    pd.DataFrame({"Lot  Area": FRAME["balance"], "Sale Type": TYPES}), dtype=float
)
UNDERSCORED = ROWS.rename(columns=lambda name: name.replace(" ", "_"))
FITTED = lgbm(n_estimators=9, num_leaves=9).fit(ROWS, RISK + ROWS.iloc[:, 1:] @ [3, 5, 7, 9])
EXPECTED = FITTED.predict(ROWS).tolist()


@pytest.mark.parametrize("rows", [ROWS, UNDERSCORED], ids=["own", "underscored"])
def test_python_and_javascript_take_either_spelling(rows, tmp_path):
    assert rulec.load(FITTED).predict(rows.iloc[:, ::-1]).tolist() == EXPECTED
    for target in ("python", "javascript"):
        rulec.compile(FITTED, target).write(tmp_path)
    predict, records = runpy.run_path(tmp_path / "model.py")["predict"], rows.to_dict("records")
    assert list(map(predict, records)) == EXPECTED
    with pytest.raises(KeyError, match="Lot__Area"):
        predict(rows.iloc[0, 1:])
    script = f"""import {{ predict }} from "./model.mjs";
    console.log(JSON.stringify({json.dumps(records)}.map(predict)));"""
    (tmp_path / "run.mjs").write_text(script)
    output = subprocess.check_output([need_program("node", "nodejs"), "run.mjs"], cwd=tmp_path)
    assert json.loads(output) == EXPECTED


def scored(query, rows):
    with sqlite3.connect(":memory:") as database:
        rows.to_sql("data", database)
        return pd.read_sql(query, database)["prediction"].tolist()


def test_sql_reads_the_columns_as_the_data_names_them(tmp_path):
    for model, data in ((FITTED, ROWS), (rulec.load(FITTED, data=ROWS), None)):
        files = rulec.compile(model, "sql", data=data)
        assert scored(files["model.sql"].decode(), ROWS) == EXPECTED
    files.write(tmp_path)
    assert rulec.verify(FITTED, tmp_path).ok
    assert scored(rulec.compile(FITTED, "sql")["model.sql"].decode(), UNDERSCORED) == EXPECTED
    files = rulec.compile(FITTED, "sql", data=ROWS, columns={"Lot__Area": "area"})
    assert (
        scored(files["model.sql"].decode(), ROWS.rename(columns={"Lot  Area": "area"})) == EXPECTED
    )


def test_onnx_names_its_inputs_as_the_data_does(tmp_path):
    rows = pd.DataFrame({"Lot Area": FRAME["balance"], "Sale Type": TYPES.fillna("WD")})
    fitted = lgbm().fit(typed := rows.astype({"Sale Type": "category"}), RISK)
    assert_agrees(rulec.load(fitted, data=rows), "onnx", tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    feed = {name: column.to_numpy().reshape(-1, 1) for name, column in rows.items()}
    np.testing.assert_array_equal(session.run(["prediction"], feed)[0], fitted.predict(typed))


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_commands_take_the_users_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ROWS.drop(columns="Sale Type_WD")  # A header is read without its padding.
    fitted = lgbm(num_leaves=9).fit(rows, EXPECTED)
    fitted.booster_.save_model(tmp_path / "m.txt")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    done, expected = command("predict", "m.txt", "rows.csv"), fitted.predict(rows)
    assert list(map(float, done.stdout.split()[1:])) == expected.tolist(), done.stderr
    command("compile", "m.txt", "-t", "sql", "-o", "out", "--data", "rows.csv")
    assert scored((tmp_path / "out/sql/m.sql").read_text(), rows) == expected.tolist()
