"""One import, from start to finish."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rulec.deferred import pd
from rulec.errors import located
from rulec.evaluate.source import Source
from rulec.importers.assembly import Assembly, Head, Imported
from rulec.importers.decisions import decide_on_raw
from rulec.importers.folding.columns import Table
from rulec.importers.registry import ESTIMATORS, convert, known_class, library_titles, reading_model
from rulec.importers.source import answering
from rulec.ir import Model


def import_object(
    fitted: Any, data: pd.DataFrame | None = None, offsets: Sequence[str] = ()
) -> Imported:
    """`data` supplies the columns' types, and the names of categories that are kept as hashes."""
    if isinstance(own := getattr(fitted, "model_", None), Model):
        with located(type(fitted).__name__):
            known_class(ESTIMATORS, fitted, ("predict",))
        return Imported(own)
    imported = assemble(lambda into: into.convert(fitted, Table()), data, offsets, fitted)
    return replace(imported, live=True)


def assemble(
    start: Callable[[Assembly], Head],
    data: pd.DataFrame | None,
    offsets: Sequence[str],
    fitted: Any = None,
) -> Imported:
    assembly = Assembly(convert, data, {}, offsets)
    with reading_model():
        head = start(assembly)
        if dtypes := assembly.inputs.fitted_dtypes:
            # A pipeline is most likely used on the types that it was fitted on. Read it for those.
            head = start(assembly := Assembly(convert, data, dtypes, offsets))
        outputs = tuple(decide_on_raw(output, assembly) for output in head.outputs)
        model, folding = assembly.finish(replace(head, outputs=outputs))
    source = None
    if assembly.libraries:
        answer = answering(fitted, head, model, assembly)
        title = partial(library_titles, assembly.libraries)
        source = Source(title, answer, folding.domains, missing_values=folding.missing_values)
    return Imported(
        model,
        source,
        named_by_data=frozenset(assembly.named_by_data),
        taken_for_numbers=frozenset(assembly.taken_for_numbers),
    )
