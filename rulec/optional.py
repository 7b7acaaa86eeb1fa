"""Packages that rulec uses where they are installed."""

from importlib import import_module
from typing import Any

from rulec.errors import MissingToolError

_EXTRAS = {
    "duckdb": "duckdb",
    "fpdf": "report",
    "matplotlib": "report",
    "psycopg": "postgres",
    "py4j": "spark",
    "pyarrow": "parquet",
    "pymysql": "mysql",
    "pyspark": "spark",
    "skops": "skops",
    "unicorn": "cortex",
}


def require(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        wanted = f'"rulec[{_EXTRAS[package]}]"' if package in _EXTRAS else package
        raise MissingToolError(f"needs a Python package: pip install {wanted}") from None
