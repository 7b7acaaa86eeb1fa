"""A `rulec.toml`: where a model comes from, and what it is compiled to."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator

from rulec.api.train_options import TrainOptions
from rulec.errors import RulecError, located
from rulec.formats.glossary import Glossary, find_recipe, glossary_of, read_toml
from rulec.formats.names import check_model_name
from rulec.formats.schema import checked
from rulec.targets import find_target


class Recipe(Glossary):
    """Its paths are relative to its own folder."""

    model_config = ConfigDict(coerce_numbers_to_str=False)

    version: Literal[1] = 1
    name: str
    data: Path | None = None
    encoding: str = "utf-8"
    model: Path | None = None
    offset: str | list[str] = Field(default_factory=list)
    train: TrainOptions | None = None
    output: Path = Path("build")
    templates: Path | None = None
    interface_from: Path | None = None
    targets: dict[str, dict[str, Any]] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_model_name(self.name)
        if (self.model is None) == (self.train is None):
            raise ValueError('needs either a [train] table or model = "FILE", and not both')
        if self.train and not self.data:
            raise ValueError('needs data = "FILE" to train on')
        if self.train and self.offset:
            raise ValueError('an offset is for an imported booster, named by model = "FILE"')
        if self.output.anchor or ".." in self.output.parts:
            raise ValueError("output must be inside the recipe's folder; -o can name another")
        for title, options in self.targets.items():
            find_target(title)
            if reserved := options.keys() & {"name", "data", "recipe"}:
                raise ValueError(f"targets.{title}: give {reserved.pop()} at the top of the recipe")
        return self

    @property
    def glossary(self) -> Glossary:
        return Glossary(inputs=self.inputs, reasons=self.reasons)

    @property
    def offsets(self) -> list[str]:
        return [self.offset] if isinstance(self.offset, str) else self.offset

    @property
    def label(self) -> str | None:
        """The column of true outcomes, if a target names one."""
        return next((str(each["label"]) for each in self.targets.values() if "label" in each), None)


def read_recipe(path: Path) -> Recipe:
    tables = read_toml(path)
    with located(path), checked():
        return Recipe.model_validate(tables)


class Context(NamedTuple):
    """What a recipe adds to a model."""

    glossary: Glossary
    data: Path | None = None
    encoding: str = "utf-8"


def read_context(place: Path) -> Context:
    """From a whole recipe, or from a file that has only the wording."""
    if "targets" not in read_toml(path := find_recipe(place)):
        return Context(glossary_of(path))
    recipe = read_recipe(path)
    return Context(recipe.glossary, recipe.data and path.parent / recipe.data, recipe.encoding)


def recipe_of(model: Path) -> Path | None:
    """The recipe, in a folder above it, that reads or writes this model file."""
    for folder in (model := model.resolve()).parents:
        with suppress(RulecError):
            recipe = read_recipe(path := find_recipe(folder))
            own = recipe.model or recipe.output / f"{recipe.name}.json"
            if (folder / own).resolve() == model:
                return path
    return None
