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


def parse_text(text: str) -> ModelText:
    body, ended, rest = text.replace("\r\n", "\n").partition("\nend of trees\n")
    if not ended:
        raise RulecError("the LightGBM model is cut short: it has no 'end of trees' line")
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
