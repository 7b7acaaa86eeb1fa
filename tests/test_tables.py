"""Rule tables as source: writing, editing, converting and retraining them."""

import csv
import io
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.cli import app
from tests.cases import CASES, FRAME, NUMBERS, RISK
from tests.golden import GOLDEN, REFUSALS
from tests.support import TARGETS, applicants, assert_agrees, loaded, verdicts

LISTED = [case for case in CASES if (case, "rules") not in REFUSALS]
STATUS = verdicts(RISK)

POLICY = """\
# The policy, with a "quote" and a, comma.
rulec 1

input age: integer  # whole years
input income: decimal(2), optional
input job: {fixed, "part-time", "=1+1", "007", "missing"}, optional, unseen as other
let low = 12.5
output status: {good, bad}, positive bad

# Set by the credit committee.
table knockouts: first match
K1: age < 21 -> bad # too young | really
K2: (age < -3 or age > 70) and job = "=1+1" -> bad

table model: one match
R1: income <= low and job != fixed -> bad  # <b>thin</b> @file
R2: -1 < income <= low and (job = fixed or missing) -> good
R3: income >= 12.51 and income < 1e9 and job in {"007", "missing"} -> good
R4: income > low and job = "part-time" -> good
R5: otherwise -> bad
# The end.
"""


def text_of(model, **options):
    return rulec.compile(model, "rules", name="a", **options)["a.rules"].decode()


def sheet_of(model, **options):
    content = rulec.compile(model, "csv", name="a", **options)["a.csv"].decode("utf-8-sig")
    return list(csv.reader(io.StringIO(content)))


def as_csv(rows, **dialect):
    csv.writer(stream := io.StringIO(), **dialect).writerows(rows)
    return stream.getvalue()


def knocked_out(model, *lines):
    above = "\n".join(["table knockouts: first match", *lines, "", "table "])
    return text_of(model).replace("table ", above, 1)


@pytest.mark.parametrize("case", LISTED)
def test_a_golden_model_is_proved_equivalent_to_its_table(case, tmp_path):
    model, path = rulec.load(GOLDEN / case / "model.json"), GOLDEN / case / "rules" / "model.rules"
    change = rulec.diff(model, path)
    assert change.equivalent and not change.inputs and change.witnesses.empty
    assert rulec.diff(model, rulec.table(model)).equivalent
    rulec.load(path).save(tmp_path / "a.csv")
    rulec.load(tmp_path / "a.csv").save(tmp_path / "a.rules")
    assert (tmp_path / "a.rules").read_bytes() == path.read_bytes()


def test_a_written_table_comes_back_from_csv_as_it_was(tmp_path):
    model = loaded(tmp_path, "a.rules", POLICY)
    assert text_of(pickle.loads(pickle.dumps(model))) == POLICY
    rows = sheet_of(model)
    assert not [cell for row in rows for cell in row if cell[:1] in tuple("=+-@0123456789")]
    for dialect in ({}, {"delimiter": ";"}, {"delimiter": "\t", "quoting": csv.QUOTE_ALL}):
        assert text_of(loaded(tmp_path, "b.csv", as_csv(rows, **dialect))) == POLICY
    moved = [[row[0], *row[3:0:-1], *row[4:]] for row in rows]
    assert rulec.diff(loaded(tmp_path, "b.csv", as_csv(moved)), model).equivalent
    with pytest.raises(rulec.RulecError, match="row 11: the column 'remarks' would not be read"):
        loaded(tmp_path, "b.csv", as_csv([[*row, "Remarks" * ("then" in row)] for row in rows]))
    titled = as_csv([["Credit policy", "May"], [], *(["", *row] for row in rows)])
    assert text_of(loaded(tmp_path, "b.csv", titled)) == "# Credit policy May\n\n" + POLICY


