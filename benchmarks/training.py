"""The trainers against scikit-learn and Weka's J48, on one thread, side by side."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec

LABELS = {
    "magic": "class",
    "casp": "RMSD",
    "credit_data": "Status",
    "german_credit": "creditability",
    "adult": "income",
}
EXAMPLE = Path(__file__).parent.parent / "examples" / "loan"
WEKA = Path("/usr/share/java/weka.jar")
J48 = """
class Timer {
    public static void main(String[] paths) throws Exception {
        var data = new weka.core.converters.ConverterUtils.DataSource(paths[0]).getDataSet();
        data.setClassIndex(data.numAttributes() - 1);
        for (int round = 0; round < 5; round++) {
            var tree = new weka.classifiers.trees.J48();
            long start = System.nanoTime();
            tree.buildClassifier(data);
            System.out.println((System.nanoTime() - start) / 1e9 + " " + tree.measureNumLeaves());
        }
    }
}
"""


def public(folder, *names):
    for name in names:
        if (path := folder / f"{name}.csv").exists():
            frame = pd.read_csv(path)
            yield name, frame.drop(columns=LABELS[name]), frame[LABELS[name]]


def synthetic(name, rows, features, classes):
    shape = {"n_classes": classes, "n_clusters_per_class": 2 if classes == 2 else 1}
    X, y = make_classification(rows, features, n_informative=12, random_state=0, **shape)
    return name, pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def seconds(work, rounds=3):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")


def cart(folder):
    heading("data", "depth", "rulec, s", "scikit-learn, s", "ratio", "with predict")
    sets = [synthetic("100,000 x 24", 100_000, 24, 2), synthetic("26 classes", 20_000, 16, 26)]
    for name, X, y in (*sets, *public(folder, "magic", "casp")):
        kinds = rulec.CARTClassifier, DecisionTreeClassifier
        if name == "casp":
            kinds = rulec.CARTRegressor, DecisionTreeRegressor
        for depth, limits in (("full", {}), ("6", {"max_depth": 6, "min_samples_leaf": 50})):
            fits, uses = zip(*(timed(kind(**limits), X, y) for kind in kinds), strict=True)
            ratios = f"{fits[1] / fits[0]:.1f}x | {(fits[1] + uses[1]) / (fits[0] + uses[0]):.1f}x"
            print(f"| {name} | {depth} | {fits[0]:.3f} | {fits[1]:.3f} | {ratios} |")


def timed(estimator, X, y):
    return seconds(lambda: estimator.fit(X, y)), seconds(lambda: estimator.predict(X))


def c45(folder):
    if not WEKA.exists():
        print("\nJ48 was not run: apt install weka")
        return
    heading("data", "rulec, s", "J48, s", "ratio", "leaves", "J48's leaves")
    for name, X, y in (synthetic("20,000 x 24", 20_000, 24, 2), *public(folder, "magic", "adult")):
        # Weka takes categories in the order in which they appear, and that decides ties.
        frame = X.assign(label="c" + y.astype(str))
        for column in frame.select_dtypes(exclude="number"):
            frame[column] = pd.Categorical(frame[column], frame[column].dropna().unique())
        with tempfile.TemporaryDirectory() as scratch:
            frame.to_csv(Path(scratch, "data.csv"), index=False, na_rep="?")
            Path(scratch, "Timer.java").write_text(J48)
            command = ["java", "-cp", WEKA, "Timer.java", "data.csv"]
            lines = subprocess.check_output(
                command, cwd=scratch, text=True, stderr=subprocess.DEVNULL
            ).splitlines()
        theirs, leaves = min(tuple(map(float, line.split())) for line in lines)
        ours, _ = timed(tree := rulec.C45Classifier(), frame.iloc[:, :-1], frame["label"])
        sizes = f"{tree.get_n_leaves()} | {leaves:.0f}"
        print(f"| {name} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f}x | {sizes} |")


def budgets(folder):
    heading("data", "rules", "rulec", "rulec, pruned by cv too", "scikit-learn, one-hot")
    cells = []
    for name, X, y in public(folder, "credit_data", "german_credit", "adult"):
        for rules in (8, 16, 50):
            cells.append(np.mean([held_out_auc(X, y, rules, seed) for seed in range(10)], axis=0))
            print(f"| {name} | {rules} | {' | '.join(f'{each:.4f}' for each in cells[-1])} |")
    print(f"| mean | | {' | '.join(f'{each:.4f}' for each in np.mean(cells, axis=0))} |")


def held_out_auc(X, y, rules, seed):
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=seed)
    contenders = (
        (rulec.CARTClassifier(max_leaf_nodes=rules), X),
        (rulec.CARTClassifier(max_leaf_nodes=rules, pruning="cv"), X),
        (DecisionTreeClassifier(max_leaf_nodes=rules, random_state=0), pd.get_dummies(X)),
    )
    for estimator, table in contenders:
        estimator.fit(table.iloc[train], y.iloc[train])
    return [
        roc_auc_score(y.iloc[test], estimator.predict_proba(table.iloc[test])[:, 1])
        for estimator, table in contenders
    ]


def histogram(_):
    """It runs first, so that the process's peak memory is its own."""
    heading("5,000,000 x 20", "leaves", "s", "peak memory, in sizes of the data")
    random = np.random.default_rng(0)
    X = random.standard_normal((5_000_000, 20))
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.standard_normal(len(X)) > 0
    rulec.CARTClassifier(max_bins=255).fit(X[:99], y[:99])
    for depth in (12, None):
        tree = rulec.CARTClassifier(max_bins=255, max_depth=depth)
        taken = seconds(lambda tree=tree: tree.fit(X, y), rounds=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / X.nbytes
        print(f"| depth {depth or 'full'} | {tree.get_n_leaves():,} | {taken:.1f} | {peak:.2f} |")


def first_fit(_):
    heading("estimator", "first fit on a machine, s", "in a later process, s")
    for kind in ("CARTClassifier", "C45Classifier"):
        code = f"import rulec; rulec.{kind}().fit([[n % 7, n] for n in range(99)], [0, 1, 1] * 33)"
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            run = partial(subprocess.run, [sys.executable, "-c", code], env=environment, check=True)
            print(f"| {kind} | {seconds(run, 1):.1f} | {seconds(run):.1f} |")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (histogram, cart, c45, budgets, first_fit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=EXAMPLE, help="a folder of CSV files")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    for part in options.only or parts:
        parts[part](options.data)
