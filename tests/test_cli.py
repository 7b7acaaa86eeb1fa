"""The commands, run as a user runs them."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import roc_auc_score
from sklearn.utils.fixes import parse_version

import rulec
from tests.cases import FRAME, RISK
from tests.support import ROOT, applicants, command, verdicts


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    FRAME.assign(status=verdicts(RISK)).to_csv(folder / "data.csv", index=False)
    done = command("train", "data.csv", "--label", "status", "-o", "loan.json", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "rows held out: accuracy" in done.stdout
    assert "taken to be bad, by its name" in done.stdout
    rulec.compile(folder / "loan.json", "rules", name="own").write(folder / "rules")
    return folder


def test_compile_check_and_verify(project, tmp_path):
    compile = [
        "compile",
        project / "loan.json",
        "-t",
        "c-fixed",
        "-t",
        "sql:sqlite",
        "-o",
        tmp_path,
    ]
    compile += ["--table", "people", "--scale", "100", "--scale", "age=1"]
    assert command(*compile, "--check").returncode == 1
    assert not list(tmp_path.iterdir())
    assert command(*compile, PYTHONHASHSEED="1").returncode == 0
    assert command(*compile, "--check", PYTHONHASHSEED="2").returncode == 0
    verify = ["verify", project / "loan.json", tmp_path, "--data", project / "data.csv"]
    assert command(*verify).returncode == 0

    query = tmp_path / "sql-sqlite" / "loan.sql"
    query.write_text(
        query.read_text().replace("THEN 'bad'", "THEN 'good'").replace("ELSE 'bad'", "ELSE 'good'")
    )
    done = command(*verify)
    assert done.returncode == 1
    assert "data line" in done.stdout
    assert "expected bad, got good" in done.stdout
    assert command(*compile, "--check").returncode == 1


def test_predict(project):
    done = command("predict", "loan.json", "data.csv", "--keep", "status", cwd=project)
    result = pd.read_csv(io.StringIO(done.stdout), converters={"probability_bad": float})
    model = rulec.load(project / "loan.json")
    assert list(result) == [
        "status",
        "prediction",
        "probability_bad",
        "probability_good",
        "rule_id",
    ]
    assert result["prediction"].tolist() == model.predict(FRAME).tolist()
    assert result["probability_bad"].tolist() == model.predict_proba(FRAME)[:, 0].tolist()


def test_predict_leaves_no_answer_empty_and_formulas_inert(tmp_path):
    tree = rulec.CARTClassifier(unseen="error").fit(pd.DataFrame({"c": ["a", "b"]}), ["=1+1", "-2"])
    rulec.load(tree).save(tmp_path / "m.json")
    (tmp_path / "d.csv").write_text("c\na\nnew\nb\n")
    done = command("predict", "m.json", "d.csv", cwd=tmp_path)
    assert [line.split(",")[0] for line in done.stdout.splitlines()[1:]] == ["'=1+1", "", "-2"]
    assert done.returncode == 1
    assert "line 3, column 'c'" in done.stderr


def test_the_loan_example_needs_no_system_package(tmp_path):
    bare = {"cwd": tmp_path, "PATH": "", "JAVA_HOME": "", "CC": ""}
    assert command("example", "loan", **bare).returncode == 0
    done = command("build", "loan", **bare)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("agrees") == 4
    assert "not run" in done.stdout
    assert "needs a JDK" in done.stdout
    assert command("build", "loan", "--strict", **bare).returncode == 2
    assert command("verify", "loan/build/loan.json", "loan/build", **bare).returncode == 2
    assert "exists already" in command("example", "loan", **bare).stderr


def test_the_readme_shows_real_output(tmp_path):
    done = command("build", ROOT / "examples" / "loan", "-o", "build", cwd=tmp_path)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for line in done.stdout.splitlines():
        if line.startswith(("Trained", "On ", "rules ", "sql:sqlite ", "onnx ")):
            assert " ".join(line.split()) in " ".join(readme.split())
    assert "Trained" in done.stdout


RECIPE = 'name = "loan"\nmodel = "{model}"\n[targets.rules]\n'


def test_a_recipe_can_import(project, tmp_path):
    (tmp_path / "rulec.toml").write_text(RECIPE.format(model=(project / "loan.json").as_posix()))
    assert command("build", tmp_path).returncode == 0
    assert (tmp_path / "build" / "rules" / "loan.rules").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[targets.rules]", "[targets.rules", "not valid TOML"),
        ("[targets.rules]", "[targets.rules]\n[targets.sql]\ntabel = 1", "did you mean 'table'"),
        ('name = "loan"', 'name = "../loan"', "must start with a letter"),
        ('name = "loan"', 'name = "loan"\noutput = "../x"', "inside the recipe's folder"),
        ("model =", "modle =", "modle: unknown key"),
    ],
)
def test_a_bad_recipe_writes_nothing(old, new, message, project, tmp_path):
    text = RECIPE.replace(old, new).format(model=(project / "loan.json").as_posix())
    (tmp_path / "rulec.toml").write_text(text)
    done = command("build", tmp_path)
    assert done.returncode == 2
    assert "rulec.toml: " in done.stderr
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["rulec.toml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train data.csv --label state -o m.json", "data.csv: has no column 'state'"),
        ("train data.csv --label status --positive worse -o m.json", "unknown positive class"),
        ("compile data.csv -t c -o out", "data.csv: is not a model"),
        ("compile loan.json -t c -o out --table t", "--table does not apply to c"),
        ("compile loan.json -t c -o data.csv", "cannot be written"),
        ("compile rules/own.rules -t rules -o .", "would overwrite the model"),
        ("compile loan.json -t c-fixed -o out --scale age=0", "scale.age: Input should be greater"),
        (
            "train data.csv --label status --bins 3 -o m.json",
            "bins does not apply to classification",
        ),
        ("train data.csv --label balance --algorithm id3 -o m.json", "id3 only classifies"),
        ("verify loan.json nowhere", "nowhere: is not a folder"),
    ],
)
def test_an_error_is_short_and_exits_with_2(arguments, message, project):
    done = command(*arguments.split(), cwd=project)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


def trained(project, folder, *options):
    done = command(
        "train", project / "data.csv", "--label", "status", "-o", folder / "m.json", *options
    )
    assert done.returncode == 0, done.stderr
    return rulec.load(folder / "m.json"), done.stdout


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "forest", "boosting"])
def test_each_algorithm_takes_the_shared_options(algorithm, project, tmp_path):
    if algorithm == "forest" and parse_version(sklearn.__version__).release < (1, 9):
        pytest.skip("this scikit-learn's monotone forests refuse missing values")
    options = "--derived load=balance/age --monotone income=decreasing --max-depth 4 --folds 2"
    options += " --calibration sigmoid --cutoff cost --costs bad=3 --class-weight balanced"
    options += " --trees 9" if algorithm in ("forest", "boosting") else " --max-rules 20"
    model, _ = trained(project, tmp_path, "--algorithm", algorithm, *options.split())
    assert model.feature_names == list(FRAME)
    assert [each.name for each in model.ir.derived] == ["load"]
    assert roc_auc_score(verdicts(RISK) == "bad", model.predict_proba(FRAME)[:, 0]) > 0.7
    poor, rich = (model.predict_proba(FRAME.assign(income=each))[:, 0] for each in (5, 70))
    assert (rich <= poor).all()


def test_train_leaves_out_row_ids_and_prunes(tmp_path):
    ids = {"row": range(len(FRAME)), "ref": [f"A{n * 7}" for n in range(len(FRAME))], "w": 1}
    FRAME.assign(**ids, status=verdicts(RISK)).to_csv(tmp_path / "data.csv", index=False)
    model, said = trained(tmp_path, tmp_path, "--weight", "w")
    assert model.feature_names == list(FRAME)
    assert "Left out row" in said
    assert "Left out ref" in said
    assert 2 < len(next(model.ir.trees).leaves) < 20


def test_refit_and_distill(project, tmp_path):
    done = command("refit", "loan.json", "data.csv", "-o", tmp_path / "a.rules", cwd=project)
    assert "Refitted on 300 rows" in done.stdout, done.stderr
    done = command(
        "distill",
        tmp_path / "a.rules",
        "data.csv",
        "-o",
        tmp_path / "b.json",
        "--max-rules",
        "2",
        cwd=project,
    )
    assert "a tree of 2 rules" in done.stdout, done.stderr
    assert "the same label for" in done.stdout


def test_commands_that_do_not_train_do_not_import_the_trainers(project):
    done = command(
        "compile", "loan.json", "-t", "sql", "-o", "out", cwd=project, PYTHONPROFILEIMPORTTIME="1"
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "jinja2" in imported
    assert not {"numba", "sklearn", "rulec.trainers"} & imported


def test_help_imports_nothing_heavy():
    code = "import sys, rulec.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_dates_and_rare_categories_do_not_ruin_a_tree(tmp_path):
    frame, risk = applicants(2000)
    random = np.random.default_rng(0)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(300, size=2000), "D")
    noise = {"iso": days, "us": days.strftime("%m/%d/%y"), "long": days.strftime("%d %b %Y")}
    noise |= {"shop": [f"s{n}" for n in random.integers(400, size=2000)], "empty": None, "w": 2}
    frame.assign(**noise, status=verdicts(risk)).to_csv(tmp_path / "data.csv", index=False)
    for algorithm in ("cart", "boosting"):
        options = f"--weight w --ignore w --algorithm {algorithm}"
        model, said = trained(tmp_path, tmp_path, *options.split())
        assert said.count("looks like a date") == 3
        assert float(said.split("AUC ")[1][:4]) > 0.8
        assert model.feature_names == [*frame, "shop", "empty"]
