"""The arguments and options that several commands have, so that they read alike in each."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulec.errors import RulecError

ModelPath = Annotated[
    Path, Argument(metavar="MODEL", help="A model file, a rule table or a library's file.")
]
NewModel = Annotated[
    Path,
    Option("--output", "-o", metavar="FILE", help="The model file to write: .json, or .rules."),
]
Trust = Annotated[
    bool, Option("--trust", help="Open a pickle or joblib file, which runs code in it.")
]
OffsetColumns = Annotated[
    list[str] | None,
    Option(
        "--offset-column",
        metavar="COLUMN",
        help="A booster's base_margin, init_score or baseline. Repeat it for each class.",
        show_default="the recipe's offset",
    ),
]
Label = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The true outcomes.", show_default="the output's name"),
]
Positive = Annotated[
    str | None,
    Option(metavar="CLASS", help="The label that counts as bad.", show_default="the model's"),
]
Types = Annotated[
    list[str] | None,
    Option("--type", metavar="INPUT=integer|decimal(N)", help="Declare an input's values."),
]
RecipePath = Annotated[
    Path | None,
    Option(
        "--recipe",
        metavar="FILE",
        help="A TOML file with the wording of inputs and reasons.",
        show_default="the recipe that names MODEL",
    ),
]
AcceptInterface = Annotated[
    bool,
    Option("--accept-interface", help="Write the files even if their callers must be changed."),
]
InterfaceFrom = Annotated[
    Path | None,
    Option(
        metavar="FOLDER",
        help="An earlier build whose input order, codes and scales are kept.",
        show_default="the files being replaced",
    ),
]
WithReasons = Annotated[bool, Option("--reasons", help="Add the codes of a decline's reasons.")]
Population = Annotated[
    Path | None,
    Option(
        metavar="DATA",
        help="Rows that stand in for what the model did not keep of its training.",
        show_default="the recipe's data",
    ),
]
DataPath = Annotated[
    Path,
    Argument(
        metavar="DATA", help="CSV, TSV, xlsx or Parquet, gzipped or not; - is standard input."
    ),
]
Encoding = Annotated[str, Option(metavar="NAME", help="Of the data file, such as gbk or cp1252.")]
Document = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write a file: .html, .pdf, .json or .txt."),
]
Font = Annotated[
    Path | None,
    Option(metavar="FILE", help="PDF: a .ttf, .otf or .ttc file for letters that need one."),
]
SqlTable = Annotated[
    str | None, Option(metavar="NAME", help="sql: the table to score.", show_default="data")
]
SqlColumns = Annotated[
    list[str] | None, Option(metavar="FEATURE=COLUMN", help="sql: a feature's column.")
]
Database = Annotated[
    list[str] | None,
    Option(
        metavar="URL",
        envvar="RULEC_DATABASE",
        help="A PostgreSQL or MySQL server to use in place of a private one.",
    ),
]
Ignored = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave out a column.")]
Used = Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep an id or a date.")]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")]
Task = Annotated[
    str | None,
    Option(
        metavar="classification|regression", show_default="by the label", help="What to predict."
    ),
]
Costs = Annotated[
    list[str] | None, Option(metavar="CLASS=N", help="The cost of misjudging a class.")
]
Monotone = Annotated[
    list[str] | None,
    Option(metavar="INPUT=increasing|decreasing", help="How the risk or value must move."),
]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Printed = Annotated[Format, Option(metavar="text|json", help="How to print the result.")]


def pairs(texts: Sequence[str], flag: str) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise RulecError(f"{flag} {text}: write it as NAME=VALUE")
    return {name.strip(): value for name, _, value in (text.rpartition("=") for text in texts)}


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value not in (None, [], (), {})}
