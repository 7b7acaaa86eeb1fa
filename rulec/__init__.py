"""Compile decision trees to rule tables, SQL, C, Java and ONNX that give Python's answers."""

from importlib import import_module
from typing import TYPE_CHECKING

from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.api import LoadedModel, compile, load, verify
    from rulec.trainers.cart import CARTClassifier, CARTRegressor

__all__ = [
    "CARTClassifier",
    "CARTRegressor",
    "LoadedModel",
    "RulecError",
    "compile",
    "load",
    "verify",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that a command pays only for what it needs."""
    if name == "__version__":
        return import_module("importlib.metadata").version("rulec")
    if name not in __all__:
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")
    return getattr(import_module("rulec.trainers.cart" if "CART" in name else "rulec.api"), name)


def __dir__() -> list[str]:
    return __all__
