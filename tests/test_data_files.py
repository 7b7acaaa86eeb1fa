"""Every way of saving the same rows gives the same result, or a message that names the cause."""

import gzip
import io
import re
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from rulec.formats.data import Data
from rulec.formats.sources import DataFile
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


@pytest.mark.parametrize(
    "variant", [name for name in VARIANTS if not re.search("capitals|other|xlsx|parquet", name)]
)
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


LEVELS = """rulec 1
input x: number, optional
output y: {none, low, high}
table t: one match
R1: x is missing -> none
R2: x < 100 -> low
R3: x >= 100 -> high
"""


def levels(content, tmp_path):
    """The answers of LEVELS, and what else is said."""
    (tmp_path / "levels.rules").write_text(LEVELS)
    done = run("predict", tmp_path / "levels.rules", "-", given=content)
    return " ".join(pd.read_csv(io.StringIO(done.stdout))["prediction"]), done.stderr


def sheet(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def rewritten(content, *changes):
    """A workbook as another program would have saved it."""
    with ZipFile(io.BytesIO(content)) as old, ZipFile(stream := io.BytesIO(), "w") as new:
        for name in old.namelist():
            text = old.read(name)
            for pattern, replacement in changes:
                text = re.sub(pattern, replacement, text)
            new.writestr(name, text)
    return stream.getvalue()


FORMULA = sheet([["id", "x"], [1, "=A2-1"]])
ZERO = rb"<v ?/>|<v></v>", b"<v>0</v>"
READ = {
    "three decimals beside a decimal comma": ("x;z\n7,125;0,5\n6,980;1,25\n", "low low"),
    "three decimals beside a decimal point": ("x;z\n7.125;0.5\n", "low"),
    "three decimals between commas": ("x,z\n7.125,1\n", "low"),
    "a named separator": ("sep=;\nx;Weight, kg;Height, cm\n1,5;2,5;3,5\n", "low"),
    "decimal commas alone": ("x\r\n1,5\r\n200,5\r\n7\r\n", "low high low"),
    "decimal commas and a gap": ("x\n1,5e-05\nNA\n200,5\n", "low none high"),
    "units in the headers": ("w, kg;h, m;x\n89,6;1,7;500\n", "high"),
    "a title with gaps": ("Loans,June,2026,\nid,a,b,x\n1,2,3,4\n", "low"),
    "a title and a date": (sheet([["Loans", None, "June"], ["id", "w", "x"], [1, 2, 3]]), "low"),
    "a year as title": (sheet([[2026], ["id", "w", "x"], [1, 2, 3]], ["A1:C1"]), "low"),
    "a column of bytes": (pd.DataFrame({"x": [1], "hash": [b"\xb5"]}).to_parquet(), "low"),
    "a margin": (sheet([["Title"], [None, None, "id", "x"], [None, None, 1, 500]]), "high"),
    "merged down": (sheet([["id", "x"], [1, 500], [2], [3]], ["B2:B3"]), "high high none"),
    "merged across": (sheet([["Title"], ["id", "w", "x"], [1, 5]], ["A1:C1", "B3:C3"]), "low"),
    "a calculated formula": (rewritten(FORMULA, ZERO, (b'fullCalcOnLoad="1"', b"")), "low"),
}
REFUSED = {
    "thousands points": ("id;x\n1;1.500\n2;950\n", "line 2, column 'x': '1.500'.*two ways"),
    "thousands commas": ("id;x\n1;1,500\n2;950\n", "line 2, column 'x': '1,500'.*two ways"),
    "thousands beside tabs": ("z\tx\n0,5\t1.500\n", "two ways"),
    "thousands beside both marks": ("z\tx\n3.605,83\t1.500\n-\t950\n", "two ways"),
    "thousands beside a day": ("day;x\n15.01;1.500\n", "two ways"),
    "thousands as text in a sheet": (sheet([["z", "x"], ["3,5%", "1.500"]]), "two ways"),
    "two files joined": ("id,x\n1,2\nid,x\n3,4\n", "line 3 repeats the header"),
    "an array formula": (
        rewritten(FORMULA, (ZERO[0], b"<v>7</v>"), (b"<f>", b'<f t="array" ref="B2:B3">')),
        "cell B2: the formula has no saved",
    ),
    "an open quote": ('id,x\n1,2\n"3,4\n5,6\n7,8\n', "line 3: .*quotes"),
    "a long cell": (f"id,x\n1,{'1' * 130_000}x\n", r"'1{60}\.\.\.' is not a plain number"),
    "a formula with no value": (FORMULA, "cell B2: the formula has no saved value"),
    "a formula with a stand-in": (rewritten(FORMULA, ZERO), "cell B2: the formula has no saved"),
    "an endless sheet": (
        rewritten(sheet([["x"], [1]]), (b'<row r="2"', b'<row r="99999999999"')),
        "has over 1,048,576 rows",
    ),
    "a word in a sheet": (sheet([["id", "x"], [1, "many"]]), "row 2, column 'x': 'many'"),
}


@pytest.mark.parametrize("name", READ)
def test_an_odd_file_is_read_as_it_is_meant(name, tmp_path):
    assert levels(READ[name][0], tmp_path) == (READ[name][1], "")


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_could_be_misread_is_refused(name, tmp_path):
    with pytest.raises(rulec.RulecError, match=REFUSED[name][1]):
        levels(REFUSED[name][0], tmp_path)


@pytest.mark.parametrize(
    "content",
    ['x\n1\n""\n500\n', "x\n1\n\n500\n", sheet([["id", "x"], [1, 1], [], [3, 500]])],
    ids=["empty cell", "empty line", "workbook"],
)
def test_an_empty_row_is_not_left_out_in_silence(content, tmp_path):
    answers, said = levels(content, tmp_path)
    assert answers == "low high" and re.search("left out 1 empty row, the first on .* 3", said)


def test_a_header_of_two_rows_height_is_no_row(tmp_path):
    assert levels(sheet([["id", "x"], [], [1, 500]], ["A1:A2", "B1:B2"]), tmp_path)[0] == "high"


def test_a_later_part_can_put_a_decimal_point_in_doubt(tmp_path, monkeypatch):
    monkeypatch.setattr("rulec.formats.data._PART_CELLS", 4)
    with pytest.raises(rulec.RulecError, match=r"line 2, column 'x'.*two ways"):
        levels("x\tz\n1.500\t1\n" + "7\t1\n" * 5 + "7\t2,5\n", tmp_path)


def test_parquet_keeps_the_types_that_it_declares(tmp_path):
    frame = FRAME.assign(zip=pd.Categorical((FRAME["age"] % 3 * 10).astype(str)))
    rows = frame.assign(status=ROWS["status"], job=frame["job"].str.encode("utf-8"))
    rows.to_parquet(path := tmp_path / "rows.parquet")
    features, _ = Data(DataFile(path)).for_training(label="status")
    for name in ("job", "zip"):
        assert features[name].dropna().tolist() == frame[name].dropna().tolist()


def test_a_stray_word_among_the_outcomes_is_reported(tmp_path):
    model = rulec.load(
        rulec.CARTRegressor().fit(pd.DataFrame({"x": [1, 2]}), pd.Series([1, 2], name="y"))
    )
    (path := tmp_path / "rows.csv").write_text("x,y\n1,1\n2,unknown\n")
    with pytest.raises(rulec.RulecError, match="line 3, column 'y'"):
        Data(DataFile(path)).with_labels(model.ir, None)


def test_training_names_categories_that_differ_only_by_case(tmp_path):
    (path := tmp_path / "rows.csv").write_text("region,y\nEU,a\neu,b\n")
    with pytest.warns(UserWarning, match="'region' has both 'EU' and 'eu'"):
        Data(DataFile(path)).for_training(label="y")


def test_a_column_of_many_distinct_cells_is_read_whole(tmp_path):
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": draw.integers(9000, size=20_000) / 8, "y": draw.integers(9000, size=20_000)}
    )
    frame.assign(y="id" + frame["y"].astype(str)).to_csv(tmp_path / "rows.csv", index=False)
    read, _ = Data(DataFile(tmp_path / "rows.csv")).as_it_looks()
    assert read["x"].tolist() == frame["x"].tolist()
    assert read["y"].tolist() == [f"id{each}" for each in frame["y"]]


def test_a_rule_table_in_a_workbook_is_told_how_to_be_saved(tmp_path):
    (tmp_path / "policy.xlsx").write_bytes(FORMULA)
    with pytest.raises(rulec.RulecError, match="save a rule table as CSV"):
        rulec.load(tmp_path / "policy.xlsx")
