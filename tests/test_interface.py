"""Compiling over an earlier build keeps what its callers rely on, or stops."""

import json
import random
import re
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, IsolationForest, RandomForestClassifier

import rulec
from rulec import RulecError
from rulec.api.loading import LoadedModel
from rulec.ir import Ensemble, Feature, Leaf, Model, Name, NumberSplit, Output, Tree
from rulec.passes.arrange import with_features
from tests.faults import BAD, NUMBERS, cat
from tests.fixed.support import LAYOUTS, compiled, printed
from tests.random_models import random_model
from tests.support import assert_agrees, loaded, seeds, verified

POSITIONAL = ["c", "c-fixed", "java", "python", "javascript", "onnx", "sql:duckdb"]


def options_for(target):
    return {"form": "function"} if target.startswith("sql") else {}


def thermometer(values, limit=30):
    """A tree that says hot above `limit`, and its rows."""
    rows = pd.DataFrame({"temp": values})
    return rulec.CARTClassifier().fit(rows, np.where(rows["temp"] > limit, "hot", "ok")), rows


def build(folder, values, limit=30, **options):
    tree, rows = thermometer(values, limit)
    rulec.compile(tree, "c-fixed", data=rows, **options).write(folder)
    return tree, rows


def constant(folder, name):
    found = re.search(rf"#define MODEL_{name} (\S+)", (folder / "model.h").read_text())
    return found and found[1]


def is_hot(folder, integer):
    call = f"model_value_t x = {integer}; show(model_predict(&x) == MODEL_CLASS_HOT)"
    return printed(folder, call) == [1]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


TENTHS = [20.5, 21.2, 25.0, 34.9, 40.1]
COUNTS = [10, 100, 200, 255]


def test_one_finer_reading_keeps_the_scale(tmp_path):
    build(tmp_path, TENTHS)
    pinned = constant(tmp_path, "INTERFACE")
    tree, rows = build(tmp_path, [*TENTHS, 21.25])
    assert constant(tmp_path, "SCALE_OF_TEMP") == "10"
    assert is_hot(tmp_path, 350)
    printed(tmp_path, f'_Static_assert(MODEL_INTERFACE == {pinned}, "changed")')
    assert verified(tree, tmp_path, rows).ok
    assert not rulec.compile(tree, "c-fixed", data=rows).stale(tmp_path)


def test_verify_in_python_says_how_many_rows_a_kept_scale_moves(tmp_path):
    build(tmp_path, TENTHS)
    tree, rows = build(tmp_path, [*TENTHS, 21.25])
    assert "1 data row moved" in str(verified(tree, tmp_path, rows))


def test_one_blank_cell_does_not_make_a_saturated_reading_missing(tmp_path):
    build(tmp_path, COUNTS, 150, input_type="uint8", scale=1)
    tree, rows = build(tmp_path, [*COUNTS, np.nan], 150, input_type="uint8", scale=1)
    assert constant(tmp_path, "MISSING") is None
    assert is_hot(tmp_path, 255)
    assert verified(tree, tmp_path, rows).ok


def test_the_missing_value_stays_when_the_blank_cells_go(tmp_path):
    build(tmp_path, [10, 100, 200, np.nan], 150)
    build(tmp_path, [10, 100, 200], 150)
    assert constant(tmp_path, "MISSING") == "((model_value_t)255)"


@pytest.mark.parametrize(
    ("first", "values", "options", "said"),
    [
        (COUNTS, [*COUNTS, 300], {}, "10 to 300.*\n.*type goes from uint8 to uint16"),
        (COUNTS, [*COUNTS, -1], {}, "type goes from uint8 to int16"),
        ([10, 200, np.nan], COUNTS, {}, "missing value goes from 255 to 65535"),
        (COUNTS[:3], COUNTS[:3], {"missing": True}, "missing value goes from none to 255"),
        (TENTHS, TENTHS, {"scale": 100}, "scale of temp goes from 10 to 100"),
        (COUNTS, COUNTS, {"offset": 5}, "offset of temp goes from 0 to 5"),
        (COUNTS, COUNTS, {"input_type": "float32"}, "type goes from uint8 to float32"),
        (COUNTS, COUNTS, {"output_scale": 10}, "scores' scale goes from"),
        (TENTHS, [*TENTHS, 7000.0], {"input_type": "uint16"}, "scale of temp goes from 10 to 1"),
    ],
)
def test_a_changed_meaning_stops_until_it_is_accepted(tmp_path, first, values, options, said):
    build(tmp_path, first)
    before, pinned = contents(tmp_path), constant(tmp_path, "INTERFACE")
    with pytest.raises(RulecError, match=said):
        build(tmp_path, values, **options)
    assert contents(tmp_path) == before
    build(tmp_path, values, accept_interface=True, **options)
    assert constant(tmp_path, "INTERFACE") != pinned
    accepted = contents(tmp_path)
    build(tmp_path, values, **options)
    assert contents(tmp_path) == accepted


