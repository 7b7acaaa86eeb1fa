"""Damaged files for each parser: `python -m tests.fuzz SECONDS [PARSER ...]`.

A file must be read, or be refused with a `RulecError`, and quickly. One that is not is saved in
`build/fuzzed`, to be made a case in `test_limits.py`. SECONDS is processor time for each.
"""

import json
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zlib
from functools import cache
from pathlib import Path

import numpy as np

import rulec
from rulec.formats.data import Data
from rulec.formats.sources import DataFile
from rulec.recipe import read_recipe
from tests.support import ROOT, applicants, verdicts

FOUND = ROOT / "build" / "fuzzed"
SUFFIXES = {
    "model": ".json",
    "rules": ".rules",
    "sheet": ".csv",
    "data": ".csv",
    "recipe": ".toml",
    "ubjson": ".ubj",
    "lightgbm": ".txt",
    "xgboost": ".json",
    "catboost": ".json",
}
ODD = [
    *b"""-1 0 1 2 -0 0.5 1e308 -1e308 1e999 5e-324 nan inf NaN null true [] {} "" 4294967296
    99999999999999999999999 " ' ( ) , ; : = -> # \\ "\\ud800" "\\u0000" missing""".split(),
    *(
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\xe4\xbd\x99",
        b"9" * 5000,
        b"(" * 200,
        b"[" * 200,
        b"-" * 2000,
    ),
]
_TOKEN = re.compile(rb'"[^"\n]*"|-?\d[\d.e+-]*|\w+|\s+|.', re.S)
_SLOW = 10


@cache
def samples(parser):
    golden = [
        each
        for each in sorted((ROOT / "golden").glob("*/model.json"))
        if each.stat().st_size < 9000
    ]
    tables = [
        *(each.parent / "rules/model.rules" for each in golden),
        *ROOT.glob("examples/*/*.rules"),
    ]
    tables = [each for each in tables if each.exists()]
    if parser == "sheet":
        return [rulec.compile(each, "csv", name="t")["t.csv"] for each in tables]
    if parser in ("model", "rules", "recipe"):
        paths = {"model": golden, "rules": tables, "recipe": ROOT.glob("examples/*/rulec.toml")}
        return [each.read_bytes() for each in sorted(paths[parser])]
    frame, risk = applicants(200)
    if parser == "data":
        rows = frame.assign(status=verdicts(risk))[:12]
        spelled = ({}, {"sep": ";", "decimal": ","}, {"sep": "\t", "quoting": 1})
        return [rows.to_csv(index=False, **each).encode() for each in spelled]
    return list(_saved_by_library(parser, frame, risk))


def _saved_by_library(parser, frame, risk):
    coded = frame.assign(job=frame["job"].astype("category"))
    for labels in (risk > 0, np.digitize(risk, [-1, 0])):
        if parser == "lightgbm":
            from lightgbm import LGBMClassifier

            small = {"num_leaves": 4, "min_data_per_group": 5, "linear_tree": labels.dtype == bool}
            text = (
                LGBMClassifier(n_estimators=2, verbose=-1, **small)
                .fit(coded, labels)
                .booster_.model_to_string()
            )
            yield re.sub(r"(?m)^\[(?!objective|boosting|categorical).*\n", "", text).encode()
        elif parser == "catboost":
            from catboost import CatBoostClassifier

            fitted = CatBoostClassifier(2, depth=2, verbose=0, allow_writing_files=False)
            with tempfile.TemporaryDirectory() as folder:
                fitted.fit(frame.drop(columns="job"), labels).save_model(f"{folder}/m", "json")
                document = json.loads(Path(folder, "m").read_text())
            yield json.dumps(document).encode()
        else:
            from xgboost import XGBClassifier

            fitted = XGBClassifier(n_estimators=2, max_depth=2, enable_categorical=True).fit(
                coded, labels
            )
            yield bytes(fitted.get_booster().save_raw("ubj" if parser == "ubjson" else "json"))


def damaged(parser, draw):
    content = draw.choice(samples(parser))
    for _ in range(draw.choice([1, 1, 1, 2, 3])):
        way = draw.random()
        if way < 0.15 or (parser == "ubjson" and way < 0.8):
            parts = [bytes([each]) for each in content]
        else:
            parts = content.splitlines(keepends=True) if way < 0.3 else _TOKEN.findall(content)
        if not parts:
            break
        at, other = draw.randrange(len(parts)), draw.choice(parts)
        alike = [
            each
            for each in draw.sample(parts, min(len(parts), 30))
            if _kind(each) == _kind(parts[at])
        ]
        changes = [b"", other, parts[at] + other, parts[at] * 2, bytes([draw.randrange(256)])]
        parts[at] = draw.choice(draw.choice([changes, ODD, alike or ODD, alike or ODD]))
        content = b"".join(parts[: at if draw.random() < 0.02 else None])
    return content


def _kind(token):
    return re.sub(rb"[a-zA-Z]", b"a", re.sub(rb"\d", b"0", token[:1]))


def attempt(parser, path):
    """Whether it was read. What is read must also be usable."""
    try:
        if parser == "recipe":
            read_recipe(path)
        elif parser == "data":
            table = Data(DataFile(path))
            table.as_it_looks(), table.categories(), table.for_training(label="status")
        else:
            model = rulec.load(path)
            model.evaluator.answers(np.zeros((1, len(model.feature_names))))
            rulec.compile(model, ("c", "sql", "rules")[path.stat().st_size % 3])
    except rulec.RulecError:
        return False
    return True


def _hang(*_):
    raise KeyboardInterrupt(f"took over {_SLOW} s")


def fuzz(parser, seconds, folder):
    draw, path, places = random.Random(), folder / f"file{SUFFIXES[parser]}", set()
    start, tried, read = time.process_time(), 0, 0
    while time.process_time() < start + seconds:
        path.write_bytes(content := damaged(parser, draw))
        tried += 1
        signal.setitimer(signal.ITIMER_PROF, _SLOW)
        try:
            read += attempt(parser, path)
        except (Exception, KeyboardInterrupt) as error:
            if isinstance(error, KeyboardInterrupt) and not error.args:
                raise
            place = [
                each
                for each in traceback.extract_tb(error.__traceback__)
                if "/rulec/" in each.filename
            ][-1:]
            if (key := (type(error), *(each[:2] for each in place))) not in places:
                places.add(key)
                FOUND.mkdir(parents=True, exist_ok=True)
                (FOUND / (name := f"{parser}-{zlib.crc32(content):08x}{path.suffix}")).write_bytes(
                    content
                )
                print(name, repr(error)[:150], *key[1:], flush=True)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{parser}: {tried:,} files, {read:,} read, {len(places)} faults", flush=True)
    return len(places)


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    signal.signal(signal.SIGPROF, _hang)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        faults = [
            fuzz(each, float(sys.argv[1]), Path(scratch)) for each in sys.argv[2:] or SUFFIXES
        ]
    sys.exit(any(faults))
