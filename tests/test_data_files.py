"""Every way of saving the same rows gives the same result, or a message that names the cause."""

import gzip
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from tests.support import applicants, verdicts

FRAME, RISK = applicants(120)
FRAME["income"] = FRAME["income"] / 3  # All 17 digits then matter.
FRAME["job"] = FRAME["job"].replace({"fixed": "固定", "freelance": "007", "retired": "NA"})
ROWS = FRAME.assign(status=verdicts(RISK))
CLEAN = ROWS.to_csv(index=False)


def run(*arguments, given=None):
    return CliRunner().invoke(app, list(map(str, arguments)), given, catch_exceptions=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    tree = rulec.CARTClassifier().fit(FRAME, ROWS["status"])
    rulec.load(tree).save(path := tmp_path_factory.mktemp("data") / "model.json")
    return path, tree.predict(FRAME).tolist()


def workbook(*sheets, title=False):
    book = openpyxl.Workbook()
    for name in sheets:
        sheet = book.create_sheet(name)
        for row in [["Applicants"], []] * title + [list(ROWS), *ROWS.to_numpy(object).tolist()]:
            sheet.append([None if cell != cell else 7 if cell == "007" else cell for cell in row])
        for (cell,) in sheet.iter_rows(min_col=4, max_col=4):
            cell.number_format = "000"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def padded(text):
    return "\n".join(" " + " , ".join(line.split(",")) + " " for line in text.splitlines())


VARIANTS = {
    "clean": lambda: CLEAN.encode(),
    "tabs": lambda: ROWS.to_csv(index=False, sep="\t").encode(),
    "excel in europe": lambda: ROWS.to_csv(
        index=False, sep=";", decimal=",", lineterminator="\r\n"
    ).encode("utf-8-sig"),
    "swedish": lambda: re.sub(
        r"-(?=\d)", "\N{MINUS SIGN}", ROWS.to_csv(index=False, sep=";", decimal=",")
    ).encode(),
    "old mac": lambda: CLEAN.replace("\n", "\r").encode(),
    "title and empty rows": lambda: (
        "Applicants,,,,\n,,,,\n" + CLEAN.replace("\n", "\n,,,,\n", 3)
    ).encode(),
    "padded": lambda: padded(CLEAN).encode(),
    "spaced quotes": lambda: ROWS.to_csv(index=False, quoting=1).replace('","', '", "').encode(),
    "capitals": lambda: CLEAN.upper().encode(),
    "other columns": lambda: ROWS.iloc[:, ::-1].assign(note="a, b\nc").to_csv().encode(),
    "gzip": lambda: gzip.compress(CLEAN.encode()),
    "xlsx": lambda: workbook("2026", title=True),
    "parquet": lambda: ROWS.set_axis(ROWS.index * 2 + ROWS.index % 3).to_parquet(),
    "gzipped parquet": lambda: gzip.compress(ROWS.to_parquet()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_estimators_predictions(variant, model, tmp_path):
    (tmp_path / "rows").write_bytes(content := VARIANTS[variant]())
    for done in (
        run("predict", model[0], tmp_path / "rows"),
        run("predict", model[0], "-", given=content),
    ):
        assert pd.read_csv(io.StringIO(done.stdout))["prediction"].tolist() == model[1]
        assert ("left out 3 empty rows" in done.stderr) == ("empty" in variant)


@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"capitals", "other columns", "xlsx"}))
def test_a_variant_trains_the_same_model(variant, tmp_path):
    for name in ("clean", variant):
        (tmp_path / name).write_bytes(VARIANTS[name]())
        run(
            "train",
            tmp_path / name,
            "--label",
            "status",
            "--max-rules",
            9,
            "-o",
            tmp_path / f"{name}.json",
        )
    assert (tmp_path / "clean.json").read_text("utf-8") == (tmp_path / f"{variant}.json").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_must_be_named(encoding, model, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(CLEAN.encode(encoding))
    done = run("predict", model[0], path, "--encoding", encoding)
    assert pd.read_csv(io.StringIO(done.stdout))["prediction"].tolist() == model[1]
    line = 1 if encoding == "utf-16" else 2 + int(np.argmax(FRAME["job"] == "固定"))
    with pytest.raises(rulec.RulecError, match=rf"rows.csv: line {line}, column \d+: .*--encoding"):
        run("predict", model[0], path)


def test_one_of_several_sheets_must_be_named(model, tmp_path):
    (path := tmp_path / "book.xlsx").write_bytes(workbook("May", "June"))
    assert run("predict", model[0], f"{path}#June").stdout.count("\n") == 1 + len(ROWS)
    with pytest.raises(rulec.RulecError, match="has the sheets May, June; name one"):
        run("predict", model[0], path)
    with pytest.raises(rulec.RulecError, match="did you mean 'June'"):
        run("predict", model[0], f"{path}#Jun")


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("gzip", "gzip file that is cut short"),
        ("xlsx", "as an .xlsx workbook"),
        ("parquet", "as a Parquet file"),
    ],
)
def test_a_file_that_is_cut_short_is_refused(variant, message, model, tmp_path):
    (tmp_path / "rows").write_bytes(VARIANTS[variant]()[:-40])
    with pytest.raises(rulec.RulecError, match=message):
        run("predict", model[0], tmp_path / "rows")


def test_verify_reports_a_cell_that_deployed_code_would_not_match(model, tmp_path):
    rulec.compile(model[0], "sql").write(tmp_path)
    (path := tmp_path / "rows.csv").write_text(CLEAN, "utf-8")
    assert run("verify", model[0], tmp_path, "--data", path).exit_code == 0
    path.write_text(CLEAN.replace(",none,", ",None ,", 2), "utf-8")
    done = run("verify", model[0], tmp_path, "--data", path)
    assert done.exit_code == 1
    assert "column 'job' (and in 1 more row): 'None ' is read as 'none'" in done.stdout


def test_an_exact_match_wins_over_padding_and_case(tmp_path):
    words = ["a", " a", "a ", "A"]
    rulec.load(rulec.ID3Classifier().fit(pd.DataFrame({"w": words}), range(4))).save(
        tmp_path / "m.json"
    )
    done = run(
        "predict", tmp_path / "m.json", "-", given="n,w\n" + "".join(f"1,{w}\n" for w in words)
    )
    assert pd.read_csv(io.StringIO(done.stdout))["prediction"].tolist() == [0, 1, 2, 3]
