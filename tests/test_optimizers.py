"""Arithmetic must stay as it is written, in the engines that rewrite what they are given."""

import math
import operator
import random

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rulec
from rulec.ir import (
    Call,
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
)
from rulec.ir.tree import Linear
from tests.engines import connected
from tests.support import loaded, seeds

CONSTANTS = [1.0, 1.0, 1.00000005, 0.99999998, -1.0, 2.0, 3.0, 0.1, 1e-50]
"""Among them are those that an optimizer takes for 1 or 0, if it looks at them as float32."""
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
ROWS = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (40, 2)), columns=["a", "b"])
ROWS.iloc[::4] *= 1e-50


def in_onnx(model, rows, output, fixed_rows=False):
    options = onnxruntime.SessionOptions()
    if fixed_rows:  # Shapes are then constants, and so is whatever depends only on them.
        options.add_free_dimension_override_by_name("rows", 1)
    (graph,) = rulec.compile(model, "onnx").values()
    session = onnxruntime.InferenceSession(graph, options)
    batches = np.split(rows.to_numpy().copy(), len(rows) if fixed_rows else 1)
    return np.concatenate([session.run([output], {"input": each})[0] for each in batches])


@pytest.mark.parametrize("fixed_rows", [False, True])
@pytest.mark.parametrize(
    "formula",
    ["1 / b * a", "a * (1 / b)", "(3 - 2) / b * a", "a * 1.00000005", "a / 1.00000005"],
)
def test_onnx_decides_rows_on_a_derived_limit(formula, fixed_rows, tmp_path):
    model = loaded(
        tmp_path,
        "a.rules",
        f"rulec 1\ninput a: number\ninput b: number\nderived r = {formula}\n"
        "output y: number\ntable t: first match\nR1: r <= 0.3 -> 1\nR2: otherwise -> 0\n",
    )
    b = np.arange(1000.0, 1200)
    rows = pd.DataFrame({"a": 0.3 * b if "b" in formula else 0.3 + (b - 1100) * 1e-9, "b": b})
    expected = rows.eval(formula, engine="python") <= 0.3
    assert 0 < expected.sum() < len(rows)
    assert in_onnx(model, rows, "prediction", fixed_rows).tolist() == expected.tolist()


def random_formula(draw, names, depth):
    if not depth or draw.random() < 0.15:
        return draw.choice(CONSTANTS) if draw.random() < 0.5 else Name(draw.choice(names))
    if (op := draw.choice(["+", "-", "*", "*", "/", "/", "neg"])) == "neg":
        return call(op, random_formula(draw, names, depth - 1))
    return call(op, *(random_formula(draw, names, depth - 1) for _ in range(2)))


def in_python(expr, values):
    if not isinstance(expr, Call):
        return values[expr.name] if isinstance(expr, Name) else expr
    total, *others = (in_python(each, values) for each in expr.args)
    for other in others:
        total = OPERATORS[expr.op](total, other)
    return -total if expr.op == "neg" else total


def random_case(seed):
    """A model whose scores are formulas of linear leaves on derived inputs, and their values."""
    draw, rows = random.Random(seed), ROWS.to_dict("records")

    def define(name, names):
        """Engines differ on overflow and division by zero, which is not the subject here."""
        while True:
            expr = random_formula(draw, names, 3)
            try:
                values = [in_python(expr, row) for row in rows]
            except ZeroDivisionError:
                continue
            if all(1e-60 < abs(each) < 1e60 for each in values) and len(set(values)) > 1:
                for row, value in zip(rows, values, strict=True):
                    row[name] = value
                return Formula(name, expr)

    derived = tuple(define(f"d{n}", ["a", "b"]) for n in range(6))
    ensembles = []
    for n, each in enumerate(derived):
        weight = draw.choice(CONSTANTS[:-1])
        leaf = Leaf((math.pi,), linear=Linear(1e-50, ((2 + n, weight),)))
        tree = Tree((NumberSplit(0, (0.0,), (1, 2), 2), Leaf((0.0,)), leaf))
        ensembles.append(Ensemble((f"s{n}",), (0.0,), (tree,)))
        for row in rows:
            row[f"s{n}"] = 1e-50 + weight * row[each.name]
    sums = [f"s{n}" for n in range(6)]
    formulas = tuple(define(f"f{n}", sums) for n in range(6))
    names = [*sums, *(each.name for each in formulas)]
    model = Model(
        (Feature("a"), Feature("b")),
        tuple(ensembles),
        (Output("y", Name("f0")),),
        tuple(map(Name, names)),
        derived=derived,
        formulas=formulas,
    )
    return rulec.LoadedModel(model), [[row[name] for name in names] for row in rows]


@pytest.mark.parametrize("seed", seeds(12))
def test_onnx_computes_random_formulas_as_python_does(seed):
    model, expected = random_case(seed)
    assert in_onnx(model, ROWS, "scores", fixed_rows=seed % 2).tolist() == expected


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql"])
def test_sql_computes_random_formulas_as_python_does(dialect, servers):
    with connected(dialect, servers) as run:
        run("CREATE TABLE credit.t (id INTEGER, a DOUBLE PRECISION, b DOUBLE PRECISION)")
        cells = (f"({n}, {a:.16e}, {b:.16e})" for n, a, b in ROWS.itertuples())
        run(f"INSERT INTO credit.t VALUES {', '.join(cells)}")
        for seed in seeds(3):
            model, expected = random_case(seed)
            files = rulec.compile(model, f"sql:{dialect}", table="credit.t", keep=["id"])
            found = sorted(map(tuple, run(files["model.sql"].decode())))
            assert [list(row[2:-1]) for row in found] == expected
