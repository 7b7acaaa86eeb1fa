"""True outcomes, and counts of them over some rows."""

from __future__ import annotations

import math
import zlib
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.deferred import pd
from rulec.errors import RulecError, located, unknown
from rulec.evaluate.adverse import NO_ADVERSE, Assumed, assume_adverse
from rulec.evaluate.rows import numbers
from rulec.ir import Label, Model, Output
from rulec.passes.columns import find_columns, loosely
from rulec.passes.flatten import Floats, Ints

_Z = 1.959964
"""For intervals of 95%."""


class Tally(NamedTuple):
    rows: int = 0
    labelled: int = 0
    total: float = 0.0
    """Over the labelled rows: how many are bad, or the sum of a regressor's true values."""

    @property
    def mean(self) -> float | None:
        """The bad rate, or the mean of the true values."""
        return self.total / self.labelled if self.labelled else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the bad rate."""
        count, square = self.labelled, _Z**2
        spread = _Z * math.sqrt(self.total * (1 - (self.mean or 0)) + square / 4)
        middle = self.total + square / 2
        return max((middle - spread) / (count + square), 0), min(
            (middle + spread) / (count + square), 1
        )


class _ForeignLabelError(RulecError):
    pass


class Truth:
    """What really happened to each row of a table, where that is known.

    `label` is a column's name or the column itself; by default, the column named as the output.
    `positive` is the label that counts as bad. It need not be an outcome: a table that says
    `decline` can be judged on rows that say `defaulted`. `assumed` is the adverse class, if the
    caller knows it from more than these rows and neither `positive` nor the output names it.
    """

    def __init__(
        self,
        output: Output,
        frame: pd.DataFrame | None,
        label: Any = None,
        positive: Any = None,
        assumed: Assumed | None = None,
    ) -> None:
        self.output, self.notes = output, list[str]()
        self.adverse: Label | None = output.positive
        """The outcome that is no approval. None if it is neither named nor plain."""
        self.values = np.full(0 if frame is None else len(frame), np.nan)
        """1 for a bad row and 0 for another, or a regressor's true value.

        NaN if that is unknown, as it is for every row where no label counts as bad.
        """
        self.classes = np.full(len(self.values), -1)
        """The position of each row's true class, or -1."""
        self.has_unread_labels = False
        """Whether the column that is named as the output holds something other than outcomes."""
        column = None if frame is None else _column(frame, label, output)
        if not output.classes:
            if positive is not None:
                raise RulecError("positive names a class, and this model gives numbers")
            self.values = self.values if column is None else numbers(column)
            return
        names_outcome = positive is not None and label_key(positive) in map(
            label_key, output.classes
        )
        if self.adverse is None and not names_outcome:
            self._assume(assumed or assume_adverse(output), is_told=frame is not None)
        try:
            self._read_classes(column, positive)
        except _ForeignLabelError:
            if label is not None or positive is not None:
                raise
            # A note quotes no row's value, since it may be posted to a pull request.
            self.has_unread_labels = True
            self.notes.append(
                f"No labels are used: the column {output.name!r} holds values that are not the "
                "model's outcomes; if it has words of its own, name the bad one with --positive."
            )

    def _read_classes(self, column: pd.Series[Any] | None, positive: Any) -> None:
        classes = {label_key(each): each for each in self.output.classes}
        places, found = self.classes, list[Any]()
        if column is not None:
            places, distinct = pd.factorize(column)
            found = distinct.tolist()
        keys = list(map(label_key, found))
        if positive is not None and label_key(positive) not in (*classes, *keys):
            raise unknown("positive class", positive, dict.fromkeys([*classes.values(), *found]))
        if positive is None or label_key(positive) in classes:
            for value, key in zip(found, keys, strict=True):
                if key not in classes and column is not None:
                    raise _foreign(column, value, self.output)
        positions = {key: self.output.classes.index(each) for key, each in classes.items()}
        self.classes = np.array([*(positions.get(key, -1) for key in keys), -1])[places]
        if positive is not None:
            self.adverse = classes.get(label_key(positive), self.adverse)
        elif keys:
            self.assume_rarest(self.classes)
            if self.adverse is None:
                self.notes.append(NO_ADVERSE)
        if positive is None and self.adverse is None:
            return
        bad = label_key(self.adverse if positive is None else positive)
        if bad not in classes and (others := len(set(keys) - {bad})) > 1:
            self.notes.append(
                f"All {others:,} labels other than {positive} are counted as not bad. "
                "An empty label is unknown."
            )
        self.values = np.array([*(float(key == bad) for key in keys), np.nan])[places]

    def assume_rarest(self, classes: Iterable[int]) -> None:
        """Where there is no adverse class yet, take one that is plainly rare in these positions."""
        if self.adverse is None:
            places = np.fromiter(classes, dtype=np.int64)
            sizes = np.bincount(places[places >= 0], minlength=len(self.output.classes))
            self._assume(assume_adverse(self.output, sizes.tolist()), is_told=True)

    def _assume(self, assumed: Assumed | None, *, is_told: bool) -> None:
        if assumed:
            self.adverse = assumed.label
            self.notes += [assumed.note] * is_told

    @property
    def known(self) -> NDArray[np.bool_]:
        """The rows that have a label."""
        return np.asarray((self.classes >= 0) | ~np.isnan(self.values))

    @property
    def is_labelled(self) -> bool:
        return bool(self.known.any())

    @property
    def has_own_words(self) -> bool:
        """Whether some labels are none of the model's classes, so that rows are just bad or not."""
        return bool(self.output.classes) and bool(
            ((self.classes < 0) & ~np.isnan(self.values)).any()
        )

    def tally(self, where: NDArray[np.bool_] | Ints | slice) -> Tally:
        values = self.values[where]
        return Tally(len(values), int((~np.isnan(values)).sum()), float(np.nansum(values)))

    def tallies(self, *groups: NDArray[Any]) -> dict[Any, Tally]:
        """By the value of one column, or the values of several. Rows with None are left out."""
        keys = list(groups) if len(groups) > 1 else groups[0]
        found = pd.Series(self.values).groupby(keys, sort=False).agg(["size", "count", "sum"])
        return {key: Tally(int(a), int(b), float(c)) for key, a, b, c in found.itertuples()}


