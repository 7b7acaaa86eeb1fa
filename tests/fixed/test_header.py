"""What a header offers to firmware: its inputs, helpers, sizes and timing."""

import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.runners import cortex
from rulec.targets import c_fixed
from rulec.verification.report import Status
from tests.cases import FRAME, NUMBERS, RISK
from tests.fixed.support import INPUTS, LAYOUTS, compiled, footprint, printed
from tests.golden import GOLDEN
from tests.random_models import random_model
from tests.support import command, grades, seeds, verdicts, verified

CLEAN = NUMBERS.fillna(20)
MODELS = {
    "tree": DecisionTreeClassifier(max_depth=6, random_state=0).fit(CLEAN, grades(RISK)),
    "forest": RandomForestClassifier(8, max_depth=6, random_state=0).fit(CLEAN, grades(RISK)),
    "booster": lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(CLEAN, verdicts(RISK)),
}
WAVE = pd.DataFrame({"t": np.linspace(-30, 110, 400)})
STRIPES = DecisionTreeClassifier(random_state=0).fit(WAVE, WAVE["t"] // 9.7 % 3)


def header(files):
    return files["model.h"].decode()


@pytest.mark.parametrize("optimize", ["size", "speed", "constant-time"])
@pytest.mark.parametrize(
    ("options", "counts", "meaning"),
    [
        ({"scale": 10, "input_type": "int16"}, (-32768, 32767), lambda q: q / 10),
        ({"scale": "Q8.8"}, (-32768, 32767), lambda q: q / 256),
        (
            {"gain": 0.161, "offset": -50, "input_type": "uint16"},
            (0, 65535),
            lambda q: q * 0.161 - 50,
        ),
        (
            {"gain": -0.7, "offset": 131.1, "input_type": "uint8"},
            (0, 255),
            lambda q: q * -0.7 + 131.1,
        ),
    ],
)
def test_every_integer_gets_the_librarys_label(options, counts, meaning, optimize, tmp_path):
    rulec.compile(STRIPES, "c-fixed", missing=False, optimize=optimize, **options).write(tmp_path)
    loop = "for (long q = %d; q <= %d; q++) { model_value_t x = q; show(model_predict(&x)); }"
    values = pd.DataFrame({"t": meaning(np.arange(counts[0], counts[1] + 1))})
    assert printed(tmp_path, loop % counts) == STRIPES.predict(values).tolist()


def test_float32_inputs_of_every_kind(tmp_path):
    rows = pd.DataFrame({"t": [-3, -1e-3, 0, 1e-3, 0.1, 0.3, 7, np.nan, np.nan]})
    tree = DecisionTreeClassifier(random_state=0).fit(rows, [0, 1, 2, 3, 4, 5, 6, 7, 7])
    cuts = np.float32([each for each in tree.tree_.threshold if np.isfinite(each)])
    bits = (cuts.view(np.uint32)[:, None] + np.arange(-2, 3)).ravel().tolist()
    bits += [0, 1, 2**31, 2**31 + 1, 0x7F7FFFFF, 0xFF7FFFFF, 0x7FC00000, 0xFFC00001]
    rulec.compile(tree, "c-fixed", input_type="float32").write(tmp_path)
    call = "{ union { uint32_t b; float x; } u = {%du}; show(model_predict(&u.x)); }"
    values = pd.DataFrame({"t": np.uint32(bits).view(np.float32).astype(float)})
    assert printed(tmp_path, "".join(call % each for each in bits)) == tree.predict(values).tolist()


@pytest.mark.parametrize(
    ("values", "options", "kind", "scale"),
    [
        ([0, 255], {}, "uint8_t", 1),
        ([0, 255], {"missing": True}, "uint16_t", 1),
        ([0, 255, np.nan], {}, "uint16_t", 1),
        ([-1.5, 12.7], {}, "int8_t", 10),
        ([0.001, 70], {}, "int32_t", 1000),
        ([0.001, 70], {"input_type": "int16"}, "int16_t", 100),
        ([0, 3], {"scale": "Q4.12"}, "int16_t", 4096),
        ([0, 9], {"scale": "Q4.12"}, "int32_t", 4096),
        ([0, 70], {"scale": 1, "data": None}, "int16_t", 1),
        ([0, 70], {"input_type": "int8", "data": None}, "int8_t", 1),
        ([0, 70], {"scale": pd.Series({"x": 10})}, "uint16_t", 10),
    ],
)
def test_the_type_is_the_narrowest(values, options, kind, scale):
    frame = pd.DataFrame({"x": values})
    tree = rulec.CARTClassifier().fit(frame, [0, 1, 1][: len(frame)])
    files = rulec.compile(tree, "c-fixed", **{"data": frame} | options)
    assert f"typedef {kind} model_value_t" in header(files)
    assert f"#define MODEL_SCALE_OF_X {scale}\n" in header(files)


def test_a_scale_too_coarse_for_a_rule_is_reported(tmp_path):
    frame = pd.DataFrame({"x": [1, 1.2, 1.4, 2], "y": 0})
    rulec.load(rulec.CARTClassifier().fit(frame, [0, 1, 0, 0])).save(tmp_path / "m.json")
    message = "No input reaches rule R2: the scale of x is too coarse"
    with pytest.warns(UserWarning, match=message):
        assert message in rulec.compile(tmp_path / "m.json", "c-fixed", scale=1)["m.h"].decode()
    assert not rulec.compile(tmp_path / "m.json", "c-fixed", scale=10).warnings
    done = command("compile", "m.json", "-t", "c-fixed", "-o", "out", "--scale", "1", cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (0, True)


def test_verify_counts_the_labels_that_rounding_changes(tmp_path):
    rulec.compile(STRIPES, "c-fixed", scale=1).write(tmp_path)
    changed = (STRIPES.predict(WAVE) != STRIPES.predict(WAVE.round())).sum()
    assert verified(STRIPES, tmp_path, WAVE).results[0].relabelled_rows == changed > 0


def test_values_after_exp_keep_their_fraction(tmp_path):
    booster = xgboost.XGBRegressor(objective="reg:gamma").fit(CLEAN, np.exp(RISK))
    files = rulec.compile(booster, "c-fixed", data=CLEAN)
    assert files.manifest.fixed_point.value_scale >= 2**20
    files.write(tmp_path)
    assert verified(booster, tmp_path, CLEAN).ok


def test_size_is_no_larger_than_the_default_for_a_tiny_tree():
    tiny = DecisionTreeClassifier(max_depth=2).fit(CLEAN, verdicts(RISK))
    assert "uses branches" in header(rulec.compile(tiny, "c-fixed", data=CLEAN, optimize="size"))


@pytest.mark.filterwarnings("ignore:No input reaches")
def test_conversions_round_and_saturate(tmp_path):
    options = {"gain": 0.5, "offset": -10, "input_type": "uint8", "unit": "°C */"}
    rulec.compile(STRIPES, "c-fixed", **options).write(tmp_path)
    assert 'q * 0.5 - 10 "°C * /", from -10 to 117' in (tmp_path / "model.h").read_text("utf-8")
    clamps = [f"show(model_saturate({q}))" for q in (-1, 0, 254, 255, 2**31 - 1)]
    assert printed(tmp_path, ";".join(clamps)) == [0, 0, 254, 254, 254]
    reals = {"-10": (1, 0), "-10.3": (0, 0), "0.24": (1, 20), "0.26": (1, 21), "117.2": (1, 254)}
    reals |= {"117.4": (0, 254), "INFINITY": (0, 254), "-1e30": (0, 0), "NAN": (1, 255)}
    sets = [f"show(model_set(&x, MODEL_FEATURE_T, {each})); show(x)" for each in reals]
    got = printed(tmp_path, ";".join(["model_value_t x", *sets]), "#define MODEL_REAL float")
    assert got == [number for pair in reals.values() for number in pair]


def test_inputs_outside_training_are_found(tmp_path):
    tree = rulec.CARTClassifier(max_depth=5).fit(FRAME, verdicts(RISK))
    rulec.compile(tree, "c-fixed", scale=100).write(tmp_path)
    low, high = (round(each * 100) for each in FRAME["income"].agg(["min", "max"]))
    cases = {(low, 0): -1, (high, 4): -1, (low - 1, 0): 1, (high + 1, 0): 1, (low, 5): 3}
    cases["MODEL_MISSING", "MODEL_MISSING"] = -1
    call = "{ model_value_t x[] = {3000, %s, 0, %s}; show(model_outside(x)); }"
    assert printed(tmp_path, "".join(call % each for each in cases)) == list(cases.values())
    assert "model_outside" not in header(rulec.compile(STRIPES, "c-fixed"))
    assert "model_outside" in header(rulec.compile(STRIPES, "c-fixed", data=WAVE))


def test_rules_have_constants(tmp_path):
    model = rulec.load(STRIPES)
    rulec.compile(model, "c-fixed", scale=1).write(tmp_path)
    ids = model.evaluator.answers(np.array([[-30.0], [40.0]])).rules
    call = "{ model_value_t x = %d; show(model_rule(&x) == MODEL_RULE_%s); }"
    assert printed(tmp_path, call % (-30, ids[0]) + call % (40, ids[1]) + call % (40, ids[0])) == [
        1,
        1,
        0,
    ]


def test_the_self_test_notices_damage(tmp_path):
    rulec.compile(STRIPES, "c-fixed", scale=10, self_test=True).write(tmp_path)
    assert printed(tmp_path, "show(model_self_test())") == [0]
    text = (path := tmp_path / "model.h").read_text()
    path.write_text(text.replace("return MODEL_CLASS_1_0", "return MODEL_CLASS_2_0"))
    assert printed(tmp_path, "show(model_self_test() > 0)") == [1]


@pytest.mark.parametrize("kind", MODELS)
def test_layouts_trade_flash_for_instructions(kind, tmp_path):
    found = []
    for optimize in ("size", None, "speed"):
        files = rulec.compile(MODELS[kind], "c-fixed", data=CLEAN, optimize=optimize)
        files.write(tmp_path)
        found.append(each := footprint(MODELS[kind], tmp_path, CLEAN))
        assert int(re.search(r"model_predict +(\d+)", header(files))[1]) < each.flash
    size, default, speed = found
    assert size.flash < default.flash <= speed.flash
    assert sum(speed.instructions) <= sum(default.instructions) < sum(size.instructions)


@pytest.mark.parametrize("kind", MODELS)
def test_a_budget_gets_the_fastest_that_fits(kind, tmp_path):
    budget, times = 2**20, []
    with pytest.raises(
        rulec.RulecError, match=r"takes up to about [\d,]+ bytes, 1 over the flash budget"
    ):
        while True:
            files = rulec.compile(MODELS[kind], "c-fixed", data=CLEAN, flash_budget=budget)
            files.write(tmp_path)
            found = footprint(MODELS[kind], tmp_path, CLEAN)
            assert found.flash <= budget
            times.append(np.mean(found.instructions))
            budget = int(re.search(r"[\d,]+(?= bytes)", files.notes[0])[0].replace(",", "")) - 1
    assert len(times) >= 2
    assert times == sorted(times)


@pytest.mark.filterwarnings("ignore:No input reaches")
@pytest.mark.parametrize("seed", seeds(60))
def test_flash_is_at_most_what_a_budget_counts_on(seed, tmp_path, monkeypatch):
    programs, choose = [], c_fixed.choose_program
    monkeypatch.setattr(
        c_fixed, "choose_program", lambda *a: programs.append(choose(*a)) or programs[0]
    )
    model = rulec.LoadedModel(random_model(2000 + seed))
    layout, inputs = list(LAYOUTS.values())[seed % 6], INPUTS[seed // 6 % len(INPUTS)]
    try:
        compiled(model, layout, undecided=seed % 4 == 1, **inputs).write(tmp_path)
    except rulec.RulecError as error:
        assert layout.is_steady
        pytest.skip(str(error))
    assert footprint(model, tmp_path).flash <= programs[0].flash


def test_verify_fails_a_header_over_its_budget(tmp_path):
    rulec.compile(MODELS["forest"], "c-fixed", flash_budget="64k").write(tmp_path)
    text = (path := tmp_path / "model.c-fixed.rulec.json").read_text()
    path.write_text(text.replace('"flash_budget": 65536', '"flash_budget": 100'))
    (result,) = verified(MODELS["forest"], tmp_path).results
    assert (result.status, "over its budget of 100" in result.notes[0]) == (Status.FAILED, True)


@pytest.mark.parametrize(
    "inputs", [{}, {"input_type": "float32"}, {"scale": 1e9}, {"scale": "Q8.8"}]
)
@pytest.mark.parametrize(
    "case",
    [
        "cart_sets_and_missing",
        "cart_no_answer",
        "sklearn_forest_ties",
        "lightgbm_softmax",
        "xgboost_float32",
        "sklearn_several_outputs",
        "catboost_statistics",
    ],
)
@pytest.mark.parametrize("undecided", [False, True])
def test_constant_time_takes_the_same_instructions_for_every_row(undecided, case, inputs, tmp_path):
    model = GOLDEN / case / "model.json"
    rulec.compile(model, "c-fixed", optimize="constant-time", undecided=undecided, **inputs).write(
        tmp_path
    )
    counts = footprint(model, tmp_path).instructions
    assert (len(counts) > 10, len(set(counts))) == (True, 1)


def test_verify_runs_the_header_on_the_simulated_chip(tmp_path):
    rulec.load(STRIPES).save(tmp_path / "model.json")
    assert (
        command("compile", "model.json", "-t", "c-fixed", "-o", ".", cwd=tmp_path).returncode == 0
    )
    done = command("verify", "model.json", ".", cwd=tmp_path)
    assert re.search(
        r"Cortex-M0\+ ran .* \d+ bytes of flash, \d+ of stack, and \d+ instr", done.stdout
    )
    text, line = (
        (path := tmp_path / "c-fixed" / "model.h").read_text(),
        "out[0] = model_outcome_of(x);",
    )
    path.write_text(text.replace(line, f"{line}\n#ifdef __arm__\nout[0] = 0;\n#endif"))
    done = command("verify", "model.json", ".", cwd=tmp_path)
    assert (done.returncode, "prediction on Cortex-M0+" in done.stdout) == (1, True)


def test_the_simulator_counts_instructions_and_stack_exactly(tmp_path):
    body = "sub sp, #24; str r0, [sp]; 1: sub r0, #1; bne 1b; add sp, #24; bx lr"
    (tmp_path / "f.c").write_text(f'__attribute__((naked)) void f(void) {{ __asm__("{body}"); }}')
    chip = cortex.Chip(image := cortex.build(tmp_path / "f.c", "f"))
    turns = [1, 2, 1021, 1022, 1023, 50_001]
    assert [chip.call(each, limit=10**6) for each in turns] == [2 * each + 4 for each in turns]
    assert (len(image), chip.stack, chip.call(0, limit=10**4)) == (12, 24, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "Q4,12"}, "^target c-fixed: scale: 'Q4,12' is not a number, or a binary format"),
        ({"scale": "Q8.12", "input_type": "int16"}, "int16 is too narrow"),
        ({"scale": "Q8.8", "input_type": "uint16"}, "is signed"),
        ({"scale": pd.Series({"aeg": 1})}, "did you mean 'age'"),
        ({"data": CLEAN[:0]}, "has no rows"),
        ({"gain": {"age": 0}}, "gain.age: a gain cannot be zero"),
        ({"gain": 1e-20, "offset": 5}, "a step of 'age' is too small"),
        ({"offset": {"aeg": 1}}, "did you mean 'age'"),
        ({"scale": 10, "input_type": "float32"}, "take no scale"),
        ({"flash_budget": "8 kilos"}, "write it like 6000, 8k or 1M"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.compile(MODELS["forest"], "c-fixed", **options)
