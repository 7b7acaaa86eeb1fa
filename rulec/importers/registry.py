"""Which converter takes which object. No library is imported until one of its objects arrives."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rulec.errors import RulecError, located
from rulec.importers.assembly import Assembly, Head
from rulec.importers.folding.columns import Table
from rulec.importers.linked import TESTED_RELEASES

Registry = Mapping[tuple[str, str], str]
"""From a package and a class's name to a converter's module and name."""


def _registry(rows: Mapping[str, str]) -> Registry:
    return {
        (name.partition(".")[0] if "." in name else "sklearn", name.rpartition(".")[2]): converter
        for converter, names in rows.items()
        for name in names.split()
    }


ESTIMATORS = _registry(
    {
        "sklearn.forests:tree": "DecisionTreeClassifier DecisionTreeRegressor",
        "sklearn.forests:forest": "ForestClassifier ForestRegressor",
        "sklearn.forests:bagging": "BaggingClassifier BaggingRegressor",
        "sklearn.forests:isolation": "IsolationForest",
        "sklearn.boosting:gradient": "GradientBoostingClassifier GradientBoostingRegressor",
        "sklearn.boosting:histogram": "HistGradientBoostingClassifier "
        "HistGradientBoostingRegressor",
        "sklearn.adaboost:classifier": "AdaBoostClassifier",
        "sklearn.adaboost:regressor": "AdaBoostRegressor",
        "sklearn.wrappers:pipeline": "Pipeline imblearn.Pipeline",
        "sklearn.wrappers:search": "BaseSearchCV",
        "sklearn.wrappers:eliminating": "RFE",
        "sklearn.wrappers:frozen": "FrozenEstimator",
        "sklearn.wrappers:several": "MultiOutputClassifier MultiOutputRegressor",
        "sklearn.wrappers:threshold": "FixedThresholdClassifier TunedThresholdClassifierCV",
        "sklearn.own:estimator": "rulec.CARTClassifier rulec.CARTRegressor rulec.C45Classifier "
        "rulec.ID3Classifier",
        "sklearn.calibration:calibrated": "CalibratedClassifierCV",
        "lightgbm:wrapper": "lightgbm.LGBMClassifier lightgbm.LGBMModel",
        "lightgbm:booster": "lightgbm.Booster",
        "xgboost:wrapper": "xgboost.XGBModel",
        "xgboost:booster": "xgboost.Booster",
        "catboost:estimator": "catboost.CatBoost",
    }
)
STEPS = _registry(
    {
        "sklearn.routing:pipeline": "Pipeline imblearn.Pipeline",
        "sklearn.routing:by_column": "ColumnTransformer",
        "sklearn.routing:union": "FeatureUnion",
        "sklearn.routing:selector": "SelectorMixin",
        "sklearn.routing:frozen": "FrozenEstimator",
        "sklearn.scalers:scaler": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler "
        "PowerTransformer QuantileTransformer",
        "sklearn.scalers:function": "FunctionTransformer",
        "sklearn.imputers:imputer": "SimpleImputer",
        "sklearn.imputers:indicator": "MissingIndicator",
        "sklearn.encoders:encoder": "OneHotEncoder OrdinalEncoder TargetEncoder",
        "sklearn.encoders:bins": "KBinsDiscretizer",
        "sklearn.encoders:binarizer": "Binarizer",
    }
)
_TITLES = {
    "sklearn": "scikit-learn",
    "lightgbm": "LightGBM",
    "xgboost": "XGBoost",
    "catboost": "CatBoost",
}


def convert(estimator: Any, table: Table, into: Assembly) -> Head:
    refusal = (
        "is not a tree model that rulec can import; use a decision tree, forest or boosted trees "
        "from scikit-learn, XGBoost, LightGBM or CatBoost, alone or at the end of a Pipeline"
    )
    head: Head = _apply(
        ESTIMATORS, estimator, table, into, refusal, ("predict", "decision_function")
    )
    return head


def transform(step: Any, table: Table, into: Assembly) -> Table:
    if step is None or isinstance(step, str):  # "passthrough"
        return table
    refusal = (
        "cannot be folded into the trees, since it may mix columns or reorder values; "
        "compile the steps after it, and run this one ahead of the generated code"
    )
    result: Table = _apply(STEPS, step, table, into, refusal, ("transform",))
    return result


def known_class(registry: Registry, fitted: Any, methods: tuple[str, ...]) -> type | None:
    """The nearest base class in `registry`, if nothing from elsewhere overrides its `methods`."""
    overrides = [name for name, value in getattr(fitted, "__dict__", {}).items() if callable(value)]
    overrides = [name for name in overrides if hasattr(type(fitted), name)]
    kinds = type(fitted).__mro__
    known = next((kind for kind in kinds if (_package(kind), kind.__name__) in registry), None)
    if known:
        foreign = [
            kind for kind in kinds[: kinds.index(known)] if _package(kind) != _package(known)
        ]
        for name in (*overrides, *(name for kind in foreign for name in vars(kind))):
            if name.lstrip("_").startswith(methods) and hasattr(known, name):
                raise RulecError(
                    f"overrides {name}, so it may not answer as a {known.__name__} does; "
                    f"fit a plain {known.__name__}"
                )
    return known


def note_if_installed(package: str, into: Assembly) -> None:
    """Record that `package` can be asked for the true answers, without importing it."""
    if find_spec(package):
        into.libraries[package] = None


def library_titles(packages: Iterable[str]) -> str:
    return " and ".join(f"{_TITLES[each]} {import_module(each).__version__}" for each in packages)


@contextmanager
def reading_model() -> Iterator[None]:
    """A model that lacks a part, or whose parts do not fit, is refused like any other."""
    try:
        yield
    except RulecError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise RulecError(
            f"is damaged, or from a release that rulec does not know ({error!r}); "
            f"fit or save it again with {TESTED_RELEASES}"
        ) from error


def _apply(
    registry: Registry,
    fitted: Any,
    table: Table,
    into: Assembly,
    refusal: str,
    methods: tuple[str, ...],
) -> Any:
    with located(type(fitted).__name__):
        if not (known := known_class(registry, fitted, methods)):
            raise RulecError(refusal)
        if not _is_fitted(fitted):
            raise RulecError("is not fitted; call fit first")
        if _package(known) in _TITLES:
            into.libraries[_package(known)] = None
        module, name = registry[_package(known), known.__name__].split(":")
        with reading_model():
            return getattr(import_module(f"rulec.importers.{module}"), name)(fitted, table, into)


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _is_fitted(fitted: Any) -> bool:
    """An object that only wraps others counts as fitted: they are asked in turn."""
    if type(fitted).__name__ in ("Pipeline", "FeatureUnion", "FixedThresholdClassifier", "Booster"):
        return True
    for method in ("__sklearn_is_fitted__", "is_fitted"):
        if hasattr(fitted, method):
            return bool(getattr(fitted, method)())
    return any(name.endswith("_") and not name.startswith("__") for name in vars(fitted))
