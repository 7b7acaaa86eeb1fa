"""Each known fault of other exporters, in every target. `verify` holds raw scores to the bit."""

from functools import cache

import numpy as np
import pytest
import xgboost

import rulec
from tests.faults import FAULTS
from tests.support import TARGETS, assert_agrees

REFUSED = {("models_in_leaves", "rules"), ("models_in_leaves", "c-fixed")}
SCALES = {
    "narrowed_thresholds_in_lightgbm": 1,
    "narrowed_thresholds_in_histograms": 1,
    "integer_targets": 1,
}


@cache
def loaded(name):
    fitted, rows = FAULTS[name]()
    return fitted, rows, rulec.load(fitted, data=rows)


@pytest.mark.parametrize("name", FAULTS)
def test_python_agrees(name):
    fitted, rows, model = loaded(name)
    expected = fitted.predict(
        xgboost.DMatrix(rows) if isinstance(fitted, xgboost.Booster) else rows
    )
    if name == "intercept_through_a_log":
        np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-6)
    else:
        np.testing.assert_array_equal(model.predict(rows), expected)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", FAULTS)
def test_target_agrees(name, target, tmp_path):
    _, rows, model = loaded(name)
    if (name, target) in REFUSED:
        with pytest.raises(rulec.RulecError, match="linear leaves"):
            rulec.compile(model, target)
        return
    options = {"scale": SCALES.get(name)} if target == "c-fixed" else {}
    assert_agrees(model, target, tmp_path, rows, **options)


def test_java_ignores_a_locale_with_decimal_commas(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    assert_agrees(loaded("scalers")[2], "java", tmp_path)
