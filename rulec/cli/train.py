from typing import Annotated, Any

import typer

from rulec.cli.console import progress
from rulec.cli.inputs import read_data
from rulec.cli.options import (
    Costs,
    DataPath,
    Encoding,
    Ignored,
    Monotone,
    NewModel,
    Task,
    Used,
    Weight,
    given,
    pairs,
)

Text = str | None
Texts = list[str] | None
Whole = int | None
Number = float | None


def _option(metavar: str, help: str, default: str | bool = False) -> Any:
    """Its default is the trainer's, so it is only shown here."""
    return typer.Option(metavar=metavar, help=help, show_default=default)


def train(
    context: typer.Context,
    data: DataPath,
    output: NewModel,
    label: Annotated[str, _option("COLUMN", "The true outcomes.")],
    algorithm: Annotated[
        Text, _option("NAME", "cart, c45, id3, forest or boosting.", "cart")
    ] = None,
    positive: Annotated[
        Text, _option("CLASS", "The label that counts as bad.", "where plain, by name or rarity")
    ] = None,
    ignore: Ignored = None,
    use: Used = None,
    weight: Weight = None,
    derived: Annotated[Texts, _option("NAME=FORMULA", "An input to compute.")] = None,
    task: Task = None,
    holdout: Annotated[Number, _option("SHARE", "The rows kept for the metrics.", "0.25")] = None,
    seed: Annotated[Whole, _option("N", "Chooses the rows held out, and the folds.", "0")] = None,
    max_rules: Annotated[Whole, _option("N", "Most rules in the tree.")] = None,
    max_depth: Annotated[Whole, _option("N", "Most steps in a decision.")] = None,
    min_samples_split: Annotated[Whole, _option("N", "Fewest rows to split.")] = None,
    min_samples_leaf: Annotated[Whole, _option("N", "Fewest rows in a leaf.")] = None,
    min_gain: Annotated[Number, _option("NUMBER", "Least fall in impurity.")] = None,
    pruning: Annotated[
        Text, _option("NAME", "cv, reduced-error or none.", "cv for cart, unless --max-rules")
    ] = None,
    folds: Annotated[Whole, _option("N", "Folds of cross-validation.", "5")] = None,
    trees: Annotated[Whole, _option("N", "forest: trees; boosting: most rounds.", "100")] = None,
    criterion: Annotated[Text, _option("NAME", "cart: gini, entropy or squared_error.")] = None,
    histogram: Annotated[
        bool,
        typer.Option(
            "--histogram/--no-histogram",
            help="cart: bin numbers, for millions of rows.",
            show_default=False,
        ),
    ] = False,
    monotone: Monotone = None,
    min_category_size: Annotated[Whole, _option("N", "Merge categories with fewer rows.")] = None,
    unseen: Annotated[
        Text, _option("missing|error", "What an unseen category is.", "missing")
    ] = None,
    bins: Annotated[Whole, _option("N", "id3: bins per number.", "5")] = None,
    binning: Annotated[Text, _option("NAME", "id3: quantile or uniform.", "quantile")] = None,
    edges: Annotated[Texts, _option("INPUT=A,B,...", "id3: your own edges.")] = None,
    class_weight: Annotated[Text, _option("NAME", "balanced or cost.")] = None,
    costs: Costs = None,
    calibration: Annotated[Text, _option("NAME", "sigmoid or isotonic.")] = None,
    cutoff: Annotated[
        Text,
        _option("f1|cost|P", "The best by that measure, or a probability of the adverse class."),
    ] = None,
    approval_rate: Annotated[
        Number, _option("SHARE", "Set the cut-off to approve this much.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train a model, and print its metrics on rows held out."""
    from rulec.api import training
    from rulec.api.loading import check_destination
    from rulec.api.train_options import TrainOptions
    from rulec.cli.summaries import show_training
    from rulec.formats.schema import checked

    values = {name: context.params[name] for name in TrainOptions.model_fields}
    for name in ("derived", "monotone", "edges", "costs"):
        values[name] = pairs(values[name] or (), f"--{name}")
    values["edges"] = {name: listed.split(",") for name, listed in values["edges"].items()}
    with checked():
        options = TrainOptions(**given(values))
    check_destination(output, data)
    with progress() as report_progress:
        report_progress(f"Reading {data}")
        result = training.train(read_data(data, encoding), options, report_progress)
    result.model.save(output)
    show_training(result)
    print(f"Wrote {output}.")
