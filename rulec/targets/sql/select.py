"""Stages and result columns as the text of one SELECT, within the engine's limits."""

import re
from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.formats.names import Names
from rulec.render import render
from rulec.targets.sql.dialects import Dialect
from rulec.targets.sql.dialects.dialect import Measure
from rulec.targets.sql.stages import Column, Pipeline

_UNITS: dict[Measure, str] = {
    "columns": "columns in a SELECT",
    "operands": "identifiers and constants in one select list",
    "stages": "stages",
    "bytes": "bytes",
    "nesting": "levels of CASE",
    "arms": "arms in a CASE",
    "listed": "values in an IN list",
    "parameters": "parameters",
}
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[(?:[^\]]|\]\])*\]|--.*|\b(CASE|WHEN|END|IN \()|([(),])"""
)


def write_select(
    dialect: Dialect,
    pipeline: Pipeline,
    results: Sequence[Column],
    table: str | None,
    *,
    fenced: bool = True,
    outside: Sequence[str] | None = None,
    tail: Sequence[str] = (),
) -> str:
    """Its stages read `table` as `t`.

    With `outside`, they go in a lateral subquery beside those columns. `tail` ends the query.
    """
    stages = pipeline.stages(results)
    check_limit(dialect, "stages", len(stages))
    widths = (len(stage.carried) + len(stage.columns) for stage in stages)
    check_limit(dialect, "columns", max(len(results) + len(outside or ()), *widths))
    if "operands" in dialect.limits:
        for carried, computed in (*stages, ((), results)):
            check_limit(dialect, "operands", len(carried) + sum(each.operands for each in computed))
    columns = (column.name for stage in stages for column in stage.columns)
    names = Names(re.findall(r"\w+", " ".join([table or "", *columns])))
    return (
        render(
            "sql/select.sql.j2",
            dialect=dialect,
            table=table,
            fenced=fenced,
            outside=outside,
            stages={names.claim(f"step{n}"): stage for n, stage in enumerate(stages, start=1)},
            results=results,
            tail=tail,
        )
        .decode()
        .rstrip()
    )


def check_limit(dialect: Dialect, measure: Measure, needed: int) -> None:
    if (limit := dialect.limits.get(measure)) and needed > limit.most:
        raise RulecError(
            f"the model needs {needed:,} {_UNITS[measure]}, and {dialect.title} allows "
            f"{limit.most:,} ({limit.setting}); use a smaller model, or another engine"
        )


def check_text(dialect: Dialect, text: str) -> None:
    """The limits that depend on how the finished statement is spelled."""
    check_limit(dialect, "bytes", len(text.encode()))
    if dialect.limits.keys().isdisjoint({"nesting", "arms", "listed"}):
        return
    cases, brackets = list[int](), list[int]()  # For each that is open: its arms, or its values.
    for token in (found[1] or found[2] for found in _TOKEN.finditer(text)):
        if token == "CASE":
            cases.append(0)
            check_limit(dialect, "nesting", len(cases))
        elif token == "WHEN":
            cases[-1] += 1
        elif token == "END" and cases:
            check_limit(dialect, "arms", cases.pop())
        elif token in ("(", "IN ("):
            brackets.append(int(token != "("))
        elif token == "," and brackets and brackets[-1]:
            brackets[-1] += 1
        elif token == ")" and brackets:
            check_limit(dialect, "listed", brackets.pop())
