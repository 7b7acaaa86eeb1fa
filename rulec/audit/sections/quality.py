"""A report's part on quality."""

from collections.abc import Iterator

from rulec.audit.quality import Classification, Money, Regression
from rulec.formats.words import figure, listed, percent
from rulec.pages.blocks import (
    Bar,
    Block,
    Cell,
    Column,
    Curve,
    Paragraph,
    Plot,
    Plots,
    Table,
    numbers,
)
from rulec.pages.colours import BLUE, GREY, RED, SERIES, tint

_SQUARE_CLASSES, _MIX_UPS = 12, 15
_DIAGONAL = Curve([0, 1], [0, 1], GREY, "guide")


def decimal(value: float | None) -> str:
    return "-" if value is None or value != value else f"{round(value, 3) + 0.0:.3f}"


def headline(quality: Classification | Regression) -> list[tuple[str, str]]:
    if isinstance(quality, Regression):
        return [
            ("RMSE", figure(quality.rmse)),
            ("MAE", figure(quality.mae)),
            ("R²", decimal(quality.r2)),
        ]
    own, mean = quality.headline, "Mean " if len(quality.classes) > 2 else ""
    items = [("Accuracy", percent(quality.accuracy))]
    items += [
        (mean + name, decimal(value))
        for name, value in (("F1", own.f1), ("AUC", own.auc), ("KS", own.ks))
        if own.rows
    ]
    items += [("Money lost", figure(quality.money.lost))] if quality.money else []
    return [each for each in items if each[1] != "-"]


def classification_blocks(quality: Classification) -> Iterator[Block]:
    yield _confusion(quality) if len(quality.outcomes) <= _SQUARE_CLASSES else _mix_ups(quality)
    rows = [*quality.classes, *([quality.headline] if len(quality.classes) > 2 else [])]
    columns = [
        Column("Class", [each.name for each in rows]),
        numbers("Rows", [f"{each.rows:,}" for each in rows]),
        numbers("Precision", [percent(each.precision) for each in rows]),
        numbers("Recall", [percent(each.recall) for each in rows]),
        numbers("F1", [decimal(each.f1) for each in rows]),
        numbers("AUC", [decimal(each.auc) for each in rows]),
        numbers("KS", [decimal(each.ks) for each in rows]),
    ]
    yield Table(columns, "Each class against the rest")
    yield Paragraph(
        "Precision is how often the model is right when it gives a class, and recall how much of "
        "the class it finds; F1 balances the two. AUC is the chance that a row of the class "
        "outranks another row (0.5 is guessing), and KS the widest gap between their scores.",
        "note",
    )
    if quality.money:
        yield from _money(quality.money, quality.rows)
    if quality.curves:
        yield _curves(quality)


def _confusion(quality: Classification) -> Table:
    is_square = quality.true_classes == quality.outcomes

    def cell(true: int, said: int) -> Cell:
        count, fill = quality.confusion[true][said], RED if is_square and true != said else BLUE
        return Bar(f"{count:,}", count / (sum(quality.confusion[true]) or 1), tint(fill, 0.3))

    lead, places = "Given " if len(quality.outcomes) < 6 else "", range(len(quality.true_classes))
    columns = (
        numbers(lead + name, [cell(true, said) for true in places])
        for said, name in enumerate(quality.outcomes)
    )
    caption = "Confusion matrix: true classes down, the model's answers across"
    return Table([Column("True class", quality.true_classes), *columns], caption)


def _mix_ups(quality: Classification) -> Table:
    cells = (
        (count, true, said)
        for true, row in zip(quality.true_classes, quality.confusion, strict=True)
        for said, count in zip(quality.outcomes, row, strict=True)
        if count and true != said
    )
    worst = sorted(cells, key=lambda each: -each[0])[:_MIX_UPS]
    columns = [
        Column("True class", [true for _, true, _ in worst]),
        Column("Given", [said for _, _, said in worst]),
        numbers("Rows", [f"{count:,}" for count, _, _ in worst]),
    ]
    return Table(columns, "The largest errors in the confusion matrix")


def _money(money: Money, rows: int) -> Iterator[Block]:
    parts = [
        f"{figure(lost)} on {name} rows (at {figure(money.costs[name])} each)"
        for name, lost in money.by_class.items()
        if lost
    ]
    detail = f": {listed(parts)}" if 0 < len(parts) <= 4 else ""
    yield Paragraph(
        f"Wrong answers lose {figure(money.lost)}, or {figure(money.lost / rows, 3)} a row"
        f"{detail}. The best single answer for every row would lose {figure(money.best_constant)}."
    )


def _curves(quality: Classification) -> Plots:
    sizes = {each.name: each.rows for each in quality.classes}
    largest = sorted(quality.curves, key=lambda each: -sizes[each.name])[: len(SERIES)]
    shown = list(zip([each for each in quality.curves if each in largest], SERIES, strict=False))
    share = quality.headline.rows / quality.rows
    chance = [Curve([0, 1], [share, share], GREY, "guide")] if len(shown) == 1 else []
    roc = [_DIAGONAL, *(Curve(*each.roc, shade) for each, shade in shown)]
    found = [*chance, *(Curve(*each.precision_recall, shade) for each, shade in shown)]
    honest = [_DIAGONAL, *(Curve(*each.calibration, shade, "marked") for each, shade in shown)]
    plots = [
        Plot("ROC", "Share of the rest flagged", "Share of the class found", roc),
        Plot("Precision and recall", "Recall", "Precision", found),
        Plot("Calibration", "Probability given", "Share seen", honest),
    ]
    return Plots(plots, [(shade, each.name) for each, shade in shown])


def regression_blocks(quality: Regression) -> Iterator[Block]:
    figures = {
        "Root mean squared error (RMSE)": figure(quality.rmse),
        "Mean absolute error (MAE)": figure(quality.mae),
        "Median absolute error": figure(quality.median_error),
        "Largest error": figure(quality.largest_error),
        "Mean of predicted less true": figure(quality.bias),
        "Share of the variance explained (R²)": decimal(quality.r2),
    }
    yield Table([Column("Figure", [*figures]), numbers("Value", [*figures.values()])])
    ends = [min(quality.sample[0]), max(quality.sample[0])]
    dots = [Curve(*quality.sample, BLUE, "dots"), Curve(ends, ends, RED, "guide")]
    errors = [Curve(*quality.histogram, BLUE, "bars")]
    yield Plots(
        [
            Plot("True against predicted", "Predicted", "True", dots, "linear"),
            Plot("Errors", "Predicted less true", "Rows", errors, "linear"),
        ]
    )
