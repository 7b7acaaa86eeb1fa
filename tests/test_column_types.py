"""Pipelines on float32, small integer and other narrow columns, against their own `predict`."""

import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import impute, tree
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline, make_union
from typer.testing import CliRunner

import rulec
from rulec.cli import app
from rulec.importers.folding.maps import Rising, at_most
from rulec.ir.region import holds
from tests.support import assert_agrees, loaded

pytestmark = pytest.mark.filterwarnings("ignore")

DRAW = np.random.default_rng(0)
WIDE = pd.DataFrame(
    {"a": DRAW.lognormal(1, 1, 300).round(1) + 0.1, "b": DRAW.integers(1, 120, 300)}
)
SINGLE = WIDE.astype("float32")
Y = DRAW.normal(size=300)


def fitted(step, rows, last=None):
    """XGBoost cuts exactly at values that it saw, so the least change in rounding shows."""
    last = last or xgboost.XGBRegressor(n_estimators=3, n_jobs=1)
    return make_pipeline(clone(step), last).fit(rows, Y)


def assert_same(model, pipeline, rows):
    assert model.predict(rows).tolist() == pipeline.predict(rows).tolist()


def reopened(model, folder, name):
    model.save(folder / name)
    return rulec.load(folder / name)


def typed(a, b):
    rows = WIDE if "float" in a.lower() else WIDE.assign(a=np.ceil(WIDE["a"]))
    return rows.astype({"a": a, "b": b})


LOG = pre.FunctionTransformer(np.log1p)
THEN_SCALED = make_pipeline(
    make_column_transformer((LOG, ["b"]), remainder="passthrough"), pre.StandardScaler()
)
CASES = {
    "standard": (pre.StandardScaler(), SINGLE),
    "standard, float16": (pre.StandardScaler(), WIDE.astype("float16")),
    "standard, float32 with int16": (pre.StandardScaler(), typed("float32", "int16")),
    "standard, an array": (pre.StandardScaler(), SINGLE.to_numpy()),
    "min-max": (pre.MinMaxScaler(), SINGLE),
    "max-abs, then robust": (make_pipeline(pre.MaxAbsScaler(), pre.RobustScaler()), SINGLE),
    "power": (pre.PowerTransformer(), SINGLE),
    "quantile": (pre.QuantileTransformer(n_quantiles=20), WIDE.astype("float16")),
    "binarizer": (pre.Binarizer(threshold=2.2), SINGLE),
    "marker": (impute.SimpleImputer(missing_values=1.1), SINGLE),
    "log, int16": (make_pipeline(LOG, pre.StandardScaler()), typed("int16", "uint16")),
    "log, int8": (LOG, typed("int8", "uint8")),
    "log, nullable": (LOG, typed("Float32", "Int8").mask(WIDE > 100)),
    "log, Arrow": (LOG, typed("float[pyarrow]", "int16[pyarrow]")),
    "stacked": (THEN_SCALED, typed("float32", "int16")),
    "stacked, nullable": (THEN_SCALED, typed("Float32", "Int16")),
    "frames throughout": (clone(THEN_SCALED).set_output(transform="pandas"), SINGLE),
}


@pytest.mark.parametrize("case", CASES)
def test_a_pipeline_is_folded_for_the_types_in_its_data(case):
    step, rows = CASES[case]
    pipeline = fitted(step, rows)
    assert_same(rulec.load(pipeline, data=rows), pipeline, rows)
    in_doubles = pd.DataFrame(rows).astype("float64")
    assert (pipeline.predict(in_doubles) != pipeline.predict(rows)).any(), "the type must matter"
    model = rulec.load(pipeline, data=in_doubles)
    assert_same(model, pipeline, in_doubles)
    with pytest.raises(rulec.RulecError, match=r"was loaded for float64.*data=rows"):
        model.predict(rows)


@pytest.mark.parametrize("case", ["standard", "log, int16"])
@pytest.mark.parametrize("target", ["python", "sql"])
def test_targets_give_the_pipelines_answer_on_narrow_columns(case, target, tmp_path):
    step, rows = CASES[case]
    assert_agrees(rulec.load(fitted(step, rows), data=rows), target, tmp_path, rows)


