"""rulec against the fastest peer on each model, through each interface, on one thread.

Every answer that is timed is compared with the source library's.
"""

import argparse
import json
import re
import tempfile
import warnings
from pathlib import Path

import cells
import in_c
import in_java
import in_python
import report

import rulec


def measure(cell, cache, interfaces):
    model, figures, details = rulec.load(cell.model), {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        if "c" in interfaces:
            found, times, misses = in_c.measure(cell, model, cache, Path(scratch))
            figures, details = figures | found, {"times": times, "misses": misses}
        if "java" in interfaces:
            figures |= in_java.measure(cell, model, cache, Path(scratch))
    if "python" in interfaces:
        figures |= in_python.measure(cell, model)
    if "onnx" in interfaces:
        figures |= in_python.measure_onnx(cell, model, cache)
    return {"title": cell.title, "figures": figures, **details}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, help="has casp, magic, pendigits and adult.csv"
    )
    parser.add_argument("--only", default="", help="a pattern for the models' titles")
    parser.add_argument("--interfaces", default="c,java,python,onnx")
    parser.add_argument("--cache", type=Path, help="keeps the models and what peers build of them")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    parser.add_argument("--json", type=Path, help="a file for every time that was measured")
    options, results = parser.parse_args(), []
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for title in filter(re.compile(options.only).search, cells.titles()):
            cache = (options.cache or Path(scratch)).resolve() / re.sub(r"\W+", "-", title)
            cache.mkdir(parents=True, exist_ok=True)
            if cell := cells.fitted(title, options.data, cache):
                results.append(measure(cell, cache, options.interfaces.split(",")))
                report.progress(results[-1])
    print(report.table(results))
    if options.chart:
        report.chart(results, options.chart)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


main()
