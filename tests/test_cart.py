import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from rulec.ir import Leaf
from tests.cases import FRAME, NUMBERS, RISK
from tests.support import grades, verdicts


def root(estimator):
    return next(estimator.model_.trees).nodes[0]


@pytest.mark.parametrize(
    ("values", "cut"),
    [
        ([0.35, 0.36], 0.355),
        (np.float32([0.35, 0.36]), 0.355),
        ([0.1, 0.1 + 0.2], 0.2),
        ([-3, 1800000002], 899999999.5),
        ([1.0, np.nextafter(1, 2)], 1.0),
        ([1e308, 1.7e308], 1.35e308),
        ([2.0, np.inf], 2.0),
    ],
)
def test_a_cut_is_the_midpoint_as_a_person_writes_it(values, cut):
    frame = pd.DataFrame({"x": values})
    tree = rulec.CARTClassifier().fit(frame, ["a", "b"])
    assert root(tree).cuts == (cut,)
    assert tree.predict(frame).tolist() == ["a", "b"]


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(8))
def test_a_split_is_as_good_as_scikit_learns(criterion, seed):
    random = np.random.default_rng(seed)
    rows = random.choice(len(NUMBERS), 150, replace=False)
    regression = criterion == "squared_error"
    X, y = NUMBERS.iloc[rows], (RISK if regression else grades(RISK)).iloc[rows]
    weights = random.uniform(0.1, 2, 150) if seed % 2 else None
    settings = {"criterion": criterion, "max_depth": 1, "min_samples_leaf": 1 + 9 * seed}
    ours = (rulec.CARTRegressor if regression else rulec.CARTClassifier)(**settings)
    theirs = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(**settings)
    tree = theirs.fit(X, y, weights).tree_
    total = tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    assert root(ours.fit(X, y, weights)).stats.gain == pytest.approx(total[0] - total[1:].sum())


@pytest.mark.parametrize("classes", [2, 4])
def test_categories_get_their_best_grouping(classes):
    random = np.random.default_rng(classes)
    codes = random.integers(0, 7, 400)
    y = (codes * 5 + random.integers(0, 3, 400) * (random.random(400) < 0.4)) % classes

    def gini(labels):
        return len(labels) * (1 - ((np.bincount(labels) / len(labels)) ** 2).sum())

    sides = [(subset >> codes & 1).astype(bool) for subset in range(1, 64)]
    best = max(gini(y) - gini(y[side]) - gini(y[~side]) for side in sides) / 400
    tree = rulec.CARTClassifier(max_depth=1).fit(pd.DataFrame({"c": codes.astype(str)}), y)
    assert root(tree).stats.gain == pytest.approx(best)


@pytest.mark.parametrize("side", ["low", "high"])
def test_missing_values_learn_their_side(side):
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, None]})
    tree = rulec.CARTClassifier().fit(frame, ["low"] * 2 + ["high"] * 3 + [side])
    assert (tree.get_n_leaves(), tree.predict({"x": None})[0]) == (2, side)


def test_an_unseen_category_is_missing_unless_asked():
    frame, y = pd.DataFrame({"job": ["a", "a", "a", "b", None]}), [0, 0, 0, 1, 1]
    assert rulec.CARTClassifier().fit(frame, y).predict({"job": "new"}) == [1]
    strict = rulec.CARTClassifier(unseen="error").fit(frame, y)
    assert strict.predict({"job": None}) == [1]
    with pytest.raises(rulec.RulecError, match=r"row 0, column 'job'.* unseen category 'new'"):
        strict.predict({"job": "new"})


def test_a_full_tree_fits_its_rows_and_counts_them():
    tree = rulec.CARTClassifier().fit(FRAME, y := verdicts(RISK))
    assert tree.score(FRAME, y) == 1
    assert root(tree).stats.counts == tuple(y.value_counts().sort_index())
    assert sum(leaf.stats.rows for leaf in next(tree.model_.trees).leaves) == len(y)
    assert pickle.loads(pickle.dumps(tree)).predict(FRAME).tolist() == y.tolist()


def test_limits_hold():
    tree = rulec.CARTRegressor(max_depth=4, min_samples_leaf=12).fit(FRAME, RISK)
    assert tree.get_depth() == 4
    assert min(leaf.stats.rows for leaf in next(tree.model_.trees).leaves) >= 12
    assert isinstance(root(rulec.CARTRegressor(min_impurity_decrease=9).fit(FRAME, RISK)), Leaf)


def test_every_kind_of_column_is_taken_as_it_comes():
    y = ["n", "y", "n", "y"]
    for column in (
        pd.array([1, 2, 1, None], dtype="Int64"),
        pd.array([False, True, False, None], dtype="boolean"),
        pd.array(["a", "b", "a", None], dtype="string"),
        pd.Categorical([10, 300, 10, 40]),
        np.array(["a", None, "a", np.nan], dtype=object),
        [False, True, False, True],
    ):
        frame = pd.DataFrame({"x": column, "empty": [None] * 4})
        assert rulec.CARTClassifier().fit(frame, y).predict(frame).tolist() == y


@pytest.mark.parametrize(
    ("X", "y", "settings", "message"),
    [
        ({"x": [1, "a"]}, [0, 1], {}, "column 'x': holds mixed"),
        ({"x": pd.to_datetime(["2020", "2021"])}, [0, 1], {}, "column 'x': holds datetime"),
        ({"x": [1, 2]}, ["a", None], {}, "row 1 has no label"),
        ({"x": [1, 2]}, [0.5, 1], {}, "use CARTRegressor"),
        ({"x": [1, 2]}, [0, 1, 1], {}, "y has 3 rows"),
        ({"x": [1, 2]}, [0, 1], {"max_depth": 0}, "max_depth"),
        ({"x": [1, 2]}, [0, 1], {"criterion": "gin"}, "should be 'gini' or"),
    ],
)
def test_bad_input_is_named(X, y, settings, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.CARTClassifier(**settings).fit(pd.DataFrame(X), y)