def test_verify_compares_on_the_frame_as_it_is_typed(tmp_path):
    pipeline = fitted(pre.StandardScaler(), SINGLE)
    for_doubles = rulec.load(pipeline)
    rulec.compile(for_doubles, "python").write(tmp_path / "code")
    differing = (pipeline.predict(SINGLE) != pipeline.predict(SINGLE.astype(float))).sum()
    report = rulec.verify(for_doubles, tmp_path / "code", data=SINGLE)
    assert report.results[0].mismatches == differing > 0
    assert "as float32, and the model was loaded for float64" in str(report)
    assert "data of the same types" in str(rulec.verify(pipeline, tmp_path / "code", data=SINGLE))
    saved = reopened(for_doubles, tmp_path, "model.json")
    with pytest.raises(rulec.RulecError, match="as float32"):
        rulec.verify(saved, tmp_path / "code", data=SINGLE)
    with pytest.raises(rulec.RulecError, match="as float32"):
        rulec.compile(saved, "python", data=SINGLE)


@pytest.mark.parametrize("step", [pre.StandardScaler(), LOG])
def test_without_typed_data_compile_and_verify_name_the_types_that_they_assume(step, tmp_path):
    pipeline = fitted(step, SINGLE)
    (files := rulec.compile(pipeline, "python")).write(tmp_path)
    (note,) = files.notes
    assert "'a', 'b' as float64" in note
    assert rulec.verify(pipeline, tmp_path).notes == (note,)
    assert rulec.verify(pipeline, tmp_path, data=WIDE.to_dict("records")).notes == (note,)
    assert rulec.verify(pipeline, tmp_path, data=WIDE).notes == ()
    assert rulec.compile(pipeline[-1], "python").notes == ()


def test_a_dict_of_arrays_has_the_types_of_its_arrays():
    pipeline = fitted(pre.StandardScaler(), SINGLE)
    model = rulec.load(pipeline)
    with pytest.raises(rulec.RulecError, match="as float32"):
        model.predict({name: column.to_numpy() for name, column in SINGLE.items()})
    mixed = {"a": SINGLE["a"].to_numpy(), "b": WIDE["b"].to_numpy(float)}
    assert model.predict(mixed).tolist() == pipeline.predict(pd.DataFrame(mixed)).tolist()
    assert rulec.compile(pipeline, "python", data=mixed).manifest.fingerprint == model.fingerprint


def test_verify_keeps_the_types_where_the_library_refuses_the_frame(tmp_path):
    """It wants the text as a pandas category."""
    rows = SINGLE.assign(c=pd.Categorical(DRAW.choice(["x", "y"], len(Y))))
    step = make_column_transformer((pre.StandardScaler(), ["a", "b"]), remainder="passthrough")
    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 1):
        pytest.skip("XGBoost keeps the names of categories from 3.1")
    last = xgboost.XGBRegressor(n_estimators=3, n_jobs=1, enable_categorical=True)
    model = rulec.load(fitted(step.set_output(transform="pandas"), rows, last))
    rulec.compile(model, "python").write(tmp_path)
    assert rulec.verify(model, tmp_path, data=rows.astype({"c": object})).results[0].mismatches


@pytest.mark.parametrize("name", ["model.json", "table.rules", "table.csv"])
def test_saved_files_keep_the_type(name, tmp_path):
    for rows, other in ((SINGLE, WIDE), (WIDE, SINGLE)):
        pipeline = fitted(pre.StandardScaler(), rows)
        model = reopened(rulec.load(pipeline, data=rows), tmp_path, f"{rows['a'].dtype}-{name}")
        assert_same(model, pipeline, rows)
        with pytest.raises(rulec.RulecError, match="StandardScaler rounds these types"):
            model.predict(other)
        # Python's own numbers have no type to object to, and are read as a target reads them.
        assert model.predict(WIDE.to_dict("records")).tolist() == pipeline.predict(rows).tolist()


