"""The user's own words for a model's inputs and for its reasons: two tables of a recipe."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rulec.errors import RulecError, located, unknown
from rulec.files import PathLike, read_text
from rulec.formats.schema import checked
from rulec.ir import Model
from rulec.limits import DEEPEST_DOCUMENT, LARGEST_RECIPE

_LONGEST_TITLE = 50
_TEXTS = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*""")
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]++){{{DEEPEST_DOCUMENT}}}")

OVERALL = "overall"
"""In `reasons`: for a decline that no one input stands out in."""


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Reason(_Entry):
    code: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    text: str


class InputEntry(_Entry):
    description: str = ""
    source: str = ""
    reason: Reason | None = None
    missing: Reason | None = None
    """The reason where it is the lack of a value that counts against the applicant."""


class Glossary(_Entry):
    inputs: dict[str, InputEntry] = {}
    reasons: dict[str, Reason] = {}
    """By rule id, and `OVERALL`."""

    @model_validator(mode="after")
    def _one_text_per_code(self) -> Self:
        texts: dict[str, str] = {}
        for code, text in ((each.code, each.text) for each in self.worded):
            if texts.setdefault(code, text) != text:
                raise ValueError(f"the reason code {code!r} has two texts; give it one")
        return self

    @property
    def worded(self) -> list[Reason]:
        by_input = (
            each for entry in self.inputs.values() for each in (entry.reason, entry.missing)
        )
        return [*filter(None, by_input), *self.reasons.values()]

    def entry(self, name: str) -> InputEntry:
        return self.inputs.get(name) or InputEntry()

    def title(self, name: str) -> str:
        """What to call an input in a sentence."""
        description = self.entry(name).description
        return description if 0 < len(description) <= _LONGEST_TITLE else name

    def check_inputs(self, model: Model) -> None:
        """A misspelt name would otherwise lose its wording unseen."""
        names = dict.fromkeys(each.name for each in model.inputs)
        for name in self.inputs:
            if name not in names:
                with located("the recipe's inputs"):
                    raise unknown("input", name, names)


def read_toml(path: PathLike) -> dict[str, Any]:
    text = read_text(path, LARGEST_RECIPE)
    # tomllib takes quadratic time on a long key, and recurses on brackets.
    bare, depth = _TEXTS.sub("x", text), 0
    for mark in re.findall(r"[][{}]", bare):
        if (depth := max(depth + (1 if mark in "[{" else -1), 0)) > DEEPEST_DOCUMENT:
            break
    if depth > DEEPEST_DOCUMENT or _LONG_KEY.search(bare):
        raise RulecError(f"{path}: nests deeper than {DEEPEST_DOCUMENT} levels")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise RulecError(f"{path}: is not valid TOML: {error}") from None


def find_recipe(place: Path) -> Path:
    return place / "rulec.toml" if place.is_dir() else place


def glossary_of(recipe: "Glossary | Mapping[str, Any] | PathLike | None") -> Glossary:
    """From a whole recipe, or from a file or a dict that has only these tables."""
    if recipe is None or isinstance(recipe, Glossary):
        return recipe or Glossary()
    place = "the recipe" if isinstance(recipe, Mapping) else find_recipe(Path(recipe))
    tables = recipe if isinstance(recipe, Mapping) else read_toml(place)
    if "targets" in tables:
        tables = {key: each for key, each in tables.items() if key in Glossary.model_fields}
    with located(place), checked():
        return Glossary.model_validate(tables)