def test_a_scale_that_fills_32_bits_stays_while_the_thresholds_fit(tmp_path):
    thirds = [1 / 3, 2 / 3, 4 / 3, 2.1]
    build(tmp_path, thirds, limit=1)
    tree, rows = build(tmp_path, [*thirds, 50.0], limit=1)
    assert constant(tmp_path, "SCALE_OF_TEMP") == "1000000000LL"
    assert is_hot(tmp_path, "model_saturate(50 * MODEL_SCALE_OF_TEMP)")
    assert verified(tree, tmp_path, rows).results[0].relabelled_rows == 0
    with pytest.raises(RulecError, match="scale of temp goes from 1000000000 to 10000000"):
        build(tmp_path, [*thirds, 50.0], limit=10)


def test_a_regressor_keeps_its_output_scale_while_the_values_fit(tmp_path):
    def write(top):
        tree = rulec.CARTRegressor().fit(pd.DataFrame({"x": [0, 1]}), [1.0, top])
        rulec.compile(tree, "c-fixed").write(tmp_path)
        return constant(tmp_path, "OUTPUT_SCALE")

    assert write(120.0) == write(140.0) == write(30.0)
    with pytest.raises(RulecError, match="output's scale goes from"):
        write(1000.0)


def test_another_build_can_be_matched(tmp_path):
    build(tmp_path / "released", TENTHS)
    build(tmp_path / "new", [*TENTHS, 21.25], interface_from=tmp_path / "released")
    assert is_hot(tmp_path / "new", 350)
    assert constant(tmp_path / "new", "INTERFACE") == constant(tmp_path / "released", "INTERFACE")
    with pytest.raises(RulecError, match="has no manifest"):
        build(tmp_path / "new", TENTHS, interface_from=tmp_path)


def test_a_header_that_lost_its_manifest_is_not_changed_unseen(tmp_path):
    build(tmp_path, TENTHS)
    (tmp_path / "model.c-fixed.rulec.json").unlink()
    with pytest.raises(RulecError, match="no manifest"):
        build(tmp_path, [*TENTHS, 21.25])
    build(tmp_path, TENTHS)
    (tmp_path / "model.c-fixed.rulec.json").write_text("<<<<<<< HEAD")
    with pytest.raises(RulecError, match="Restore it"):
        build(tmp_path, TENTHS)


def table(folder, inputs, classes, rules):
    lines = ["rulec 1", *(f"input {each}" for each in inputs), f"output y: {{{classes}}}"]
    return loaded(folder, "model.rules", "\n".join([*lines, "table t: first match", *rules, ""]))


def first_policy(folder):
    inputs = ["age: number", "debt: number", "job: {fixed, none, temp}, optional, unseen as other"]
    rules = ["K1: job = temp -> refer", "K2: age < 21 -> decline", "K3: debt > 9 -> decline"]
    return table(folder, inputs, "approve, decline, refer", [*rules, "R1: otherwise -> approve"])


def second_policy(folder):
    """The columns are reordered and one is gone; a class and a category come, and others go."""
    inputs = ["job: {agency, fixed, temp}, optional", "age: number"]
    rules = ["K0: job = agency -> ask", "K1: job = temp -> refer", "K2: age < 21 -> refer"]
    return table(folder, inputs, "approve, ask, refer", [*rules, "R1: otherwise -> approve"])


