"""The statements that a model can be written as."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Annotated, Literal

from pydantic import Field

from rulec.artifact import MOST_REASONS
from rulec.errors import RulecError
from rulec.evaluate.rows import training_ranges
from rulec.formats.names import Names, snake
from rulec.ir import Feature, Model
from rulec.layouts.results import result_columns
from rulec.layouts.tabulate import prepare
from rulec.passes.flatten import Floats
from rulec.targets.sql.dialects import find_dialect
from rulec.targets.sql.expression import write_expression
from rulec.targets.sql.inputs import check_names, is_padded, table_columns, table_name
from rulec.targets.sql.notation import SqlNotation
from rulec.targets.sql.query import Query
from rulec.targets.sql.reasons import reason_columns
from rulec.targets.sql.reserved import check_callable
from rulec.targets.sql.select import check_limit, write_select
from rulec.targets.sql.stages import Column, Pipeline, plain
from rulec.targets.target import Job, ReasonOptions

SqlName = Annotated[str, Field(pattern=r"^[^\x00]+$")]

_FINGERPRINT, _OUTSIDE = "model_fingerprint", "outside_training"
_TEXT = ("text",)


class SqlOptions(ReasonOptions):
    dialect: str = "sqlite"
    form: Literal["query", "view", "function", "expression"] = "query"
    table: SqlName = "data"
    keep: tuple[SqlName, ...] = ()
    columns: dict[str, SqlName] = {}  # noqa: RUF012
    """The table's column for each feature that has another name there."""
    flag_outside: bool = False


