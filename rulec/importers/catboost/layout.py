"""Where a CatBoost model's features are among the columns that it was trained on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from rulec.deferred import pd
from rulec.importers.assembly import Assembly
from rulec.importers.catboost.categories import Document
from rulec.importers.folding.columns import Column, Table


@dataclass(frozen=True)
class Layout:
    """After `drop_unused_features` the features keep their positions, with gaps between them."""

    names: dict[int, str]
    """By position, in order."""
    categorical: list[int]
    width: int
    """The number of columns in training, as far as it is known."""

    @staticmethod
    def of(document: Document, width: int = 0) -> Layout:
        info = document["features_info"]
        categorical = info.get("categorical_features", ())
        every = [*info.get("float_features", ()), *categorical]
        names = dict(sorted((each["flat_feature_index"], each["feature_id"]) for each in every))
        places = [each["flat_feature_index"] for each in categorical]
        return Layout(names, places, max(width, max(names, default=-1) + 1))

    @property
    def is_named(self) -> bool:
        return all(self.names.values()) and any(str(at) != name for at, name in self.names.items())

    def columns(self, table: Table, into: Assembly) -> dict[int, Column]:
        """The column at each position. A dropped column that had a name is no input any more."""
        if table.columns is None and self.is_named:
            found = into.inputs.columns(table, len(self.names), self.names.values())
            return dict(zip(self.names, found, strict=True))
        width = max(self.width, len(table.columns or ()))
        return dict(enumerate(into.inputs.columns(table, width, None)))

    def padded(self, rows: Any) -> Any:
        """The rows with zeros in place of dropped columns, which CatBoost still counts."""
        if rows.shape[1] >= self.width:
            return rows
        return self.frame({at: rows.iloc[:, k] for k, at in enumerate(self.names)})

    def frame(self, cells: dict[int, Any]) -> pd.DataFrame:
        """A table with `cells` at their positions, and zeros elsewhere."""
        names = [
            self.names.get(at, f"dropped column {at}") if self.is_named else at
            for at in range(self.width)
        ]
        return pd.DataFrame({name: cells.get(at, 0.0) for at, name in enumerate(names)})