def training_tallies(model: Model) -> dict[str, Tally]:
    """By rule, what our trainers counted at the leaves of a single tree that has its ids."""
    output, leaves = model.outputs[0], model.single_tree.leaves if model.single_tree else ()
    found = {}
    for leaf in leaves:
        if leaf.stats is None or leaf.id is None or leaf.id in found:
            return {}
        rows, counts = leaf.stats.rows, leaf.stats.counts
        known = output.positive is not None and len(counts) == len(output.classes)
        bad = [
            counts[at]
            for at, each in enumerate(output.classes)
            if known and each == output.positive
        ]
        found[leaf.id] = Tally(rows, rows * known, sum(bad))
    return found


def labels_checksum(labels: Floats | Ints) -> int:
    """Of each row's number, or the position of its class."""
    return zlib.crc32(np.asarray(labels, dtype="<f8").tobytes())


def _column(frame: pd.DataFrame, label: Any, output: Output) -> pd.Series[Any] | None:
    if label is None:
        label = next((n for n in frame.columns if loosely(n) == loosely(output.name)), None)
        return None if label is None else frame.iloc[:, list(frame.columns).index(label)]
    if isinstance(label, str):
        with located("the data"):
            return frame.iloc[:, find_columns(list(frame.columns), [label])[0]]
    if np.ndim(label) != 1 or len(label) != len(frame):
        raise RulecError(f"label must name a column, or be one column of {len(frame)} values")
    return pd.Series(list(label), frame.index, name=getattr(label, "name", None) or "label")


def label_key(label: object) -> Hashable:
    """The same for `1`, `1.0`, `"1"` and `True`, and for text in another letter case."""
    text = str(label).strip().casefold()
    with suppress(ValueError):
        if math.isfinite(number := float({"true": "1", "false": "0"}.get(text, text))):
            return number
    return text


def find_class(wanted: object, classes: Sequence[Label], kind: str = "positive class") -> int:
    """The place of the class that `wanted` spells: the command line has only text."""
    exact = [at for at, each in enumerate(classes) if str(each) == str(wanted)]
    loose = [at for at, each in enumerate(classes) if label_key(each) == label_key(wanted)]
    if not loose:
        raise unknown(kind, wanted, classes)
    return (exact or loose)[0]


def _foreign(column: pd.Series[Any], value: object, output: Output) -> RulecError:
    place = f"{column.index.name or 'row'} {column.isin([value]).idxmax()}"
    return _ForeignLabelError(
        f"{place}, column {column.name!r}: {value!r} is none of the model's outcomes "
        f"({', '.join(map(str, output.classes[:8]))}); if the column has words of its own, "
        "name the bad one with --positive"
    )
