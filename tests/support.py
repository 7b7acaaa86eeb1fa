"""What many tests share: the targets, small data, and running things for real."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.runners.c import find_compiler
from rulec.verification.report import Status

ROOT = Path(__file__).parent.parent
TARGETS = [
    "rules",
    "sql",
    "sql:duckdb",
    "sql:postgres",
    "sql:mysql",
    "c",
    "c-fixed",
    "java",
    "python",
    "javascript",
    "onnx",
]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
ENGINES = ["sqlite", "duckdb", "postgres", "mysql", "spark"]
"""Spark is slow to plan a query, so it is left out of `TARGETS`, which many tests go through."""


def lacking(reason):
    """In CI a missing toolchain is a failure. Elsewhere the test is skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name, package):
    return shutil.which(name) or lacking(f"needs {name}: apt install {package}")


def build(folder, *arguments, compiler=None):
    command = [*(compiler or find_compiler()), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def verified(model, folder, data=None):
    report = rulec.verify(model, folder, data=data, database=os.environ["RULEC_DATABASE"].split())
    for result in report.results:
        if result.status is Status.NOT_RUN:
            lacking(result.notes[0])
    return report


def assert_agrees(model, target, folder, data=None, **options):
    """Compile, run in the real toolchain, and compare with the source library."""
    rulec.compile(model, target, **options).write(folder)
    report = verified(model, folder, data)
    assert report.ok, str(report)
    return report.results[0]


def loaded(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return rulec.load(folder / name)


def command(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, "-m", "rulec", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env={**os.environ, "PYTHONIOENCODING": "utf-8", **environment},
        check=False,
    )


def code_blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [text for kind, text in found if kind == language]


def scripts(page):
    return code_blocks(page, "sh")


def applicants(rows=300, seed=0, missing=0.1):
    """Numbers with two decimals, a text category, missing values, and a risk to learn."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, rows).astype(float),
            "income": random.lognormal(3, 0.5, rows).round(2),
            "balance": random.normal(0, 2, rows).round(2),
            "job": random.choice(["fixed", "freelance", "none", "part-time", "retired"], rows),
        }
    )
    risk = (
        1.5 * frame["job"].isin(["none", "part-time"])
        - 0.06 * (frame["income"] - 20)
        - 0.4 * frame["balance"]
        + 1.0 * (frame["age"] < 30)
        + random.normal(-1, 0.7, rows)
    )
    for column in ("income", "job"):
        frame[column] = frame[column].mask(random.random(rows) < missing)
    return frame, risk.rename("risk")


def verdicts(risk):
    return pd.Series(np.where(risk > 0, "bad", "good"), name="status")


def grades(risk):
    return pd.Series(np.digitize(risk, [-1.2, 0.3]) * 10 + 10, name="grade")


def seeds(count):
    """The first `count`, unless RULEC_SEEDS and RULEC_FIRST_SEED ask for others."""
    first = int(os.environ.get("RULEC_FIRST_SEED", "0"))
    return range(first, first + int(os.environ.get("RULEC_SEEDS", count)))
