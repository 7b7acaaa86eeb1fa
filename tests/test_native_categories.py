"""`categorical_features` in scikit-learn's trees and forests, from release 1.10."""

import numpy as np
import pytest
from sklearn import ensemble, tree

import rulec
from tests.support import TARGETS, applicants, assert_agrees, verdicts

pytestmark = pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeRegressor().get_params(),
    reason="needs scikit-learn 1.10, and so Python 3.12 or later",
)
FRAME, RISK = applicants(600)
FRAME = FRAME.assign(branch=np.arange(600) % 40 * 3)
MARKED = {"categorical_features": ["job", "branch"], "max_depth": 6, "random_state": 0}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("forest", [False, True])
def test_sets_of_categories_agree(forest, target, tmp_path):
    if forest:
        fitted = ensemble.RandomForestClassifier(5, **MARKED).fit(FRAME, verdicts(RISK))
    else:
        fitted = tree.DecisionTreeRegressor(**MARKED).fit(FRAME, RISK)
    rows = FRAME.assign(job=FRAME["job"].replace("fixed", "unheard of"), branch=np.arange(600) % 99)
    model = rulec.load(fitted)
    np.testing.assert_array_equal(model.predict(rows), fitted.predict(rows))
    assert_agrees(model, target, tmp_path, rows)


def test_other_uses_are_refused():
    with pytest.raises(rulec.RulecError, match="by a hash"):
        rulec.load(tree.ExtraTreeRegressor(**MARKED).fit(FRAME, RISK))
    member = tree.DecisionTreeRegressor(categorical_features=[0])
    with pytest.raises(rulec.RulecError, match="encodes categories itself"):
        rulec.load(ensemble.BaggingRegressor(member, 2).fit(FRAME[["branch"]], RISK))
