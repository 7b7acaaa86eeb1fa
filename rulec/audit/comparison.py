"""Trainers side by side: quality against the number of rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulec.formats.words import counted, figure
from rulec.pages.blocks import Block, Column, Curve, Page, Paragraph, Plot, Plots, Table, numbers
from rulec.pages.colours import SERIES
from rulec.pages.presented import Presented

_IN_UNITS = ("RMSE", "MAE")
_TITLES = {"id3": "ID3", "c45": "C4.5", "cart": "CART", "forest": "Forest", "boosting": "Boosting"}


class Entrant(NamedTuple):
    algorithm: str
    max_rules: int | None
    rules: list[int]
    """On each fold. For an ensemble, the leaves of all its trees."""
    metrics: dict[str, list[float]]

    @property
    def title(self) -> str:
        return _TITLES[self.algorithm] + (
            f", up to {self.max_rules} rules" if self.max_rules else ""
        )

    @property
    def options(self) -> str:
        return f"--algorithm {self.algorithm}" + (
            f" --max-rules {self.max_rules}" if self.max_rules else ""
        )


@dataclass(frozen=True, repr=False)
class Comparison(Presented):
    name: str
    label: str
    rows: int
    folds: int
    measure: str
    entrants: list[Entrant]
    """The fewest rules first."""
    notes: list[str]

    @property
    def best(self) -> Entrant:
        return max(self.entrants, key=self._quality)

    @property
    def simplest(self) -> Entrant:
        """The smallest that is within one standard error of the best."""
        scores = self.best.metrics[self.measure]
        bar = np.mean(scores) - np.std(scores, ddof=1) / np.sqrt(len(scores))
        return next(each for each in self.entrants if self._quality(each) >= bar)

    def _quality(self, entrant: Entrant) -> float:
        return float(np.mean(entrant.metrics[self.measure]))

    def page(self) -> Page:
        entrants, names = self.entrants, dict.fromkeys([self.measure, *self.best.metrics])
        columns = [
            Column("Model", [each.title for each in entrants]),
            numbers("Rules", [f"{np.mean(each.rules):,.0f}" for each in entrants]),
            *(
                numbers(n[0].upper() + n[1:], [_spread(e.metrics[n], n) for e in entrants])
                for n in names
            ),
        ]
        blocks: list[Block] = [Table(columns), self._plot(), Paragraph(self._verdict())]
        how = "Figures are the mean ± deviation over folds. An ensemble's rules are its leaves."
        blocks += (Paragraph(each, "note") for each in (how, *self.notes))
        subtitle = f"Predicting {self.label} on {self.folds} folds of {counted(self.rows, 'row')}."
        return Page(f"Trainers compared on {self.name}", subtitle, blocks)

    def _verdict(self) -> str:
        best, simplest = self.best, self.simplest
        start = f"The best {self.measure} is that of {best.title}"
        if simplest is best:
            return (
                f"{start}, and nothing smaller is within one standard error of it: {best.options}"
            )
        near = f"The smallest within one standard error of it is {simplest.title}"
        return f"{start}. {near}: {simplest.options}"

    def _plot(self) -> Plots:
        curves, legend = [], []
        for (algorithm, title), shade in zip(_TITLES.items(), SERIES, strict=False):
            if own := [each for each in self.entrants if each.algorithm == algorithm]:
                sizes = [float(np.mean(each.rules)) for each in own]
                curves.append(Curve(sizes, list(map(self._quality, own)), shade, "marked"))
                legend.append((shade, title))
        return Plots([Plot("Quality against size", "Rules", self.measure, curves, "log")], legend)


def _spread(values: list[float], name: str) -> str:
    mean, deviation = float(np.mean(values)), float(np.std(values, ddof=1))
    return (
        f"{figure(mean)} ± {figure(deviation, 2)}"
        if name in _IN_UNITS
        else f"{mean:.3f} ± {deviation:.3f}"
    )
