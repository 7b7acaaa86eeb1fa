"""Steps that only choose, order and join columns."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sklearn.utils import check_array

from rulec.errors import RulecError, located
from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column, Table
from rulec.importers.registry import transform
from rulec.importers.sklearn.arrays import as_one_array, gives_frames, stacked
from rulec.importers.sklearn.trees import require_numbers

Named = Sequence[tuple[str, Any]]


def active_steps(steps: Named) -> Named:
    """A sampler acts in training only."""
    idle = (None, "passthrough")
    return [(name, s) for name, s in steps if s not in idle and not hasattr(s, "fit_resample")]


def through(steps: Named, table: Table, into: Assembly) -> Table:
    for name, step in steps:
        with located(f"step {name!r}"):
            table = transform(step, table, into)
    return table


def pipeline(step: Any, table: Table, into: Assembly) -> Table:
    return through(active_steps(step.steps), table, into)


def frozen(step: Any, table: Table, into: Assembly) -> Table:
    return transform(step.estimator, table, into)


def by_column(step: Any, table: Table, into: Assembly) -> Table:
    _refuse_weights(step)
    columns = into.inputs.of(step, table)
    parts = [
        through([(name, part)], table.with_columns(columns[place] for place in places), into)
        for name, part, _ in step.transformers_
        if part != "drop" and (places := step._transformer_to_input_indices[name])
    ]
    return _joined(step, parts, step.sparse_output_, into)


def union(step: Any, table: Table, into: Assembly) -> Table:
    _refuse_weights(step)
    parts = [through([each], table, into) for each in step.transformer_list if each[1] != "drop"]
    return _joined(step, parts, any(part.sparse for part in parts), into)


def _joined(step: Any, parts: Sequence[Table], is_sparse: bool, into: Assembly) -> Table:
    blocks = [into.inputs.raw_columns() if part.columns is None else part.columns for part in parts]
    made: list[Column] = []
    for part, columns in zip(parts, blocks, strict=True):
        made += columns if part.sparse else map(Column.made_sparse, columns)
    if not gives_frames(step):
        typing = stacked(blocks, is_sparse, takes_na=hasattr(step, "transformer_list"))
        made = [each.typed(typing) for each in made]
    return Table(tuple(made), is_sparse)


def selector(step: Any, table: Table, into: Assembly) -> Table:
    columns = into.inputs.of(step, table)
    require_numbers(step.transform, columns, table.sparse)
    if not gives_frames(step):
        typing = as_one_array(partial(check_array, dtype=None), columns)
        columns = tuple(each.typed(typing) for each in columns)
    return table.with_columns(columns[place] for place in step.get_support(indices=True))


def _refuse_weights(step: Any) -> None:
    if step.transformer_weights:
        raise RulecError(
            "transformer_weights is not supported; trees do not need it, so refit without it"
        )
