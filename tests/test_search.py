"""Each table layout gives Python's answers, whichever one a model's shape would choose."""

import re
import subprocess
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import rulec
from rulec.evaluate.rows import encode
from rulec.evaluate.scorer import Scorer
from rulec.evaluate.shortcut import Shortcut
from rulec.ir import Ensemble, Feature, Leaf, Model, Name, NumberSplit, Output, Tree, call
from rulec.search.blocks import Blocks
from rulec.search.branches import Branches
from rulec.search.levels import Levels
from rulec.search.masks import Masks
from rulec.search.walks import RankWalks, ValueWalks
from rulec.verification.trial import Trial
from tests.cases import CASES, FRAME, NUMBERS, RISK, stump
from tests.golden import GOLDEN
from tests.random_models import random_model
from tests.support import STRICT, applicants, build, grades, need_program, seeds, verified

SEARCHES = {
    "masks": Masks,
    "walks": RankWalks,
    "values": ValueWalks,
    "branches": Branches,
    "levels": Levels,
}
WIDE = np.random.default_rng(0).normal(size=(1500, 60))
WIDE[np.random.default_rng(1).random(WIDE.shape) < 0.05] = np.nan
SIGNAL = np.nan_to_num(WIDE[:, ::7]).sum(axis=1)

ALLOCATING = """
class Main {
    public static void main(String[] arguments) {
        var threads = (com.sun.management.ThreadMXBean)
            java.lang.management.ManagementFactory.getThreadMXBean();
        double[] row = new double[Model.FEATURE_COUNT], rows = new double[100 * row.length];
        %(kind)s[] out = new %(kind)s[100];
        double[] scores = Model.scores(row);
        long before = threads.getCurrentThreadAllocatedBytes();
        Model.predictBatch(rows, out);
        for (int r = 0; r < 100; r++) {
            out[r] = Model.predict(row);
            Model.scores(row, scores);
        }
        System.out.print(threads.getCurrentThreadAllocatedBytes() - before);
    }
}
"""


def boosted(leaves, trees=9, **settings):
    settings |= {"num_leaves": leaves, "min_child_samples": 2, "verbose": -1}
    return lightgbm.LGBMRegressor(n_estimators=trees, **settings)


MODELS = {
    "8 leaves": lambda: boosted(8, 60).fit(NUMBERS, RISK),
    "categories": lambda: boosted(16).fit(FRAME.astype({"job": "category"}), RISK),
    "100 leaves": lambda: boosted(100).fit(WIDE, SIGNAL),
    "256 leaves, many cuts": lambda: boosted(256, 4, max_bin=1000).fit(WIDE[:, :2], SIGNAL),
    "forest": lambda: RandomForestClassifier(5, random_state=0).fit(NUMBERS, grades(RISK)),
    "symmetric": lambda: catboost.CatBoostClassifier(
        9, depth=5, verbose=0, allow_writing_files=False
    ).fit(NUMBERS, grades(RISK)),
}


def longest_method(folder):
    """In bytes of code, about."""
    listing = subprocess.check_output(["javap", "-c", "-p", "Model.class"], cwd=folder, text=True)
    return max(map(int, re.findall(r"^ +(\d+): [a-z]", listing, re.M)))


class Impossible(Exception):
    pass


def write_layouts(model, folder):
    """Each search that is possible, in a folder of its name; with masks, blocks too."""
    for kind, wanted in SEARCHES.items():

        def cheapest(searches, _, wanted=wanted):
            (chosen,) = (each for each in searches if isinstance(each, wanted))
            if chosen.cost == np.inf:
                raise Impossible
            return chosen

        def cost(blocks, _, kind=kind):
            return 0 if kind == "masks" and blocks.is_possible else np.inf

        with (
            patch("rulec.search.plan._cheapest", cheapest),
            patch.object(Blocks, "cost", cost),
            suppress(Impossible),
        ):
            for target in ("c", "java"):
                rulec.compile(model, target).write(folder / kind / target)


@pytest.mark.parametrize("name", MODELS)
def test_library_model_in_every_layout(name, tmp_path):
    write_layouts(model := rulec.load(MODELS[name]()), tmp_path)
    source = (tmp_path / "masks" / "c" / "model.c").read_text()
    assert "model_masks" in source
    assert "model_block_sum" in source
    assert (tmp_path / "levels").exists() == (name == "symmetric")
    assert (tmp_path / "branches").exists() or name != "8 leaves"
    report = verified(model, tmp_path)
    assert report.ok, str(report)


