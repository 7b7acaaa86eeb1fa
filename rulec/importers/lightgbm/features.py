"""Which of a LightGBM model's columns were pandas categories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from rulec.errors import RulecError
from rulec.importers.imported import as_labels
from rulec.importers.lightgbm.text import ModelText
from rulec.ir import Feature
from rulec.passes.columns import default_names


class Column(NamedTuple):
    feature: Feature
    levels: Sequence[Any] | None
    """A pandas column's categories, in the order of LightGBM's codes."""


def read_columns(text: ModelText) -> list[Column]:
    names = text.header["feature_names"].split(" ")
    if names == [f"Column_{index}" for index in range(len(names))]:
        names = default_names(len(names))
    levels = dict(zip(_pandas_places(text), text.pandas_categories, strict=True))
    columns = []
    for index, name in enumerate(names):
        categories = as_labels(levels[index]) if levels.get(index) else None
        if categories and not any(isinstance(each, str) for each in categories):
            categories = tuple(sorted(categories))
        columns.append(Column(Feature(name, categories), levels.get(index)))
    return columns


def library_frame(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """A normal table as a user would pass it: LightGBM matches the categories itself."""
    return frame.astype(
        {each.feature.name: "category" for each in columns if each.levels is not None}
    )


def _pandas_places(text: ModelText) -> list[int]:
    """The model lists each pandas column's categories in order, but not which column it was."""
    infos, lists = text.header["feature_infos"].split(" "), text.pandas_categories
    declared = text.parameters.get("categorical_feature", "").split(",")
    categorical = [
        index
        for index, info in enumerate(infos)
        if str(index) in declared or (info != "none" and not info.startswith("["))
    ]
    if len(categorical) == len(lists) and all(map(_fits, (infos[i] for i in categorical), lists)):
        return categorical
    # Some are ordered, and so read as numbers; or some plain columns were declared categorical.
    forward = _first_fit(list(enumerate(infos)), lists)
    if (
        len(forward) < len(lists)
        or forward != _first_fit(list(enumerate(infos))[::-1], lists[::-1])[::-1]
    ):
        raise RulecError(
            "LightGBM did not record which columns were pandas categories, and here that is "
            "ambiguous; train with every categorical column as an unordered pandas category"
        )
    return forward


def _first_fit(infos: Sequence[tuple[int, str]], lists: Sequence[Sequence[Any]]) -> list[int]:
    remaining = iter(infos)
    found = (next((i for i, info in remaining if _fits(info, levels)), None) for levels in lists)
    return [index for index in found if index is not None]


def _fits(info: str, levels: Sequence[Any]) -> bool:
    """Whether the values that a column had in training can be codes of `levels`."""
    values = [] if info == "none" else [float(each) for each in info.strip("[]").split(":")]
    return all(value.is_integer() and -1 <= value < len(levels) for value in values)
