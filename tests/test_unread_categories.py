"""The categories of an input that no rule reads are in nothing that rulec writes."""

import json
import pickle
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.cli import app
from rulec.formats.model_writer import dump_model, fingerprint
from rulec.targets import TARGETS
from tests.support import applicants, assert_agrees, verdicts, verified

VALUES = {
    "email": [f"secret{each}@example.com" for each in range(6)],
    "age": [20.0, 25.0, 40.0, 60.0],
    "account": [987654300, 987654301, 987654302],
    "job": ["fixed", "none"],
}
FRAME = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES)).astype(
    {"account": "category"}
)
"""Every combination, so that no email or account tells anything of the label."""
STATUS = pd.Series(np.where((FRAME["age"] < 30) & (FRAME["job"] == "none"), "bad", "good"))


def fitted(**options):
    tree = rulec.CARTClassifier(min_category_size=1, **options)
    return tree.fit(FRAME, STATUS)


def pipeline(step=OneHotEncoder):
    """The library refuses a row without a known email, although no split reads it."""
    encoder = make_column_transformer(
        (step(), ["email", "account", "job"]), remainder="passthrough"
    )
    return make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(FRAME, STATUS)


def ordinal():
    return pipeline(OrdinalEncoder)


TREE = fitted()


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def leaks(content):
    content = content.encode() if isinstance(content, str) else content
    return b"secret" in content.lower() or b"987654301" in content  # The ends are a range.


def leaking_files(folder="."):
    return [each for each in Path(folder).rglob("*") if each.is_file() and leaks(each.read_bytes())]


def first_release_file():
    Path("old.json").write_text(dump_model(TREE.model_))
    assert leaking_files()
    return "old.json"


def first_release_table():
    rulec.load(TREE).save("old.rules")
    emails = ", ".join(map(json.dumps, FRAME["email"].unique()))
    text = Path("old.rules").read_text()
    listed = text.replace(
        '"(not listed)"}, optional, unseen as other', emails + "}, optional, unseen as missing"
    )
    Path("old.rules").write_text("# Ours.\n" + listed)
    assert leaking_files()
    return "old.rules"


@pytest.mark.parametrize(
    "make", [fitted, pipeline, ordinal, first_release_file, first_release_table]
)
def test_no_output_holds_them(make):
    model = rulec.load(make())
    for target in TARGETS:
        options = {"data": FRAME.drop(columns="account").assign(account=1)}
        rulec.compile(model, target, **options).write(f"out/{target}")
    for name in ("m.json", "m.md", "m.dmn"):
        model.save(f"out/{name}")
    rulec.table(model).save("out/short.rules")
    rulec.refit(model, FRAME, STATUS).model.save("out/refitted.json")
    rulec.distill(model, FRAME).model.save("out/distilled.json")
    assert not leaking_files("out")
    assert rulec.load("out/m.json").predict(FRAME).tolist() == STATUS.tolist()


@pytest.mark.parametrize("target", ["c", "c-fixed", "java", "onnx", "python", "rules", "sql"])
def test_the_code_still_takes_the_same_rows(target):
    options = {"form": "function", "dialect": "duckdb"} if target == "sql" else {}
    model = rulec.load(pipeline())
    rulec.compile(model, target, data=FRAME, **options).write("out")
    assert verified(model, "out", FRAME).ok
    model.save("m.json")
    assert rulec.load("m.json").fingerprint == model.fingerprint
    if target == "java":
        assert "public String email;" in Path("out/Model.java").read_text()


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "forest", "boosting"])
def test_no_algorithm_keeps_them(algorithm):
    """With one rare level to spare, even a forest has no use for the column."""
    emails = np.where(FRAME.index == 0, "secret@example.com", "secret@example.org")
    FRAME[["age", "job"]].assign(email=emails, status=STATUS).to_csv("data.csv", index=False)
    trees = "trees = 3\n" if algorithm in ("forest", "boosting") else ""
    Path("rulec.toml").write_text(
        f'name = "m"\ndata = "data.csv"\n[train]\nlabel = "status"\nalgorithm = "{algorithm}"\n'
        f"min_samples_leaf = 5\n{trees}[targets.rules]\n"
    )
    assert not app(["build"], standalone_mode=False)
    assert not leaking_files("build")