@pytest.mark.parametrize("seed", seeds(10))
def test_random_model_in_every_layout(seed, tmp_path):
    write_layouts(model := rulec.LoadedModel(random_model(3000 + seed)), tmp_path)
    frame = Trial(model.evaluator, None).frame
    report = verified(model, tmp_path, frame.sample(700, replace=True, random_state=0))
    assert report.ok, str(report)


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O3 -march=native",
        "clang -O2 -march=native",
        "gcc -O1 -fsanitize=address,undefined -fno-sanitize-recover",
    ],
)
@pytest.mark.parametrize("name", ["100 leaves", "symmetric"])
def test_c_is_exact_with_any_vectors(name, command, tmp_path, monkeypatch):
    need_program(command.split()[0], command.split()[0])
    write_layouts(model := rulec.load(MODELS[name]()), tmp_path)
    monkeypatch.setenv("CC", command)
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    for folder in tmp_path.glob("*/c"):
        report = verified(model, folder)
        assert report.ok, str(report)


@pytest.mark.parametrize("name", MODELS)
def test_c_is_clean_and_keeps_its_stack_bound(name, tmp_path):
    write_layouts(rulec.load(MODELS[name]()), tmp_path)
    for folder in tmp_path.glob("*/c"):
        one_row, batch = map(
            int,
            re.search(r"(\d+) bytes of stack .* (\d+)", (folder / "model.h").read_text()).groups(),
        )
        for command in ("gcc -std=c99 -O3 -march=native", "clang -std=c99 -O2", "g++ -xc++ -O2"):
            compiler, *flags = command.split()
            done = build(
                folder,
                *flags,
                *STRICT,
                "-fstack-usage",
                "-c",
                "model.c",
                compiler=[need_program(compiler, compiler)],
            )
            assert done.returncode == 0, done.stderr[:2000]
            frames = dict(re.findall(r"model_(\w+).*\t(\d+)", (folder / "model.su").read_text()))
            assert int(frames["predict"]) + int(frames.get("sum_one", 0)) <= one_row
            assert sum(map(int, frames.values())) <= batch < 48 * 1024


@pytest.mark.parametrize("name", MODELS)
def test_java_allocates_nothing_and_every_method_can_be_compiled(name, tmp_path):
    javac = need_program("javac", "default-jdk-headless")
    write_layouts(model := rulec.load(MODELS[name]()), tmp_path)
    for folder in tmp_path.glob("*/java"):
        (folder / "Main.java").write_text(
            ALLOCATING % {"kind": "int" if model.classes else "double"}
        )
        subprocess.run([javac, "Model.java", "Main.java"], cwd=folder, check=True)
        # An array for each of its 300 rows would take at least 4,800 bytes.
        assert int(subprocess.check_output(["java", "-Xint", "Main"], cwd=folder)) < 1000
        assert longest_method(folder) < 8000


def test_many_classes_keep_the_stack_modest(tmp_path):
    booster = lightgbm.LGBMClassifier(n_estimators=2, min_child_samples=3, verbose=-1)
    model = rulec.load(booster.fit(WIDE[:, :3], np.arange(len(WIDE)) % 90))
    write_layouts(model, tmp_path)
    header = (tmp_path / "masks" / "c" / "model.h").read_text()
    assert int(re.search(r"(\d+) for a batch", header)[1]) < 48 * 1024
    assert verified(model, tmp_path / "masks").ok


@pytest.mark.parametrize("trees", [1, 2])
def test_java_with_hundreds_of_classes_and_thousands_of_features(trees, tmp_path):
    words = [Feature(f"t{at}", ("a", "b"), unseen="error") for at in range(700)]
    features = (*(Feature(f"n{at}") for at in range(7300)), *words)
    leaves = (Leaf(tuple(np.roll(np.arange(380.0), shift).tolist())) for shift in (3, 300))
    tree, sums = (
        Tree((NumberSplit(7, (0.5,), (1, 2), 1), *leaves)),
        [Name(f"s{k}") for k in range(380)],
    )
    output = Output("y", call("argmax", *sums), tuple(range(380)), tuple(each / 7 for each in sums))
    ensemble = Ensemble(tuple(each.name for each in sums), (0.0,) * 380, (tree,) * trees)
    model = rulec.LoadedModel(Model(features, (ensemble,), (output,), tuple(sums)))
    rulec.compile(model, "java").write(tmp_path)
    (tmp_path / "Main.java").write_text(
        "class Main { public static void main(String[] none) { Model.Input x = new Model.Input();"
        'x.t699 = "b"; x.n7 = 1;'
        'System.out.print(Model.predict(x) + " " + Model.scores(x)[299]); }}'
    )
    subprocess.run(
        [need_program("javac", "default-jdk-headless"), "Main.java"], cwd=tmp_path, check=True
    )
    assert (
        subprocess.check_output(["java", "Main"], cwd=tmp_path, text=True) == f"299 {379.0 * trees}"
    )
    assert longest_method(tmp_path) < 8000
    wider = replace(model.ir, features=(*features, Feature("more")))
    with pytest.raises(rulec.RulecError, match="room for 8,000 features"):
        rulec.compile(rulec.LoadedModel(wider), "java")


