"""ID3 and C4.5, against Weka and the textbook."""

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.ir import Leaf, NumberSplit
from rulec.trainers.growth.pessimistic import estimated_errors
from tests import weka
from tests.cases import FRAME, RISK
from tests.support import TARGETS, assert_agrees, grades, verdicts

SETS = """weather.nominal weather.numeric contact-lenses iris vote labor soybean credit-g diabetes
glass breast-cancer segment-challenge""".split()
WEATHER = pd.DataFrame(  # J. R. Quinlan, Induction of Decision Trees, 1986.
    {
        "outlook": list("ssorrrossrsoor"),
        "temperature": list("hhhmcccmcmmmhm"),
        "humidity": list("hhhhnnnhnnnhnh"),
        "windy": [flag == "1" for flag in "01000110001101"],
    }
)
PLAY = list("NNPPPNPNPPPPPN")


def branches(estimator, frame):
    """Our tree, in the form of `weka.grow`."""
    model, weights = estimator.model_, estimator._fitted.tree.weight
    (tree,), first_child = model.trees, estimator._fitted.tree.first_child

    def below(index, grown, depth):
        node = tree.nodes[index]
        feature = model.features[node.input]
        if isinstance(node, NumberSplit):
            tests = [("<=", node.cuts[0]), (">", node.cuts[0])]
        else:
            tests = [("=", each) for each in frame[feature.name].cat.categories]
        for place, (test, child) in enumerate(zip(tests, node.children, strict=True)):
            own = first_child[grown] + place
            if isinstance(tree.nodes[child], Leaf):
                yield (
                    depth,
                    feature.name,
                    *test,
                    estimator.classes_[estimator._fitted.answers[own]],
                    weights[own],
                )
            else:
                yield depth, feature.name, *test, "", None
                yield from below(child, own, depth + 1)

    return list(below(0, 0, 0))


def assert_same_tree(ours, theirs):
    assert [each[:3] for each in ours] == [each[:3] for each in theirs]
    for (_, _, test, value, label, weight), (*_, their_value, their_label, their_weight) in zip(
        ours, theirs, strict=True
    ):
        assert value == (
            their_value if test == "=" else pytest.approx(float(their_value), abs=1.5e-6)
        )
        assert label == their_label or (their_label, weight) == ("null", 0)
        if their_weight:
            assert weight == pytest.approx(float(their_weight), abs=0.0051)


@pytest.mark.parametrize("name", SETS)
def test_c45_grows_the_tree_of_j48(name):
    X, y = weka.read_arff(path := weka.example(name))
    assert_same_tree(branches(rulec.C45Classifier().fit(X, y), X), weka.grow("J48", path))


@pytest.mark.parametrize("name", ["weather.nominal", "contact-lenses"])
def test_id3_grows_the_tree_of_weka(name):
    X, y = weka.read_arff(path := weka.example(name))
    assert_same_tree(branches(rulec.ID3Classifier().fit(X, y), X), weka.grow("Id3", path))


def test_id3_has_the_textbook_gains():
    gains = {
        name: next(rulec.ID3Classifier().fit(WEATHER[[name]], PLAY).model_.trees)
        .nodes[0]
        .stats.gain
        for name in WEATHER
    }
    assert gains == pytest.approx(
        {"outlook": 0.246, "temperature": 0.029, "humidity": 0.151, "windy": 0.048}, abs=1e-3
    )
    tree = rulec.ID3Classifier().fit(WEATHER, PLAY)
    assert (tree.get_n_leaves(), tree.get_depth(), tree.score(WEATHER, PLAY)) == (5, 2, 1)


@pytest.mark.parametrize(
    ("weight", "errors", "expected"), [(6, 0, 1.2378), (16, 1, 2.4757), (14, 5, 6.7611)]
)
def test_pessimistic_errors(weight, errors, expected):
    assert estimated_errors(weight, errors / weight, 0.25, 0.67449) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("settings", "edges"),
    [
        ({"n_bins": 4, "binning": "uniform"}, (25, 50, 75)),
        ({"n_bins": 4}, (1.5, 3.5, 5.5)),
        ({"bin_edges": {"x": [2, 5.25]}}, (2, 5.25)),
    ],
)
def test_id3_keeps_its_edges_in_the_model(settings, edges):
    frame = pd.DataFrame({"x": [0, 1, 2, 3, 4, 5, 6, 100]})
    tree = rulec.ID3Classifier(**settings).fit(frame, list("aabbccdd"))
    assert next(tree.model_.trees).nodes[0].cuts == edges
    assert rulec.load(tree).predict(frame).tolist() == tree.predict(frame).tolist()


def test_a_missing_value_takes_the_best_branch_and_not_the_heaviest():
    frame = pd.DataFrame({"c": ["big"] * 30 + ["small"] * 12 + [None] * 4})
    tree = rulec.C45Classifier().fit(frame, ["a"] * 30 + ["b"] * 16)
    assert tree.predict({"c": [None, "unseen", "big"]}).tolist() == ["b", "b", "a"]
    assert [leaf.stats.counts for leaf in next(tree.model_.trees).leaves] == [(30, 0), (0, 16)]


def test_c45_splits_a_column_of_tiny_numbers():
    frame = pd.DataFrame({"x": np.arange(40) * 1e-9})
    assert rulec.C45Classifier().fit(frame, y := np.arange(40) > 17).score(frame, y) == 1


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["C45Classifier", "ID3Classifier"])
def test_every_target_agrees(kind, target, tmp_path):
    y = (grades if kind == "ID3Classifier" else verdicts)(RISK)
    tree = getattr(rulec, kind)(min_category_size=55).fit(FRAME, y)
    assert rulec.load(tree).predict(FRAME).tolist() == tree.predict(FRAME).tolist()
    assert_agrees(tree, target, tmp_path, FRAME)