@pytest.mark.parametrize(
    ("row", "column", "cell", "expected"),
    [
        (11, 1, "<= 17", "K1: age <= 17 -> bad"),
        (11, 3, "fixed", "K1: age < 21 and job = fixed -> bad"),
        (11, 1, "[18..21)", "K1: 18 <= age < 21 -> bad"),
        (11, 2, "missing", "K1: age < 21 and income is missing -> bad"),
        (11, 3, "is not fixed", "K1: age < 21 and job != fixed -> bad"),
        (11, 1, "age < 19", "K1: age < 19 -> bad"),
        (11, 0, "# K1", "# K1 < 21 any any bad # too young"),
        (11, 2, "-", "K1: age < 21 -> bad"),
        (11, 5, "new\nwords", "-> bad  # new words"),
        (11, 2, "", "row 12, column income: is empty; write any"),
        (11, 3, "is fxed", "row 12, column job: unknown category.*did you mean 'fixed'"),
        (11, 2, "< 1,5", "row 12, column income: found ','"),
        (11, 4, "baad", "row 12, column then: unknown class 'baad'; did you mean 'bad'"),
        (3, 5, "checked", "row 4: above the tables only the first column.*delete 'checked'"),
        (10, 1, "Age", "row 12, column Age: unknown input 'Age'; did you mean 'age'"),
    ],
)
def test_a_cell_edited_in_a_spreadsheet(row, column, cell, expected, tmp_path):
    rows = sheet_of(loaded(tmp_path, "a.rules", POLICY))
    rows[row][column] = cell
    if not expected.startswith("row"):
        assert expected in text_of(loaded(tmp_path, "b.csv", as_csv(rows)))
        return
    with pytest.raises(rulec.RulecError, match=expected):
        loaded(tmp_path, "b.csv", as_csv(rows))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("input age", "inptu age", "line 4, column 1: found 'inptu'.*did you mean 'input'"),
        ("age: integer", "age: integr", "line 4, column 12: .*did you mean 'integer'"),
        ("first match", "frist match", "line 11, column 18: .*did you mean 'first'"),
        ("R1: income <= low and", "R1: income <= low AND", "line 16, column 19.*mean 'and'"),
        ("R1: income <= low", "R1: income <= lwo", "line 16, column 15: unknown number 'lwo'"),
        ("job != fixed", "job != Fixed", "line 16, column 30: .*did you mean 'fixed'"),
        ("positive bad", "positive baad", "line 8, column 38: .*did you mean 'bad'"),
        ("let low", "derived d = incom * 2\nlet low", "line 7, .*did you mean 'income'"),
        ("(age < -3 or age > 70)", "age < -3 or age > 70", "line 13, column 5: put brackets"),
        ("age < 21", "21 > age", "write the input first"),
        ("age < 21", "age = 20.5", "line 12: no row of the declared types can meet K1"),
        ("age < 21", "age is missing", "add `, optional`"),
        ("# The end.", "R6: always -> bad", "`otherwise` must be a table's last rule"),
        ("R5: otherwise -> bad", "", "line 15: table model: no rule matches where age >= 21"),
        ("R1:", "K3: age > 60 -> bad\nR1:", "K3 .* both match .*table knockouts: first match"),
        ("table model", "table knockouts", "the table knockouts is already on line 11"),
        ("rulec 1\n", "", "starts with the line `rulec 1`"),
    ],
)
def test_a_fault_is_placed_with_the_nearest_name(old, new, message, tmp_path):
    with pytest.raises(rulec.RulecError, match=f"a.rules: .*{message}"):
        loaded(tmp_path, "a.rules", POLICY.replace(old, new, 1))


def test_markdown_shows_figures_and_keeps_text_as_text(tmp_path):
    rows = {"age": [30, 30, 30, 19], "income": [5, 5, 5, 5], "job": ["007", "007", "fixed", None]}
    data = pd.DataFrame(rows | {"status": ["bad", "good", None, "good"]})
    model = loaded(tmp_path, "a.rules", POLICY)
    page = rulec.compile(model, "markdown", data=data)["a.md"].decode()
    html = MarkdownIt("commonmark").enable("table").render(page)
    cells = [row.split("</td>") for row in html.replace("\n", "").split("<tr>") if "<td" in row]
    assert [len(row) for row in cells] == [9] * 2 + [9] * 5
    assert [cell.rpartition('">')[2] for cell in cells[2][4:7]] == ["2", "50.0%", "50.0%"]
    assert "<code>&lt;b&gt;thin&lt;/b&gt; @file</code>" in html
    assert "too young | really" in html
    assert text_of(loaded(tmp_path, "b.csv", as_csv(sheet_of(model, data=data)))) == POLICY


def test_a_view_counts_the_training_rows_without_class_weights():
    tree = rulec.CARTClassifier(max_depth=2, class_weight="balanced").fit(FRAME, STATUS)
    assert [row[-3:] for row in sheet_of(tree)] == [
        row[-3:] for row in sheet_of(tree, data=FRAME, label=STATUS)
    ]


def test_verify_runs_the_csv_and_names_the_views(tmp_path):
    model = loaded(tmp_path, "a.rules", POLICY)
    for target in ("csv", "markdown", "dmn"):
        rulec.compile(model, target).write(tmp_path / "out" / target)
    report = rulec.verify(model, tmp_path / "out")
    assert report.ok and [each.target for each in report.results] == ["csv"]
    assert "Did not run dmn" in str(report)
    edited = loaded(tmp_path, "a.rules", POLICY.replace("age < 21", "age < 22"))
    assert [each.status for each in rulec.verify(edited, tmp_path / "out").results] == [
        "differs",
        "stale",
        "stale",
    ]
    with pytest.raises(rulec.RulecError, match="cannot run a view"):
        rulec.verify(model, tmp_path / "out" / "dmn")


