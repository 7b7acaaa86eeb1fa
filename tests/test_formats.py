"""Model files, rule tables and data files, as they should be and as they go wrong."""

import json

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.formats.data import Data
from rulec.formats.sources import DataFile
from tests.cases import FRAME, RISK
from tests.golden import GOLDEN
from tests.support import loaded, verdicts

POLICY = """\
# Written by hand.
rulec 1
input Age: number
input Job: {fixed, "part time", none}, optional, unseen as missing
output decision: {approve, decline}

table model: one match
R1: Age < 21 -> decline  # too young
R2: 21 <= Age <= 65 and Job = fixed -> approve
R3: 21 <= Age <= 65 and (Job != fixed or missing) -> decline
R4: Age > 65 and Job is present -> approve
R5: Age > 65 and Job is missing -> decline
"""


@pytest.mark.parametrize("text", [POLICY, "\ufeff" + POLICY.replace("\n", " \r\n").rstrip()])
def test_a_hand_written_table_means_what_it_says(text, tmp_path):
    rows = {
        "Age": [20.9, 21, 21, 65, 66, 66],
        "Job": ["fixed", "fixed", None, "new", "none", "new"],
    }
    model = loaded(tmp_path, "policy.rules", text)
    assert [label[0] for label in model.predict(rows)] == list("daddad")
    with pytest.raises(rulec.RulecError, match="'Age': the model has no answer for a missing"):
        model.predict({"Age": None, "Job": "fixed"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Age < 21", "Age < 20", "no rule matches where 20 <= Age < 21"),
        ("Age < 21", "Age <= 21", r"R1 \(line 8\) and R\d \(line \d+\) both match where Age = 21"),
        ("Age < 21", "age < 21", "line 8, column 5: unknown input 'age'; did you mean 'Age'"),
        ("Job = fixed", "Job = fixd", "did you mean 'fixed'"),
        ("-> decline  #", "-> declin  #", "line 8.*did you mean 'decline'"),
        ("Age < 21 ->", "Age < 21", "line 8, column 14: found 'decline', expected"),
        ("Age < 21", "Age < 21 and Age > 30", "no row can meet"),
        ("Age < 21", "Job < 21", "'Job' is a category"),
        ("Age < 21", "Age < 21 or Job = none", "write a second rule"),
        ("Age < 21", "Age < 1e999", "too large"),
        ("R2:", "R1:", "the id R1 is already on line 8"),
        ("rulec 1", "rulec 3", "upgrade rulec"),
        ("-> decline  #", "-> decline, p(decline) = 1 #", "in every rule of a table, or in none"),
    ],
)
def test_a_fault_in_a_table_is_placed(old, new, message, tmp_path):
    with pytest.raises(rulec.RulecError, match=f"policy.rules: .*{message}"):
        loaded(tmp_path, "policy.rules", POLICY.replace(old, new, 1))


def test_outcomes_only_is_shorter_and_keeps_the_labels(tmp_path):
    tree = rulec.CARTClassifier(max_depth=5, min_samples_leaf=9).fit(FRAME, verdicts(RISK))
    full, short = (
        rulec.compile(tree, "rules", outcomes_only=each)["model.rules"] for each in (0, 1)
    )
    assert short.count(b"->") < full.count(b"->") == tree.get_n_leaves()
    np.testing.assert_array_equal(
        loaded(tmp_path, "a.rules", full.decode()).predict_proba(FRAME), tree.predict_proba(FRAME)
    )
    model = loaded(tmp_path, "b.rules", short.decode())
    assert model.predict(FRAME).tolist() == tree.predict(FRAME).tolist()
    with pytest.raises(rulec.RulecError, match="no probabilities"):
        model.predict_proba(FRAME)