@pytest.mark.parametrize("target", POSITIONAL)
def test_a_routine_retrain_goes_through_and_verifies(tmp_path, target):
    folder, options = tmp_path / "build", options_for(target)
    old, new = first_policy(tmp_path), second_policy(tmp_path)
    rulec.compile(old, target, **options).write(folder)
    assert_agrees(new, target, folder, **options)
    (manifest,) = (json.loads(path.read_text()) for path in folder.glob("*.rulec.json"))
    assert manifest["signature"]["features"] == ["age", "debt", "job"]
    assert manifest["signature"]["classes"] == [["approve", "decline", "refer", "ask"]]
    assert manifest["file_fingerprint"] != manifest["fingerprint"] == new.fingerprint
    assert not rulec.compile(new, target, **options).stale(folder)
    assert not verified(old, folder).ok


@pytest.mark.parametrize("target", ["c", "sql:duckdb"])
def test_reasons_follow_the_kept_order(tmp_path, target):
    rules = ["K1: b > 5 and a > 5 -> bad", "K2: job = x -> bad", "R1: otherwise -> good"]
    rows = pd.DataFrame(np.mgrid[:12, :12].reshape(2, -1).T, columns=["a", "b"])
    rows["job"] = np.resize(["x", "w", "w", "w", "w"], len(rows))
    options = {"reasons": True, "positive": "bad", "data": rows, **options_for(target)}
    old = table(tmp_path, ["a: number", "b: number", "job: {x, w}"], "good, bad", rules)
    rulec.compile(old, target, **options).write(tmp_path / "build")
    new = table(tmp_path, ["job: {w, x}", "b: number", "a: number"], "bad, good", rules)
    rulec.compile(new, target, **options).write(tmp_path / "build")
    report = verified(new, tmp_path / "build", rows)
    assert report.ok, str(report)


def test_a_retired_input_may_come_back_as_a_derived_one(tmp_path):
    rules = ["K1: ratio > 2 -> no", "R1: otherwise -> yes"]
    old = table(tmp_path, ["ratio: number", "a: number", "b: number"], "no, yes", rules)
    rulec.compile(old, "python").write(tmp_path / "build")
    new = table(tmp_path, ["a: number", "b: number\nderived ratio = a / b"], "no, yes", rules)
    assert_agrees(new, "python", tmp_path / "build")


def test_outputs_keep_their_order(tmp_path):
    tree = Tree((NumberSplit(0, (0.0,), (1, 2), 2), Leaf((1.0, 10.0)), Leaf((2.0, 20.0))))
    ensembles = (Ensemble(("s", "t"), (0.0, 0.0), (tree,)),)
    outputs = (Output("price", Name("s")), Output("limit", Name("t")))
    for order in (outputs, outputs[::-1]):
        model = Model((Feature("x"),), ensembles, order, tuple(each.value for each in order))
        assert_agrees(LoadedModel(model), "python", tmp_path)
        assert list(runpy.run_path(tmp_path / "model.py")["predict"]([5])) == [2, 20]


def test_an_input_that_is_read_for_the_first_time_is_named(tmp_path):
    def compiled_for(rule):
        model = table(
            tmp_path, ["a: number", "b: number"], "no, yes", [rule, "R: otherwise -> yes"]
        )
        return rulec.compile(model, "c-fixed")

    compiled_for("K1: a > 2 -> no").write(tmp_path / "c")
    with pytest.warns(UserWarning, match="keep the scale 1.*: b"):
        files = compiled_for("K1: b > 0.37 -> no").for_folder(tmp_path / "c")
    assert "No rule read these inputs before; see that they are filled: b." in files.notes


