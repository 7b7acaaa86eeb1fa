"""`rulec.load`."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from rulec import guard
from rulec.errors import RulecError, located
from rulec.evaluate.missing import check_missing
from rulec.evaluate.predictor import Predictor
from rulec.evaluate.rows import Table, as_frame, check_types, select
from rulec.evaluate.source import Source
from rulec.files import PathLike, real_path
from rulec.formats.model_writer import dump_model, fingerprint
from rulec.formats.names import default_model_name
from rulec.formats.rules.document import Document
from rulec.formats.rules.reader import read_document
from rulec.formats.words import counted
from rulec.guard import Kind, Origin
from rulec.guard.kinds import kind_of, kind_written_by
from rulec.guard.tables import table_checksum
from rulec.importers import import_file, import_object
from rulec.importers.catboost.categories import refuse_padded_digits
from rulec.importers.linked import TESTED_RELEASES
from rulec.importers.offsets import TAKES_NO_OFFSET
from rulec.ir import Model, Policy
from rulec.ir.offsets import offset_names
from rulec.passes.columns import own_names
from rulec.passes.flatten import Floats
from rulec.passes.unread import read_inputs, without_unread_categories
from rulec.targets import emit
from rulec.targets.rules.text import write_policy
from rulec.verification.probes import sample_probes
from rulec.verification.trial import Trial

TABLE_SUFFIXES = {".rules": "rules", ".csv": "csv", ".md": "markdown", ".dmn": "dmn"}

_CHECKED_SPLITS = 2000
_NOTEBOOK_LEVELS = 4


class LoadedModel(Predictor):
    """A model in rulec's representation, with the library it came from if that is at hand."""

    def __init__(
        self,
        model: Model,
        source: Source | None = None,
        name: str = "model",
        document: Document | None = None,
        origin: Origin | None = None,
        *,
        is_saved: bool = False,
    ) -> None:
        super().__init__(model)
        self.source, self.name, self.document = source, name, document
        self.origin = origin or Origin()
        self.own_names: dict[str, str] = {}
        """What the data that it was loaded with calls a feature, where that has spaces."""
        self._is_saved = is_saved or document is not None
        self.taken_for_numbers = frozenset[str]()
        """The features whose categories are digits, which no rows showed to be numbers or text."""
        self.named_by_data = frozenset[str]()
        """The features whose categories were read from the rows given to `load`."""

    @cached_property
    def fingerprint(self) -> str:
        """That of the model as it is saved, or as it will be."""
        return fingerprint(self.ir if self._is_saved else self.public_ir)

    @cached_property
    def public_ir(self) -> Model:
        """The model for every output: without the categories of inputs that no rule reads.

        `ir` keeps them, since a library may refuse a row that has none of them.
        """
        return without_unread_categories(self.ir, read_inputs(self.ir, self.policy))

    @cached_property
    def public_document(self) -> Document | None:
        """The rule table that goes with `public_ir`."""
        if self.document is None or self.public_ir is self.ir:
            return self.document
        return read_document(write_policy(self.document.policy, self.document))

    @property
    def policy(self) -> Policy | None:
        """The rule table that it was read from."""
        return self.document.policy if self.document else None

    def check_data(self, table: Table) -> None:
        """Refuse a table for which the source library would give other answers."""
        try:
            frame = select(table, self.ir.features)
        except RulecError:  # It may hold only some columns, to name their categories.
            return
        check_types(frame, self.ir)
        self._check_missing(frame)
        self.check_digits(frame)

    def check_digits(self, table: Table) -> None:
        """Refuse text such as `012` for categories that were taken for numbers."""
        if self.taken_for_numbers and _may_hold_text(table):
            columns = select(table, self.ir.features).items()
            for name, (_, column) in zip(self.feature_names, columns, strict=True):
                if name in self.taken_for_numbers:
                    refuse_padded_digits(column)

    def encode(self, table: Table) -> Floats:
        rows = super().encode(table)
        if self.source and self.source.missing_values and np.isnan(rows).any():
            self._check_missing(table)
        self.check_digits(table)
        return rows

    def _check_missing(self, table: Table) -> None:
        if self.source and self.source.missing_values and hasattr(table, "shape"):
            check_missing(select(table, self.ir.features), self.ir, self.source)

    def save(self, path: PathLike) -> None:
        """Write the model file, or a rule table or its view if the name ends as one does."""
        if target := TABLE_SUFFIXES.get(Path(path).suffix.lower()):
            self.save_table(Path(path), target, self.table_text(target))
        else:
            guard.write(Path(path), dump_model(self.public_ir).encode(), Kind.MODEL, self.origin)

    def table_text(self, target: str, **options: Any) -> bytes:
        """The one file of the target `rules`, `csv`, `markdown` or `dmn`.

        A table that is saved as a table is the user's own source, so it stays as it is written.
        """
        is_copy = self.document and kind_written_by(target) is Kind.TABLE
        model, document = (
            (self.ir, self.document) if is_copy else (self.public_ir, self.public_document)
        )
        files = emit(model, target, self.name, self.fingerprint, options, document)
        (content,) = files.values()
        return content

    def save_table(self, path: Path, target: str, content: bytes) -> None:
        guard.write(path, content, kind_written_by(target), self.origin, self.document)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled model keeps its answers, but not the library that it came from."""
        origin = self.origin._replace(files=())
        model = self.ir if self.document else self.public_ir
        state = {"fingerprint": self.fingerprint} if self._is_saved else None
        return LoadedModel, (model, None, self.name, self.document, origin), state

    def _repr_html_(self) -> str:
        """For a notebook: the top of its first tree."""
        from rulec.api.explaining import show

        return f"<p>{escape(repr(self)[1:-1])}</p>{show(self, depth=_NOTEBOOK_LEVELS).svg}"

    def __repr__(self) -> str:
        trees = list(self.ir.trees)
        kind = "classifier" if self.ir.is_classifier else "regressor"
        return (
            f"<rulec {kind}: {len(self.ir.features)} features, {counted(len(trees), 'tree')}, "
            f"{sum(len(tree.leaves) for tree in trees)} leaves>"
        )


def check_destination(path: Path, *inputs: Path, is_new: bool = True) -> None:
    """Refuse before a model is made what its `save` would refuse after."""
    target = TABLE_SUFFIXES.get(path.suffix.lower())
    guard.check(path, kind_written_by(target) if target else Kind.MODEL, inputs, is_new=is_new)


def _may_hold_text(table: Table) -> bool:
    """A single row of numbers is answered without the cost of making a frame of it."""
    return type(table) is not dict or not all(isinstance(v, int | float) for v in table.values())


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """A large model is millions of tuples and no cycles. Searching them triples the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_cycle_collection()
def load(
    model: Any,
    *,
    data: Table = None,
    trust: bool = False,
    offset: str | Sequence[str] | None = None,
) -> LoadedModel:
    """Read a fitted estimator, a pipeline, a booster, or the file at a path.

    `data` supplies what a library did not save: the types of a pipeline's columns, CatBoost's
    category names, and which of LightGBM's columns were categories. `trust` allows a file that can
    run code, such as a pickle. `offset` names the column that holds a booster's `base_margin`,
    `init_score` or baseline, or one column for each class.
    """
    offsets = [offset] if isinstance(offset, str) else list(() if offset is None else offset)
    if not all(isinstance(each, str) for each in offsets):
        raise RulecError("offset takes the name of a column; put its values in the rows")
    if isinstance(model, LoadedModel):
        _check_offsets(model, offsets)
        return model
    frame = None if data is None else as_frame(data)
    if isinstance(model, str | os.PathLike):
        place, imported = str(model), import_file(Path(model), frame, trust=trust, offsets=offsets)
        name = default_model_name(Path(model).stem)
        tables = [table_checksum(imported.document)] if imported.document else []
        origin = Origin((real_path(Path(model)),), frozenset(tables))
        is_saved = imported.source is None and kind_of(Path(model)) is Kind.MODEL
        loaded = LoadedModel(
            imported.model, imported.source, name, imported.document, origin, is_saved=is_saved
        )
    else:
        place, imported = type(model).__name__, import_object(model, frame, offsets)
        loaded = LoadedModel(imported.model, imported.source)
    loaded.named_by_data = imported.named_by_data
    loaded.taken_for_numbers = imported.taken_for_numbers
    if frame is not None:
        loaded.own_names = own_names(frame.columns, loaded.feature_names)
    with located(place):
        _check_offsets(loaded, offsets)
        if imported.live and imported.source:
            _check_against_source(loaded, imported.source)
    return loaded


def _check_offsets(model: LoadedModel, offsets: list[str]) -> None:
    """A model that is already in rulec's form keeps the offsets that it was loaded with."""
    own = offset_names(model.ir) if offsets else []
    if [e.replace(" ", "_") for e in offsets] != [e.replace(" ", "_") for e in own]:
        raise RulecError(f"already has the offset {', '.join(own)}" if own else TAKES_NO_OFFSET)


def _check_against_source(model: LoadedModel, source: Source) -> None:
    """A new release of a library may predict in a new way. That must not pass unseen."""
    probes = sample_probes(model.evaluator, _CHECKED_SPLITS)
    if mismatch := Trial(model.evaluator, source, probes=probes).misreading:
        raise RulecError(
            f"rulec's reading of this model differs from {source.title()}, so it is refused; "
            f"use {TESTED_RELEASES}, and please report this.\n{mismatch}"
        )
