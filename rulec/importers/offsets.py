"""Offsets: inputs that are added to a booster's raw score, such as the log of an exposure.

The libraries call them `base_margin`, `init_score` and `baseline`, and no file records one. Each
importer puts the offset's tree where its library adds it: XGBoost first, and the others last.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.formats.words import counted
from rulec.importers.folding.columns import Column, Inputs, Raw
from rulec.importers.folding.maps import PRESENT
from rulec.passes.flatten import Floats

TAKES_NO_OFFSET = (
    "takes no offset; only XGBoost, LightGBM and CatBoost models do, "
    "alone or as the last step of a pipeline, when they are first loaded"
)


class Offsets:
    """The columns that the user declared as offsets, one for each raw score."""

    def __init__(self, names: Sequence[str], inputs: Inputs) -> None:
        self.names, self._inputs = tuple(names), inputs
        self.extra: dict[str, Raw] = {}
        """Those that are not among the library's features. They follow those in the model."""

    def columns(self, scores: int, *, underscored: bool = False) -> list[Column]:
        """The column for each of a booster's raw scores; none if no offset was declared.

        `underscored` says that the library has made underscores of the spaces in its own names.
        """
        if self.names and len(self.names) != scores:
            raise RulecError(
                f"has {counted(scores, 'raw score')}, and is given "
                f"{counted(len(self.names), 'offset')}; name one column for each score, in order"
            )
        if underscored:
            own = {raw.name for raw in self._inputs.raws}
            spellings = ((name, name.replace(" ", "_")) for name in self.names)
            self.names = tuple(theirs if theirs in own else name for name, theirs in spellings)
        return [self._column(name) for name in self.names]

    def split(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
        """A table of the model's features, as the library's own columns and the offsets."""
        places = {raw.name: place for place, raw in enumerate(self._inputs.raws)}
        margins = table.iloc[:, [places[name] for name in self.names]].to_numpy(dtype=float)
        if np.isnan(margins).any():  # The libraries would make a label out of a NaN score.
            raise ValueError("an offset is missing")
        return table.iloc[:, : len(places) - len(self.extra)], margins

    def _column(self, name: str) -> Column:
        own = {raw.name: raw for raw in self._inputs.raws}
        raw = own[name] if name in own else self.extra.setdefault(name, Raw(name))
        if raw.levels or raw.markers:
            raise RulecError(
                f"the offset {name!r} is also a category or has a marker for missing values; "
                "put the offset in a column of its own"
            )
        (column := Column(raw)).require(PRESENT)
        return column
