"""A training table as features, and as the columns of numbers that the engines take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulec.errors import RulecError, located, unknown
from rulec.evaluate.formulas import Scope
from rulec.evaluate.rows import encode_column, numbers
from rulec.formats.parser import parse_formula
from rulec.ir import Feature, Formula, Name, Unseen
from rulec.ir.formula import names_in
from rulec.ir.model import as_categories
from rulec.ir.validate import check_derived, check_feature
from rulec.passes.columns import default_names
from rulec.passes.flatten import Floats, Ints
from rulec.passes.lower import guard_divisions

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True)
class Coding:
    """How an input's values become an engine's: as bins, as merged codes, or as they are."""

    edges: Floats | None = None
    codes: Ints | None = None
    """For each category, and then -1 for an unseen one."""

    @property
    def levels(self) -> int:
        """The number of codes; 0 for a plain number."""
        if self.edges is not None:
            return len(self.edges) + 1
        return 0 if self.codes is None else int(self.codes.max()) + 1

    def apply(self, column: Floats) -> Floats:
        if self.edges is not None:
            return np.where(np.isnan(column), np.nan, np.searchsorted(self.edges, column))
        if self.codes is None:
            return column
        table = np.where(self.codes < 0, np.nan, self.codes)
        return table[np.nan_to_num(column, nan=-1).astype(np.intp)]


def read_inputs(
    frame: pd.DataFrame, derived: Mapping[str, str], unseen: Unseen
) -> tuple[tuple[Feature, ...], tuple[Formula, ...], list[Floats]]:
    """The features, the derived inputs, and a column for each of both."""
    named = all(isinstance(name, str) for name in frame.columns)
    names = list(frame.columns) if named else default_names(frame.shape[1])
    if frame.columns.has_duplicates:
        raise RulecError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    features, columns = [], []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        with located(f"column {name!r}"):
            features.append(_describe(name, column, unseen))
        columns.append(encode_column(column, features[-1]))
    formulas = []
    for name, text in derived.items():
        with located(f"derived input {name!r}"):
            if name in names:
                raise RulecError("a column has that name already")
            formulas.append(Formula(name, parse_formula(text)))
            words = {each.name for each in features if each.categories}
            if read := words & names_in([formulas[-1].value]):
                raise RulecError(f"{min(read)!r} holds categories, not numbers")
    check_derived(features, formulas)
    return tuple(features), tuple(formulas), with_derived(columns, features, formulas)


def with_derived(
    columns: Sequence[Floats], features: Sequence[Feature], derived: Sequence[Formula]
) -> list[Floats]:
    guarded = [Formula(name, guard_divisions(value)) for name, value in derived]
    scope = Scope({each.name: c for each, c in zip(features, columns, strict=True)}, guarded)
    return [*columns, *scope.table([Name(name) for name, _ in derived], len(columns[0])).T]


def _describe(name: str, column: "pd.Series[Any]", unseen: Unseen) -> Feature:
    """Text, boolean and `category` columns are categories; the rest are numbers."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if declared else column
    kind = pd.api.types.infer_dtype(values.dropna() if values.dtype.kind == "O" else values)
    if kind not in {*_NUMERIC, "string", "boolean"}:
        raise RulecError(f"holds {kind} values; convert it to numbers or words, or leave it out")
    if (declared or kind in ("string", "boolean")) and column.notna().any():
        in_order = declared and kind == "string"
        categories = tuple(values) if in_order else as_categories(values.dropna().unique())
        check_feature(feature := Feature(name, categories, unseen=unseen))
        return feature
    found = numbers(column)
    if not np.isfinite(ends := (found.min(), found.max())).all():
        finite = found[np.isfinite(found)]
        ends = (finite.min(), finite.max()) if len(finite) else (np.nan, np.nan)
    return Feature(name, range=None if np.isnan(ends[0]) else (float(ends[0]), float(ends[1])))


def merge_rare(column: Floats, feature: Feature, weights: Floats, least: float) -> Coding:
    """Categories that weigh less than `least` share the last code."""
    present = ~np.isnan(column)
    sizes = np.bincount(column[present].astype(np.intp), weights[present], feature.unseen_code)
    common = sizes >= least
    return Coding(codes=np.append(np.where(common, np.cumsum(common) - 1, common.sum()), -1))


def by_input(setting: Any, inputs: Sequence[Feature], parameter: str) -> dict[int, Any]:
    """A parameter that is a mapping by name or a list by position, by the place of each input."""
    names = [each.name for each in inputs]
    with located(parameter):
        if not isinstance(setting, Mapping):
            if np.ndim(setting) != 1 or len(setting) != len(names):
                raise RulecError(f"give a dict by name, or a list of {len(names)}, one per input")
            return dict(enumerate(setting))
        for name in setting:
            if name not in names:
                raise unknown("input", name, names)
    return {names.index(name): value for name, value in setting.items()}
