"""The DMN target, run in pyDMNrules."""

import json
import math
import re
from dataclasses import replace
from decimal import Decimal
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.evaluate.rows import decode
from rulec.ir import Name, Output, validate
from rulec.verification.probes import make_probes
from tests.golden import GOLDEN, read_lines
from tests.random_models import naive_sums, random_model
from tests.support import applicants, grades, seeds

NS = {"": "https://www.omg.org/spec/DMN/20191111/MODEL/"}
MODELS = {path.parent.name: rulec.load(path) for path in sorted(GOLDEN.glob("*/model.json"))}
TREES = [case for case, model in MODELS.items() if model.ir.single_tree and not model.ir.derived]

_NUMBER = r"-?\d+(\.\d+)?"
_VALUE = rf'({_NUMBER}|true|false|"([^"\\\n\r]|\\["\\nrt]|\\u[0-9A-F]{{4}})*")'
_EQUALS = rf"(\[{_VALUE}(, {_VALUE})*\]|({_VALUE}|null)(, ({_VALUE}|null))*)"
_BOUND = rf"(([<>]=? )?{_NUMBER}|null)"
CELL = rf"-|{_EQUALS}|not\({_EQUALS}\)|{_BOUND}(, {_BOUND})*|[\[(]{_NUMBER}\.\.{_NUMBER}[\])]"
"""The part of FEEL on which engines agree. pyDMNrules accepts much that is not FEEL at all."""

POLICY = """\
# Lending <2027> & after
rulec 1

let low = 101
input Age: integer  # in years
input Score: number, optional
input Job: {fixed, freelance, none}, optional, unseen as other
input Owner: {false, true}, optional, unseen as error
input Note: number, optional
output decision: {approve, decline, refer}, positive decline

table knockouts: first match
# The law says so.
K1: Age < 18 -> decline  # minors, "always" <18 & ]]>
K2: Score < low and Job != fixed -> decline

table model: one match
R1: Score is present and Owner = true -> approve
R2: (200 <= Score < 300 or 400 < Score <= 500 or Score = 600) and Owner = false -> approve
R3: Score is missing and (Job = none or missing) -> decline
R9: otherwise -> refer
"""


def policy_answer(age, score, job, owner, _):
    if age is None:
        return None
    if age < 18:
        return ["decline", "K1"]
    if score is None:
        return ["decline", "R3"] if job in ("none", None) else ["refer", "R9"]
    if score < 101 and job not in ("fixed", None):
        return ["decline", "K2"]
    if owner:
        return ["approve", "R1"]
    if owner is False and (200 <= score < 300 or 400 < score <= 500 or score == 600):
        return ["approve", "R2"]
    return ["refer", "R9"]


class Plain(float):
    """pyDMNrules turns its inputs into FEEL with `str`, and then cannot read an exponent."""

    def __str__(self):
        return format(Decimal(repr(float(self))), "f")


def as_input(value):
    """It does not escape a backslash either, but it takes text in quotes as a FEEL string."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return value if value is None or isinstance(value, bool) else Plain(value)


def written(model, **options):
    files = rulec.compile(model, "dmn", name="model", **options)
    return files["model.dmn"].decode()


def find(text, path):
    return ElementTree.fromstring(text).findall(path, NS)


def texts(text, path):
    return [each.text for each in find(text, path)]


def names(text, path):
    return [each.get("name") for each in find(text, path)]


def hit_policy(text):
    return find(text, ".//decisionTable")[0].get("hitPolicy")


def upside_down(text):
    rule = re.compile("<rule .*?</rule>", re.DOTALL)
    rules = rule.findall(text)
    return rule.sub(lambda _: rules.pop(), text)


@pytest.fixture(scope="module")
def run():
    """Each row's outputs, or None where no rule matches."""
    import pyDMNrules

    def answers(text, rows):
        engine, inputs = pyDMNrules.DMN(), names(text, "inputData")
        outputs = [f"{names(text, 'decision')[0]}.{each}" for each in names(text, ".//output")]
        assert engine.useXML(text) == {}
        for row in rows:
            status, found = engine.decide(dict(zip(inputs, map(as_input, row), strict=True)))
            assert all(each.startswith("No rules matched") for each in status.get("errors", ()))
            yield None if status else [found["Result"][each] for each in outputs]

    def run(text, rows):
        assert all(re.fullmatch(CELL, each) for each in texts(text, ".//inputEntry/text"))
        assert all(re.fullmatch(_VALUE, each) for each in texts(text, ".//outputEntry/text"))
        found = list(answers(text, rows))
        if hit_policy(text) == "UNIQUE":  # pyDMNrules does not look for a second match.
            assert list(answers(upside_down(text), rows)) == found
        return found

    return run


@pytest.fixture
def table(tmp_path):
    def table(text):
        (path := tmp_path / "policy.rules").write_text(text, encoding="utf-8")
        return path

    return table


def has_no_infinity(row):
    """FEEL has none."""
    return not any(isinstance(each, float) and math.isinf(each) for each in row)


