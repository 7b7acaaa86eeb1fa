"""Seeded random pipelines, with the data that they are fitted on and tried on."""

import random
import warnings

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, feature_selection, impute, model_selection, preprocessing, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import rulec

try:
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline as make_sampling_pipeline
except ImportError:  # It lags behind the newest scikit-learn.
    RandomOverSampler = None

NUMBERS, CATEGORIES = ["normal", "skewed", "count", "large"], ["word", "code"]


class Draw(random.Random):
    def one(self, *choices):
        return self.choice(choices)

    def flag(self, chance=0.5):
        return self.random() < chance


def random_frame(seed, rows, missing):
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "normal": draw.normal(0, 2, rows).round(2),
            "skewed": draw.lognormal(1, 1, rows).round(1) + 0.1,
            "count": draw.poisson(1.5, rows),
            "large": 1_800_000_000 + draw.integers(0, 4000, rows).astype(float),
            "word": draw.choice(list("abcdefg"), rows, p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.07, 0.03]),
            "code": draw.choice([10, 40, 300], rows),
        }
    )
    signal = frame["normal"] + np.log(frame["skewed"]) - 1.5 * (frame["count"] == 0)
    signal += 2 * frame["word"].isin(["b", "e"]) - (frame["code"] == 40) + draw.normal(size=rows)
    signal += frame["large"] > 1_800_002_000
    for column in ("normal", "skewed", "word") if missing else ():
        frame[column] = frame[column].mask(draw.random(rows) < 0.1)
    return frame, signal


def random_dtypes(draw):
    """Types for some numeric columns. Two pipelines in five keep pandas' defaults."""
    if draw.flag(0.4):
        return {}
    floats = ["float32"] * 5 + ["float64", "float16", "Float32"]
    small = ["int8", "uint8", "int16", "int16", "uint16", "float32", "Int16", "int64"]
    return {
        "normal": draw.choice(floats),
        "skewed": draw.choice(floats),
        "count": draw.choice(small),
        "large": draw.one("float32", "float32", "float32", "int32"),
        "code": draw.one("int16", "uint16", "int64"),
    }


def numeric_steps(draw, fill):
    steps = []
    if fill or draw.flag(0.3):
        strategy = draw.one("mean", "median", "most_frequent", "constant")
        steps.append(impute.SimpleImputer(strategy=strategy, add_indicator=draw.flag()))
    scalers = [
        preprocessing.StandardScaler(with_mean=draw.flag()),
        preprocessing.MinMaxScaler((-1, 3), clip=draw.flag()),
        preprocessing.MaxAbsScaler(),
        preprocessing.RobustScaler(),
        preprocessing.QuantileTransformer(n_quantiles=20),
        preprocessing.FunctionTransformer(draw.one(np.arcsinh, np.cbrt, np.tanh)),
    ]
    steps += draw.sample(scalers, draw.one(0, 1, 1, 2))
    if fill and draw.flag(0.25):
        encode = draw.one("ordinal", "onehot", "onehot-dense")
        steps.append(
            preprocessing.KBinsDiscretizer(
                4, encode=encode, strategy=draw.one("uniform", "quantile")
            )
        )
    elif fill and draw.flag(0.1):
        steps.append(preprocessing.Binarizer(threshold=draw.one(0, 0.1, 0.3, 2.7)))
    return make_pipeline(*steps) if steps else "passthrough"


def category_steps(draw, fill, task):
    rare = draw.one({}, {}, {"min_frequency": 0.08}, {"max_categories": 3})
    handle = draw.one("error", "ignore", "infrequent_if_exist")
    encoder = draw.one(
        preprocessing.OneHotEncoder(
            handle_unknown=handle,
            drop=draw.one(None, "first"),
            sparse_output=draw.flag(),
            dtype=draw.one(np.float64, np.float32, np.int8),
            **rare,
        ),
        preprocessing.OrdinalEncoder(encoded_missing_value=-2 if fill else np.nan, **rare),
        preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
        ),
        preprocessing.TargetEncoder(target_type="continuous" if task == "value" else "auto"),
    )
    imputer = impute.SimpleImputer(strategy="most_frequent")
    return make_pipeline(imputer, encoder) if draw.flag(0.4) else encoder


