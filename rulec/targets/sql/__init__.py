"""One SELECT that scores a table."""

from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Annotated

from pydantic import Field

from rulec.artifact import Files
from rulec.errors import RulecError, unknown
from rulec.formats.names import Names
from rulec.formats.notation import sql_name
from rulec.ir import Model
from rulec.layouts.results import result_columns
from rulec.layouts.tabulate import prepare
from rulec.render import render
from rulec.targets.sql.dialects import DIALECTS, Dialect, SqlNotation
from rulec.targets.sql.query import Query
from rulec.targets.sql.stages import Column, Pipeline, plain
from rulec.targets.target import Job, Options, Target

_FOLD = str.maketrans(ascii_uppercase, ascii_lowercase)

SqlName = Annotated[str, Field(pattern=r"^[^\x00]+$")]


class SqlOptions(Options):
    dialect: str = "sqlite"
    table: SqlName = "data"
    """Dots separate the schema from the table."""
    keep: tuple[SqlName, ...] = ()
    columns: dict[str, SqlName] = {}  # noqa: RUF012
    """The table's column for each feature that has another name there."""


def _emit(job: Job, options: SqlOptions) -> Files:
    if options.dialect not in DIALECTS:
        raise unknown("dialect", options.dialect, DIALECTS)
    model, dialect, keep = prepare(job.model), DIALECTS[options.dialect], options.keep
    columns = _table_columns(model, options, dialect)
    if not all(path := options.table.split(".")):
        raise RulecError(f"the table {options.table!r} must be a name, or schema.name")
    table = ".".join(map(sql_name, path))

    layout = result_columns(model)
    named = [name for names in layout.values() for name in names]
    _check_distinct([*keep, *dict.fromkeys(named), "model_fingerprint"], dialect, "result columns")
    pipeline = Pipeline(reserved=named)
    kept = [pipeline.read(name, f"t.{sql_name(name)}") for name in keep]
    if not (kept or model.used_inputs - set(range(len(model.features), len(model.inputs)))):
        pipeline.read("one", "1")
    notation = SqlNotation(dialect)
    query = Query(model, notation, pipeline, [f"t.{sql_name(name)}" for name in columns])

    results = [
        Column(sql_name(name), [plain(at)], [at]) for name, at in zip(keep, kept, strict=True)
    ]
    results += map(query.prediction, map(sql_name, layout["predictions"]), model.outputs)
    results += map(query.number, map(sql_name, layout["probabilities"]), model.probabilities)
    results += map(query.rule_id, map(sql_name, layout["rules"]))
    if model.scores != model.implied_scores:
        results += map(query.number, map(sql_name, layout["scores"]), model.scores)
    results.append(Column(sql_name("model_fingerprint"), [plain(notation.label(job.fingerprint))]))

    stages = pipeline.stages(results)
    widest = max(len(results), *(len(stage.carried) + len(stage.columns) for stage in stages))
    if widest > dialect.max_columns:
        raise RulecError(
            f"the query needs {widest} columns, and {dialect.title} allows {dialect.max_columns}"
        )
    stage_names = Names(path)
    text = render(
        "sql/query.sql.j2",
        name=job.name,
        fingerprint=job.fingerprint,
        dialect=dialect,
        table=table,
        stages={stage_names.claim(f"step{n}"): stage for n, stage in enumerate(stages, start=1)},
        results=results,
    )
    return job.files(
        {f"{job.name}.sql": text},
        dialect=options.dialect,
        table=path,
        keep=list(keep),
        columns={name: index for index, name in enumerate(columns) if index in model.used_inputs},
        results=layout,
    )


def _table_columns(model: Model, options: SqlOptions, dialect: Dialect) -> list[str]:
    names = [feature.name for feature in model.features]
    for name in options.columns:
        if name not in names:
            raise unknown("feature", name, names)
    columns = [options.columns.get(name, name) for name in names]
    used = [name for index, name in enumerate(columns) if index in model.used_inputs]
    _check_distinct(used, dialect, "columns", "; map one to another name with columns=")
    return columns


def _check_distinct(names: Sequence[str], dialect: Dialect, kind: str, remedy: str = "") -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        key = (name.translate(_FOLD) if dialect.ignores_case else name).encode()
        if (key := key[: dialect.max_name_bytes]) in seen:
            both = f"{seen[key]!r} and {name!r}"
            raise RulecError(f"{dialect.title} cannot tell apart the {kind} {both}{remedy}")
        seen[key] = name


TARGET = Target(SqlOptions, _emit)
