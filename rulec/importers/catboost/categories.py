"""CatBoost's categories: hashes that need names, and statistics that become a number each."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rulec.deferred import pd
from rulec.errors import NeedsRowsError, RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column
from rulec.importers.folding.maps import PRESENT
from rulec.ir import Label
from rulec.ir.model import as_labels
from rulec.passes.columns import find_columns

Document = Mapping[str, Any]
Hasher = Callable[[Sequence[str]], Mapping[str, int]]

_MAGIC, _EMPTY = 0x4906BA494954CB65, 2**64 - 1
_SMALL_INTEGERS = range(-10, 1025)
"""Tried as names when there is no data, since codes like these are so common."""
_DIGITS = re.compile(r"\s*[-+]?[0-9]+\s*")


def statistic_key(hashed: int) -> int:
    """The key under which a statistic's table holds a category with this 32-bit hash."""
    return _MAGIC * _MAGIC * (hashed - (hashed >> 31 << 32)) % 2**64


def statistic_owner(statistic: Document) -> int:
    """The one categorical feature that a statistic is about."""
    (element, *others) = statistic["elements"]
    if others or element["combination_element"] != "cat_feature_value":
        raise RulecError(
            "it has statistics on combinations of columns, which no set of categories can express; "
            "train with max_ctr_complexity=1"
        )
    return int(element["cat_feature_index"])


def counts_by_key(table: Document) -> dict[int, list[float]]:
    flat, stride = table["hash_map"], table["hash_stride"]
    rows = (flat[start : start + stride] for start in range(0, len(flat), stride))
    return {int(key): counts for key, *counts in rows if int(key) != _EMPTY}


def statistic_value(statistic: Document, table: Document, counts: Sequence[float] | None) -> float:
    """`((good + prior) / (total + prior) + shift) * scale` in float32. Unseen has no counts."""
    kind, border = statistic["ctr_type"], statistic["target_border_idx"]
    counts = counts or [0] * (table["hash_stride"] - 1)
    if kind in ("Counter", "FeatureFreq"):
        good, total = counts[0], table["counter_denominator"]
    elif kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
        good, total = counts
    elif kind in ("Buckets", "Borders"):
        good, total = (
            counts[border] if kind == "Buckets" else sum(counts[border + 1 :]),
            sum(counts),
        )
    else:
        raise RulecError(
            f"rulec does not know the statistic {kind!r}; train with another simple_ctr"
        )
    names = ("prior_numerator", "prior_denomerator", "shift", "scale")
    top, bottom, shift, scale = (np.float32(statistic[name]) for name in names)
    return float(((np.float32(good) + top) / (np.float32(total) + bottom) + shift) * scale)


def name_categories(
    column: Column, keys: set[int], listed: Mapping[str, int], hasher: Hasher, into: Assembly
) -> dict[float, int]:
    """The hash of each category whose statistic key is in `keys`, by its stand-in number."""
    column.require(PRESENT)
    if not keys:
        column.raw.cast = lambda cells: cells.astype(str)
        return {}
    cells = _in_data(column, into)
    given = dict.fromkeys(map(str, (*cells, *into.inputs.words)))
    hashes = dict(listed)
    if not keys <= set(map(statistic_key, hashes.values())) or not given.keys() <= hashes.keys():
        hashes |= hasher([*given, *map(str, _SMALL_INTEGERS)])
    found = {text: hashed for text, hashed in hashes.items() if statistic_key(hashed) in keys}
    if len(set(found.values())) < len(keys):
        raise NeedsRowsError(
            f"CatBoost keeps only hashes of the categories of {column.raw.name!r}, and "
            f"{len(keys) - len(found)} of its {len(keys)} have no name; give rows that hold every "
            "category with --data (in Python, data=), or save it with format='json', pool=..."
        )
    if (found.keys() & given.keys()) - listed.keys() - set(into.inputs.words):
        into.named_by_data.add(column.raw.name)
    # Without rows, only an earlier step's text can tell, such as an imputer's fill value.
    is_text = any(map(_is_digit_text, cells or found.keys() & into.inputs.words.keys()))
    whole = not is_text and all(map(_is_plain_integer, found))
    if whole and all(isinstance(each, str) for each in cells):
        into.taken_for_numbers.add(column.raw.name)
    labels: dict[Label, int] = {
        int(text) if whole else text: hashed for text, hashed in found.items()
    }
    column.note_levels(labels, (lambda cells: cells.astype("int64")) if whole else None)
    return {into.inputs.number(label): hashed for label, hashed in labels.items()}


def _is_plain_integer(text: str) -> bool:
    """Whether it is how Python writes an integer. CatBoost hashes the two alike: 12 as "12"."""
    return bool(_DIGITS.fullmatch(text)) and str(int(text)) == text


def _is_digit_text(cell: Label) -> bool:
    """Such a cell shows that a column of digits is text, even if the model has not seen it."""
    return isinstance(cell, str) and bool(_DIGITS.fullmatch(cell))


def _in_data(column: Column, into: Assembly) -> Sequence[Label]:
    if into.data is not None:
        names = [raw.name for raw in into.inputs.raws]
        for wanted in (names, [column.raw.name]):  # The rows may hold only the categories.
            with suppress(RulecError):
                place = find_columns(list(into.data), wanted)[wanted.index(column.raw.name)]
                return as_labels(pd.Series(into.data.iloc[:, place]).dropna().unique())
    return ()


def refuse_padded_digits(column: pd.Series[Any]) -> None:
    """For categories that were taken for numbers: refuse text such as `012`, which is not 12."""
    for cell in column.unique() if column.dtype.kind == "O" else ():
        if isinstance(cell, str) and not _is_plain_integer(cell):
            raise RulecError(
                f"column {column.name!r} holds the text {cell!r}, but CatBoost's categories for it "
                "were taken to be numbers; load the model with these rows as data="
            )
