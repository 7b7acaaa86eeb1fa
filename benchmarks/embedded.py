"""`c-fixed` against other exporters on a simulated Cortex-M0+, side by side.

Every entrant is built by the same compiler with the same flags. Its labels are compared with the
library's own; rulec's also on threshold probes and on rows mixed from two, which often tie.
"""

import argparse
import ctypes
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from embedded_peers import Entrant, entry, peers
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.runners import cortex
from rulec.runners.c_fixed import measure

HOSTED = ("--specs=nano.specs", "--specs=nosys.specs", "-nostartfiles", "-DNDEBUG", "-w", "-lm")
MIXED_ROWS = 300_000
SIMULATED_INSTRUCTIONS = 100_000_000
SOFT_FLOAT = re.compile(r"__aeabi_(c?[df]|u?[il]2[df])|__\w+[sd]f[23]$", re.M)


class Row(NamedTuple):
    title: str
    flash: int
    instructions: float
    worst: int
    stack: int
    wrong: int | None
    soft_float: bool
    votes_softly: bool


def data_sets(folder):
    """A name, inputs, labels, and the scale that makes whole numbers of the inputs."""
    if folder:
        for name, label, scale in (("pendigits", "digit", 1), ("magic", "class", 10_000)):
            frame = pd.read_csv(folder / f"{name}.csv")
            yield name, frame.drop(columns=label).astype(float), frame[label], scale
    digits = load_digits(as_frame=True)
    yield "digits", digits.data, digits.target, 1
    rows, labels = make_classification(12_000, 40, n_informative=12, random_state=0)
    yield "simulated", pd.DataFrame(rows.round(2)).add_prefix("x"), pd.Series(labels), 100


def models(seed, classes):
    yield "tree", DecisionTreeClassifier(max_depth=8, random_state=seed)
    yield "forest of 10", RandomForestClassifier(10, max_depth=8, random_state=seed)
    yield "forest of 30", RandomForestClassifier(30, max_depth=10, random_state=seed)
    rounds = 50 if classes == 2 else 5
    yield "booster", lightgbm.LGBMClassifier(n_estimators=rounds, num_leaves=16, verbose=-1)


def on_host(entrant, folder):
    """A function from rows to the entrant's classes, built for this machine."""
    loop = "for (long r = 0; r < rows; r++) predict((void *)(x + r * step), out + r);"
    (folder / "loop.c").write_text(
        "void predict(void *, int *);\n"
        f"void all(char *x, long step, long rows, int *out) {{ {loop} }}\n"
    )
    sources = ["loop.c", f"entrant{entrant.suffix}"]
    command = [
        "gcc",
        "-O1",
        "-w",
        "-shared",
        "-fPIC",
        *entrant.flags,
        *sources,
        "-lm",
        "-o",
        "m.so",
    ]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "m.so"))

    def predict(rows):
        rows, out = np.ascontiguousarray(entrant.encode(rows)), np.empty(len(rows), np.int32)
        library.all(
            rows.ctypes, ctypes.c_long(rows[0].nbytes), ctypes.c_long(len(rows)), out.ctypes
        )
        return out

    return predict


def run(entrant, folder, held_out, rows, truth):
    (source := folder / f"entrant{entrant.suffix}").write_text(entrant.source)
    image = cortex.build(source, "predict", [*entrant.flags, *HOSTED])
    footprint = measure(
        image, np.ascontiguousarray(entrant.encode(held_out)), SIMULATED_INSTRUCTIONS
    )
    symbols = subprocess.check_output(["arm-none-eabi-nm", folder / "predict.elf"], text=True)
    wrong = None if entrant.has_own_model else int((on_host(entrant, folder)(rows) != truth).sum())
    counts, has_floats = footprint.instructions, bool(SOFT_FLOAT.search(symbols))
    figures = footprint.flash, np.mean(counts), max(counts), footprint.stack
    return Row(entrant.title, *figures, wrong, has_floats, entrant.votes_softly)


def ours(model, train, optimize, folder):
    files = rulec.compile(model, "c-fixed", name="model", data=train, optimize=optimize)
    files.write(folder)
    report = rulec.verify(model, folder)
    assert report.ok, str(report)
    grid = files.manifest.fixed_point.grid

    def encode(rows):
        columns = [grid.integers(index, column) for index, column in enumerate(rows.T)]
        return np.column_stack(columns).astype(f"u{grid.bits // 8}")

    source = '#include "model.h"' + entry("const model_value_t", "*out = model_predict(x);")
    return Entrant(f"rulec {optimize or 'default'}", source, ".c", encode)


def compare(model, train, labels, test, scale, scratch):
    """A row for each peer, and for each of rulec's three layouts."""
    random, held_out = np.random.default_rng(0), test.to_numpy()
    first, second = train.to_numpy()[random.integers(len(train), size=(2, MIXED_ROWS))]
    rows = np.vstack([held_out, np.where(random.random(first.shape) < 0.5, first, second)])
    truth = np.searchsorted(
        model.classes_, model.predict(pd.DataFrame(rows, columns=train.columns))
    )

    def fresh():
        return Path(tempfile.mkdtemp(dir=scratch))

    theirs = [
        run(each, fresh(), held_out, held_out, truth[: len(held_out)])
        for each in peers(model, train, labels, scale)
    ]
    own = [
        run(ours(model, train, optimize, folder := fresh()), folder, held_out, rows, truth)
        for optimize in ("size", None, "speed")
    ]
    assert not any(each.wrong or each.soft_float for each in own), own
    return theirs, own


def show(title, theirs, own):
    soft = [each for each in theirs if each.votes_softly]
    print(f"\n{title:34}   flash  instructions    worst  stack  wrong  against the best")
    for row in (*theirs, *own):
        against = soft if row.title == "rulec default" and "forest" in title else theirs
        flash = row.flash / min(each.flash for each in against)
        time = row.instructions / min(each.instructions for each in against)
        print(
            f"{row.title:34} {row.flash:7,} {row.instructions:13,.0f} {row.worst:8,} {row.stack:6,}"
            f" {'' if row.wrong is None else row.wrong:>6}"
            + f"  {flash:.3f}, {time:.3f}{' (soft vote)' * (against is soft)}"
            * (row in own),
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="has pendigits.csv and magic.csv")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern for titles, such as 'magic, tree'")
    arguments = parser.parse_args()
    for name, frame, labels, scale in data_sets(arguments.data):
        train, test, known, _ = train_test_split(
            frame, labels, test_size=0.3, random_state=arguments.seed
        )
        for kind, model in models(arguments.seed, labels.nunique()):
            if re.search(arguments.only, title := f"{name}, {kind}"):
                with tempfile.TemporaryDirectory() as scratch:
                    show(
                        title, *compare(model.fit(train, known), train, known, test, scale, scratch)
                    )


if __name__ == "__main__":
    main()