def test_no_answer_in_onnx_is_not_a_class(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model = table(tmp_path, ["a: number"], "-1, 1", ["K1: a > 2 -> -1", "R1: otherwise -> 1"])
    session = runtime.InferenceSession(rulec.compile(model, "onnx")["model.onnx"])
    (labels,) = session.run(["prediction"], {"input": np.array([[3.0], [0.0], [np.nan]])})
    assert labels.tolist() == [-1, 1, -2]


def as_first_release(folder):
    (path,) = folder.glob("*.rulec.json")
    manifest = json.loads(path.read_text())
    for key in ("interface", "file_fingerprint", "checksums"):
        manifest.pop(key, None)
    path.write_text(json.dumps(manifest))


@pytest.mark.filterwarnings("ignore:.*may have been edited")
@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("target", ["c", "c-fixed"])
def test_a_caller_with_the_old_numbers_gets_the_new_answers(tmp_path, target, is_old):
    options = {"scale": 1, "input_type": "int16"} if target == "c-fixed" else {}
    rulec.compile(first_policy(tmp_path), target, **options).write(folder := tmp_path / "build")
    if is_old:
        as_first_release(folder)
    rule = constant(folder, "RULE_K2")
    rulec.compile(second_policy(tmp_path), target, **options).write(folder)
    kind = "model_value_t" if options else "double"
    rows = ["40, 0, 0", "18, 0, 0", "40, 0, 2", "40, 0, MODEL_CATEGORY_JOB_NONE", "40, 0, 3"]
    calls = "".join(f"{{ {kind} x[] = {{{row}}}; show(model_predict(x)); }}" for row in rows)
    sources = [] if options else ["model.c"]
    assert printed(folder, calls + "show(MODEL_CLASS_DECLINE)", sources=sources) == [
        0,
        2,
        2,
        0,
        3,
        1,
    ]
    assert constant(folder, "RULE_K2") == rule


def test_a_retired_code_is_not_used_again_and_comes_back(tmp_path):
    def write(jobs, rule="K1: job = a -> no"):
        rules = [rule, "R1: otherwise -> yes"]
        model = table(tmp_path, ["age: number", f"job: {{{jobs}}}"], "no, yes", rules)
        rulec.compile(model, "c").write(tmp_path / "c")
        return [constant(tmp_path / "c", f"CATEGORY_JOB_{each}") for each in "ABCD"]

    assert write("a, b, c") == ["0", "1", "2", None]
    assert write("a, b") == ["0", "1", "2", None]
    assert write("a, d") == ["0", "1", "2", "3"]
    assert write("d, c, a", "K1: job = c -> no") == ["0", "1", "2", "3"]


@pytest.mark.filterwarnings("ignore:.*keep the scale 1")
def test_the_categories_of_an_input_that_is_no_longer_read_are_not_written(tmp_path):
    def write(mails, rule):
        inputs = ["age: number", f"mail: {{{mails}}}, optional"]
        model = table(tmp_path, inputs, "no, yes", [rule, "R1: otherwise -> yes"])
        rulec.compile(model, "c-fixed").write(tmp_path / "c")
        return b"".join(contents(tmp_path / "c").values()).lower()

    assert b"zebedee" in write("abigail, zebedee", "K1: mail = zebedee -> no")
    assert b"zebedee" not in write("other", "K1: age < 21 -> no")
    write("zebedee", "K1: mail = zebedee -> no")
    assert constant(tmp_path / "c", "CATEGORY_MAIL_ZEBEDEE") == "1"


@pytest.mark.parametrize("target", POSITIONAL)
def test_a_new_input_stops_only_if_it_is_read(tmp_path, target):
    def write(inputs, rule, **more):
        model = table(tmp_path, inputs, "no, yes", [rule, "R1: otherwise -> yes"])
        files = rulec.compile(model, target, **options_for(target), **more)
        files.write(tmp_path / "build")
        return files.for_folder(tmp_path / "build").manifest.signature.features

    both = ["debt: number, optional", "age: number"]
    assert write(["age: number"], "K1: age < 21 -> no") == ("age",)
    assert write(both, "K1: age < 25 -> no") == ("age",)
    with pytest.raises(RulecError, match="The input debt is new"):
        write(both, "K1: debt > 5 -> no")
    assert write(both, "K1: debt > 5 -> no", accept_interface=True) == ("age", "debt")
    with pytest.raises(RulecError, match="debt was a number, and is now a text category"):
        write(["debt: {high, low}", "age: number"], "K1: debt = high -> no")


def test_a_raw_score_that_changes_its_sign_stops(tmp_path):
    """The score of CatBoost's two classes speaks for whichever is named last."""
    labels = np.where(BAD, "bad", "good")
    first, second = (
        cat("Classifier", class_names=names).fit(NUMBERS, labels)
        for names in (["good", "bad"], ["bad", "good"])
    )
    rulec.compile(first, "c").write(tmp_path)
    pinned = constant(tmp_path, "INTERFACE")
    with pytest.raises(RulecError, match="rose with bad, and now rises with good"):
        rulec.compile(second, "c").write(tmp_path)
    rulec.compile(second, "c", accept_interface=True).write(tmp_path)
    assert constant(tmp_path, "INTERFACE") != pinned
    assert not rulec.compile(second, "c").stale(tmp_path)


def test_a_note_tells_when_the_classes_change_what_the_raw_scores_are(tmp_path):
    two, three = (
        GradientBoostingClassifier(n_estimators=1).fit(np.arange(6)[:, None], list(labels))
        for labels in ("aaaccc", "aabbcc")
    )
    rulec.compile(two, "python").write(tmp_path)
    for model, said in ((three, "one for each class"), (two, "rises with c")):
        (files := rulec.compile(model, "python").for_folder(tmp_path)).write(tmp_path)
        assert said in files.notes[-1]


def test_other_classes_altogether_stop(tmp_path):
    def write(classes):
        rules = [f"K1: age < 21 -> {classes[0]}", f"R1: otherwise -> {classes[1]}"]
        model = table(tmp_path, ["age: number"], ", ".join(classes), rules)
        rulec.compile(model, "c").write(tmp_path / "c")

    write(["no", "yes"])
    with pytest.raises(RulecError, match="No class remains"):
        write(["bad", "good"])
    with pytest.raises(RulecError, match="was one of no, yes, and is now one of 0, 1"):
        write(["0", "1"])


def voters(classes, trees=4):
    """Fully grown trees on noise, so that votes often tie."""
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(draw.integers(0, 20, (40, 2)), columns=["a", "b"])
    labels = draw.choice(classes, len(rows))
    return RandomForestClassifier(trees, random_state=0).fit(rows, labels), rows


def test_ties_go_as_in_python_when_codes_are_permuted(tmp_path):
    old, new = voters(["x", "y", "z"])[0], voters(["b", "c", "y", "z"])[0]
    rows = pd.DataFrame(np.mgrid[:20, :20].reshape(2, -1).T, columns=["a", "b"])
    chances = new.predict_proba(rows)
    assert (chances[:, 0] == chances.max(axis=1))[chances[:, 0] == chances[:, 2]].any()
    for model in (old, new):
        rulec.compile(model, "python").write(tmp_path)
    module = runpy.run_path(tmp_path / "model.py")
    assert module["CLASSES"] == ("x", "y", "z", "b", "c")
    assert [module["predict"](row) for row in rows.to_numpy().tolist()] == list(new.predict(rows))
    assert module["predict_proba"]([0, 0]) == [0, *chances[0, [2, 3, 0, 1]]]


@pytest.mark.parametrize(
    ("layout", "undecided"),
    [("speed", False), ("size", False), ("steady", False), ("steady", True), ("default", True)],
)
def test_each_integer_layout_gives_permuted_codes(tmp_path, layout, undecided):
    (old, _), (new, rows) = voters(["x", "y", "z"], 1), voters(["b", "y", "z"])
    rulec.compile(old, "c-fixed", data=rows, output_scale=64).write(tmp_path / "old")
    options = {"data": rows, "undecided": undecided, "interface_from": tmp_path / "old"}
    compiled(new, LAYOUTS[layout], **options).write(tmp_path / "new")
    assert constant(tmp_path / "new", "CLASS_B") == "3"
    call = "{ model_value_t x[] = {%d, %d}; show(model_predict(x)); }"
    grid = pd.DataFrame(np.mgrid[:20:2, :20:2].reshape(2, -1).T, columns=["a", "b"])
    got = np.array(printed(tmp_path / "new", "".join(call % tuple(row) for row in grid.to_numpy())))
    expected = np.array(["xyzb".index(each) for each in new.predict(grid)])
    assert ((got == expected) | ((got == -2) & undecided)).all()
    assert (got == expected).mean() > 0.5


def ancestor(model, draw):
    """The model with its features in another order, other categories, and one more of each."""
    features = [
        replace(
            each, categories=tuple(draw.sample([*each.categories, "gone"], len(each.categories)))
        )
        if each.is_text
        else each
        for each in model.features
    ]
    outputs = [
        replace(each, classes=tuple(draw.sample([*each.classes, 99], len(each.classes))))
        if len(each.classes) > 1
        else each
        for each in model.outputs
    ]
    old = replace(model, features=tuple(features), outputs=tuple(outputs))
    return with_features(old, draw.sample([*features, Feature("gone")], len(features) + 1))


@pytest.mark.parametrize("seed", seeds(2))
def test_random_models_over_an_earlier_build(tmp_path, seed):
    model, target = random_model(seed), POSITIONAL[seed % len(POSITIONAL)]
    old, options = LoadedModel(ancestor(model, random.Random(seed))), options_for(target)
    rulec.compile(old, target, **options).write(tmp_path)
    assert_agrees(LoadedModel(model), target, tmp_path, **options)


def test_verify_catches_a_retired_class_that_is_predicted(tmp_path):
    for model in (first_policy(tmp_path), new := second_policy(tmp_path)):
        rulec.compile(model, "python").write(folder := tmp_path / "build")
    path = folder / "model.py"
    path.write_text(path.read_text().replace("return 3.0,", "return 1.0,"))
    assert verified(new, folder).results[0].mismatches


def test_a_list_of_scales_follows_the_order_of_the_model(tmp_path):
    rows = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 2, 1, 2]})
    for columns, scales in ((["a", "b"], [10, 100]), (["b", "a"], [100, 10])):
        tree = rulec.CARTClassifier().fit(rows[columns], [0, 1, 1, 0])
        rulec.compile(tree, "c-fixed", scale=scales).write(tmp_path)
        assert [constant(tmp_path, f"SCALE_OF_{each}") for each in "AB"] == ["10", "100"]


