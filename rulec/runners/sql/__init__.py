"""Loads rows into a temporary table, and runs the generated SQL on it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import MissingToolError, RulecError
from rulec.evaluate import Answers
from rulec.evaluate.answers import positions
from rulec.files import read_text
from rulec.formats.names import Names
from rulec.runners.runner import Run
from rulec.runners.sql import duckdb, mysql, postgres, spark, sqlite
from rulec.runners.sql.script import Result, Script

ENGINES: dict[str, Callable[[Script], Result]] = {
    "sqlite": sqlite.run,
    "duckdb": duckdb.run,
    "postgres": postgres.run,
    "mysql": mysql.run,
    "spark": spark.run,
}
_INFINITIES = {sys.float_info.max: np.inf, -sys.float_info.max: -np.inf}
"""What stands for them in an engine that has none."""


def run(job: Run) -> Answers:
    details, signature = job.manifest.details, job.manifest.signature
    if details["dialect"] not in ENGINES:
        raise MissingToolError(
            "This dialect is written from its documentation, and rulec has no engine to run it in. "
            "Compare its results with `rulec predict` on your own rows."
        )
    names, rows = ENGINES[details["dialect"]](script := _script(job))
    if len(rows) != len(job.frame):
        raise RulecError(f"the query gave {len(rows)} rows for {len(job.frame)}")
    result = dict(zip(names, zip(*rows, strict=True), strict=True))

    for name in script.frame.columns.intersection(details["keep"]):
        given = script.frame[name]
        kept = pd.Series(result.get(name), dtype=given.dtype)
        if not kept.replace(_INFINITIES).equals(given.replace(_INFINITIES)):
            raise RulecError(f"the query changes the kept column {name!r}")

    if "known" in details:
        _check_flag(job.frame, details["known"], result.get("outside_training"))

    def columns(kind: str) -> list[Any]:
        for name in details["results"][kind]:
            if name not in result:
                raise RulecError(f"the query gives no column {name!r}")
        return [result[name] for name in details["results"][kind]]

    def numbers(kind: str) -> Any:
        return np.array(found, dtype=np.float64).T if (found := columns(kind)) else None

    predictions = [
        positions(column, classes) if classes else np.array(column, dtype=np.float64)
        for column, classes in zip(columns("predictions"), signature.classes, strict=True)
    ]
    rules = np.array(columns("rules")[0], dtype=object) if signature.rules else None
    reasons = np.array(columns("reasons"), dtype=object).T if job.manifest.reasons else None
    return Answers(
        np.column_stack(predictions), numbers("probabilities"), numbers("scores"), rules, reasons
    )


def _script(job: Run) -> Script:
    details = job.manifest.details
    form, numbers = details.get("form", "query"), np.arange(len(job.frame), dtype=np.float64)
    columns = {name: job.frame.iloc[:, index] for name, index in details["columns"].items()}
    spare = [Names(columns).claim("id")] if form == "function" or not columns else []
    for name in details["keep"] or spare:
        if details["dialect"] == "postgres" or name.lower() not in map(str.lower, columns):
            columns.setdefault(name, pd.Series(numbers))
    database = job.databases.get(details["dialect"])
    text, name = read_text(job.paths[0]), job.manifest.name
    return Script(text, form, name, details["table"], pd.DataFrame(columns), database)


def _check_flag(frame: pd.DataFrame, known: Sequence[Any], flags: Sequence[Any] | None) -> None:
    """`known` has a feature's place, and its categories or its range."""
    outside = np.zeros(len(frame), dtype=np.bool_)
    for index, categories, ends in known:
        column = frame.iloc[:, index]
        if categories:
            listed = categories if column.dtype.kind == "O" else list(map(float, categories))
            outside |= (column.notna() & ~column.isin(listed)).to_numpy()
        elif ends:
            outside |= ((column < ends[0]) | (column > ends[1])).to_numpy()
    if list(flags or ()) != outside.tolist():
        raise RulecError("its column outside_training is wrong; compile again")