def test_a_saved_model_that_holds_them_keeps_its_fingerprint():
    model = rulec.load(first_release_file())
    assert model.fingerprint == fingerprint(TREE.model_) != rulec.load(TREE).fingerprint
    assert not leaks(pickled := pickle.dumps(model))
    assert pickle.loads(pickled).fingerprint == model.fingerprint
    assert_agrees(model, "python", "out", FRAME)


def test_reports_and_differences_do_not_show_them():
    model = rulec.load(first_release_file())
    report = rulec.report(model, FRAME, label=STATUS)
    assert not leaks(report.report("json") + report.report("html"))
    fewer = rulec.CARTClassifier(max_depth=1, min_category_size=100).fit(FRAME[:100], STATUS[:100])
    change = rulec.diff(model, fewer)
    assert not leaks(change.report("markdown") + change.report("json"))


def test_the_folds_of_a_report_may_still_split_on_them():
    frame, risk = applicants(200)
    labels = verdicts(risk)
    model = rulec.load(rulec.CARTClassifier(max_leaf_nodes=2).fit(frame, labels))
    model.save("model.json")
    whole, saved = (rulec.report(each, frame, label=labels) for each in (model, "model.json"))
    assert model.public_ir is not model.ir
    assert saved.importance == whole.importance


def test_an_input_that_simplifying_leaves_unread_loses_them():
    Path("p.rules").write_text(
        "rulec 1\ninput email: {secret1, secret2}, optional\noutput y: {bad, good}\n"
        "table model: one match\nR1: email = secret1 -> good, p(bad) = 0.25, p(good) = 0.75\n"
        "R2: otherwise -> good, p(bad) = 0, p(good) = 1\n"
    )
    assert leaks(rulec.table("p.rules").document.text)
    assert not leaks(rulec.table("p.rules", outcomes_only=True).document.text)


@pytest.mark.parametrize("make", [fitted, pipeline, first_release_file, first_release_table])
def test_a_model_does_not_differ_from_its_own_table(make):
    model = rulec.load(make())
    change = rulec.diff(model, rulec.table(model), data=FRAME)
    assert change.equivalent and not change.inputs


def test_categories_that_decide_whether_there_is_an_answer_stay():
    closed = replace(TREE.model_.features[0], unseen="error")
    model = rulec.LoadedModel(replace(TREE.model_, features=(closed, *TREE.model_.features[1:])))
    assert model.public_ir.features[0] == closed


@pytest.mark.parametrize(
    ("condition", "takes"),
    [
        ('email = "secret1@example.com"', FRAME["email"] == "secret1@example.com"),
        ('email not in {"secret1@example.com", a}', FRAME["email"] != "secret1@example.com"),
        ("email is missing", FRAME["email"].isna()),
        ("account = 987654301", FRAME["account"] == 987654301),
    ],
)
def test_a_knockout_on_such_an_input_works_and_survives_a_retrain(condition, takes):
    text = rulec.table(TREE).document.text
    knockout = f"table knockouts: first match\nK1: {condition} -> bad\n\ntable model"
    Path("p.rules").write_text(text.replace("table model", knockout))
    assert rulec.load("p.rules").predict(FRAME).tolist() == np.where(takes, "bad", STATUS).tolist()
    others = [
        np.where(FRAME["account"] == 987654300, "bad", "good"),
        np.where(FRAME["email"] < "secret3", "bad", "good"),
    ]
    for labels in (STATUS, *others):
        new = rulec.CARTClassifier(min_category_size=1).fit(FRAME, labels)
        table = rulec.table(new, previous="p.rules")
        assert table.predict(FRAME).tolist() == np.where(takes, "bad", labels).tolist()
        if labels is STATUS:
            assert "secret2" not in table.document.text
