from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rulec.cli.console import say, show
from rulec.cli.inputs import read_data
from rulec.cli.options import Encoding, Label, ModelPath, Positive, Trust, Types, pairs
from rulec.errors import RulecError, some

if TYPE_CHECKING:
    from rulec.formats.rules.document import Document


class Format(StrEnum):
    RULES = "rules"
    MARKDOWN = "markdown"
    CSV = "csv"
    DMN = "dmn"


def table(
    path: ModelPath,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .rules, .csv, .md or .dmn file.",
            show_default="print it",
        ),
    ] = None,
    format: Annotated[
        Format | None, Option(metavar="rules|markdown|csv|dmn", show_default="by the file's name")
    ] = None,
    previous: Annotated[
        Path | None,
        Option(
            metavar="TABLE", help="Replace this table's model, and keep its knock-outs and ids."
        ),
    ] = None,
    simplify: Annotated[
        bool, Option("--simplify", help="Merge rules with equal outputs. The next three imply it.")
    ] = False,
    types: Types = None,
    outcomes_only: Annotated[
        bool, Option("--outcomes-only", help="Leave out the probabilities.")
    ] = False,
    first_match: Annotated[
        bool, Option("--first-match", help="Let rules overlap, and end in `otherwise`.")
    ] = False,
    data: Annotated[
        Path | None,
        Option(metavar="DATA", help="Rows, for a view's coverage and bad rates, and to match ids."),
    ] = None,
    label: Label = None,
    positive: Positive = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Write a model as a rule table, or a rule table in another form."""
    from rulec import api

    format = format or _format_of(output)
    rows = read_data(data, encoding)
    model = api.load(path, data=rows.categories() if rows else None, trust=trust)
    earlier = api.load(previous, trust=trust) if previous else None
    if earlier or simplify or types or outcomes_only or first_match:
        model = api.table(
            model,
            previous=earlier,
            data=rows.for_models(model.ir, earlier.ir) if rows and earlier else None,
            types=pairs(types or [], "--type"),
            outcomes_only=outcomes_only,
            first_match=first_match,
            positive=positive,
        )
    options: dict[str, Any] = {}
    if rows and format is not Format.RULES:
        options = {"data": rows.with_labels(model.ir, label), "label": label, "positive": positive}
    elif rows and not earlier:
        say("The table itself holds no figures. For those, add --format markdown.")
    content = model.table_text(format.value, **options)
    lines = (
        _succession(earlier.document, model.document)
        if earlier and earlier.document and model.document
        else []
    )
    if output:
        model.save_table(output, format.value, content)
        print(*lines, f"Wrote {output}.", sep="\n")
    else:
        show(content)
        for line in lines:
            say(line)


def _format_of(output: Path | None) -> Format:
    from rulec.api.loading import TABLE_SUFFIXES

    if output and output.suffix.lower() not in TABLE_SUFFIXES:
        raise RulecError(f"{output}: end the name in {', '.join(TABLE_SUFFIXES)}, or give --format")
    return Format(TABLE_SUFFIXES[output.suffix.lower()]) if output else Format.RULES


def _succession(earlier: "Document", later: "Document") -> list[str]:
    was, now = (dict.fromkeys(rule.id for rule in each.policy.rules) for each in (earlier, later))
    groups = {
        "Kept": [each for each in now if each in was],
        "Added": [each for each in now if each not in was],
        "Retired": [each for each in was if each not in now],
    }
    return [f"{verb} {some(ids)}." for verb, ids in groups.items() if ids]
