"""`rulec.load`."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from rulec.evaluate.predictor import Predictor
from rulec.evaluate.source import Source
from rulec.files import PathLike, write_files
from rulec.formats.model_writer import dump_model, fingerprint
from rulec.formats.names import default_model_name
from rulec.importers import import_file, import_object
from rulec.ir import Model


class LoadedModel(Predictor):
    """A model in rulec's representation, with the library it came from if that is at hand."""

    def __init__(self, model: Model, source: Source | None = None, name: str = "model") -> None:
        super().__init__(model)
        self.source, self.name = source, name

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.ir)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `rulec.load` reads back."""
        write_files({Path(path): dump_model(self.ir).encode()})

    def __repr__(self) -> str:
        trees = list(self.ir.trees)
        kind = "classifier" if self.ir.is_classifier else "regressor"
        return (
            f"<rulec {kind}: {len(self.ir.features)} features, {len(trees)} "
            f"tree{'s' * (len(trees) > 1)}, {sum(len(tree.leaves) for tree in trees)} leaves>"
        )


def load(model: Any) -> LoadedModel:
    """Read a fitted estimator, a booster, or the file at a path."""
    if isinstance(model, LoadedModel):
        return model
    if isinstance(model, str | os.PathLike):
        imported = import_file(path := Path(model))
        return LoadedModel(imported.model, imported.source, default_model_name(path.stem))
    imported = import_object(model)
    return LoadedModel(imported.model, imported.source)
