from typing import Annotated, Any

import typer

from rulec.cli.console import DataPath, Encoding, NewModel, given, pairs, progress, read_data, spare


def _options_of(panel: str) -> Any:
    def option(help: str, default: str | bool = False, metavar: str | None = None) -> Any:
        return typer.Option(help=help, show_default=default, metavar=metavar, rich_help_panel=panel)

    return option


_data, _size, _shape, _decide = map(_options_of, ("Data", "Size", "Splits", "Decisions"))
Text = str | None
Texts = list[str] | None
Whole = int | None
Number = float | None


def train(
    context: typer.Context,
    data: DataPath,
    output: NewModel,
    label: Annotated[str, _data("The true outcomes.", metavar="COLUMN")],
    algorithm: Annotated[Text, _shape("cart, c45, id3, forest or boosting.", "cart")] = None,
    positive: Annotated[Text, _data("The adverse class.", "the rarest", "CLASS")] = None,
    ignore: Annotated[Texts, _data("Leave out a column.", metavar="COLUMN")] = None,
    use: Annotated[Texts, _data("Keep an id or a date.", metavar="COLUMN")] = None,
    weight: Annotated[Text, _data("Each row's weight.", metavar="COLUMN")] = None,
    derived: Annotated[Texts, _data("An input to compute.", metavar="NAME=FORMULA")] = None,
    task: Annotated[Text, _data("classification or regression.", "by the label")] = None,
    holdout: Annotated[Number, _data("Share of rows kept for the metrics.", "0.25")] = None,
    seed: Annotated[Whole, _data("Chooses the rows held out, and the folds.", "0")] = None,
    max_rules: Annotated[Whole, _size("Most rules.")] = None,
    max_depth: Annotated[Whole, _size("Most steps in a decision.")] = None,
    min_samples_split: Annotated[Whole, _size("Fewest rows to split.")] = None,
    min_samples_leaf: Annotated[Whole, _size("Fewest rows in a leaf.")] = None,
    min_gain: Annotated[Number, _size("Least fall in impurity.")] = None,
    pruning: Annotated[
        Text, _size("cv, reduced-error or none.", "cv for cart, unless --max-rules")
    ] = None,
    folds: Annotated[Whole, _size("Folds of cross-validation.", "5")] = None,
    trees: Annotated[Whole, _size("forest: trees; boosting: most rounds.", "100")] = None,
    criterion: Annotated[Text, _shape("cart: gini, entropy or squared_error.")] = None,
    histogram: Annotated[bool, _shape("cart: bin numbers, for millions of rows.")] = False,
    monotone: Annotated[
        Texts, _shape("How the risk or value must move.", metavar="INPUT=increasing|decreasing")
    ] = None,
    min_category_size: Annotated[Whole, _shape("Merge categories with fewer rows.")] = None,
    unseen: Annotated[Text, _shape("An unseen category is: missing or error.", "missing")] = None,
    bins: Annotated[Whole, _shape("id3: bins per number.", "5")] = None,
    binning: Annotated[Text, _shape("id3: quantile or uniform.", "quantile")] = None,
    edges: Annotated[Texts, _shape("id3: your own edges.", metavar="INPUT=A,B,...")] = None,
    class_weight: Annotated[Text, _decide("balanced or cost.")] = None,
    costs: Annotated[Texts, _decide("The cost of misjudging a class.", metavar="CLASS=N")] = None,
    calibration: Annotated[Text, _decide("sigmoid or isotonic.")] = None,
    cutoff: Annotated[Text, _decide("f1, cost, or a probability of the adverse class.")] = None,
    approval_rate: Annotated[Number, _decide("Set the cut-off to approve this share.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train a model, and print its metrics on rows held out."""
    from rulec.api import training
    from rulec.api.overwriting import spare_hand_edits
    from rulec.api.train_options import TrainOptions
    from rulec.cli.summaries import show_training
    from rulec.formats.schema import checked

    values = {name: context.params[name] for name in TrainOptions.model_fields}
    for name in ("derived", "monotone", "edges", "costs"):
        values[name] = pairs(values[name] or (), f"--{name}")
    values["edges"] = {name: listed.split(",") for name, listed in values["edges"].items()}
    with checked():
        options = TrainOptions(**given(values))
    spare(data, output)
    spare_hand_edits(output)
    with progress() as report_progress:
        report_progress(f"Reading {data}")
        result = training.train(read_data(data, encoding), options, report_progress)
    result.model.save(output)
    show_training(result)
    print(f"Wrote {output}.")