def node(document, index):
    return document["ensembles"][0]["trees"][0][index]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=3), "upgrade rulec"),
        (lambda d: d.update(colour=1), "colour: unknown key"),
        (lambda d: d.pop("outputs"), "outputs: Field required"),
        (lambda d: node(d, 3).update(missing=0), "node 3: its children must be later nodes"),
        (lambda d: node(d, 3).update(children=[4, 5, 99]), "node 3: its children"),
        (lambda d: node(d, 0).update(missing=4), "node 4: has 2 parents"),
        (lambda d: node(d, 0).update(cuts=[3, 2, 1]), "ascend"),
        (lambda d: node(d, 0).update(cuts=[1, 2, float("nan")]), "finite"),
        (lambda d: node(d, 0).update(cuts=[1]), "needs 2 children"),
        (lambda d: node(d, 0).update(input="sise"), "did you mean 'size'"),
        (lambda d: node(d, 0).update(input="colour"), "categories take groups"),
        (lambda d: node(d, 3).update(groups=[["red"], ["red"]]), "in two groups"),
        (lambda d: node(d, 1).update(values=[1, 2]), "has 2 values for 1 sums"),
        (lambda d: node(d, 1).update(values=[1e308]), "could overflow"),
        (lambda d: d["features"][0].update(name="colour"), "colour"),
        (lambda d: d["outputs"][0].update(value="t + 1"), "unknown name 't'"),
        (lambda d: d["outputs"][0].update(value="system(s)"), "unknown operation 'system'"),
        (lambda d: d["outputs"][0].update(value="exp(" * 500 + "s" + ")" * 500), "nests deeper"),
        (lambda d: d["outputs"][0].update(classes=["a", "b"]), "a class's position"),
    ],
)
def test_a_damaged_model_file_is_refused(damage, message, tmp_path):
    document = json.loads((GOLDEN / "multiway" / "model.json").read_text())
    damage(document)
    with pytest.raises(rulec.RulecError, match=f"model.json: .*{message}"):
        loaded(tmp_path, "model.json", json.dumps(document))


def test_a_truncated_model_file_is_refused(tmp_path):
    with pytest.raises(rulec.RulecError, match="Invalid JSON"):
        loaded(tmp_path, "model.json", (GOLDEN / "multiway" / "model.json").read_text()[:300])


def test_the_fingerprint_follows_answers_and_not_statistics(tmp_path):
    document = json.loads((path := GOLDEN / "cart_sets_and_missing" / "model.json").read_text())
    node(document, 0)["rows"] += 1
    assert (
        loaded(tmp_path, "a.json", json.dumps(document)).fingerprint == rulec.load(path).fingerprint
    )
    node(document, -1)["values"][0] += 1e-9
    assert (
        loaded(tmp_path, "a.json", json.dumps(document)).fingerprint != rulec.load(path).fingerprint
    )


CLEAN = "code,amount,job,ok\n007,1.5,NA,yes\n012,,fixed,no\n007,-20.25,None,no\n"
KNOWN = pd.DataFrame(
    {"code": ["007", "012", "007"], "amount": [1.5, None, -20.25], "job": ["NA", "fixed", "None"]}
)

_READS_ALL = (
    rulec.CARTClassifier(unseen="error").fit(KNOWN[["amount", "code", "job"]], [0, 1, 2]).model_
)


def read(tmp_path, text):
    (tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Data(DataFile(tmp_path / "data.csv"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Loans in May\n\n" + CLEAN.replace("\n0", "\n,,,\n0"),
        "Loans,,,\n" + CLEAN + "\n\n",
        "sep=,\n" + CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("amount", "AMOUNT").replace("fixed", "Fixed").replace(",,", ",N/A,"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(text, tmp_path):
    model = _READS_ALL
    frame = read(tmp_path, text).for_model(model).reset_index(drop=True)
    pd.testing.assert_frame_equal(frame[list(KNOWN)], KNOWN, check_dtype=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "high"), "line 2, column 'amount': 'high' is not a plain number"),
        (CLEAN.replace("1.5", '"1,500"'), "line 2, column 'amount'.*thousands"),
        (CLEAN.replace("1.5", "1_5"), "not a plain number"),
        (CLEAN.replace("012,,", "012,"), "line 3 has 3 cells"),
        (CLEAN.replace("amount", "sum"), "has no column 'amount'"),
        (CLEAN.replace("ok", "job"), "line 1, columns 3, 4: all are named 'job'"),
        (CLEAN.replace("fixed", '"fixed'), "check its quotes"),
        (CLEAN.replace("fixed", "é").encode("latin-1"), "line 3, column 6: is not utf-8"),
        ("code;amount;job;x\n007;1.500;NA;2,5", "'1.500' is not a plain number"),
        ("1,2,3\n4,5,6", "has no header"),
        ("", "is empty"),
    ],
)
def test_an_unclear_file_is_refused_with_its_place(text, message, tmp_path):
    model = _READS_ALL
    with pytest.raises(rulec.RulecError, match=f"data.csv: .*{message}"):
        read(tmp_path, text).for_model(model)


def test_training_keeps_codes_as_text_and_reports_a_stray_word(tmp_path):
    features, _ = read(tmp_path, CLEAN).for_training(label="ok")
    assert features["code"].tolist() == ["007", "012", "007"]
    assert features["amount"].dtype == float
    text = "x,y\n" + "".join(f"{row},a\n" for row in [*range(30), "unknown"])
    with pytest.raises(rulec.RulecError, match="line 32, column 'x': 'unknown'"):
        read(tmp_path, text).for_training(label="y")
