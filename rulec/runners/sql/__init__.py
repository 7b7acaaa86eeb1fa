"""Loads rows into a table, and runs the generated SQL on it as the manual tells users to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import MissingToolError, RulecError
from rulec.evaluate import Answers
from rulec.evaluate.answers import positions
from rulec.files import read_bytes
from rulec.formats.names import Names
from rulec.runners.runner import Run
from rulec.runners.sql import checks, duckdb, mysql, postgres, spark, sqlite
from rulec.runners.sql.extra_rows import representable, rows_at_training_limits, sample
from rulec.runners.sql.script import Result, Script

ENGINES: dict[str, Callable[[Sequence[Script], str | None], list[Result]]] = {
    "sqlite": sqlite.run,
    "duckdb": duckdb.run,
    "postgres": postgres.run,
    "mysql": mysql.run,
    "spark": spark.run,
}
"""Each runs some scripts, none of which sees what another made; on the user's server, if given."""

_NAMED_ARGUMENTS = ("duckdb", "postgres")


def run(job: Run) -> Answers:
    """The answers come from a table of doubles. The other ways to run the SQL are held to it."""
    details = job.manifest.details
    if (dialect := details["dialect"]) not in ENGINES:
        raise MissingToolError(
            "This dialect is written from its documentation, and rulec has no engine to run it in. "
            "Compare its results with `rulec predict` on your own rows."
        )
    script, tried = _script(job), sample(job.frame, job.data_rows)
    variants = {
        f"On {kind} columns": (replace(script, numbers=kind), representable(tried, kind))
        for kind in ("decimal", "integer")
        if (kind, dialect) != ("decimal", "sqlite")  # SQLite keeps a decimal as a double.
    }
    if script.form == "function" and dialect in _NAMED_ARGUMENTS:
        variants["With named arguments"] = replace(script, by_name=True), tried
    limits = rows_at_training_limits(job.frame, details.get("known", ()))
    frame = pd.concat([job.frame, *limits, *(rows for _, rows in variants.values())])

    scripts = [
        replace(each, frame=_table(job, rows))
        for each, rows in [(script, frame), *variants.values()]
    ]
    results = ENGINES[dialect](scripts, job.databases.get(dialect))
    found, *others = map(_columns, scripts, results)
    faults = [
        *results[0].faults,
        *checks.layout_faults(job.manifest, results[0].names),
        *checks.kept_faults(details["keep"], scripts[0].frame, found),
        *checks.fingerprint_faults(job.manifest, found),
        *checks.flag_faults(details.get("known"), frame, found),
    ]
    start = len(frame) - sum(len(rows) for _, rows in variants.values())
    for way, each, columns in zip(variants, scripts[1:], others, strict=True):
        expected = {n: c[start:] for n, c in found.items() if n not in details["keep"]}
        faults += checks.variant_faults(way, each.frame, expected, columns)
        start += len(each.frame)
    return replace(_answers(job, found), faults=tuple(faults), not_run=results[0].not_run)


def _script(job: Run) -> Script:
    details, path = job.manifest.details, job.paths[0]
    try:  # Line endings stay as they are, since a quoted name may hold one.
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RulecError(f"{path}: is no longer UTF-8 text; compile again") from None
    return Script(
        text, details.get("form", "query"), job.manifest.name, details["table"], job.frame
    )


def _table(job: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that the SQL reads. One that it only passes on has values like no other's."""
    details, rows = job.manifest.details, rows.reset_index(drop=True)
    columns = {name: rows.iloc[:, index] for name, index in details["columns"].items()}
    is_function = details.get("form") == "function"
    spare = [Names(columns).claim("id")] if is_function or not columns else []
    for place, name in enumerate(details["keep"] or spare):
        if details["dialect"] == "postgres" or name.lower() not in map(str.lower, columns):
            columns.setdefault(name, pd.Series(np.arange(len(rows)) + place * len(rows) + 0.25))
    return pd.DataFrame(columns)


def _columns(script: Script, result: Result) -> checks.Columns:
    if len(result.rows) != len(script.frame):
        raise RulecError(f"the query gave {len(result.rows)} rows for {len(script.frame)}")
    return dict(zip(result.names, zip(*result.rows, strict=True), strict=True))


def _answers(job: Run, found: checks.Columns) -> Answers:
    layout, signature = job.manifest.details["results"], job.manifest.signature

    def columns(kind: str) -> list[Any]:
        for name in layout[kind]:
            if name not in found:
                raise RulecError(f"the query gives no column {name!r}")
        return [found[name][: len(job.frame)] for name in layout[kind]]

    def numbers(kind: str) -> Any:
        return np.array(listed, dtype=np.float64).T if (listed := columns(kind)) else None

    predictions = [
        positions(column, classes) if classes else np.array(column, dtype=np.float64)
        for column, classes in zip(columns("predictions"), signature.classes, strict=True)
    ]
    rules = np.array(columns("rules")[0], dtype=object) if signature.rules else None
    reasons = np.array(columns("reasons"), dtype=object).T if job.manifest.reasons else None
    return Answers(
        np.column_stack(predictions), numbers("probabilities"), numbers("scores"), rules, reasons
    )