def random_estimator(draw, task):
    """An estimator, and whether it needs its missing values filled in and a dense matrix."""
    kind, seed = (
        "Regressor" if task == "value" else "Classifier",
        {"random_state": draw.randrange(99)},
    )
    depth = {"max_depth": draw.one(2, 4, 6)}

    def made(module, name, **settings):
        return getattr(module, name + kind)(**settings)

    member = made(tree, "DecisionTree", **depth, **seed)
    boosting = {"n_estimators": draw.one(1, 4, 9), **seed}
    catboost_policy = draw.one("SymmetricTree", "Depthwise", "Lossguide")
    return draw.one(
        (member, False, False),
        (made(rulec, "CART", **depth), False, False),
        (made(ensemble, draw.one("RandomForest", "ExtraTrees"), **boosting, **depth), False, False),
        (made(ensemble, "Bagging", estimator=member, max_features=0.7, **boosting), False, False),
        (made(ensemble, "AdaBoost", estimator=member, **boosting), True, False),
        (made(ensemble, "GradientBoosting", **boosting), True, False),
        (made(ensemble, "HistGradientBoosting", max_iter=5, **depth, **seed), False, True),
        (
            made(
                xgboost,
                "XGB",
                booster=draw.one("gbtree", "dart"),
                missing=draw.one(np.nan, 0, 1),
                n_jobs=1,
                **depth,
                **boosting,
            ),
            False,
            False,
        ),
        (
            made(
                xgboost, "XGB", tree_method=draw.one("exact", "hist"), n_jobs=1, **depth, **boosting
            ),
            False,
            False,
        ),
        (
            made(
                lightgbm,
                "LGBM",
                zero_as_missing=draw.flag(),
                verbose=-1,
                n_jobs=1,
                **depth,
                **boosting,
            ),
            False,
            False,
        ),
        (
            made(
                catboost,
                "CatBoost",
                grow_policy=catboost_policy,
                nan_mode=draw.one("Min", "Max"),
                verbose=0,
                thread_count=1,
                allow_writing_files=False,
                **depth,
                **boosting,
            ),
            False,
            True,
        ),
    )


def wrapped(draw, estimator, task):
    if task != "value" and draw.flag(0.35):
        method = draw.one("sigmoid", "isotonic", "isotonic", "temperature")
        estimator = CalibratedClassifierCV(estimator, method=method, cv=2, ensemble=draw.flag(0.7))
    if task == "binary" and draw.flag(0.3):
        return draw.one(
            model_selection.FixedThresholdClassifier(
                estimator, threshold=draw.one(0.3, 0.5), pos_label=draw.one(0, 1)
            ),
            model_selection.TunedThresholdClassifierCV(estimator, cv=2, thresholds=7),
        )
    return model_selection.GridSearchCV(estimator, {}, cv=2) if draw.flag(0.1) else estimator


def random_pipeline(seed):
    """A fitted pipeline and fresh rows, or None if the libraries reject the combination."""
    draw = Draw(seed)
    task, missing = draw.one("binary", "binary", "several", "value"), draw.flag(0.7)
    frame, signal = random_frame(seed, 300, missing)
    y = {
        "binary": (signal > 2).astype(int),
        "several": np.digitize(signal, [0.5, 3]),
        "value": signal,
    }[task]
    estimator, fill, dense = random_estimator(draw, task)
    numbers, split = draw.sample(NUMBERS, 4), draw.one(1, 2, 3)
    threshold = 0 if dense else draw.one(0, 0.3, 1)
    fill = fill or (
        threshold > 0 and not isinstance(estimator, xgboost.XGBModel | lightgbm.LGBMModel)
    )
    words = make_column_transformer(
        *((category_steps(draw, fill, task), [name]) for name in CATEGORIES)
    )
    steps = [
        make_column_transformer(
            (numeric_steps(draw, fill), numbers[:split]),
            (words if draw.flag() else category_steps(draw, fill, task), CATEGORIES),
            remainder=draw.one("drop", numeric_steps(draw, fill)),
            sparse_threshold=threshold,
        )
    ]
    if draw.flag(0.2):
        steps.append(preprocessing.StandardScaler(with_mean=False))
    if draw.flag(0.2):
        steps.append(feature_selection.VarianceThreshold(0.01))
    if task != "value" and draw.flag(0.15) and RandomOverSampler:
        steps.append(RandomOverSampler(random_state=0))
    build = make_sampling_pipeline if hasattr(steps[-1], "fit_resample") else make_pipeline
    whole = (
        wrapped(draw, build(*steps, estimator), task)
        if draw.flag()
        else build(*steps, wrapped(draw, estimator, task))
    )
    dtypes = random_dtypes(draw)
    frame, fresh = frame.astype(dtypes), random_frame(seed + 1, 300, missing)[0].astype(dtypes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            whole.fit(frame, np.asarray(y)).predict(fresh)
        except (TypeError, ValueError, catboost.CatBoostError):
            return None
    return whole, fresh
