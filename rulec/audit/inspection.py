"""What is in a table of data, and which of its columns would mislead a trainer."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics

from rulec.errors import RulecError
from rulec.formats.words import counted, figure, percent, value_text
from rulec.ir import Label
from rulec.pages.blocks import Bar, Block, Column, Heading, Page, Paragraph, Table, numbers
from rulec.pages.colours import BLUE, tint
from rulec.pages.presented import Presented
from rulec.trainers.copies import originals_in
from rulec.trainers.estimators import CARTClassifier, CARTRegressor
from rulec.trainers.sample import held_out
from rulec.trainers.unusable import unusable

_LEAK, _FEWEST_ROWS, _MOST_ROWS, _SHOWN_CLASSES = 0.95, 30, 20_000, 20
_MOSTLY_MISSING, _RARE_CLASS = 0.5, 0.05


class ColumnFigures(NamedTuple):
    name: str
    type: str
    missing: int
    distinct: int
    range: tuple[float, float] | None
    commonest: Label | None
    alone: float | None
    """How well it predicts the label by itself."""


class Finding(NamedTuple):
    column: str | None
    kind: str
    message: str


@dataclass(frozen=True, repr=False)
class Inspection(Presented):
    name: str
    rows: int
    label: str | None
    classes: dict[str, int]
    measure: str | None
    """Of `alone`."""
    columns: list[ColumnFigures]
    findings: list[Finding]
    notes: list[str]

    def page(self) -> Page:
        columns = self.columns
        table = [
            Column("Column", [each.name for each in columns]),
            Column("Type", [each.type for each in columns]),
            numbers(
                "Missing", [percent(e.missing / self.rows) if e.missing else "0" for e in columns]
            ),
            numbers("Distinct", [f"{each.distinct:,}" for each in columns]),
            Column("Values", list(map(_values, columns))),
            numbers(
                f"{self.measure} alone",
                ["" if e.alone is None else f"{e.alone:.2f}" for e in columns],
            ),
        ]
        findings = [Paragraph(each.message, "warning") for each in self.findings]
        blocks = [
            *(Paragraph(each, "note") for each in self.notes),
            Heading("Columns"),
            Table(table),
            *self._balance(),
            Heading("Findings"),
            *(findings or [Paragraph("No column looks like an id, a duplicate or a leak.")]),
        ]
        return Page(
            self.name, f"{counted(self.rows, 'row')}, {counted(len(columns), 'column')}", blocks
        )

    def _balance(self) -> list[Block]:
        shown = dict(list(self.classes.items())[:_SHOWN_CLASSES])
        bars = [Bar(percent(n / self.rows), n / self.rows, tint(BLUE, 0.3)) for n in shown.values()]
        counts = numbers("Rows", [f"{each:,}" for each in shown.values()])
        table = Table([Column("Class", [*shown]), counts, numbers("Share", bars)])
        return [Heading(f"Classes of {self.label}"), table] if shown else []


def _values(column: ColumnFigures) -> str:
    if column.range:
        return " to ".join(figure(each, 6) for each in column.range)
    text = "" if column.commonest is None else value_text(column.commonest)
    return text and f"most often {text if len(text) < 32 else text[:29] + '…”'}"


def inspect_frame(
    frame: pd.DataFrame,
    name: str,
    label: str | None,
    classifies: bool,
    unread: Mapping[str, str],
    notes: list[str],
) -> Inspection:
    """`unread` has the cause for each column that is text only because of a few cells."""
    features = frame if label is None else frame.drop(columns=label)
    kinds = unusable(frame if label is None else features.assign(**{label: 0}))
    counts = frame[label].value_counts() if label and classifies else pd.Series()
    measure = None if label is None else "R²" if not classifies else "AUC"
    alone = (
        {}
        if label is None
        else _alone(features.drop(columns=list(kinds)), frame[label], classifies)
    )
    columns = [_figures(str(n), each, alone.get(str(n))) for n, each in frame.items()]
    findings = [
        *(
            Finding(
                n,
                "leak",
                f"{n} predicts {label} almost by itself ({measure} {score:.2f}); "
                "check that it is known before the outcome.",
            )
            for n, score in alone.items()
            if score >= _LEAK
        ),
        *(
            Finding(n, kind.split()[-1], f"{n} looks like {kind}, so training leaves it out.")
            for n, kind in kinds.items()
        ),
        *_duplicates(frame),
        *(Finding(n, "type", f"{cause}.") for n, cause in unread.items()),
        *_thin(columns, len(frame), label),
    ]
    if repeats := int(frame.drop(columns=list(kinds)).duplicated().sum()):
        findings.append(Finding(None, "repeat", f"Rows that repeat an earlier one: {repeats:,}."))
    if len(counts) > 1 and counts.iloc[-1] < min(_RARE_CLASS, 0.5 / len(counts)) * counts.sum():
        rare = f"Only {percent(counts.iloc[-1] / counts.sum())} of the rows are {counts.index[-1]}"
        findings.append(Finding(label, "rare", f"{rare}; consider --class-weight."))
    classes = {str(each): int(count) for each, count in counts.items()}
    return Inspection(name, len(frame), label, classes, measure, columns, findings, notes)


def _figures(name: str, column: "pd.Series[Any]", alone: float | None) -> ColumnFigures:
    present, kind = column.dropna(), pd.api.types.infer_dtype(column, skipna=True)
    counts, ends, commonest = present.value_counts(), None, None
    if present.empty:
        kind = "empty"
    elif column.dtype.kind in "iuf":
        kind = "integer" if (present % 1 == 0).all() else "number"
        ends = float(present.min()), float(present.max())
    else:
        kind, first = (
            {"string": "category", "categorical": "category"}.get(kind, kind),
            counts.index[0],
        )
        commonest = (
            first.item()
            if isinstance(first, np.generic)
            else first
            if isinstance(first, Label)
            else str(first)
        )
    return ColumnFigures(
        name, kind, len(column) - len(present), int((counts > 0).sum()), ends, commonest, alone
    )


def _thin(columns: list[ColumnFigures], rows: int, label: str | None) -> Iterator[Finding]:
    for name, _, missing, distinct, *_ in columns:
        if distinct + bool(missing) < 2:
            yield Finding(
                name, "constant", f"{name} is {'the same' if distinct else 'missing'} in every row."
            )
        elif name == label and missing:
            yield Finding(
                name,
                "missing",
                f"The label is missing in {counted(missing, 'row')}, which training refuses.",
            )
        elif missing > _MOSTLY_MISSING * rows:
            yield Finding(
                name, "missing", f"{name} is missing in {percent(missing / rows)} of the rows."
            )


def _duplicates(frame: pd.DataFrame) -> Iterator[Finding]:
    """To a tree, two columns are the same if they group the rows alike, or order them alike."""
    seen: dict[Hashable, str] = {}
    for name, column in frame.items():
        codes, distinct = pd.factorize(column)
        if len(distinct) < 2:
            continue
        keys = [("groups", codes.tobytes())] if 2 * len(distinct) <= len(column) else []
        if column.dtype.kind in "iuf":
            keys += [
                ("order", column.rank(ascending=way).to_numpy().tobytes()) for way in (True, False)
            ]
        else:
            keys.append(
                ("text", pd.util.hash_pandas_object(column.astype(str)).to_numpy().tobytes())
            )
        if first := next((seen[key] for key in keys if key in seen), None):
            yield Finding(str(name), "duplicate", f"{name} says the same as {first}.")
        seen = dict.fromkeys(keys, str(name)) | seen


def _alone(features: pd.DataFrame, labels: "pd.Series[Any]", classifies: bool) -> dict[str, float]:
    """A small tree on each column, judged on rows that it did not see."""
    known = np.flatnonzero(labels.notna())
    features, labels = features.iloc[known], labels.iloc[known]
    drawn = np.random.default_rng(0).permutation(len(known))[:_MOST_ROWS]
    originals = originals_in(features, labels, classifies=classifies)[drawn]
    features, labels = features.iloc[drawn], labels.iloc[drawn]
    groups = pd.factorize(labels)[0] if classifies else np.zeros(len(labels), dtype=int)
    true = groups if classifies else labels.to_numpy(np.float64)
    held = held_out(groups, originals, 0.3, 0)
    if len(labels) < _FEWEST_ROWS or len(np.unique(true[held])) < 2:
        return {}
    kind, found = CARTClassifier if classifies else CARTRegressor, {}
    for name in features:
        tree = kind(max_depth=10, min_samples_leaf=max(len(labels) // 200, 3))
        try:
            said = tree.fit(features.loc[~held, [name]], true[~held]).raw_scores(
                features.loc[held, [name]]
            )
        except RulecError:  # It holds dates, or other values that no trainer takes.
            continue
        if classifies:
            each = [
                metrics.roc_auc_score(true[held] == c, said[:, c]) for c in np.unique(true[held])
            ]
        else:
            each = [max(metrics.r2_score(true[held], said[:, 0]), 0)]
        found[str(name)] = float(np.mean(each))
    return found