def test_other_types_pass_where_the_step_converts_them_alike(tmp_path):
    pipeline = fitted(pre.StandardScaler(), WIDE)
    model = reopened(rulec.load(pipeline), tmp_path, "model.json")
    for rows in (typed("float64", "int8"), typed("int16", "uint8"), typed("float32", "int32")):
        assert_same(model, pipeline, rows)


@pytest.mark.parametrize(
    "step", ["passthrough", pre.KBinsDiscretizer(4), pre.Binarizer(threshold=2.5)]
)
def test_where_no_type_matters_none_is_kept(step, tmp_path):
    last = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1)
    pipeline = make_pipeline(step, last).fit(SINGLE, Y)
    model = reopened(rulec.load(pipeline, data=SINGLE), tmp_path, "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 1
    assert model.fingerprint == rulec.load(pipeline, data=WIDE).fingerprint
    for rows in (WIDE, SINGLE, WIDE.astype("float16")):
        assert_same(model, pipeline, rows)


def test_an_imputer_before_a_tree_takes_float32_and_float64():
    rows = WIDE.mask(WIDE > 100)
    pipeline = fitted(impute.SimpleImputer(), rows, tree.DecisionTreeRegressor(random_state=0))
    for each in (rows, rows.astype("float32")):
        assert_same(rulec.load(pipeline), pipeline, each)


def test_a_fill_value_is_rounded_to_the_columns_type():
    """The fill is 1.1, which float32 rounds up and past the cut."""
    rows = pd.DataFrame({"a": np.repeat([1.1, 1.1 + 1e-8], 150)})
    step = impute.SimpleImputer(strategy="constant", fill_value=1.1)
    last = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1, n_jobs=1)
    pipeline = make_pipeline(step, last).fit(rows, np.arange(300))
    blank = pd.DataFrame({"a": [np.nan]}, dtype="float32")
    assert pipeline.predict(blank) != pipeline.predict(blank.astype(float))
    assert_same(rulec.load(pipeline, data=blank), pipeline, blank)
    with pytest.raises(rulec.RulecError, match="SimpleImputer rounds"):
        rulec.load(pipeline).predict(blank)


def test_bins_in_float32_round_a_double_first():
    pipeline = fitted(pre.KBinsDiscretizer(7, encode="ordinal", dtype=np.float32), WIDE)
    assert_same(rulec.load(pipeline), pipeline, WIDE)


def test_without_data_the_types_are_those_that_the_steps_were_fitted_on():
    pipeline = fitted(make_pipeline(impute.SimpleImputer(), pre.StandardScaler()), SINGLE)
    model = rulec.load(pipeline)
    assert_same(model, pipeline, SINGLE)
    assert model.fingerprint == rulec.load(pipeline, data=SINGLE).fingerprint
    assert_same(rulec.load(pipeline, data=WIDE), pipeline, WIDE)


def test_a_type_that_hangs_on_the_batch_is_refused():
    """NumPy makes doubles of an Int16 column only if it has a missing value."""
    picked = (make_column_transformer(("passthrough", [name])) for name in WIDE)
    parts = (each.set_output(transform="pandas") for each in picked)
    rows = typed("float32", "Int16")
    pipeline = fitted(make_pipeline(make_union(*parts), pre.StandardScaler()), rows)
    with pytest.raises(rulec.RulecError, match="in a batch that has a missing value"):
        rulec.load(pipeline, data=rows)


def test_a_function_that_steps_back_in_float32_is_followed_exactly():
    def wobbly(values):
        single = values.astype(np.float32)
        return (single.view(np.int32) ^ 15).view(np.float32).astype(np.float64)

    values = 1 + np.arange(200) * 2.0**-23
    (left,) = Rising("wobbly", wobbly, 0.5, 2, "float32").pull([at_most(values[99], missing=False)])
    assert holds(left, values).tolist() == (wobbly(values) <= values[99]).tolist()