def as_rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def readable(value):
    """pyDMNrules raises on any string that holds a quote or a line break, however it is spelled."""
    return value.translate({ord('"'): "'", ord("\n"): "\t"}) if isinstance(value, str) else value


def with_readable_categories(model):
    features = [
        replace(each, categories=each.categories and tuple(map(readable, each.categories)))
        for each in model.ir.features
    ]
    return rulec.LoadedModel(replace(model.ir, features=tuple(features)))


@pytest.mark.parametrize("case", TREES)
def test_golden_tree(case, run):
    lines = [read_lines(GOLDEN / case / f"{name}.jsonl") for name in ("rows", "answers")]
    pairs = [(row, truth) for row, truth in zip(*lines, strict=True) if has_no_infinity(row)]
    text = written(with_readable_categories(MODELS[case]))
    answers = run(text, [list(map(readable, row)) for row, _ in pairs])
    for (row, truth), got in zip(pairs, answers, strict=True):
        if (wanted := truth["prediction"]) is None:
            assert got is None, row
            continue
        wanted = wanted if isinstance(wanted, list) else [wanted]
        assert got[: len(wanted)] == wanted, row
        if "probabilities" in truth:
            assert got[len(wanted) : -1] == pytest.approx(truth["probabilities"], 0, 1e-14), row


def test_sklearn_tree_on_its_data(run):
    frame, risk = applicants(120)
    frame = frame.drop(columns="job")
    tree = DecisionTreeClassifier(max_depth=5, random_state=0).fit(frame, grades(risk))
    wanted = np.column_stack([tree.predict(frame), tree.predict_proba(frame)])
    assert [each[:-1] for each in run(written(tree), as_rows(frame))] == wanted.tolist()


def random_tree(seed):
    model = random_model(seed)
    ensemble = model.ensembles[0]
    tree = max(ensemble.trees, key=lambda each: len(each.nodes))
    sums = tuple(map(Name, ensemble.sums))
    ensembles, outputs = (replace(ensemble, trees=(tree,)),), (Output("y", sums[0]),)
    return validate(replace(model, ensembles=ensembles, outputs=outputs, scores=sums))


@pytest.mark.parametrize("seed", seeds(20))
def test_random_tree(seed, run):
    model = rulec.LoadedModel(random_tree(seed))
    features, probes = model.ir.features, make_probes(model.evaluator).rows
    probes = np.random.default_rng(seed).permutation(probes[~np.isinf(probes).any(axis=1)])[:60]
    flags = [each.categories == (False, True) for each in features]
    probes[:, flags] = np.where(probes[:, flags] == 2, np.nan, probes[:, flags])
    rows = [
        [bool(v) if flag and v is not None else v for v, flag in zip(row, flags, strict=True)]
        for row in as_rows(decode(probes, features))
    ]
    wanted = [(sums := naive_sums(model.ir, row)) and sums[0] for row in probes]
    assert [each and each[0] for each in run(written(model), rows)] == wanted


def test_knock_outs_and_otherwise(run, table):
    cuts = (101, 200, 300, 400, 500, 600)
    scores = [v for c in cuts for v in (math.nextafter(c, 0), c, math.nextafter(c, math.inf))]
    jobs, owners = ["fixed", "none", "pilot", None], [False, True, None]
    rows = [
        *product([None, 17, 18], [None, 100, 250], jobs, owners, [None]),
        *product([40], scores, ["freelance"], [False], [1]),
    ]
    text = written(table(POLICY))
    assert hit_policy(text) == "FIRST"
    assert run(text, rows) == [policy_answer(*row) for row in rows]
    assert texts(text, ".//inputExpression/text") == ["Age", "Score", "Job", "Owner"]


@pytest.mark.parametrize(
    ("optional", "unseen"), [*product([True, False], ["missing", "other", "error"])]
)
def test_unseen_and_null(optional, unseen, run, table):
    text = written(
        table(f"""rulec 1
input x: number
input c: {{a, b}}{", optional" * optional}, unseen as {unseen}
output y: number
table model: first match
R1: x < 0 -> 1
R2: c != a -> 2
R3: c = a -> 3
R4: always -> 4
""")
    )
    missing = 4 if optional else None
    wanted = [3, 2, missing, {"missing": missing, "other": 2, "error": None}[unseen]]
    got = run(text, list(product([0, -1], ["a", "b", None, "z"])))
    assert [each and each[0] for each in got] == wanted + [each and 1 for each in wanted]


def echo_table(words, unseen="missing"):
    """The first rule lists `words`, and gives the first of them."""
    listed = ", ".join(map(json.dumps, words))
    return f"""rulec 1
input c: {{{listed}, rest}}, optional, unseen as {unseen}
output y: {{{listed}, rest}}
table model: one match
R1: (c in {{{listed}}}{" or missing" * (unseen != "missing")}) -> {json.dumps(words[0])}
R2: c not in {{{listed}}}{" or missing" * (unseen == "missing")} -> rest
"""