def test_a_declared_type_gives_short_numbers_and_the_librarys_answers():
    tree = DecisionTreeClassifier(max_depth=6, random_state=0).fit(NUMBERS, STATUS)
    types = {"age": "integer", "income": "decimal(2)", "balance": "decimal(2)"}
    table = rulec.table(tree, types=types, outcomes_only=True)
    words = text_of(table).partition("table ")[2].replace(")", "").split()
    assert max(len(word.partition(".")[2]) for word in words) == 2
    cuts = np.unique(tree.tree_.threshold[np.isfinite(tree.tree_.threshold)])
    random = np.random.default_rng(0)
    near = random.choice(cuts, (20_000, 3)) + random.choice([-0.01, 0, 0.01], (20_000, 3))
    rows = pd.DataFrame(near, columns=list(NUMBERS)).round({"age": 0, "income": 2, "balance": 2})
    assert table.predict(rows).tolist() == tree.predict(rows).tolist()
    assert rulec.diff(tree, rulec.table(tree, types=types), types=types).equivalent


def test_rules_merge_and_lose_needless_conditions(tmp_path):
    head = "rulec 1\n\ninput a: number\ninput b: number\noutput y: {no, yes}, positive no\n\n"
    model = loaded(
        tmp_path,
        "a.rules",
        head + "table model: one match\n"
        "R1: a <= 1 and b <= 1 -> no\nR2: a <= 1 and b > 1 -> no\n"
        "R3: a > 1 and b <= 1 -> no\nR4: 1 < a <= 2 and b > 1 -> yes\nR5: a > 2 and b > 1 -> yes\n",
    )
    assert text_of(rulec.table(model)).removeprefix(head) == (
        "table model: one match, next id R6\n"
        "R1: b <= 1 -> no\nR2: a <= 1 and b > 1 -> no\nR4: a > 1 and b > 1 -> yes\n"
    )
    assert text_of(rulec.table(model, first_match=True)).removeprefix(head) == (
        "table model: first match, next id R6\n"
        "R1: b <= 1 -> no\nR2: a <= 1 -> no\nR4: otherwise -> yes\n"
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["tree", "booster"])
def test_many_knockouts_above_a_librarys_model(kind, target, tmp_path):
    source = (
        DecisionTreeClassifier(max_depth=4, random_state=0)
        if kind == "tree"
        else lightgbm.LGBMClassifier(n_estimators=3, num_leaves=4, verbose=-1)
    )
    rows = NUMBERS.assign(**{f"flag{n}": (NUMBERS.index % 50 == n) * 1.0 for n in range(40)})
    source.fit(rows, STATUS)
    tests = [f"flag{n} > 0 and balance < {n / 10 - 1}" for n in range(40)]
    lines = [f"K{n}: {test} -> bad" for n, test in enumerate(tests)]
    model = loaded(tmp_path, "a.rules", knocked_out(source, *lines))
    out = sum(map(rows.eval, tests)) > 0
    assert out.any() and model.ir.rule
    assert model.predict(rows).tolist() == np.where(out, "bad", source.predict(rows)).tolist()
    chances = np.where(out, 1, source.predict_proba(rows)[:, 0])
    np.testing.assert_allclose(model.predict_proba(rows)[:, 0], chances, rtol=0, atol=1e-14)
    rules = model.evaluator.answers(model.encode(rows)).rules
    assert rules[out].tolist() == [f"K{place % 50}" for place in rows.index[out]]
    assert_agrees(model, target, tmp_path / "out", rows)


def trained(frame=FRAME, labels=STATUS, **settings):
    return rulec.CARTClassifier(**{"max_depth": 3, **settings}).fit(frame, labels)


def edited_policy(tmp_path):
    table = rulec.table(trained(), types={"age": "integer"})
    text = knocked_out(table, "K1: age < 21 and job = retired -> refer  # odd")
    text = text.replace("{bad, good}", "{good, bad, refer}").replace("R3:", "# Young.\nR3:")
    text = text.replace("age <= 33 ", "age < young ").replace("output", "let young = 34\noutput")
    return loaded(tmp_path, "a.rules", text.replace("age: integer, optional", "age: integer"))


def test_retraining_on_the_same_rows_changes_no_byte(tmp_path):
    policy = rulec.table(edited_policy(tmp_path))
    assert "age < young" in text_of(policy) and "# Young.\nR3" in text_of(policy)
    for data in (None, FRAME):
        assert text_of(rulec.table(trained(), previous=policy, data=data)) == text_of(policy)


