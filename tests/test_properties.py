"""Seeded properties of the representation, its passes and its targets."""

import math
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulec
from rulec.evaluate import Evaluator
from rulec.formats.model_reader import read_model
from rulec.formats.model_writer import dump_model
from rulec.formats.notation import Notation
from rulec.formats.parser import parse_formula
from rulec.importers.floats import through_float32
from rulec.ir import Name, Numbers, call
from rulec.ir.region import holds
from rulec.passes.grid import Axis, Grid
from rulec.passes.simplify import drop_unreachable, map_trees, merge_leaves, separate_sums
from rulec.targets.sql.dialects import DIALECTS
from rulec.verification.probes import make_probes
from tests.random_models import naive_sums, random_model
from tests.support import TARGETS, assert_agrees, seeds

doubles = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("seed", range(60))
def test_evaluator_and_passes_keep_the_documented_meaning(seed):
    model = random_model(seed)
    rows = make_probes(Evaluator(model)).rows[:400]
    expected = [naive_sums(model, row) or [math.nan] * len(model.sums) for row in rows]
    for rewritten in (
        model,
        drop_unreachable(model),
        map_trees(model, merge_leaves),
        replace(model, ensembles=tuple(e for each in model.ensembles for e in separate_sums(each))),
        read_model(dump_model(model)),
    ):
        np.testing.assert_array_equal(Evaluator(rewritten).answers(rows).scores, expected)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", seeds(12))
@pytest.mark.filterwarnings("ignore:No input reaches")
def test_random_model_agrees_on_every_branch(seed, target, tmp_path):
    options = (
        {"scale": 10, "optimize": [None, "size", "speed"][seed % 3]} if target == "c-fixed" else {}
    )
    result = assert_agrees(rulec.LoadedModel(random_model(seed)), target, tmp_path, **options)
    assert result.branches_covered == result.branches


formulas = st.recursive(
    doubles | st.text(min_size=1).map(Name),
    lambda parts: (
        st.builds(call, st.sampled_from([*"+-*/", "max"]), parts, parts)
        | st.builds(
            call, st.sampled_from(["neg", "exp"]), parts.filter(lambda p: not isinstance(p, float))
        )
    ),
)


@given(formulas)
def test_formula_reads_back(expr):
    assert parse_formula(Notation().formula(expr)) == expr


@given(st.floats(-3.5e38, 3.5e38))
def test_float32_cut_is_the_last_double_that_goes_left(limit):
    (cut,) = through_float32(np.array([limit]))
    with np.errstate(over="ignore"):
        assert float(np.float32(cut)) <= limit < float(np.float32(math.nextafter(cut, math.inf)))


@given(st.floats(-1e6, 1e6), st.sampled_from([1, 3, 100, 256, 0.1, 1000]))
def test_grid_floor_is_the_last_integer_that_goes_left(cut, scale):
    grid = Grid((Axis(scale),), 32, True, True)
    (low, high), q = grid.present, grid.present[0] + grid.count(0, cut) - 1
    assert q < low or q / scale <= cut
    assert q == high or (q + 1) / scale > cut


spans = st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 3)), max_size=3).map(
    lambda pairs: Numbers(()) | Numbers(tuple((float(a), float(a + b)) for a, b in pairs))
)


@given(spans, spans, st.integers(-12, 18).map(lambda n: n / 2))
def test_regions_are_sets(a, b, value):
    assert (value in a & b) == (value in a and value in b)
    assert (value in ~a) != (value in a) == holds(a, np.array([value]))[0]
    assert (value in a | b) == (value in a or value in b)


def test_sqlite_reads_each_literal_exactly():
    random = np.random.default_rng(0)
    values = np.concatenate(
        [
            random.integers(0, 2**63 - 2**52, 20_000).view(np.float64),
            (random.random(40_000) * 10.0 ** random.integers(-3, 7, 40_000)),
            random.integers(0, 10**9, 40_000) / 10.0 ** random.integers(0, 9, 40_000),
            [5e-324, 4849.876181621255, 1.7976931348623157e308],
        ]
    ).tolist()
    with closing(sqlite3.connect(":memory:")) as connection:
        for start in range(0, len(values), 500):
            part = values[start : start + 500]
            listed = ", ".join(map(DIALECTS["sqlite"].double, part))
            assert list(connection.execute(f"SELECT {listed}").fetchone()) == part
