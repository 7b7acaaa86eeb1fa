"""The golden cases: how each model was made, and who says what its answers are.

A library's model is answered by the library. A model written in the representation, for a
feature that no importer reaches, is answered by a plain Python function.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from rulec.ir import (
    CategorySplit,
    Ensemble,
    Feature,
    Formula,
    Leaf,
    Model,
    Name,
    NumberSplit,
    Output,
    Tree,
    call,
    validate,
)
from tests.support import applicants, grades, verdicts

FRAME, RISK = applicants()
NUMBERS = FRAME.drop(columns="job")
CASES: dict[str, Callable[[], Any]] = {}


class Written(NamedTuple):
    model: Model
    answer: Callable[..., dict]
    """From one row's values to its `prediction`, and any `probabilities` and `scores`."""


def case(make):
    CASES[make.__name__] = make
    return make


def boosted(kind, **settings):
    return kind(n_estimators=3, num_leaves=4, min_child_samples=10, verbose=-1, **settings)


def stump(index, cut, low, high, missing=1):
    return Tree((NumberSplit(index, (cut,), (1, 2), missing), Leaf((low,)), Leaf((high,))))


@case
def cart_sets_and_missing():
    return rulec.CARTClassifier(max_depth=3).fit(FRAME, verdicts(RISK))


@case
def cart_no_answer():
    frame = FRAME.assign(branch=pd.Categorical(np.where(RISK > 0.5, 40, FRAME["age"] % 2 * 300)))
    return rulec.CARTRegressor(max_depth=3, unseen="error").fit(frame, RISK)


@case
def awkward_names():
    words = ["it's", 'say "no"', "*/ ??/", "back\\u0041", "两行\n字", "é", "E", "e "]
    random = np.random.default_rng(0)
    names = ["select", "2nd", "a b", "a_b", "*/ -- ;", "收入", "prediction"]
    frame = pd.DataFrame(random.integers(0, 4, (200, len(names))), columns=names)
    frame["class"] = random.choice(words, 200)
    labels = np.where(frame["class"].isin(words[::2]), "'); DROP", "<=50K")
    labels = np.where(frame[names].sum(axis=1) > 12, ">50K\\", labels)
    return rulec.CARTClassifier(max_depth=4, min_samples_leaf=8).fit(frame, labels)


@case
def sklearn_float32_cast():
    return DecisionTreeClassifier().fit([[0.1], [0.3], [-2.0], [-3.0]], ["10", "9", "9", "10"])


@case
def sklearn_missing_alone():
    return DecisionTreeClassifier().fit([[1], [2], [np.nan], [np.nan]], [False, False, True, True])


@case
def sklearn_lone_leaf():
    return DecisionTreeRegressor().fit([[0], [1]], [2.5, 2.5])


@case
def sklearn_forest_ties():
    return RandomForestClassifier(4, max_leaf_nodes=4, random_state=0).fit(NUMBERS, grades(RISK))


@case
def sklearn_several_outputs():
    targets = np.column_stack([RISK, RISK**2])
    return RandomForestRegressor(2, max_depth=2, random_state=0).fit(NUMBERS, targets)


@case
def lightgbm_categories():
    frame = FRAME.astype({"job": "category"})
    return boosted(lightgbm.LGBMClassifier, min_data_per_group=5).fit(frame, verdicts(RISK))


@case
def lightgbm_softmax():
    return boosted(lightgbm.LGBMClassifier).set_params(n_estimators=2).fit(NUMBERS, grades(RISK))


@case
def lightgbm_zero_as_missing():
    frame = NUMBERS.assign(balance=NUMBERS["balance"].mask(RISK > 0.8, 0.0))
    return boosted(lightgbm.LGBMRegressor, zero_as_missing=True).fit(frame, RISK)


@case
def lightgbm_linear_leaves():
    return boosted(lightgbm.LGBMRegressor, linear_tree=True).fit(NUMBERS, RISK)


@case
def xgboost_float32():
    fitted = xgboost.XGBClassifier(n_estimators=3, max_depth=2, enable_categorical=True)
    return fitted.fit(FRAME.astype({"job": "category"}), RISK > 0)


@case
def catboost_statistics():
    settings = {"max_ctr_complexity": 1, "verbose": 0, "allow_writing_files": False}
    fitted = catboost.CatBoostRegressor(iterations=3, depth=2, cat_features=["job"], **settings)
    rows = FRAME.fillna({"job": "unknown"})
    return rulec.load(fitted.fit(rows, RISK + 3 * rows["job"].eq("none")), data=rows)


@case
def pipeline_folded():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    step = make_column_transformer((OneHotEncoder(), ["job"]), remainder=numbers)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    return make_pipeline(step, tree).fit(FRAME, verdicts(RISK))


