"""The models that are timed, each with rows that it was not trained on."""

import pickle
from typing import NamedTuple

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

ROWS = 20_000
LABELS = {"casp": "RMSD", "magic": "class", "pendigits": "digit", "adult": "income"}


class Cell(NamedTuple):
    title: str
    kind: str
    """boosted, forest or symmetric."""
    model: object
    rows: np.ndarray


def public(name):
    def read(folder):
        frame = pd.read_csv(folder / f"{name}.csv").sample(frac=1, random_state=0)
        labels = frame.pop(LABELS[name])
        words = [at for at, kind in enumerate(frame.dtypes) if kind.kind not in "fi"]
        for column in frame.columns[words]:
            frame[column] = frame[column].astype("category").cat.codes.replace(-1, np.nan)
        labels = labels.to_numpy() if name == "casp" else pd.factorize(labels, sort=True)[0]
        return frame.to_numpy(float), labels, words

    return lambda folder: folder and read(folder)


def simulated(features, classes=0, missing=0.0):
    def make(_):
        if classes:
            informative = max(features // 2, 4)
            x, y = make_classification(
                2 * ROWS, features, n_informative=informative, n_classes=classes, random_state=1
            )
        else:
            x, y = make_friedman1(2 * ROWS, features, noise=1, random_state=1)
        return np.where(np.random.default_rng(1).random(x.shape) < missing, np.nan, x), y, []

    return make


def _lightgbm(kind, trees, leaves, **settings):
    return kind(n_estimators=trees, num_leaves=leaves, n_jobs=1, verbose=-1, **settings)


def _cells():
    values, labels = lightgbm.LGBMRegressor, lightgbm.LGBMClassifier
    forest = {"n_estimators": 20, "random_state": 0}
    symmetric = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return {
        "LightGBM 100 x 31, casp": (_lightgbm(values, 100, 31), public("casp")),
        "LightGBM 100 x 127, casp": (_lightgbm(values, 100, 127), public("casp")),
        "LightGBM 300 x 31, magic": (_lightgbm(labels, 300, 31), public("magic")),
        "LightGBM 200 x 31, pendigits": (_lightgbm(labels, 20, 31), public("pendigits")),
        "LightGBM 200 x 31, adult": (_lightgbm(labels, 200, 31), public("adult")),
        "LightGBM 10 x 8, 5 features": (_lightgbm(values, 10, 8), simulated(5)),
        "LightGBM 10 x 8, 500 features": (_lightgbm(labels, 10, 8), simulated(500, 2)),
        "LightGBM 2,000 x 8, 20 features": (_lightgbm(values, 2000, 8), simulated(20)),
        "LightGBM 100 x 31, 500 features, missing": (
            _lightgbm(labels, 100, 31),
            simulated(500, 2, 0.05),
        ),
        "LightGBM 10 x 1,000, 20 features": (
            _lightgbm(values, 10, 1000, min_child_samples=5),
            simulated(20),
        ),
        "XGBoost 150 x depth 6, 30 features, missing": (
            xgboost.XGBClassifier(n_estimators=150, n_jobs=1),
            simulated(30, 2, 0.05),
        ),
        "Forest 20 x depth 12, casp": (
            RandomForestRegressor(max_depth=12, **forest),
            public("casp"),
        ),
        "Forest 20 x full depth, pendigits": (
            RandomForestClassifier(**forest),
            public("pendigits"),
        ),
        "CatBoost 500 x depth 6, 20 features": (
            catboost.CatBoostRegressor(500, **symmetric),
            simulated(20),
        ),
    }


def titles():
    return list(_cells())


def fitted(title, data, cache):
    """None if the cell needs public data that is not there."""
    if (path := cache / "cell.pickle").exists():
        return pickle.loads(path.read_bytes())
    model, source = _cells()[title]
    if not (found := source(data)):
        return None
    x, y, words = found
    half = len(x) // 2
    model.fit(x[:half], y[:half], **({"categorical_feature": words} if words else {}))
    kind = {"Forest": "forest", "CatBoost": "symmetric"}.get(title.split()[0], "boosted")
    cell = Cell(title, kind, model, np.ascontiguousarray(x[half:][:ROWS]))
    path.write_bytes(pickle.dumps(cell))
    return cell