def test_lightgbm_rounds_an_array_of_integers(tmp_path):
    array = 1_800_000_000 + DRAW.integers(0, 4000, (300, 2))
    frame = pd.DataFrame(array)
    booster = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1).fit(frame, Y)
    assert (booster.predict(array) != booster.predict(frame)).any()
    for number, (rows, other) in enumerate([(array, frame), (frame, array)]):
        live = rulec.load(booster, data=rows)
        assert_agrees(live, "python", tmp_path / str(number), rows)
        model = reopened(live, tmp_path, f"{number}.json")
        for each in (rows, array.astype("float32")):
            assert_same(model, booster, each)
        with pytest.raises(rulec.RulecError, match="LightGBM rounds an array of integers"):
            model.predict(other)


def test_commands_take_the_types_from_parquet(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    rows = typed("float32", "int16")
    pipeline = fitted(pre.StandardScaler(), rows)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(pipeline))
    rows.to_parquet("rows.parquet")
    rows.to_csv("rows.csv", index=False)
    (tmp_path / "rulec.toml").write_text(
        'name = "m"\nmodel = "m.pkl"\ndata = "rows.parquet"\n[targets.python]\n[targets.rules]\n'
    )

    def run(line):
        return CliRunner().invoke(app, line.split())

    assert run("compile m.pkl --trust -t python -o doubles").exit_code == 0
    assert run("verify m.pkl doubles --trust --data rows.parquet").exit_code == 1
    assert run("build --trust").exit_code == 0
    assert run("verify m.pkl build --trust --data rows.parquet").exit_code == 0
    for line in ("predict m.pkl rows.parquet --trust", "predict build/rules/m.rules rows.csv"):
        _, *answers = run(line).stdout.split()
        assert [float(each) for each in answers] == pipeline.predict(rows).tolist()


def test_none_is_refused_where_the_pipeline_takes_it_for_a_category():
    cells = np.array(["x", "y", np.nan], dtype=object)[DRAW.integers(0, 3, len(Y))]
    rows = pd.DataFrame({"c": cells}, dtype=object)
    nones = rows.where(rows.notna(), None)
    encoder = pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    step = make_pipeline(impute.SimpleImputer(strategy="constant"), encoder)
    for step_, own, other in ((step, rows, nones), (encoder, nones, rows)):
        pipeline = fitted(step_, own)
        assert (pipeline.predict(own) != pipeline.predict(other)).any()
        model = rulec.load(pipeline)
        assert_same(model, pipeline, own)
        with pytest.raises(rulec.RulecError, match="as its missing value"):
            model.predict(other)
        with pytest.raises(rulec.RulecError, match="as its missing value"):
            rulec.compile(pipeline, "python", data=other)


def test_diff_names_a_changed_type_and_refit_keeps_it():
    pipeline = fitted(pre.StandardScaler(), SINGLE, tree.DecisionTreeRegressor(max_depth=2))
    old, new = (rulec.load(pipeline, data=rows) for rows in (WIDE, SINGLE))
    assert "a was read as float64, and is now read as float32" in str(rulec.diff(old, new))
    with pytest.raises(rulec.RulecError, match="was loaded for float32"):
        rulec.refit(pipeline, SINGLE, Y).model.predict(WIDE)


def test_a_type_in_a_version_1_table_is_refused(tmp_path):
    text = "rulec 1\ninput a: number, dtype int8\noutput y: number\ntable t: one match\n"
    with pytest.raises(rulec.RulecError, match=r"line 2.*`rulec 2`"):
        loaded(tmp_path, "t.rules", text + "R1: always -> 1\n")


def test_a_pipeline_that_may_hand_lightgbm_large_integers_is_refused():
    rows = pd.DataFrame(1_800_000_000 + DRAW.integers(0, 4000, (300, 2)), columns=["a", "b"])
    last = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1)
    passed = fitted(make_column_transformer(("passthrough", ["a", "b"])), rows, last)
    with pytest.raises(rulec.RulecError, match=r"whole numbers past 2\^24"):
        rulec.load(passed)
    as_floats = fitted(impute.SimpleImputer(), rows, clone(last))
    assert_same(rulec.load(as_floats), as_floats, rows)
