from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulec.cli.console import progress
from rulec.cli.inputs import load_with_rows, read_data
from rulec.cli.options import Encoding, Label, ModelPath, NewModel, Trust, Weight
from rulec.errors import located, some


def refit(
    path: ModelPath,
    data: Annotated[Path, Argument(metavar="DATA", help="New rows, with their true outcomes.")],
    output: NewModel,
    label: Label = None,
    weight: Weight = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Keep a tree's rules, and estimate their outcomes again."""
    from rulec import api
    from rulec.api.loading import check_destination

    check_destination(output, data, is_new=False)
    table = read_data(data, encoding)
    model = api.load(path, data=table.categories(), trust=trust)
    rows, labels = table.for_model(model.ir), table.outcomes(label, model.ir.outputs[0])
    weights = table.weights(weight)
    with located(f"{path} on {data}"):
        result = api.refit(model, rows, labels, weights)
    result.model.save(output)
    print(
        f"Refitted on {len(rows):,} rows. The prediction changes for {result.changed:.1%} of them."
    )
    if result.unreached:
        print(f"No row reaches {some(result.unreached)}; those outcomes are kept.")
    print(f"Wrote {output}.")


def distill(
    path: ModelPath,
    data: Annotated[
        Path, Argument(metavar="DATA", help="Rows like those that the model will see. No labels.")
    ],
    output: NewModel,
    max_rules: Annotated[int, Option(metavar="N", min=1, help="Most rules in the tree.")] = 16,
    max_depth: Annotated[
        int | None, Option(metavar="N", min=1, help="Most steps in a decision.")
    ] = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Fit a small tree to any model's predictions, and say how faithful it is."""
    from rulec import api
    from rulec.api.loading import check_destination
    from rulec.cli.summaries import size_of

    check_destination(output, data, path)
    with progress() as report_progress:
        report_progress("Distilling")
        model, rows = load_with_rows(path, read_data(data, encoding), trust)
        with located(f"{path} on {data}"):
            tree, fidelity, held = api.distill(
                model, rows, max_rules=max_rules, max_depth=max_depth
            )
    tree.save(output)
    figure = (
        f"the same label for {fidelity:.1%}" if tree.classes else f"R2 {fidelity:.4g} against it"
    )
    print(f"Distilled {path} into {size_of(tree.ir)}.")
    print(f"On {held:,} rows held out: {figure}.\nWrote {output}.")
