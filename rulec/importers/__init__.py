"""From other libraries' objects, and from files, to models. Their quirks end here."""

from importlib import import_module
from pathlib import Path
from typing import Any

from rulec.errors import RulecError, located
from rulec.files import read_text
from rulec.formats.model_reader import read_model
from rulec.formats.rules_reader import read_rules
from rulec.importers.imported import Imported
from rulec.ir import Model

_FORESTS = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
)
_IMPORTERS = {
    **{("sklearn", name): "sklearn_trees:import_forest" for name in _FORESTS},
    **{
        ("lightgbm", f"LGBM{kind}"): "lightgbm:import_wrapper"
        for kind in ("Classifier", "Regressor", "Ranker")
    },
    ("lightgbm", "Booster"): "lightgbm:import_booster",
}
"""By package and class name, so that no library is imported until one of its objects arrives."""

_PREDICTING = ("predict", "predict_proba", "decision_function")


def import_object(fitted: Any) -> Imported:
    kind = type(fitted)
    with located(kind.__name__):
        if isinstance(own := getattr(fitted, "model_", None), Model):
            return Imported(own)
        if hasattr(fitted, "fit") and not _is_fitted(fitted):
            raise RulecError("is not fitted; call fit first")
        for known in kind.__mro__:
            if importer := _IMPORTERS.get((known.__module__.partition(".")[0], known.__name__)):
                for method in _PREDICTING:
                    if getattr(kind, method, None) is not getattr(known, method, None):
                        raise RulecError(
                            f"overrides {method}, so it may not predict as a {known.__name__} does"
                        )
                module, function = importer.split(":")
                imported: Imported = getattr(import_module(f"{__name__}.{module}"), function)(
                    fitted
                )
                return imported
        raise RulecError(
            "cannot be imported; give a scikit-learn tree or forest, a LightGBM model or a path"
        )


def _is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    return any(name.endswith("_") and not name.startswith("_") for name in vars(estimator))


def import_file(path: Path) -> Imported:
    """The content decides the format."""
    text = read_text(path)
    with located(path):
        start = text.lstrip()[:200]
        if start.startswith("{"):
            return Imported(read_model(text))
        if start.split()[:1] == ["tree"]:
            from rulec.importers.lightgbm import import_text

            return import_text(text)
        if start.startswith(("rulec", "#")) or path.suffix.lower() == ".rules":
            return Imported(read_rules(text))
        raise RulecError(
            "is not a model; give a rulec model file, a rule table or a LightGBM text file"
        )
