"""LightGBM's text format, in sections. Its JSON dump is no use: it turns infinity into 1e300."""

import json
import re
from dataclasses import dataclass
from typing import Any

from rulec.errors import RulecError

Section = dict[str, str]


@dataclass(frozen=True)
class ModelText:
    header: Section
    trees: list[Section]
    parameters: Section
    pandas_categories: list[list[Any]]


_AFTER_TREES = re.compile(r"\n(?:end of trees|feature[ _]importances:)\n")
"""Early 2.x releases write no `end of trees`, and go straight on to the importances."""


def parse_text(text: str) -> ModelText:
    body, *ending = _AFTER_TREES.split(text.replace("\r\n", "\n"), maxsplit=1)
    rest = "".join(ending)
    if not ending or ("\nparameters:\n" in rest and "\nend of parameters" not in rest):
        raise RulecError("the LightGBM model is cut short; copy or save it again")
    header, *trees = map(_section, re.split(r"\nTree=\d+\n", body))
    categories = re.search(r"^pandas_categorical:(.*)$", rest, re.MULTILINE)
    return ModelText(
        header,
        trees,
        parameters=dict(re.findall(r"^\[(\w+): (.*)\]$", rest, re.MULTILINE)),
        pandas_categories=(json.loads(categories[1]) if categories else None) or [],
    )


def _section(text: str) -> Section:
    return {
        key: value for key, _, value in (line.partition("=") for line in text.split("\n")) if key
    }
