"""The header's integer routines against the hardware's doubles."""

import ctypes
import struct

import numpy as np
import pytest

import rulec
from rulec.render import render
from rulec.targets.c_fixed.arithmetic import routines
from tests.cases import CASES
from tests.golden import GOLDEN, REFUSALS, folder_of
from tests.support import build


@pytest.mark.parametrize("case", [case for case in CASES if (case, "c-fixed") not in REFUSALS])
def test_c_fixed_has_no_floating_point(case, tmp_path):
    source = "#include <stddef.h>\n#include <stdint.h>\n"
    source += '#pragma GCC poison float double\n#include "model.h"\n'
    (tmp_path / "use.c").write_text(source)
    done = build(tmp_path, "-I", folder_of(case, "c-fixed"), "-c", "use.c")
    assert done.returncode == 0, done.stderr


def test_integer_arithmetic_is_the_hardwares(tmp_path):
    ops = {"add": np.add, "multiply": np.multiply, "divide": np.divide}
    body = render(
        "c-fixed/parts/arithmetic.h.j2",
        name="t",
        NAME="T",
        routines=routines(["log", "exp", "float32"]),
    )
    exports = [f"uint64_t {op}_(uint64_t a, uint64_t b) {{ return t_{op}(a, b); }}" for op in ops]
    exports += [
        f"uint64_t {op}_(uint64_t a) {{ return t_{op}(a); }}" for op in ("narrow", "exp", "log")
    ]
    exports += ["uint64_t share_(uint64_t a, uint64_t b) { return t_quotient(a, b, T_BIAS); }"]
    (tmp_path / "t.c").write_bytes(b"#include <stdint.h>\n" + body + "\n".join(exports).encode())
    assert build(tmp_path, "-O1", "-shared", "-fPIC", "t.c", "-o", "t.so").returncode == 0
    library = ctypes.CDLL(str(tmp_path / "t.so"))

    def run(op, *columns):
        function = getattr(library, f"{op}_")
        function.restype = ctypes.c_uint64
        bits = [
            function(*map(ctypes.c_uint64, row))
            for row in np.transpose(columns).view(np.uint64).tolist()
        ]
        return np.array(struct.unpack(f"{len(bits)}d", struct.pack(f"{len(bits)}Q", *bits)))

    random = np.random.default_rng(0)
    sizes = 2.0 ** random.choice([0, 0, 0, 1, -3, 30, -52, -53, -140, -530, -1060], (2, 30_000))
    whole = random.integers(1, 2**27, (2, 30_000)) / 2**26
    a, b = np.where(random.random(30_000) < 0.5, whole, random.normal(size=(2, 30_000))) * sizes
    with np.errstate(all="ignore"):
        for op, function in ops.items():
            finite = np.isfinite(function(a, b))
            np.testing.assert_array_equal(run(op, a, b)[finite], function(a, b)[finite])
    count, total = np.sort(random.integers(1, 2 ** random.integers(1, 27, 9000), (2, 9000)), axis=0)
    np.testing.assert_array_equal(run("share", count, total), count / total)
    np.testing.assert_array_equal(run("narrow", a), a.astype(np.float32))
    powers = random.uniform(-700, 700, 5000) * random.choice([1, 0.01, 1e-9], 5000)
    np.testing.assert_allclose(run("exp", powers), np.exp(powers), rtol=5e-16)
    np.testing.assert_allclose(run("log", np.exp(powers)), np.log(np.exp(powers)), rtol=1e-15)


@pytest.mark.parametrize("single", [False, True])
def test_constant_time_arithmetic_is_the_hardwares(single, tmp_path):
    case = "xgboost_float32" if single else "sklearn_forest_ties"
    rulec.compile(GOLDEN / case / "model.json", "c-fixed", optimize="constant-time").write(tmp_path)
    ops = {"add": np.add} if single else {"add": np.add, "divide": np.divide}
    loop = "void %s(uint64_t *a, uint64_t *b, long n) { while (n--) a[n] = %s(a[n], b[n]); }"
    (tmp_path / "t.c").write_text(
        '#include "model.h"\n' + "".join(loop % (op, f"model_steady_{op}") for op in ops)
    )
    assert build(tmp_path, "-O1", "-shared", "-fPIC", "t.c", "-o", "t.so").returncode == 0
    random, kind = np.random.default_rng(0), np.float32 if single else np.float64
    sizes = random.choice(
        [0, 1, 1, 1, -1, -2, 2.0**-24, 2.0**-53, -(2.0**-54), 2.0**-70], (2, 50_000)
    )
    whole = random.integers(1, 2**5, (2, 50_000)) / 2**4
    a, b = kind(
        np.where(random.random(50_000) < 0.5, whole, random.normal(size=(2, 50_000))) * sizes
    )
    for op, function in ops.items():
        got, other = a.astype(float), (b if op == "add" else np.abs(b) + (b == 0)).astype(float)
        getattr(ctypes.CDLL(str(tmp_path / "t.so")), op)(
            got.ctypes, other.ctypes, ctypes.c_long(len(a))
        )
        np.testing.assert_array_equal(got, function(a, kind(other)))