@pytest.mark.parametrize("flags", ["-funsafe-math-optimizations", "-fno-honor-nans"])
def test_clangs_looser_flags_change_no_answer(flags, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", f"{need_program('clang', 'clang')} {flags}")
    forest = RandomForestRegressor(7, max_depth=4, random_state=0).fit(NUMBERS, RISK)
    for model in (forest, GOLDEN / "lightgbm_linear_leaves" / "model.json"):
        rulec.compile(model, "c").write(tmp_path)
        report = verified(model, tmp_path)
        assert report.ok, str(report)


def test_a_cut_at_zero_holds_where_subnormals_are_read_as_zero(tmp_path):
    trees = stump(0, 0.0, 1.0, 2.0, missing=2), stump(0, 0.0, 10.0, 20.0, missing=1)
    model = rulec.LoadedModel(
        Model((Feature("x"),), (Ensemble(("s",), (0.0,), trees),), (Output("y", Name("s")),), ())
    )
    assert model.predict(np.array([[0.0], [-0.0], [5e-324], [np.nan]])).tolist() == [11, 11, 22, 12]
    write_layouts(model, tmp_path)
    assert verified(model, tmp_path / "values").ok
    folder, compiler = tmp_path / "values" / "c", [need_program("gcc", "gcc")]
    (folder / "main.c").write_text(
        '#include "model.h"\nint main(void) { double x = 0; return model_predict(&x); }'
    )
    assert build(folder, "-c", "model.c", compiler=compiler).returncode == 0
    assert build(folder, "-ffast-math", "main.c", "model.o", compiler=compiler).returncode == 0
    assert subprocess.run([folder / "a.out"], check=False).returncode == 11


def test_masked_cells_are_missing_and_a_huge_integer_is_refused():
    model, rows = rulec.load(MODELS["8 leaves"]()), NUMBERS.to_numpy()
    masked = np.ma.array(np.nan_to_num(rows), mask=np.isnan(rows))
    np.testing.assert_array_equal(model.predict(masked), model.predict(rows))
    with pytest.raises(rulec.RulecError, match="too large"):
        model.predict({"age": 10**400, "income": 1, "balance": 1})


@pytest.mark.parametrize("name", MODELS)
def test_predict_for_many_rows_is_the_librarys(name):
    fitted = MODELS[name]()
    rows = applicants(3000, seed=5)[0].astype({"job": "category"})
    if fitted.__dict__.get("_n_features", 0) in (2, 60):
        rows = np.tile(WIDE[:, : fitted.n_features_in_], (2, 1))
    elif name != "categories":
        rows = rows.drop(columns="job")
    with patch.object(Blocks, "cost", lambda *_: -np.inf):
        model = rulec.load(fitted)
        np.testing.assert_array_equal(model.predict(rows), np.ravel(fitted.predict(rows)))
        assert model._scorer._by_blocks


@pytest.mark.parametrize("case", [*CASES, *seeds(30)])
def test_the_scorer_gives_the_evaluators_results(case):
    model = (
        rulec.load(GOLDEN / case / "model.json")
        if case in CASES
        else rulec.LoadedModel(random_model(4000 + case))
    )
    rows = Trial(model.evaluator, None).rows
    rows = np.resize(rows[~model.evaluator.refused(rows)], (2100, rows.shape[1]))
    expected, scorer = model.evaluator.answers(rows), Scorer(model.evaluator)
    with patch.object(Blocks, "cost", lambda own, _: -np.inf if own.is_possible else np.inf):
        for kind in ("predictions", "probabilities", "scores"):
            if getattr(expected, kind) is not None:
                for count in (0, 1, 50, len(rows)):
                    got = scorer.table(rows[:count], kind)
                    np.testing.assert_array_equal(got, getattr(expected, kind)[:count])


@pytest.mark.parametrize("seed", seeds(60))
def test_the_shortcut_encodes_as_pandas_does(seed):
    features, draw, taken = random_model(seed).features, np.random.default_rng(seed), 0
    odd = [
        None,
        np.nan,
        True,
        1,
        2.25,
        -3,
        10**17,
        "a",
        "zz",
        "1.5",
        pd.NA,
        np.float32(0.1),
        np.inf,
    ]
    for _ in range(40):
        usual = [(each.categories or (0.5, 7))[draw.integers(2)] for each in features]
        cells = [odd[draw.integers(len(odd))] if draw.random() < 0.2 else each for each in usual]
        record = dict(zip([each.name for each in features], cells, strict=True))
        for table in (record, pd.DataFrame([record]), np.array([cells], dtype=object)):
            if (rows := Shortcut(features).encode(table)) is not None:
                np.testing.assert_array_equal(rows, encode(table, features))
                taken += 1
    assert taken > 20