@case
def isotonic_over_folds():
    forest = RandomForestClassifier(2, max_depth=2, random_state=0)
    return CalibratedClassifierCV(forest, method="isotonic", cv=2).fit(NUMBERS, verdicts(RISK))


@case
def adaboost_median():
    fitted = AdaBoostRegressor(DecisionTreeRegressor(max_depth=1), n_estimators=3, random_state=0)
    return fitted.fit(NUMBERS.fillna(0), RISK)


@case
def multiway():
    features = (
        Feature("size", required=True),
        Feature("colour", ("blue", "green", "red"), unseen="other"),
    )
    nodes = (
        NumberSplit(0, (-1.0, 2.5, 10.0), (1, 2, 3, 1), 1),
        Leaf((1.0,)),
        Leaf((2.0,)),
        CategorySplit(1, (frozenset({0}), frozenset({2})), (4, 5, 6), 5),
        *(Leaf((value,)) for value in (3.0, 4.0, 5.0)),
    )

    def answer(size, colour):
        if math.isnan(size):
            return {"prediction": None}
        by_colour = {"blue": 3.0, "red": 4.0, None: 4.0}.get(colour, 5.0)
        return {"prediction": 2.0 if -1 < size <= 2.5 else by_colour if 2.5 < size <= 10 else 1.0}

    ensemble = Ensemble(("s",), (0.0,), (Tree(nodes),))
    return Written(
        validate(Model(features, (ensemble,), (Output("y", Name("s")),), (Name("s"),))), answer
    )


@case
def float32_sum():
    leaves = np.float32([[0.1, 1e-4], [1e3, -0.7], [1 / 3, 3e-8], [-1e3, 0.05]])
    trees = tuple(stump(0, float(cut), *pair.tolist()) for cut, pair in enumerate(leaves))

    def answer(x):
        total = np.float32(0.5)
        for cut, (low, high) in enumerate(leaves):
            total += high if x > cut else low
        return {"prediction": float(total), "scores": [float(total)]}

    model = Model(
        (Feature("x"),),
        (Ensemble(("s",), (0.5,), trees),),
        (Output("y", Name("s")),),
        (Name("s"),),
        precision="float32",
    )
    return Written(validate(model), answer)


@case
def derived_input():
    debt, income = Name("debt"), Name("income")

    def answer(debt, income):
        ratio = (debt * 12 + 1) / income if income else math.nan
        return {"prediction": "accept" if ratio <= 0.4 else "refer"}

    model = Model(
        features=(Feature("debt"), Feature("income")),
        derived=(Formula("ratio", (debt * 12 + 1) / income),),
        ensembles=(Ensemble(("s",), (0.0,), (stump(2, 0.4, 0.0, 1.0, missing=2),)),),
        outputs=(Output("y", Name("s"), ("accept", "refer")),),
        scores=(),
    )
    return Written(validate(model), answer)


@case
def knock_out_over_calibrated_folds():
    """An ordered rule above two folds, whose calibrations are averaged and cut off at 0.3."""
    knocked, first, second, chance = map(Name, ("knocked", "first", "second", "chance"))
    folds = [1 / (1 + call("exp", -2 * first + 0.5)), 1 / (1 + call("exp", -1.5 * second))]
    ensembles = (
        Ensemble(("knocked",), (0.0,), (stump(0, 20.0, 1.0, 0.0),)),
        Ensemble(("first",), (0.1,), (stump(1, 15.0, 0.6, -0.9), stump(0, 30.0, 0.3, -0.2))),
        Ensemble(("second",), (0.0,), (stump(1, 18.5, 0.4, -1.1),)),
    )

    def answer(age, income):
        one = 0.1 + (-0.9 if income > 15 else 0.6) + (-0.2 if age > 30 else 0.3)
        two = -1.1 if income > 18.5 else 0.4
        p = (1 / (1 + math.exp(-2 * one + 0.5)) + 1 / (1 + math.exp(-1.5 * two))) / 2
        label = "approve" if age > 20 and p < 0.3 else "decline"
        return {"prediction": label, "probabilities": [1 - p, p], "scores": [one, two]}

    decision = call("if", call(">", knocked, 0), 1, call(">=", chance, 0.3), 1, 0)
    model = Model(
        features=(Feature("age"), Feature("income")),
        ensembles=ensembles,
        formulas=(Formula("chance", (folds[0] + folds[1]) / 2),),
        outputs=(Output("y", decision, ("approve", "decline"), (1 - chance, chance)),),
        scores=(first, second),
    )
    return Written(validate(model), answer)
