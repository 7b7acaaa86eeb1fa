"""Packages that rulec uses where they are installed."""

from importlib import import_module
from typing import Any

from rulec.errors import MissingToolError


def require(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise MissingToolError(f"needs a Python package: pip install {package}") from None