class Forms:
    """Has a method for each form."""

    def __init__(self, job: Job, options: SqlOptions) -> None:
        self.options, self.model = options, prepare(job.model)
        self.dialect = find_dialect(options.dialect, options.form)
        check_callable(job.name, options.dialect, options.form)
        self.notation, self.quote = SqlNotation(self.dialect), self.dialect.quote
        self.ranges = _ranges(self.model, job.rows(options.data)) if options.flag_outside else None
        job = job.with_reasons(options)
        self.job = job if self.ranges is None else job.depending_on(self.ranges)
        self.reasons = job.reasons
        self.ranker = prepare(job.reasons.model) if job.reasons else None
        count = MOST_REASONS * options.reasons
        self.layout = result_columns(self.model, self.notation.legal, count)
        if options.form == "expression":
            self.layout |= {kind: [] for kind in ("probabilities", "scores", "rules")}
        own = dict.fromkeys(name for names in self.layout.values() for name in names)
        self.results = [*own, *[_OUTSIDE] * options.flag_outside, _FINGERPRINT]
        check_names(
            [*options.keep, *self.results], self.dialect, "result column", "; rename it in a view"
        )
        if options.form == "function":
            names, features = Names(self.results), enumerate(self.model.features)
            self.columns = [names.claim(_parameter(each.name, at)) for at, each in features]
        else:
            renamed = {**job.own_names, **options.columns}
            self.columns = table_columns(self.model, renamed, self.dialect)

    def query(self, table: str | None = None) -> str:
        dialect, keep = self.dialect, self.options.keep
        pipeline = Pipeline(self.notation, self.results)
        (results, fenced), outside = self._results(pipeline, self._from_table(self.columns)), None
        if dialect.lateral and fenced:
            outside = self._from_table(keep)
        else:
            kept = map(pipeline.read, keep, self._from_table(keep))
            results[:0] = (
                Column(self.quote(n), [plain(k)], [k]) for n, k in zip(keep, kept, strict=True)
            )
        table = table_name(table or self.options.table, dialect)
        return write_select(dialect, pipeline, results, table, fenced=fenced, outside=outside)

    def view(self) -> str:
        schema, _, table = self.options.table.rpartition(".")
        if table.casefold() == self.job.name.casefold():
            raise RulecError(f"the view and its table are both called {self.job.name}; use --name")
        dialect = self.dialect
        if schema and table and dialect.view_beside_table:
            # Its query names no schema, since the file may be attached under another name later.
            name = table_name(f"{schema}.{self.job.name}", dialect)
            return dialect.view.format(name=name, body=self.query(table))
        return dialect.view.format(name=self.quote(self.job.name), body=self.query())

    def function(self) -> str:
        dialect = self.dialect
        if dialect.function is None:
            raise RulecError(f"{dialect.title} has no functions written in SQL; use a view")
        check_limit(dialect, "parameters", len(self.columns))
        names = [{"name": self.quote(each), "bare": each} for each in self.columns]
        pipeline = Pipeline(self.notation, [*self.results, *self.columns])
        results, fenced = self._results(pipeline, [dialect.argument.format(**n) for n in names])
        if dialect.packed:
            results = [self._packed(pipeline, results, *dialect.packed)]
        body = write_select(dialect, pipeline, results, None, fenced=fenced)
        kinds = list(map(self._parameter_type, self.model.features))
        parameters = zip(names, kinds, strict=True)
        return dialect.function.format(
            name=self.quote(self.job.name),
            parameters=_listed(dialect.parameter.format(type=kind, **n) for n, kind in parameters),
            types=", ".join(kinds),
            results=_listed(f"{self.quote(name)} {kind}" for name, kind in self._result_types()),
            tag=next(tag for tag in (f"rulec{n or ''}" for n in count()) if f"${tag}$" not in body),
            body=body,
        )

    def _parameter_type(self, feature: Feature) -> str:
        if not feature.is_text:
            return self.dialect.double_type
        return (is_padded(feature) and self.dialect.padded_type) or self.dialect.text_type

    def _result_types(self) -> list[tuple[str, str]]:
        classes = (output.classes for output in self.model.outputs)
        values = dict(zip(self.layout["predictions"], classes, strict=True)) | {_OUTSIDE: (0, 1)}
        values |= dict.fromkeys(
            [*self.layout["rules"], *self.layout.get("reasons", ()), _FINGERPRINT], _TEXT
        )
        return [(name, self.notation.type_of(values.get(name, ()))) for name in self.results]

    def expression(self) -> str:
        return write_expression(self.model, self.notation, self.columns)

    def _from_table(self, columns: Sequence[str]) -> list[str]:
        """With the table's alias, a misspelt name is an error and never text."""
        return [f"t.{self.quote(each)}" for each in columns]

    def _results(self, pipeline: Pipeline, columns: Sequence[str]) -> tuple[list[Column], bool]:
        """Also whether the stages need fences."""
        model, quote = self.model, self.quote
        query = Query(model, self.notation, pipeline, columns)
        names = {kind: list(map(quote, each)) for kind, each in self.layout.items()}
        results = list(map(query.prediction, names["predictions"], model.outputs))
        results += map(query.number, names["probabilities"], model.probabilities)
        results += map(query.rule_id, names["rules"])
        if self.reasons and self.ranker:
            ranking = Query(self.ranker, self.notation, pipeline, columns)
            results += reason_columns(names["reasons"], self.reasons, query, ranking)
        if model.scores != model.implied_scores:
            results += map(query.number, names["scores"], model.scores)
        if self.ranges is not None:
            results.append(query.outside(quote(_OUTSIDE), self.ranges))
        fingerprint = plain(self.notation.label(self.job.fingerprint))
        results.append(Column(quote(_FINGERPRINT), [fingerprint]))
        return results, query.cases.needs_fences or bool(self.reasons)

    def _packed(
        self, pipeline: Pipeline, results: Sequence[Column], whole: str, pair: str
    ) -> Column:
        values = [pipeline.add("result", each.terms, each.reads) for each in results]
        keys = map(self.notation.label, self.results)
        pairs = (pair.format(key=key, value=value) for key, value in zip(keys, values, strict=True))
        return Column(self.quote("results"), [plain(whole.format(", ".join(pairs)))], values)


def _ranges(model: Model, rows: Floats | None) -> dict[int, tuple[float, float]]:
    ranges = training_ranges(model, rows)
    for index, feature in enumerate(model.features):
        if (
            rows is None
            and index in model.used_inputs
            and not (feature.range or feature.categories)
        ):
            raise RulecError(
                f"the model does not record the range of {feature.name!r}; "
                "for flag_outside, give its training rows as data"
            )
    return ranges


def _parameter(name: str, place: int) -> str:
    plain_name = snake(name, f"x{place}")[:54]
    return plain_name if plain_name[0].isalpha() else f"x_{plain_name}"


def _listed(items: Iterable[str]) -> str:
    return ",".join(f"\n  {each}" for each in items) + "\n"
