"""Compiling to a chosen layout, and running C against a header."""

import subprocess
from unittest.mock import patch

import rulec
from rulec.runners.c import find_compiler
from rulec.targets.c_fixed import layouts
from tests.support import verified

LAYOUTS = {
    "speed": layouts.SPEED,
    "default": layouts.DEFAULT,
    "tables": layouts.TABLES,
    "compact": layouts.COMPACT,
    "size": layouts.SIZE,
    "steady": layouts.STEADY,
}

INPUTS = [
    {},
    {"scale": 4, "input_type": "int8"},
    {"scale": 3, "offset": -9, "input_type": "uint8"},
    {"scale": "Q8.8"},
    {"gain": -0.013, "offset": 400.5, "input_type": "uint16"},
    {"gain": -0.25, "input_type": "int16", "missing": False},
    {"scale": 1e5, "offset": -8, "input_type": "uint32"},
    {"scale": 1e10, "input_type": "int64"},
    {"scale": 100, "missing": False},
    {"input_type": "float32"},
]


def compiled(model, layout, **options):
    """Users reach some layouts only by a flash budget."""
    with patch.object(layouts, "DEFAULT", layout):
        return rulec.compile(model, "c-fixed", **options)


def footprint(model, folder, data=None):
    report = verified(model, folder, data)
    assert report.ok, str(report)
    return report.results[0].footprint


def printed(folder, statements, before="", sources=()):
    """The numbers that `statements` pass to `show`."""
    (folder / "main.c").write_text(
        f'#include <math.h>\n#include <stdio.h>\n{before}\n#include "model.h"\n'
        '#define show(value) printf("%lld ", (long long)(value))\n'
        f"int main(void) {{ {statements}; return 0; }}\n"
    )
    command = [*find_compiler(), "-O1", "main.c", *sources, "-o", "main.exe"]
    subprocess.run(command, cwd=folder, check=True)
    return list(map(int, subprocess.check_output([folder / "main.exe"]).split()))
