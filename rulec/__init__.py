"""Compile decision trees to rule tables, SQL, C, Java and ONNX that give Python's answers."""

from importlib import import_module
from typing import TYPE_CHECKING

from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.api import (
        LoadedModel,
        compile,
        diff,
        diff_sql,
        distill,
        lint,
        load,
        refit,
        table,
        verify,
    )
    from rulec.api.explaining import explain, reasons, report, show
    from rulec.api.surveying import compare, inspect
    from rulec.trainers.estimators import (
        C45Classifier,
        CARTClassifier,
        CARTRegressor,
        ID3Classifier,
    )

__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "ID3Classifier",
    "LoadedModel",
    "RulecError",
    "compare",
    "compile",
    "diff",
    "diff_sql",
    "distill",
    "explain",
    "inspect",
    "lint",
    "load",
    "reasons",
    "refit",
    "report",
    "show",
    "table",
    "verify",
]

_HOMES = {
    **dict.fromkeys(("explain", "reasons", "report", "show"), "rulec.api.explaining"),
    **dict.fromkeys(("compare", "inspect"), "rulec.api.surveying"),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that a command pays only for what it needs."""
    if name == "__version__":
        return import_module("importlib.metadata").version("rulec")
    if name not in __all__:
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")
    if name.endswith(("Classifier", "Regressor")):
        return getattr(import_module("rulec.trainers.estimators"), name)
    return getattr(import_module(_HOMES.get(name, "rulec.api")), name)


def __dir__() -> list[str]:
    return __all__
