"""Random pipelines, options and data, against the pipeline's own predictions."""

import numpy as np
import pytest

import rulec
from rulec.ir.formula import INEXACT, operations
from tests.random_pipelines import random_pipeline
from tests.support import TARGETS, assert_agrees, seeds


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", seeds(64))
def test_a_random_pipeline_agrees(seed, tmp_path):
    drawn = next(filter(None, map(random_pipeline, range(seed * 10, seed * 10 + 10))))
    pipeline, fresh = drawn
    model = rulec.load(pipeline, data=fresh)
    assert_agrees(model, TARGETS[seed % len(TARGETS)], tmp_path, fresh)
    differing = model.predict(fresh) != np.ravel(pipeline.predict(fresh))
    if differing.any():  # A label may differ only as a near tie after exp: see docs/promise.md.
        *_, second, first = np.sort(pipeline.predict_proba(fresh)[differing]).T
        assert operations(model.ir.formulas, model.ir.predictions) & INEXACT
        assert (first - second).max() <= (1e-6 if model.ir.precision == "float32" else 1e-14)
