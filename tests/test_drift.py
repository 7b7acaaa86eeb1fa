"""A report's drift is the population stability index of the score, or it is not measured."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.tree import DecisionTreeRegressor

import rulec
from tests.support import applicants, grades, verdicts
from tests.training import trained

OLD, RISK = applicants(1000)
OLD, NEW = (each.drop(columns="job") for each in (OLD, applicants(1000, seed=1)[0]))
BROKEN = NEW.assign(income=0.0)


def psi(old, new):
    edges = np.quantile(old, np.arange(1, 10) / 10)
    was, now = (np.bincount(np.searchsorted(edges, e), minlength=10).clip(0.5) for e in (old, new))
    return entropy(was, now) + entropy(now, was)


def test_an_imported_booster_is_compared_with_a_population_or_not_at_all():
    booster = lightgbm.LGBMClassifier(n_estimators=15, verbose=-1).fit(OLD, verdicts(RISK))
    report = rulec.report(booster, BROKEN)
    assert report.drift is None
    assert "Drift was not measured" in str(report)
    for rows, verdict in ((NEW, "stable"), (BROKEN, "a large shift")):
        report = rulec.report(booster, rows, population=OLD)
        expected = psi(*(booster.predict_proba(each)[:, 1] for each in (OLD, rows)))
        assert report.drift.psi == pytest.approx(expected, rel=0.03, abs=0.005)
        assert report.drift.verdict == verdict
        assert verdict in str(report)


@pytest.mark.parametrize(
    ("algorithm", "labels"), [("boosting", verdicts), ("forest", grades), ("forest", pd.Series)]
)
def test_a_trained_ensemble_keeps_its_own_baseline(algorithm, labels, tmp_path):
    done = trained(OLD.assign(y=labels(RISK)), tmp_path, algorithm=algorithm, trees=10)
    done.model.save(path := tmp_path / "m.json")
    assert rulec.load(path).fingerprint == done.model.fingerprint
    assert sum(rulec.load(path).ir.training.bands.rows) == done.held_out
    assert rulec.report(path, NEW).drift.verdict == "stable"
    assert "a large shift" in str(rulec.report(path, BROKEN))


def test_a_trees_counts_give_what_its_training_rows_give():
    tree = DecisionTreeRegressor(max_leaf_nodes=60, random_state=0).fit(OLD, RISK)
    own = rulec.report(tree, BROKEN).drift
    as_table = rulec.report(rulec.table(tree), BROKEN, population=OLD).drift
    assert (own.baseline, as_table.baseline, len(own.bands)) == ("training", "population", 10)
    assert own.psi == pytest.approx(as_table.psi)
    assert own.verdict == "a large shift"
