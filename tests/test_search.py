"""Each table layout gives Python's answers, whichever one a model's shape would choose."""

import re
import subprocess
from contextlib import suppress
from unittest.mock import patch

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import rulec
from rulec.evaluate.rows import encode
from rulec.evaluate.scorer import Scorer
from rulec.evaluate.shortcut import Shortcut
from rulec.search.blocks import Blocks
from rulec.search.branches import Branches
from rulec.search.levels import Levels
from rulec.search.masks import Masks
from rulec.search.walks import RankWalks, ValueWalks
from rulec.verification.trial import Trial
from tests.cases import CASES, FRAME, NUMBERS, RISK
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
    monkeypatch.setattr("rulec.runners.c._OPTIMIZE", [])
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
            assert sum(map(int, frames.values())) <= batch < 64 * 1024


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
        listing = subprocess.check_output(
            ["javap", "-c", "-p", "Model.class"], cwd=folder, text=True
        )
        assert max(map(int, re.findall(r"^ +(\d+): [a-z]", listing, re.M))) < 8000


def test_c_needs_no_gnu_extension(tmp_path):
    write_layouts(model := rulec.load(MODELS["100 leaves"]()), tmp_path)
    text = (path := tmp_path / "masks" / "c" / "model.c").read_text()
    path.write_text(text.replace("defined(__GNUC__)", "0"))
    assert verified(model, path.parent).ok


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
