"""Every layout of `c-fixed`, over every kind of input, gives Python's answers."""

import random

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.ir import Ensemble, Feature, Model, Name, Output, call
from rulec.targets.c_fixed import layouts
from tests.cases import stump
from tests.fixed.support import INPUTS, LAYOUTS, compiled, printed
from tests.random_models import random_model
from tests.support import seeds, verified

pytestmark = pytest.mark.filterwarnings("ignore:No input reaches")


def coarse_rows(rows, classes, seed=0):
    """Few distinct values and noisy labels, so that leaves are mixed and votes often tie."""
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(draw.integers(0, 7, (rows, 5)).astype(float)).add_prefix("x")
    return frame, (frame["x0"] + frame["x1"] // 2 + draw.integers(0, 4, rows)).astype(int) % classes


@pytest.mark.parametrize("seed", seeds(60))
def test_random_model_in_a_random_layout(seed, tmp_path):
    draw, model = random.Random(seed), rulec.LoadedModel(random_model(1000 + seed))
    options = draw.choice(INPUTS) | {"self_test": draw.random() < 0.3}
    options |= {
        "undecided": draw.random() < 0.3,
        "output_scale": draw.choice([None, None, 1, 1000]),
    }
    layout = draw.choice([*LAYOUTS.values(), layouts.COMPACT._replace(span=1)])
    try:
        files = compiled(model, layout, **options)
    except rulec.RulecError as error:
        assert layout.is_steady
        assert "constant-time has no form" in str(error)
        return
    files.write(tmp_path)
    report = verified(model, tmp_path)
    assert report.ok, str(report)
    assert report.results[0].branches_covered == report.results[0].branches


ENSEMBLES = {
    "forest": lambda: RandomForestClassifier(6, max_depth=6, random_state=0),
    "pure forest": lambda: ExtraTreesClassifier(4, random_state=0),
    "weighted forest": lambda: RandomForestClassifier(
        4, max_depth=5, class_weight={0: 0.7}, random_state=0
    ),
    "many trees": lambda: RandomForestClassifier(70, max_depth=2, random_state=0),
    "adaboost": lambda: AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=3), n_estimators=6, random_state=0
    ),
    "boosting": lambda: GradientBoostingClassifier(n_estimators=5, random_state=0),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=8, num_leaves=6, verbose=-1),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=8, max_depth=3),
}


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kind", ENSEMBLES)
def test_ensemble_gives_the_librarys_label_at_ties(kind, classes, tmp_path):
    model = rulec.load(ENSEMBLES[kind]().fit(*coarse_rows(300, classes)))
    rows, _ = coarse_rows(3000, classes, seed=1)
    for name in ("speed", "default", "compact", "size", "steady"):
        if (kind, classes, name) == ("adaboost", 2, "steady"):
            with pytest.raises(rulec.RulecError, match="allow undecided"):
                compiled(model, LAYOUTS[name])
            continue
        compiled(model, LAYOUTS[name], data=rows).write(tmp_path / name)
    report = verified(model, tmp_path, rows)
    assert report.ok, str(report)
    assert {(each.near_ties, each.undecided) for each in report.results} == {(0, 0)}


@pytest.mark.parametrize(("precision", "huge"), [("float32", 2.0**26), ("float64", 2.0**55)])
@pytest.mark.parametrize("layout", ["speed", "default", "compact", "steady"])
def test_a_label_that_pythons_rounding_decides(precision, huge, layout, tmp_path):
    """Between two huge leaves that cancel, Python loses a small one. A true sum would not."""
    trees = stump(0, 0.5, huge, huge), stump(0, 0.5, -1.0, 1.0), stump(0, 0.5, -huge, -huge)
    label = Output("y", call("if", call(">", Name("s"), 0.5), 1, 0), ("low", "high"))
    model = Model(
        (Feature("x"),), (Ensemble(("s",), (0.0,), trees),), (label,), (), precision=precision
    )
    kind = np.dtype(precision).type
    assert kind(huge) + kind(1) - kind(huge) == 0
    compiled(rulec.LoadedModel(model), LAYOUTS[layout], scale=1).write(tmp_path)
    assert printed(tmp_path, "model_value_t x = 1; show(model_predict(&x))") == [0]


@pytest.mark.parametrize("optimize", [None, "size", "speed", "constant-time"])
def test_a_tie_is_undecided_only_on_request(optimize, tmp_path):
    forest = ENSEMBLES["weighted forest"]().fit(*coarse_rows(40, 3))
    rows, _ = coarse_rows(3000, 3, seed=1)
    *_, second, first = np.sort(forest.predict_proba(rows)).T
    rulec.compile(forest, "c-fixed", data=rows, optimize=optimize, undecided=True).write(tmp_path)
    without, with_rows = (verified(forest, tmp_path, data).results[0] for data in (None, rows))
    assert with_rows.mismatches == 0
    assert (
        0
        < (first == second).sum()
        <= with_rows.undecided - without.undecided
        <= (first - second < 1e-4).sum()
    )


def test_undecided_is_a_mismatch_where_the_lead_is_clear(tmp_path):
    forest = ENSEMBLES["forest"]().fit(*coarse_rows(300, 3))
    rulec.compile(forest, "c-fixed", undecided=True).write(tmp_path)
    header = (path := tmp_path / "model.h").read_text()
    path.write_text(header.replace("if (out[0] < 0)", "if (out[0] < 1)"))
    assert verified(forest, tmp_path).results[0].mismatches


@pytest.mark.parametrize("scale", [None, 1, 10, 2**22])
@pytest.mark.parametrize(
    "regressor",
    [
        RandomForestRegressor(9, max_depth=5, random_state=0),
        xgboost.XGBRegressor(n_estimators=150, max_depth=2),
        lightgbm.LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_value_is_within_one_unit(regressor, scale, tmp_path):
    frame, labels = coarse_rows(300, 5)
    regressor.fit(frame, labels * 37.3)
    files = rulec.compile(regressor, "c-fixed", data=frame, output_scale=scale, optimize="size")
    assert files.manifest.fixed_point.value_scale == scale or scale is None
    files.write(tmp_path)
    report = verified(regressor, tmp_path, frame)
    assert report.ok, str(report)


def test_hundreds_of_features_and_classes(tmp_path):
    draw = np.random.default_rng(0)
    rows, labels = draw.integers(0, 900, (1500, 300)).astype(float), draw.integers(0, 300, 1500)
    model = rulec.load(
        RandomForestClassifier(2, max_leaf_nodes=90, random_state=0).fit(rows, labels)
    )
    for name, layout in LAYOUTS.items():
        compiled(model, layout, data=rows, undecided=layout.is_steady).write(tmp_path / name)
    report = verified(model, tmp_path)
    assert report.ok, str(report)
