"""Generated C on processors and with flags that change arithmetic."""

import subprocess

import pandas as pd
import pytest

import rulec
from rulec.api.loading import LoadedModel
from rulec.ir import Ensemble, Feature, Leaf, Model, Name, NumberSplit, Output, Tree
from rulec.ir.region import below
from tests.support import build, need_program

TREE = rulec.CARTRegressor().fit(pd.DataFrame({"x": [0.5, 1.5]}), [1.0, 2.0])


@pytest.mark.parametrize(
    ("compiler", "package", "chip", "scale"),
    [
        ("arm-none-eabi-gcc", "gcc-arm-none-eabi", "-mcpu=cortex-m0plus", 10**6),
        ("avr-gcc", "gcc-avr", "-mmcu=atmega328p", 100),
    ],
)
def test_a_reading_times_its_scale_does_not_overflow(tmp_path, compiler, package, chip, scale):
    rulec.compile(TREE, "c-fixed", scale=scale).write(tmp_path)
    (tmp_path / "main.c").write_text(
        '#include "model.h"\n'
        f'_Static_assert(5000 * MODEL_SCALE_OF_X == {5000 * scale}LL, "input");\n'
        '_Static_assert(5000 * MODEL_OUTPUT_SCALE / 5000 == MODEL_OUTPUT_SCALE, "output");\n'
    )
    flags = [chip, "-ffreestanding", "-fsyntax-only", "-Werror", "main.c"]
    done = build(tmp_path, *flags, compiler=[need_program(compiler, package)])
    assert done.returncode == 0, done.stderr


def test_linking_with_fast_math_leaves_zero_on_its_side(tmp_path):
    """The flag would make the processor read -5e-324, the threshold of `x < 0`, as zero."""
    tree = Tree((NumberSplit(0, (below(0.0),), (1, 2), 2), Leaf((1.0,)), Leaf((2.0,))))
    ensemble = Ensemble(("s",), (0.0,), (tree,) * 40)
    model = Model((Feature("x"),), (ensemble,), (Output("y", Name("s")),), ())
    rulec.compile(LoadedModel(model), "c").write(tmp_path)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "model.h"\n'
        'int main(void) { double x = 0; printf("%g", model_predict(&x)); return 0; }\n'
    )
    gcc = [need_program("gcc", "gcc")]
    assert build(tmp_path, "-O2", "-c", "main.c", "model.c", compiler=gcc).returncode == 0
    for flags in ([], ["-ffast-math"]):
        build(tmp_path, *flags, "main.o", "model.o", "-lm", "-o", "main.exe", compiler=gcc)
        assert subprocess.check_output([tmp_path / "main.exe"]) == b"80"
