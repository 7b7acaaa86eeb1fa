"""Telling a model file's format by its content, and opening it."""

from __future__ import annotations

import json
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rulec.deferred import pd
from rulec.errors import RulecError, located
from rulec.files import check_size, read_text, reading
from rulec.formats.model_reader import read_model
from rulec.formats.rules.document import Document
from rulec.formats.rules.files import is_table, read_table
from rulec.importers import catboost, lightgbm, pickles, xgboost
from rulec.importers.assembly import Imported
from rulec.importers.foreign import NOT_A_MODEL, refuse_foreign, refuse_foreign_document
from rulec.importers.objects import assemble, import_object
from rulec.importers.xgboost.ubjson import read_ubjson
from rulec.limits import LARGEST_MODEL, LARGEST_TABLE

_PICKLES = (b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\0\0", b"\x04\x22\x4d\x18")
"""How a pickle starts, plain or in each of joblib's compressions."""


def import_file(
    path: Path,
    data: pd.DataFrame | None = None,
    *,
    trust: bool = False,
    offsets: Sequence[str] = (),
) -> Imported:
    start = _start_of(path)
    with located(path):
        refuse_foreign(path, start)
    is_rules = is_table(path, start.decode("utf-8-sig", "replace"))
    check_size(path, path.stat().st_size, most := LARGEST_TABLE if is_rules else LARGEST_MODEL)
    pickled = start.startswith(_PICKLES) and not start[:64].isascii()
    if pickled or path.suffix.lower() in (".pkl", ".pickle", ".joblib"):
        with located(path):
            return import_object(pickles.open_pickle(path, trust=trust), data, offsets)
    if not re.match(rb"PK\x03\x04|CBM1|\{[LliUI#]", start):
        if b"\0" in start and not (is_rules or start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))):
            raise RulecError(f"{path}: {NOT_A_MODEL}")
        return _import_text(path, read_text(path, most), data, offsets)
    with located(path):
        if start.startswith(b"PK"):
            return import_object(pickles.open_skops(path, trust=trust), data, offsets)
        if start.startswith(b"CBM1"):
            return import_object(catboost.open_binary(path), data, offsets)
        document = read_ubjson(content := path.read_bytes())
        return assemble(lambda into: xgboost.saved(document, content, into), data, offsets)


def open_table(path: Path) -> Document | None:
    """A rule table, even one with a gap or an overlap. None if the file is something else."""
    if not is_table(path, (start := _start_of(path)).decode("utf-8-sig", "replace")):
        return None
    with located(path):
        refuse_foreign(path, start)
    text = read_text(path, LARGEST_TABLE)
    with located(path):
        return read_table(path, text)


def _start_of(path: Path) -> bytes:
    with reading(path), path.open("rb") as file:
        return file.read(4096)


def _import_text(
    path: Path, text: str, data: pd.DataFrame | None, offsets: Sequence[str]
) -> Imported:
    with located(path):
        start = text.lstrip()[:200]
        if start.split()[:1] == ["tree"]:
            return assemble(lambda into: lightgbm.saved(text, into), data, offsets)
        if is_table(path, text):
            table = read_table(path, text)
            return Imported(table.model(), document=table)
        if not start.startswith("{"):
            raise RulecError(NOT_A_MODEL)
        if '"rulec-model"' in start:
            return Imported(read_model(text))
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise RulecError(f"is not valid JSON: {error}") from None
        refuse_foreign_document(document)
        if "learner" in document:
            return assemble(partial(xgboost.saved, document, text.encode()), data, offsets)
        if "features_info" in document:
            imported = assemble(partial(catboost.saved, document, path), data, offsets)
            source = imported.source and replace(imported.source, slack=catboost.JSON_SLACK)
            return replace(imported, source=source)
        if "ensembles" not in document:
            raise RulecError(NOT_A_MODEL)
        return Imported(read_model(text))
