"""The adverse class, where nobody names it: taken from the words or from rarity, or left open."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.evaluate.adverse import assume_adverse
from rulec.ir import Output
from tests.training import trained

X = pd.DataFrame({"x": np.arange(400.0) + 0.5})


def labels(low, high, share, name="y"):
    """That share of the rows, those with the least `x`, has the label `low`."""
    return pd.Series(np.where(X["x"] < 400 * share, low, high), name=name)


@pytest.mark.parametrize(
    ("name", "sizes", "adverse"),
    [
        ("y", {"Bad": 52, "Good": 48}, "Bad"),
        ("y", {"approve": 10, "decline": 90}, "decline"),
        ("y", {"Charged Off": 60, "Fully Paid": 40}, "Charged Off"),
        ("y", {"approved": 20, "not approved": 80}, "not approved"),
        ("y", {"Default": 70, "NoDefault": 30}, "Default"),
        ("y", {"approve": 60, "decline": 30, "refer": 10}, "decline"),
        ("y", {"cold": 45, "hot": 45, "ok": 10}, None),
        ("y", {"high risk": 70, "low risk": 30}, "high risk"),
        ("y", {"HighRisk": 40, "MediumRisk": 10, "LowRisk": 50}, "HighRisk"),
        ("y", {"risky": 70, "safe": 30}, "risky"),
        ("default_free", {0: 50, 1: 50}, 0),
        ("Survived", {0: 62, 1: 38}, 0),
        ("risk", {0: 50, 1: 50}, None),
        ("is_approved", {0: 80, 1: 20}, 0),
        ("BAD", {False: 45, True: 55}, True),
        ("good_bad", {0: 50, 1: 50}, None),
        ("y", {0: 52, 1: 48}, None),
        ("y", {0: 70, 1: 30}, 1),
        ("y", {"a": 90, "b": 5, "c": 5}, None),
    ],
)
def test_only_a_plain_class_is_assumed(name, sizes, adverse):
    found = assume_adverse(Output(name, 0.0, tuple(sizes)), list(sizes.values()))
    assert (found and found.label) == adverse


@pytest.mark.parametrize("algorithm", ["cart", "boosting"])
def test_bad_is_adverse_though_it_is_the_commoner(algorithm, tmp_path):
    frame = X.assign(y=labels("Bad", "Good", 0.52))
    model = trained(frame, tmp_path, algorithm=algorithm).model
    assert model.ir.outputs[0].positive == "Bad"
    has_reason = rulec.reasons(model, X)["reason_1"].notna()
    assert has_reason.tolist() == (model.predict(X) == "Bad").tolist()


@pytest.mark.parametrize("algorithm", ["cart", "forest"])
@pytest.mark.parametrize(
    "option", [{"cutoff": 0.3}, {"approval_rate": 0.5}, {"monotone": {"x": "increasing"}}]
)
def test_what_needs_the_class_asks_for_it(algorithm, option, tmp_path):
    with pytest.raises(rulec.RulecError, match="--positive"):
        trained(X.assign(y=labels("A", "B", 0.52)), tmp_path, algorithm=algorithm, **option)


def test_even_classes_are_measured_without_an_adverse_one():
    y = labels("A", "B", 0.52)
    tree = rulec.CARTClassifier().fit(X, y)
    assert tree.model_.outputs[0].positive is None
    with pytest.raises(rulec.RulecError, match="--positive"):
        rulec.reasons(tree, X)
    assert [rulec.explain(tree, X, row, label=y).reasons for row in (0, 399)] == [[], []]
    report = rulec.report(tree, X, label=y)
    assert (report.quality.accuracy, report.quality.headline.auc) == (1, 1)
    assert "bad rate" not in str(report).lower()
    assert rulec.diff(tree, tree, data=X, label=y).impact.adverse is None


@pytest.mark.parametrize(("share", "adverse"), [(0.25, "A"), (0.45, None), (0.75, "B")])
def test_an_imported_model_tells_how_rare_its_classes_were(share, adverse):
    for kind in (DecisionTreeClassifier(), lightgbm.LGBMClassifier(n_estimators=30, verbose=-1)):
        assert rulec.explain(kind.fit(X, labels("A", "B", share)), X[:1]).adverse == adverse


def test_a_student_does_not_guess_from_its_teachers_answers():
    teacher = DecisionTreeClassifier().fit(X, labels("A", "B", 0.2))
    assert rulec.distill(teacher, X).model.ir.outputs[0].positive is None


def test_a_direction_keeps_its_meaning_in_a_table_that_names_the_class():
    y = labels("A", "B", 0.5)
    table = rulec.table(rulec.CARTClassifier(positive="A").fit(X, y))
    new = rulec.CARTClassifier(monotonic_cst={"x": 1}).fit(X, y)
    (output,) = rulec.table(new, previous=table).ir.outputs
    assert (output.positive, output.increasing, output.decreasing) == ("A", (), ("x",))
