"""Files that hold Python objects."""

from pathlib import Path
from typing import Any
from zipfile import ZipFile

from rulec.errors import RulecError
from rulec.files import check_size
from rulec.importers.source import quietly
from rulec.limits import LARGEST_MODEL
from rulec.optional import require

_ALLOWED = frozenset(
    """builtins.slice collections.OrderedDict functools.partial numpy.dtype
    sklearn._loss.link.HalfLogitLink sklearn._loss.link.IdentityLink sklearn._loss.link.Interval
    sklearn._loss.link.LogitLink sklearn._loss.link.LogLink sklearn._loss.link.MultinomialLogit
    sklearn._loss.loss.HalfBinomialLoss sklearn._loss.loss.HalfMultinomialLoss
    sklearn._loss.loss.HalfSquaredError
    scipy.interpolate._interpolate.interp1d
    sklearn.calibration._CalibratedClassifier sklearn.calibration._SigmoidCalibration
    sklearn.calibration._TemperatureScaling sklearn.compose._column_transformer._RemainderColsList
    sklearn.compose._column_transformer.make_column_selector
    sklearn.ensemble._hist_gradient_boosting.binning._BinMapper
    sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor
    sklearn.feature_selection._univariate_selection.chi2
    sklearn.feature_selection._univariate_selection.f_classif
    sklearn.feature_selection._univariate_selection.f_regression
    sklearn.frozen._frozen.FrozenEstimator sklearn.metrics._scorer._CurveScorer
    sklearn.metrics._scorer._PassthroughScorer sklearn.metrics._scorer._Scorer
    sklearn.metrics._classification.accuracy_score
    sklearn.metrics._classification.balanced_accuracy_score
    sklearn.metrics._classification.f1_score sklearn.metrics._ranking.roc_auc_score
    sklearn.model_selection._split.KFold sklearn.model_selection._split.StratifiedKFold
    sklearn.tree._tree.Tree sklearn.utils._bunch.Bunch sklearn.utils.validation.check_array
    sklearn.utils._metadata_requests.MetadataRequest
    sklearn.utils._metadata_requests.MethodMetadataRequest
    imblearn.over_sampling._smote.base.SMOTE sklearn.neighbors._kd_tree.KDTree
    sklearn.metrics._dist_metrics.EuclideanDistance64
    catboost.core.CatBoostClassifier catboost.core.CatBoostRanker catboost.core.CatBoostRegressor
    imblearn.pipeline.Pipeline imblearn.over_sampling._random_over_sampler.RandomOverSampler
    imblearn.under_sampling._prototype_selection._random_under_sampler.RandomUnderSampler
    lightgbm.basic.Booster lightgbm.sklearn.LGBMClassifier lightgbm.sklearn.LGBMRanker
    lightgbm.sklearn.LGBMRegressor xgboost.core.Booster xgboost.sklearn.XGBClassifier
    xgboost.sklearn.XGBRanker xgboost.sklearn.XGBRegressor xgboost.sklearn.XGBRFClassifier
    xgboost.sklearn.XGBRFRegressor""".split()
)
"""What a skops file may hold besides skops's defaults. Trees are checked before they are run."""


def open_skops(path: Path, *, trust: bool) -> Any:
    try:
        with quietly(), ZipFile(path) as archive:
            if "schema.json" not in archive.namelist():
                raise RulecError(
                    "is a workbook, not a model; save a rule table as CSV UTF-8"
                    if "[Content_Types].xml" in archive.namelist()
                    or "mimetype" in archive.namelist()
                    else "is a zip file; unpack it, and give the model file that it holds"
                )
            skops = require("skops.io")
            check_size(
                "unpacked", sum(each.file_size for each in archive.infolist()), LARGEST_MODEL
            )
            wanted = skops.get_untrusted_types(file=path)
            if (strange := sorted(set(wanted) - _ALLOWED)) and not trust:
                raise RulecError(
                    f"holds {', '.join(strange[:3])}, which could run code; "
                    "if you trust the file, pass --trust (in Python, trust=True)"
                )
            return skops.load(path, trusted=wanted)
    except RulecError:
        raise
    except Exception as error:  # Rebuilding an object may raise anything.
        raise RulecError(f"skops cannot open it: {error!r}") from None


def open_pickle(path: Path, *, trust: bool) -> Any:
    import joblib

    if not trust:
        raise RulecError(
            "is a pickle, which runs code when it is opened; "
            "if you trust the file, pass --trust (in Python, trust=True)"
        )
    try:
        return joblib.load(path)
    except Exception as error:  # Unpickling may raise anything.
        raise RulecError(f"cannot be unpickled: {error!r}") from None
