"""The fingerprint that a file carries changes with whatever changes its answers."""

import re

import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import rulec
from tests.support import applicants, loaded, verdicts

ROWS, RISK = applicants(600, missing=0)
NUMBERS = ROWS[["age", "balance"]]
POLICY = """rulec 1
input age: number
input balance: number
output status: {bad, good}, positive bad
table t: first match
R1: age < 30 and balance < 1 -> bad
R2: otherwise -> good
"""


def carried(model, target, **options):
    files = rulec.compile(model, target, **options)
    text = b"".join(files.values()).decode()
    (found,) = set(re.findall(r"(?<!MODEL_MODEL_)(?:FINGERPRINT\W+|Fingerprint )(\w{16})\b", text))
    assert found == (files.manifest.file_fingerprint or files.manifest.fingerprint)
    return found


def test_a_header_has_another_fingerprint_for_each_meaning():
    booster = rulec.load(GradientBoostingClassifier(n_estimators=3).fit(NUMBERS, verdicts(RISK)))
    plain = {"scale": 10, "input_type": "int16", "missing": False}
    variants = [
        {},
        {"scale": 100},
        {"offset": 1},
        {"missing": True},
        {"input_type": "int32"},
        {"output_scale": 64},
        {"undecided": True},
        {"data": NUMBERS},
        {"data": NUMBERS[:20]},
    ]
    found = [carried(booster, "c-fixed", **plain | each) for each in variants]
    assert len(set(found)) == len(variants)
    assert carried(booster, "c-fixed", **plain, optimize="speed", unit="m") == found[0]


@pytest.mark.parametrize("target", ["sql", "c", "java"])
def test_reasons_from_other_rows_have_another_fingerprint(tmp_path, target):
    model = loaded(tmp_path, "model.rules", POLICY)
    young = pd.concat([NUMBERS.assign(age=20.0), NUMBERS[:100]])
    one, again, other = (
        carried(model, target, reasons=True, data=rows) for rows in (NUMBERS, NUMBERS[::-1], young)
    )
    assert carried(model, target) == model.fingerprint != one == again != other


def test_other_training_ranges_have_another_fingerprint(tmp_path):
    model = loaded(tmp_path, "model.rules", POLICY)
    wide, narrow = (carried(model, "sql", flag_outside=True, data=NUMBERS[:n]) for n in (600, 5))
    assert wide != narrow
