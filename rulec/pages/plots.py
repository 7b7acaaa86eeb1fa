"""Plots as SVG, drawn by Matplotlib. Letters become outlines, so they need no font."""

import io
from collections.abc import Sequence
from typing import Any

from rulec.optional import require
from rulec.pages.blocks import Curve, Plot
from rulec.pages.colours import GREY, INK, RULE

WIDTH, HEIGHT = 9.6, 3.2
"""In inches."""

_STYLE = {
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "svg.hashsalt": "rulec",
}
_MARKS: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.6},
    "marked": {"linewidth": 1.3, "marker": "o", "markersize": 5},
    "dots": {"linestyle": "", "marker": "o", "markersize": 2.5, "alpha": 0.35, "mew": 0},
    "guide": {"linewidth": 0.9, "linestyle": "--"},
}


def plots_svg(plots: Sequence[Plot]) -> str:
    """Side by side. The same plots give the same text, whatever the user's own style."""
    with require("matplotlib.style").context(["default", _STYLE]):
        figure = require("matplotlib.figure").Figure((WIDTH, HEIGHT), layout="constrained")
        for plot, axes in zip(plots, figure.subplots(1, len(plots), squeeze=False)[0], strict=True):
            for curve in plot.curves:
                _draw(axes, curve)
            axes.set(title=plot.title, xlabel=plot.across, ylabel=plot.up)
            if plot.scale == "shares":
                axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            elif plot.scale == "log":
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter("{x:,.0f}")
        unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(text := io.StringIO(), format="svg", metadata=unsigned)
    return "<svg" + text.getvalue().partition("<svg")[2]


def _draw(axes: Any, curve: Curve) -> None:
    if curve.style == "bars":  # `x` has the edges.
        axes.stairs(curve.y, curve.x, fill=True, color=curve.colour)
    else:
        axes.plot(curve.x, curve.y, color=curve.colour, **_MARKS[curve.style])
