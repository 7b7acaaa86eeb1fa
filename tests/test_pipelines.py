"""Preprocessing, folded away."""

import numpy as np
import pandas as pd
import pytest
from sklearn import impute
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.ir import Name
from tests.faults import BAD, FRAME, NUMBERS, RISK, cat, lgbm, needs_category_names, xgb
from tests.support import assert_agrees, verdicts

FILLED = NUMBERS.fillna(20)


def tree():
    return DecisionTreeClassifier(max_depth=5, random_state=0)


def on(columns, *steps, remainder="passthrough"):
    return make_column_transformer((make_pipeline(*steps), columns), remainder=remainder)


STEPS = {
    "yeo-johnson": (pre.PowerTransformer(), NUMBERS),
    "box-cox": (on(["income", "age"], pre.PowerTransformer("box-cox")), NUMBERS),
    "log of a negative": (
        on(["balance"], pre.FunctionTransformer(np.log1p), impute.SimpleImputer()),
        NUMBERS.replace(-1, 0),
    ),
    "exp": (on(["balance"], pre.FunctionTransformer(np.exp)), NUMBERS),
    "binarizer": (pre.Binarizer(threshold=20), FILLED),
    "marker": (
        make_pipeline(
            impute.SimpleImputer(missing_values=-1, add_indicator=True), pre.StandardScaler()
        ),
        NUMBERS.fillna(-1),
    ),
    "a word as marker": (
        on(
            ["job"],
            impute.SimpleImputer(missing_values="?", strategy="most_frequent"),
            pre.OneHotEncoder(),
        ),
        FRAME.fillna({"job": "?"}),
    ),
    "a word as filler": (
        on(["job"], impute.SimpleImputer(strategy="constant"), pre.OneHotEncoder()),
        FRAME,
    ),
    "none as missing": (
        on(["job"], pre.OneHotEncoder()),
        FRAME.assign(job=FRAME["job"].astype(object).where(FRAME["job"].notna(), None)),
    ),
    "an empty column": (impute.SimpleImputer(), NUMBERS.assign(empty=np.nan)[["empty", *NUMBERS]]),
    "union": (make_union(impute.SimpleImputer(), impute.MissingIndicator()), NUMBERS),
    "best": (SelectKBest(k=2), FILLED),
    "eliminated": (RFE(tree(), n_features_to_select=2), FILLED),
    "dropped text": (on(["balance", "age"], pre.StandardScaler(), remainder="drop"), FRAME),
    "number and category": (
        make_column_transformer(
            (pre.OneHotEncoder(handle_unknown="ignore"), ["age"]), ("passthrough", ["age"])
        ),
        NUMBERS,
    ),
    "binned, then encoded": (
        make_pipeline(pre.KBinsDiscretizer(encode="ordinal"), pre.OneHotEncoder()),
        FILLED,
    ),
    "booleans": (pre.OneHotEncoder(drop="if_binary"), FILLED > 1.5),
    "pandas throughout": (
        make_pipeline(
            on(["job"], pre.OrdinalEncoder()), on(["remainder__income"], pre.RobustScaler())
        ).set_output(transform="pandas"),
        FRAME,
    ),
    "no names": (on([1], pre.MinMaxScaler()), NUMBERS.to_numpy()),
    "in place": (
        make_pipeline(impute.SimpleImputer(copy=False), pre.StandardScaler(copy=False)),
        NUMBERS.copy(),
    ),
    "a filler that a column never needs": (
        on(
            ["job", "age"],
            impute.SimpleImputer(strategy="constant"),
            pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        ),
        FRAME,
    ),
    "nothing": ("passthrough", NUMBERS),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", ["rules", "sql", "c", "onnx"])
@pytest.mark.parametrize("name", STEPS)
def test_a_step_is_folded(name, target, tmp_path):
    step, rows = STEPS[name]
    fitted = make_pipeline(step, tree()).fit(rows.copy(), BAD)
    np.testing.assert_array_equal(
        rulec.load(fitted).predict_proba(rows), fitted.predict_proba(rows.copy())
    )
    assert_agrees(fitted, target, tmp_path, rows)


def test_rules_speak_of_raw_columns():
    rows = pd.DataFrame(
        {"Job": ["fixed", "freelance", "none", "other"] * 2, "Income": [100] * 4 + [102] * 4}
    )
    step = make_column_transformer(
        (pre.OneHotEncoder(), ["Job"]), (pre.StandardScaler(), ["Income"])
    )
    fitted = make_pipeline(step, tree()).fit(rows, [1, 1, 0, 0, 0, 0, 0, 0])
    text = rulec.compile(fitted, "rules", outcomes_only=True)["model.rules"].decode()
    assert "input Job: {fixed, freelance, none, other}, unseen as error" in text
    assert "Job in {none, other} and Income <= 101 -> 0" in text
    with pytest.raises(rulec.RulecError, match="unseen category 'new'"):
        rulec.load(fitted).predict({"Job": "new", "Income": 1})


@pytest.mark.parametrize(
    "make", [lambda: lgbm("Classifier"), lambda: xgb("Classifier", enable_categorical=True)]
)
def test_a_category_column_passes_through_to_a_booster(make, tmp_path):
    needs_category_names()
    rows = FRAME.astype({"job": "category"})
    step = on(["income"], pre.StandardScaler()).set_output(transform="pandas")
    assert_agrees(make_pipeline(step, make()).fit(rows, BAD), "sql", tmp_path, rows)


def test_a_zero_that_is_stored_is_not_missing_to_xgboost(tmp_path):
    rows = FRAME.assign(balance=FRAME["balance"].mask(RISK > 1, 0.0))
    step = on(["job"], pre.OneHotEncoder()).set_params(sparse_threshold=1)
    later = impute.SimpleImputer(strategy="constant"), pre.StandardScaler(with_mean=False)
    assert_agrees(
        make_pipeline(step, *later, xgb(max_depth=5)).fit(rows, RISK), "c", tmp_path, rows
    )


def test_a_scaler_after_a_float32_encoder(tmp_path):
    step = on(["job"], pre.OrdinalEncoder(dtype=np.float32), pre.StandardScaler())
    assert_agrees(make_pipeline(step, xgb()).fit(FRAME, RISK), "c", tmp_path, FRAME)


def test_feature_elimination_as_the_last_step(tmp_path):
    assert_agrees(RFE(tree(), n_features_to_select=2).fit(FILLED, BAD), "sql", tmp_path, FILLED)


def test_wide_integers_that_lightgbm_would_round_are_refused():
    rows = pd.DataFrame({"seconds": 1_700_000_000 + FRAME["age"].astype(int) * 100})
    fitted = make_pipeline(on(["seconds"], "passthrough"), lgbm())
    with pytest.raises(rulec.RulecError, match="set_output"):
        rulec.load(fitted.fit(rows, RISK))
    fitted.set_output(transform="pandas").fit(rows, RISK)
    np.testing.assert_array_equal(rulec.load(fitted).predict(rows), fitted.predict(rows))


def test_catboost_categories_behind_an_imputer(tmp_path):
    step = on(["job"], impute.SimpleImputer(strategy="constant")).set_output(transform="pandas")
    fitted = make_pipeline(step, cat(cat_features=[0], max_ctr_complexity=1, iterations=20)).fit(
        FRAME, RISK
    )
    assert_agrees(rulec.load(fitted, data=FRAME), "sql", tmp_path, FRAME)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_cut_off_after_one_calibration_is_a_cut_on_the_raw_score(method, tmp_path):
    boosted = FrozenEstimator(
        GradientBoostingClassifier(n_estimators=9).fit(FILLED, verdicts(RISK))
    )
    calibrated = CalibratedClassifierCV(boosted, method=method)
    fitted = FixedThresholdClassifier(calibrated, threshold=0.3, pos_label="bad").fit(
        FILLED, verdicts(RISK)
    )
    if method == "sigmoid":
        assert rulec.load(fitted).ir.outputs[0].value.args[0].args[0] == Name("raw")
    assert assert_agrees(fitted, "c-fixed", tmp_path, FILLED).near_ties == 0


class Jittered(pre.StandardScaler):
    def transform(self, X, copy=None):
        return super().transform(X) + 1


class Cautious(rulec.CARTClassifier):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("step", "message"),
    [
        (PCA(), "step 'first': PCA: cannot be folded"),
        (pre.Normalizer(), "Normalizer: cannot be folded"),
        (impute.KNNImputer(), "KNNImputer: cannot be folded"),
        (on(["age"], pre.PolynomialFeatures()), "step 'polynomialfeatures'"),
        (pre.QuantileTransformer(output_distribution="normal"), "output_distribution='uniform'"),
        (pre.FunctionTransformer(np.sin), "cannot tell what sin does"),
        (Jittered(), "overrides transform"),
        (
            ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": 2}),
            "transformer_weights",
        ),
    ],
)
def test_a_step_that_cannot_be_folded_is_named(step, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.load(Pipeline([("first", step), ("tree", tree())]).fit(FILLED, BAD))


def test_other_refusals():
    with pytest.raises(rulec.RulecError, match="Cautious: overrides predict"):
        rulec.load(Cautious(max_depth=2).fit(FRAME, BAD))
    with pytest.raises(rulec.RulecError, match="a linear leaf reads"):
        rulec.load(make_pipeline(pre.StandardScaler(), lgbm(linear_tree=True)).fit(FILLED, RISK))
    rows = pd.DataFrame({"c": np.array(["a", None, np.nan], dtype=object)}, dtype=object)
    with pytest.raises(rulec.RulecError, match="None as a category apart from NaN"):
        rulec.load(make_pipeline(pre.OneHotEncoder(), tree()).fit(rows, [0, 1, 0]))
