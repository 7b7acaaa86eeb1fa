"""Spark in local mode, in this process's own session."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

from rulec.errors import MissingToolError, RulecError
from rulec.formats.notation import backticked
from rulec.optional import require
from rulec.runners.runner import find_program
from rulec.runners.sql.script import Result, Script

_TEMPORARY = "The view was run as a temporary one, so no catalog was asked to store it."


def run(scripts: Sequence[Script], _: str | None) -> list[Result]:
    return list(map(_run, scripts))


def _run(script: Script) -> Result:
    sql = script.spelled(backticked)
    errors, spark = require("pyspark.errors"), session().newSession()
    is_view = script.form == "view"
    definition = f"CREATE TEMPORARY VIEW {sql.name} AS\n{sql.view_query}" if is_view else sql.text
    try:
        rows = spark.sparkContext.parallelize(script.rows(), 1)
        spark.createDataFrame(rows, sql.declared("DOUBLE", "STRING")).createTempView(sql.table)
        if sql.definition:
            spark.sql(definition)
        result = spark.sql(sql.select(None if is_view else f"LATERAL {script.name}"))
        return Result(result.columns, result.collect(), not_run=(_TEMPORARY,) * is_view)
    except (errors.PySparkException, require("py4j.protocol").Py4JError) as error:
        raise RulecError(f"Spark {spark.version}: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return next((e for e in lines if e and not e.startswith("An error occurred")), "failed")[:300]


@cache
def session() -> Any:
    """The session that the program already has, or else one that lasts until it ends."""
    builder = require("pyspark.sql").SparkSession
    if active := builder.getActiveSession():
        return active
    if not (find_program("java") or os.environ.get("JAVA_HOME")):
        raise MissingToolError("needs Java 17 or later: apt install default-jre-headless")
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": _scratch().name,
    }
    try:
        return builder.builder.config(map=settings).getOrCreate()
    except RuntimeError as error:
        raise MissingToolError(f"Spark did not start; it needs Java 17 or later: {error}") from None


@cache
def _scratch() -> "TemporaryDirectory[str]":
    """Python removes it on exit."""
    return TemporaryDirectory(prefix="rulec-spark-")
