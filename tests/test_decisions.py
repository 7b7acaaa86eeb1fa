"""A label is decided on the raw score only where that gives the calibration's own label."""

import numpy as np
import pytest

from rulec.evaluate.formulas import Scope
from rulec.importers.decisions import decide_on_raw
from rulec.importers.links import narrow, sigmoid
from rulec.ir import Formula, Name, Output, call
from rulec.ir.formula import INEXACT, operations


class Calibrated:
    """An assembly of one sum, whose calibration is level at `height` from `start` to `end`.

    As SciPy does in float32, it draws that line by weighing its ends, so it wobbles.
    """

    precision = "float64"

    def __init__(self, start, end, height):
        x = Name("x")
        share = narrow((x - start) / (end - start))
        level = narrow(narrow(share * height) + narrow(narrow((end - x) / (end - start)) * height))
        curve = call("if", call("<=", x, start), 0, call("<=", x, end), level, 1)
        self.formulas = [Formula("x", sigmoid(Name("sum"))), Formula("chance", curve)]

    def reach(self, _):
        return -40.0, 40.0


@pytest.mark.parametrize(("start", "end"), [(0.3, 0.7), (0.501, 0.505), (1e-12, 2e-12)])
@pytest.mark.parametrize("cutoff", [0.4, 0.9])
def test_a_level_stretch_at_the_cutoff_keeps_its_formula(start, end, cutoff):
    assembly, cutoff = Calibrated(start, end, float(np.float32(0.9))), float(np.float32(cutoff))
    output = Output("y", call("if", call(">=", Name("chance"), cutoff), 1, 0), (0, 1))
    decided = decide_on_raw(output, assembly)
    chances = np.linspace(start, end, 5001)
    scope = Scope({"sum": np.log(chances / (1 - chances))[1:]}, assembly.formulas)
    np.testing.assert_array_equal(scope[decided.value], scope[output.value])
    assert bool(operations(assembly.formulas, [decided.value]) & INEXACT) == (cutoff > 0.5)
