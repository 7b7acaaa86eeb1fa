from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from rulec.cli.console import Exit, show_removed, show_warnings
from rulec.cli.inputs import context_of, load_with_rows, offset_of, read_data
from rulec.cli.options import (
    AcceptInterface,
    Encoding,
    InterfaceFrom,
    Label,
    ModelPath,
    OffsetColumns,
    Positive,
    RecipePath,
    SqlColumns,
    SqlTable,
    Trust,
    WithReasons,
    given,
    pairs,
)
from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.ir import Model

_TARGETS = (
    "rules, csv, markdown, dmn, sql, sql:DIALECT, c, c-fixed, java, python, javascript or onnx. "
    "May be repeated."
)
_EACH = "[FEATURE=]NUMBER"


def _fixed(text: str, metavar: str | None = None) -> Any:
    return Option(help=f"c-fixed: {text[0].lower()}{text[1:]}", metavar=metavar, show_default=False)


def compile(
    path: ModelPath,
    targets: Annotated[list[str], Option("--target", "-t", metavar="TARGET", help=_TARGETS)],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Each target gets a subfolder here.")
    ],
    name: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Names the files and functions.", show_default="the model file's"
        ),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing; tell whether the files are current.")
    ] = False,
    templates: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="A folder of templates that replace rulec's own."),
    ] = None,
    interface_from: InterfaceFrom = None,
    accept_interface: AcceptInterface = False,
    table: SqlTable = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="sql: a column to pass through.")
    ] = None,
    column: SqlColumns = None,
    form: Annotated[
        str | None,
        Option(
            metavar="NAME", help="sql: query, view, function or expression.", show_default="query"
        ),
    ] = None,
    flag_outside: Annotated[
        bool, Option("--flag-outside", help="sql: flag inputs outside what training saw.")
    ] = False,
    reasons: WithReasons = False,
    recipe: RecipePath = None,
    package: Annotated[str | None, Option(metavar="NAME", help="java: the package.")] = None,
    data: Annotated[
        Path | None,
        Option(
            metavar="DATA",
            help="Rows, for column types, scales, figures, reasons, --flag-outside and CatBoost.",
        ),
    ] = None,
    outcomes_only: Annotated[
        bool, Option("--outcomes-only", help="rules: leave out the probabilities.")
    ] = False,
    simplify: Annotated[
        bool, Option("--simplify", help="rules: merge rules with equal outputs.")
    ] = False,
    scale: Annotated[
        list[str] | None, _fixed("Steps per unit, or a format such as Q4.12.", _EACH)
    ] = None,
    gain: Annotated[list[str] | None, _fixed("What one step adds, as for an ADC.", _EACH)] = None,
    offset: Annotated[list[str] | None, _fixed("What the integer 0 stands for.", _EACH)] = None,
    unit: Annotated[list[str] | None, _fixed("For the header's comment.", "[FEATURE=]TEXT")] = None,
    input_type: Annotated[str | None, _fixed("int8, uint8, ... int64, or float32.", "TYPE")] = None,
    missing: Annotated[bool | None, _fixed("Reserve an integer for a missing value.")] = None,
    output_scale: Annotated[int | None, _fixed("Steps per unit of a value or score.", "N")] = None,
    optimize: Annotated[str | None, _fixed("size, speed or constant-time.", "GOAL")] = None,
    flash_budget: Annotated[
        str | None, _fixed("The fastest that fits, such as 8k.", "SIZE")
    ] = None,
    undecided: Annotated[bool | None, _fixed("Report a near tie; do not settle it.")] = None,
    self_test: Annotated[bool | None, _fixed("Add rows with Python's answers.")] = None,
    arduino: Annotated[bool | None, _fixed("Make the folder an Arduino library.")] = None,
    label: Label = None,
    positive: Positive = None,
    offset_column: OffsetColumns = None,
    encoding: Encoding = "utf-8",
    trust: Trust = False,
) -> None:
    """Write a model's files for each target."""
    from rulec.api.compiling import Keeping, compile_targets
    from rulec.artifact import refuse_changes
    from rulec.guard import Batch
    from rulec.render import overridden_by

    if recipe and not reasons:
        raise RulecError("--recipe gives the wording for --reasons; add that, or use rulec build")
    context = context_of(path, recipe) if reasons else None
    if context and not data:
        data, encoding = context.data, context.encoding
    model, rows = load_with_rows(
        path, read_data(data, encoding), trust, label, offset_of(path, offset_column)
    )
    options = {
        "table": table,
        "keep": keep,
        "columns": pairs(column or [], "--column"),
        "form": form,
        "flag_outside": flag_outside or None,
        "reasons": reasons or None,
        "package": package,
        **{
            option: _by_feature(texts or [], f"--{option}", model.ir)
            for option, texts in {
                "scale": scale,
                "gain": gain,
                "offset": offset,
                "unit": unit,
            }.items()
        },
        "input_type": input_type,
        "missing": missing,
        "output_scale": output_scale,
        "optimize": optimize,
        "flash_budget": flash_budget,
        "undecided": undecided,
        "self_test": self_test,
        "arduino": arduino,
        "outcomes_only": outcomes_only or None,
        "simplify": simplify or None,
        "label": label,
        "positive": positive,
    }
    shares = _share_out(given(options), targets)
    keeping = Keeping(interface_from, accept_interface)
    with overridden_by(templates):
        compiled = compile_targets(
            model, name, shares, rows, output, context.glossary if context else None, keeping
        )
    if check:
        stale = [each for folder, files in compiled.items() for each in files.stale(folder)]
        lines = [f"{each} is not current." for each in stale]
        lines += [
            f"{folder}: compiling would change the interface. {change}"
            for folder, files in compiled.items()
            for change in (files.changes if stale else ())
        ]
        lines += ["To update them, run the same command without --check."] if stale else []
        print("\n".join(lines) or f"The files in {output} are current.")
        raise typer.Exit(Exit.FINDING if stale else Exit.OK)
    refuse_changes(compiled)
    batch = Batch([path, data, recipe])
    for folder, files in compiled.items():
        files.add_to(batch, folder)
    batch.commit()
    show_removed(batch.removed)
    for folder, files in compiled.items():
        print(*(f"Wrote {folder / each}." for each in files), *files.notes, sep="\n")
        show_warnings(files)


def _share_out(options: dict[str, Any], titles: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Give each target the options that it has."""
    from rulec.targets import find_target

    shares = {
        title: {k: v for k, v in options.items() if k in find_target(title).options.model_fields}
        for title in titles
    }
    if unused := sorted(set(options).difference(*shares.values())):
        flag = unused[0].replace("_", "-").replace("columns", "column")
        advice = "see rulec compile --help"
        if flag == "offset":
            advice = "for a booster's base_margin, init_score or baseline, give --offset-column"
        raise RulecError(f"--{flag} does not apply to {', '.join(titles)}; {advice}")
    return shares


def _by_feature(texts: Sequence[str], flag: str, model: "Model") -> object:
    """A bare value is for every number that is not named."""
    bare = [text for text in texts if "=" not in text]
    if not (named := pairs([text for text in texts if "=" in text], flag)):
        return bare[-1] if bare else None
    return {
        each.name: text for text in bare for each in model.features if not each.categories
    } | named