def test_retraining_keeps_knockouts_and_never_reuses_an_id(tmp_path):
    policy, used = edited_policy(tmp_path), set()
    for seed, depth in enumerate([3, 4, 1, 3], start=1):
        frame, risk = applicants(seed=seed)
        frame = frame.replace("retired", "student").drop(columns=["age"] * (seed == 3))
        tree = trained(frame, verdicts(risk), max_depth=depth)
        before = {rule.id for rule in policy.document.policy.rules}
        rows = frame.assign(age=frame.get("age", 40))
        policy = rulec.table(tree, previous=policy, data=rows)
        after = {rule.id for rule in policy.document.policy.rules}
        assert used.isdisjoint(after - before)
        used |= before | after
        assert policy.predict(rows).tolist() == tree.predict(frame).tolist()
        assert policy.predict(rows.assign(age=20, job="retired"))[0] == "refer"
        assert "K1: age < 21 and job = retired -> refer  # odd" in text_of(policy)


def test_a_rule_whose_cut_moves_keeps_its_id(tmp_path):
    old = rulec.table(trained())
    lines = text_of(old).replace("-2.465", "-2.2").splitlines()
    rules = [f"R{n}:{line.partition(':')[2]}" for n, line in enumerate(lines[:-9:-1], start=1)]
    new = loaded(tmp_path, "a.rules", "\n".join(lines[:-8] + rules))
    for data in (None, FRAME):
        assert text_of(rulec.table(new, previous=old, data=data)).splitlines() == lines


def test_refit_leaves_knockouts_and_their_rows_alone(tmp_path):
    policy = loaded(tmp_path, "a.rules", knocked_out(trained(), "K1: age < 30 -> good  # kept"))
    frame, risk = applicants(2000, seed=5)
    new = rulec.refit(policy, frame, labels := verdicts(risk)).model
    assert "K1: age < 30 -> good  # kept" in text_of(new)
    answers = new.evaluator.answers(new.encode(frame))
    rates = (labels == "bad").groupby(answers.rules).transform("mean")
    np.testing.assert_allclose(answers.probabilities[:, 0], rates.mask(frame["age"] < 30, 0))


@pytest.mark.parametrize("unseen", ["other", "missing", "error"])
def test_a_knockout_decides_the_same_rows_after_a_retrain(unseen, tmp_path):
    text = knocked_out(trained(), "K1: job != fixed -> bad").replace("as missing", f"as {unseen}")
    text = text.partition("R1:")[0] + "R1: always -> good"
    old = loaded(tmp_path, "a.rules", text)
    new = rulec.table(trained(FRAME.replace("retired", "none")), previous=old)
    rows = FRAME.iloc[:5].assign(job=["fixed", "none", "retired", "new", None])
    before, after = (each.evaluator.answers(each.encode(rows)).rules == "K1" for each in (old, new))
    assert before.tolist() == after.tolist()


def test_renamed_classes_and_orphaned_comments_survive_a_retrain(tmp_path):
    text = text_of(trained(positive="bad")).replace("bad", "decline").replace("good", "approve")
    old = loaded(tmp_path, "a.rules", text.replace("\nR8:", "\n# Signed off.\nR8:"))
    new = rulec.table(tree := trained(max_depth=1, positive="bad"), previous=old)
    assert (new.predict(FRAME) == "decline").tolist() == (tree.predict(FRAME) == "bad").tolist()
    assert text_of(new).endswith("# On R8, which is gone: Signed off.\n")


def test_a_first_match_table_is_simplified_too():
    listed = rulec.table(tree := trained(), first_match=True)
    short = rulec.table(listed, outcomes_only=True)
    assert [rule.outcome.values for rule in short.document.policy.rules] == [(0,)] * 3 + [(1,)]
    assert short.predict(FRAME).tolist() == tree.predict(FRAME).tolist()


def test_no_command_writes_over_hand_edits_or_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = text_of(edited_policy(tmp_path))
    FRAME.assign(status=STATUS).to_csv("data.csv", index=False)
    for name in ("new.json", "new.rules"):
        rulec.load(trained(max_depth=2)).save(name)
    rulec.compile("new.json", "rules").write("out/rules")
    for name, content in (("out/rules/new.rules", text), ("typo.rules", text.replace("K1:", "K1"))):
        (tmp_path / name).write_text(content)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for arguments in (
        "train data.csv --label status -o a.rules",
        "table new.json -o a.rules",
        "table new.rules -o a.rules",
        "table new.json -o typo.rules",
        "table a.rules --format markdown -o a.rules",
        "table a.rules -o data.csv",
        "compile new.json -t rules -o out",
    ):
        with pytest.raises(rulec.RulecError, match=r"would|hand edits"):
            app(arguments.split())
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_generated_tables_are_replaced_although_their_source_has_comments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for cut in ("21", "22"):
        loaded(tmp_path, "a.rules", POLICY.replace("age < 21", f"job = fixed and age < {cut}"))
        app("compile a.rules -t rules -t csv -o out".split(), standalone_mode=False)
        assert rulec.verify("a.rules", "out").ok