def test_numeric_categories_keep_their_integers(tmp_path):
    def write(sizes):
        rules = [f"K1: size = {sizes[-1]} -> no", "R1: otherwise -> yes"]
        inputs = [f"size: {{{', '.join(map(str, sizes))}}}"]
        model = table(tmp_path, inputs, "no, yes", rules)
        assert_agrees(model, "c-fixed", tmp_path / str(sizes[-1]))
        return constant(tmp_path / str(sizes[-1]), f"CATEGORY_SIZE_{sizes[-1]}".replace(".", "_"))

    assert write([0.5, 2.5]) == write([0.25, 0.5, 2.5]) == "1"
    assert write([1, 4]) == write([2, 4]) == "4"
    with pytest.raises(RulecError, match="size was a number, and is now the code of a category"):
        write([1.5, 4])


def test_a_rule_with_several_leaves_has_one_constant(tmp_path):
    rules = ["K1: a > 5 and b > 5 -> no", "R1: otherwise -> yes"]
    model = table(tmp_path, ["a: integer", "b: integer"], "no, yes", rules)
    rulec.compile(model, "c-fixed").write(tmp_path)
    call = "{ model_value_t x[] = {%s}; show(model_rule(x) == MODEL_RULE_R1); }"
    rows = ["0, 9", "9, 0", "9, 9"]
    assert printed(tmp_path, "".join(call % row for row in rows)) == [1, 1, 0]


@pytest.mark.parametrize("target", ["c", "c-fixed", "java"])
def test_a_label_that_is_not_its_index_is_explained(target):
    forest = IsolationForest(n_estimators=2, max_samples=8, random_state=0)
    text = b"".join(rulec.compile(forest.fit(np.arange(20.0)[:, None]), target).values()).decode()
    assert "The label -1 has the index 0. A prediction of -1 is never a class" in text
    text = b"".join(rulec.compile(voters([0, 1])[0], target).values()).decode()
    assert "has the index" not in text


def test_a_header_over_its_budget_mentions_undecided_where_that_helps():
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (200, 2)))
    booster = GradientBoostingClassifier(n_estimators=10).fit(rows, rows.sum(axis=1) > 20)
    with pytest.raises(RulecError, match="With the option undecided") as refusal:
        rulec.compile(booster, "c-fixed", flash_budget=100)
    size = int(re.findall(r"([\d,]+) bytes", str(refusal.value))[-1].replace(",", ""))
    rulec.compile(booster, "c-fixed", flash_budget=size, undecided=True)
    with pytest.raises(RulecError, match=r"smaller trees$"):
        rulec.compile(thermometer(TENTHS)[0], "c-fixed", flash_budget=1)
