"""The four models that are mutated, and random rows for them that owe nothing to the probes."""

from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import rulec

AMOUNTS = [f"a{number}" for number in range(1, 9)]
JOBS = ["fixed", "freelance", "none", "part-time", "retired"]
HEAD = f"""\
rulec 1
input age: number
input income: number, optional
{chr(10).join(f"input {name}: number, optional" for name in AMOUNTS)}
input job: {{fixed, freelance, none, "part-time", retired}}, optional, unseen as other
output decision: {{approve, refer, decline}}, positive decline
"""


def applications(count, seed):
    """Whole numbers and hundredths, so that rows often lie on a table's limits."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": random.integers(18, 75, count).astype(float)})
    frame["income"] = random.lognormal(3.6, 0.5, count).round(2)
    for number, name in enumerate(AMOUNTS):
        frame[name] = random.uniform(0, 100, count).round(number % 3)
    frame["job"] = random.choice(JOBS, count)
    for name in ("income", "a1", "a2", "job"):
        frame[name] = frame[name].mask(random.random(count) < 0.07)
    return frame


def random_rows(count):
    """With missing values in every optional input, and unseen categories."""
    frame, random = applications(count, seed=1), np.random.default_rng(2)
    frame["job"] = frame["job"].mask(random.random(count) < 0.03, "student")
    frame[AMOUNTS] = frame[AMOUNTS].mask(random.random((count, len(AMOUNTS))) < 0.02)
    return frame


@cache
def training():
    frame = applications(3000, seed=0)
    known = frame.drop(columns="job").fillna(50)
    risk = (
        1.5 * frame["job"].isin(["none", "part-time"])
        + 1.0 * (known["age"] < 30)
        - 0.04 * (known["income"] - 40)
        + (known[AMOUNTS] - 50) @ np.array([3, -3, 2, -2, 2, 1, -1, 1]) / 100
        + np.random.default_rng(3).normal(-1.5, 0.7, len(frame))
    )
    return frame, pd.Series(np.where(risk > 0, "decline", "approve"), name="decision")


def tree():
    return rulec.load(rulec.CARTClassifier(max_leaf_nodes=40, positive="decline").fit(*training()))


def booster():
    frame, labels = training()
    model = LGBMClassifier(n_estimators=40, num_leaves=12, n_jobs=1, verbose=-1)
    return rulec.load(model.fit(frame.astype({"job": "category"}), labels))


def table():
    """Fifteen rules that overlap, of which the first that matches wins."""
    draw, outcomes = Random(0), ["approve", "refer", "decline"]
    rules = [
        f"R{number}: {_conditions(draw, share=0.4)} -> {draw.choice(outcomes)}"
        for number in range(1, 15)
    ]
    return _loaded("table model: first match", *rules, "R15: otherwise -> approve")


def knockouts():
    """Forty knock-outs on eleven inputs, which hide parts of each other, above a small table."""
    draw = Random(1)
    rules = [
        f"K{number}: {_conditions(draw, share=0.17)} -> {draw.choice(['decline'] * 4 + ['refer'])}"
        for number in range(2, 41)
    ]
    return _loaded(
        "table knockouts: first match",
        "K1: age < 21 -> decline",
        *rules,
        "table model: one match",
        "R1: (income < 25 or missing) and a1 > 60 -> decline",
        "R2: (income < 25 or missing) and (a1 <= 60 or missing) -> refer",
        "R3: income >= 25 and job = none and a3 > 70 -> decline",
        "R4: otherwise -> approve",
    )


def _conditions(draw, share):
    """Two or three, each of which holds for about `share` of the rows."""
    found = []
    for name in draw.sample(["age", "income", "job", *AMOUNTS], draw.choice([2, 2, 3])):
        low, high = (18, 75) if name == "age" else (10, 90) if name == "income" else (0, 100)
        width = round((high - low) * share * draw.uniform(0.5, 1.5))
        start = draw.randint(low, high - width)
        text = draw.choice(
            [
                f"{name} < {low + width}",
                f"{name} >= {high - width}",
                f"{start} < {name} <= {start + width}",
            ]
        )
        if name == "job":
            text = "job in {" + ", ".join(f'"{each}"' for each in draw.sample(JOBS, 2)) + "}"
        found.append(f"({text} or missing)" if name != "age" and draw.random() < 0.2 else text)
    return " and ".join(found)


def _loaded(*lines):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.rules")).write_text(HEAD + "\n".join(lines) + "\n")
        return rulec.load(path)


MODELS = {"tree": tree, "table": table, "knock-outs": knockouts, "booster": booster}