@pytest.mark.parametrize("unseen", ["missing", "error"])
@pytest.mark.parametrize(
    "words",
    [
        ["a, b", "<&>", "]]>", "é两😀", "-", "not(x)", "true", "1..2"],
        ["a\\b", "tab\there", " e ", "\x01", "\\u0041"],
        ["12", "2", "part time job", "time job"],
        ["null"],
    ],
)
def test_text_stays_text(words, unseen, run, table):
    got = run(written(table(echo_table(words, unseen))), [[c] for c in (*words, "rest", None)])
    first, rest = [words[0], "R1"], ["rest", "R2"]
    assert got == [first] * len(words) + [rest, rest if unseen == "missing" else first]


@pytest.mark.parametrize(
    ("words", "unseen", "cells"),
    [
        (['"a"\r\n'], "missing", [r'"\"a\"\r\n"', r'not("\"a\"\r\n")']),
        (["http://a"], "missing", ['"http://a"', 'not("http://a")']),
        (["a\\b "], "other", [r'["a\\b "]', "null", r'not("a\\b ", null)']),
    ],
)
def test_standard_spelling_that_pydmnrules_misreads(words, unseen, cells, table):
    """Quotes, line breaks, `//`, and escapes or outer spaces in a `not` that lists null."""
    assert texts(written(table(echo_table(words, unseen))), ".//inputEntry/text") == cells


def test_names():
    text = written(MODELS["awkward_names"])
    assert (
        names(text, "inputData")
        == "select input_2nd a_b_2 a_b input_5 收入 prediction class".split()
    )
    assert texts(text, "inputData/description") == [
        f'The model\'s input "{each}".' for each in ("2nd", "a b", "*/ -- ;")
    ]
    assert names(text, ".//output") == (
        "prediction probability_drop probability_le_50k probability_gt_50k rule_id".split()
    )


def test_keywords_and_clashes_as_names(run):
    frame = pd.DataFrame(np.eye(6), columns=["in", "null", "model", "Age", "age", "years"])
    tree = DecisionTreeClassifier(random_state=0).fit(frame, [-1, 1, 2, 3, 4, 5])
    text = written(tree)
    assert names(text, "inputData") == ["input_in", "input_null", "model", "Age", "age", "years"]
    assert names(text, "decision") == ["model_2"]
    assert names(text, ".//output")[1:3] == ["probability_minus_1", "probability_1"]
    assert [each[0] for each in run(text, as_rows(frame))] == tree.predict(frame).tolist()


def test_comments_and_figures(table):
    data = pd.DataFrame({"Age": [10, 12, 15, 30], "Score": 7, "Job": "fixed", "Owner": True})
    data = data.assign(Note=0, outcome=["decline", "decline", "approve", "approve"])
    text = written(table(POLICY), data=data, label="outcome")
    assert texts(text, "decision/description") == ["Lending <2027> & after"]
    assert texts(text, "inputData/description") == ["in years"]
    assert texts(text, ".//rule/description")[0] == (
        'The law says so. minors, "always" <18 & ]]> (rows 3, coverage 75.0%, bad rate 66.7%)'
    )


def test_document():
    model = MODELS["cart_sets_and_missing"]
    text = written(model)
    assert text == written(GOLDEN / "cart_sets_and_missing" / "model.json")
    assert model.fingerprint in texts(text, "description")[0]
    assert hit_policy(text) == "UNIQUE"
    ids = [each.get("id") for each in find(text, ".//*[@id]")]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z][\w-]*", each) for each in ids)
    assert {each.get("href")[1:] for each in find(text, ".//requiredInput")} <= set(ids)


def test_outcomes_only():
    text = written(MODELS["cart_sets_and_missing"], outcomes_only=True)
    assert names(text, ".//output") == ["prediction", "rule_id"]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("sklearn_forest_ties", "an ensemble"),
        ("knock_out_over_calibrated_folds", "an ensemble"),
        ("lightgbm_linear_leaves", "linear leaves"),
        ("derived_input", "derived inputs .* decimal"),
    ],
)
def test_refusal_names_its_cause(case, cause):
    with pytest.raises(rulec.RulecError, match=cause):
        written(MODELS[case])


def test_rule_with_too_many_rows_is_refused(table):
    inputs = "".join(f"input x{n}: number, optional\n" for n in range(13))
    tests = " and ".join(f"(0 < x{n} < 1 or missing)" for n in range(13))
    rules = f"table model: first match\nR1: {tests} -> 1\nR2: always -> 2\n"
    with pytest.raises(rulec.RulecError, match="rule R1 needs 8,192 rows"):
        written(table(f"rulec 1\n{inputs}output y: number\n{rules}"))


def test_a_decision_tells_camunda_how_long_to_keep_its_history():
    (text,) = rulec.compile(MODELS[TREES[0]], "dmn").values()
    decision = ElementTree.fromstring(text).find("decision", NS)
    assert decision.get("{http://camunda.org/schema/1.0/dmn}historyTimeToLive") == "3650"
