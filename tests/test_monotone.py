"""A monotone direction holds through derived inputs, for values that training never saw."""

import numpy as np
import pandas as pd
import pytest

import rulec
from tests.support import assert_agrees
from tests.training import trained

ALGORITHMS = ["cart", "c45", "id3", "forest", "boosting"]
INCOMES = [-1e9, -5000, -100, -1, -1e-9, 0, 5e-324, 1e-9, 1, 100, *range(400, 9000, 400), 1e9]
RATIO = {"r": "Debt / Income"}
DECREASING = {"Income": "decreasing"}


def loans(seed=0, zeros=0.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Income": random.uniform(500, 6000, 400).round(),
            "Debt": random.uniform(0, 2500, 400).round(),
            "Family": random.integers(1, 5, 400),
        }
    )
    is_bad = frame["Debt"] / frame["Income"] + random.normal(0, 0.1, 400) > 0.5
    frame.loc[random.random(400) < zeros, "Income"] = random.choice([0, -50])
    return frame.assign(y=np.where(is_bad, "bad", "good"))


def largest_rise(model, name="Income", values=INCOMES):
    """Of the risk, or of the adverse outcome, as one input rises and the others stay."""
    others = [
        [-3000, -1, 0, 1, 800, 3000, np.nan],
        [-2000, -1, 0, 300, 1200, 2400, np.nan],
        [-2, 0, 1, 4, np.nan],
    ]
    rows = pd.MultiIndex.from_product(others, names=["Income", "Debt", "Family"]).to_frame(False)
    grid = pd.concat([rows.assign(**{name: float(value)}) for value in values])
    risks = [model.predict_proba(grid)[:, 0], model.predict(grid) == "bad"]
    return np.diff(np.array(risks, dtype=float).reshape(2, len(values), -1), axis=1).max()


def fitted(folder, algorithm="cart", frame=None, **options):
    options = {"derived": RATIO, "monotone": DECREASING, **options}
    options |= {"trees": 8} if algorithm in ("forest", "boosting") else {}
    return trained(
        loans() if frame is None else frame, folder, algorithm=algorithm, **options
    ).model


@pytest.mark.parametrize("zeros", [0, 0.05])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_less_income_never_does_better(algorithm, zeros, tmp_path):
    model = fitted(tmp_path, algorithm, loans(zeros=zeros))
    assert largest_rise(model) <= 1e-12
    rows = pd.DataFrame({"Income": [-100, 0, 1, 6000], "Debt": 1200, "Family": 2})
    assert model.predict(rows).tolist() == ["bad", "bad", "bad", "good"]


@pytest.mark.parametrize(
    "derived",
    [
        {"r": "100 * Debt / (Income / 12)"},
        {"r": "-Debt / (Income + 1)"},
        {"r": "Debt * (1 / Income) + Family / 10"},
        {"r": "Income / Debt"},
        {"r": "Income / Family - 2 * Debt"},
        {"r": "Debt / (Income - 100 * Family)"},
        {"r": "Debt / Income / Income"},
        {"monthly": "Income / 12", "r": "Debt / monthly", "s": "r * Family"},
    ],
    ids=str,
)
def test_nested_formulas_keep_the_direction(derived, tmp_path):
    model = fitted(tmp_path, derived=derived, pruning="none")
    tested = {getattr(node, "input", 0) for node in model.ir.single_tree.nodes}
    assert max(tested) >= len(model.ir.features)
    assert largest_rise(model) <= 0


def test_both_operands_may_have_a_direction(tmp_path):
    model = fitted(tmp_path, monotone={**DECREASING, "Debt": "increasing"}, max_rules=6)
    assert len(model.ir.single_tree.leaves) <= 6
    assert largest_rise(model) <= 0
    assert largest_rise(model, "Debt", INCOMES[::-1]) <= 0
    assert model.predict({"Income": [3000], "Debt": [-5], "Family": [1]}).tolist() == ["good"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derived": {"r": "(Debt - 1000) / Income"}}, "other side of zero"),
        ({"derived": {"r": "Debt / (Income - 3000)"}}, "other side of zero"),
        ({"derived": {"r": "Income / (Income + Debt)"}}, "reads 'Income' once"),
        ({"derived": {"r": "Income / Debt"}, "monotone": {"Debt": "increasing"}}, "other way up"),
        ({"algorithm": "id3", "edges": {"r": [-1, 0.5]}}, "past zero"),
    ],
)
def test_a_direction_that_cannot_be_kept_is_refused(options, message, tmp_path):
    with pytest.raises(rulec.RulecError, match=f"'r'.*{message}"):
        fitted(tmp_path, **options)


@pytest.mark.parametrize("suffix", [".json", ".rules"])
def test_the_estimator_its_refit_and_its_student_agree_at_zero(suffix, tmp_path):
    frame = loans(zeros=0.05)
    rows, y = frame.drop(columns="y"), frame["y"]
    tree = rulec.CARTClassifier(max_leaf_nodes=8, derived=RATIO, monotonic_cst={"Income": 1})
    rulec.load(tree.fit(rows, y)).save(path := tmp_path / f"m{suffix}")
    np.testing.assert_array_equal(rulec.load(path).predict_proba(rows), tree.predict_proba(rows))
    assert sum(leaf.stats.rows for leaf in tree.model_.single_tree.leaves) == len(rows)
    assert rulec.refit(path, rows, y).changed == 0
    for model in (rulec.refit(path, loans(1, 0.05)).model, rulec.distill(path, rows).model):
        assert largest_rise(model) <= 0


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_an_ensemble_with_derived_inputs_is_verified_against_scikit_learn(algorithm, tmp_path):
    model = fitted(tmp_path, algorithm, loans(zeros=0.05))
    assert "scikit-learn" in model.source.title()
    assert_agrees(model, "python", tmp_path / "build", loans(1, 0.05))
    other = fitted(tmp_path, algorithm, seed=1)
    other.source = model.source
    rulec.compile(other, "python").write(tmp_path / "other")
    assert not rulec.verify(other, tmp_path / "other").ok
