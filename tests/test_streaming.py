"""`rulec predict` reads a file in parts, and answers as it would for the whole."""

import os
import subprocess
import sys
from contextlib import nullcontext

import catboost
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from rulec.formats import data
from tests.cases import FRAME, NUMBERS, RISK
from tests.support import applicants, verdicts


def predicted(*arguments):
    done = CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


@pytest.mark.parametrize("cells", [5, 35, 400])
def test_parts_give_what_the_whole_gives(cells, tmp_path, monkeypatch):
    tree = rulec.CARTClassifier(max_depth=4, unseen="error").fit(FRAME, verdicts(RISK))
    rulec.load(tree).save(tmp_path / "model.json")
    rows = FRAME.assign(id=range(len(FRAME)))
    rows.loc[[150, 220], "job"] = "pilot"
    rows.loc[299, "income"] = 1.234  # Alone, 1,234 could be a thousand and more.
    lines = rows.to_csv(sep=";", decimal=",", index=False).splitlines()
    text = "\r\n".join(["Applicants", *lines[:200], ";;;;", "", *lines[200:], ";;;;"])
    (tmp_path / "rows.csv").write_text(text, encoding="utf-8-sig", newline="")
    arguments = tmp_path / "model.json", tmp_path / "rows.csv", "--keep", "id"
    whole = predicted(*arguments)
    assert (whole[0], whole[1].count("\n")) == (1, 301)
    assert "2 empty rows" in whole[2] and "without a prediction: 2" in whole[2]
    monkeypatch.setattr(data, "_PART_CELLS", cells)
    assert predicted(*arguments) == whole


@pytest.mark.parametrize(
    ("early", "late", "is_clear"),
    [("1,5", "1,234", True), ("1.5", "2,5", False), ("7", "1,234", False)],
)
def test_a_columns_decimal_mark_is_carried_from_part_to_part(
    early, late, is_clear, tmp_path, monkeypatch
):
    rulec.load(rulec.CARTClassifier().fit(pd.DataFrame({"a": [1, 2]}), [0, 1])).save(
        tmp_path / "m.json"
    )
    cells = ["3"] * 15 + [early] + ["3"] * 40 + [late]
    (tmp_path / "rows.csv").write_text("id;a\n" + "".join(f"sep=;{each}\n" for each in cells))
    for size in (10**6, 20):
        monkeypatch.setattr(data, "_PART_CELLS", size)
        with (
            nullcontext()
            if is_clear
            else pytest.raises(rulec.RulecError, match="not a plain number")
        ):
            assert predicted(tmp_path / "m.json", tmp_path / "rows.csv")[1].count("\n") == 1 + len(
                cells
            )


def test_catboost_learns_a_category_that_first_comes_in_a_later_part(tmp_path, monkeypatch):
    rows = FRAME.fillna({"job": "unknown"}).sort_values("job")
    fitted = catboost.CatBoostRegressor(
        20, cat_features=["job"], one_hot_max_size=9, verbose=0, allow_writing_files=False
    ).fit(rows, RISK[rows.index])
    fitted.save_model(tmp_path / "model.json", format="json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.setattr(data, "_PART_CELLS", 160)
    _, text, _ = predicted(tmp_path / "model.json", tmp_path / "rows.csv")
    assert list(map(float, text.split()[1:])) == fitted.predict(rows).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="reads a child's peak memory, and needs a pty")
def test_memory_does_not_grow_with_the_file_and_a_terminal_gets_a_bar(tmp_path):
    rulec.load(rulec.CARTClassifier(max_depth=3).fit(NUMBERS, verdicts(RISK))).save(
        tmp_path / "m.json"
    )
    header, body = applicants(100_000)[0].to_csv(index=False).split("\n", 1)

    def run(copies):
        (tmp_path / "rows.csv").write_text(f"{header}\n{body * copies}")
        screen, terminal = os.openpty()
        command = [sys.executable, "-m", "rulec", "predict", "m.json", "rows.csv"]
        settings = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}}
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, **settings)
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as stream, pytest.raises(OSError):
            while True:
                shown += stream.read(4096)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert (child.returncode, b"Scoring" in shown) == (0, True)
        return usage.ru_maxrss * 1024

    assert run(7) < run(3) + 40e6
