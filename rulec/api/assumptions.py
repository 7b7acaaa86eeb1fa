"""What an import had to assume about the user's columns, in words for `compile` and `verify`."""

from rulec.api.loading import LoadedModel
from rulec.errors import some
from rulec.evaluate.rows import Table, as_frame
from rulec.ir.dtypes import DOUBLE, LIGHTGBM
from rulec.passes.dtypes import dtypes_of


def assumptions(model: LoadedModel, data: Table) -> list[str]:
    """A sentence for each that `data` does not settle, since no comparison can then test it."""
    has_types = data is not None and all(dtypes_of(as_frame(data)))
    notes = [] if has_types else _column_types(model)
    if names := sorted(map(repr, model.taken_for_numbers)):
        notes.append(
            f"CatBoost's categories for {some(names)} are taken to be numbers, so the text '012' "
            "would be read as 12. If they are text, give a DataFrame or a Parquet file as data."
        )
    return notes


def _column_types(model: LoadedModel) -> list[str]:
    names: dict[str, list[str]] = {}
    for feature in model.ir.features:
        if feature.column_type:
            dtypes, step = feature.column_type
            is_rounded = step == LIGHTGBM and dtypes[0] != DOUBLE
            kind = "an array of integers" if is_rounded else " or ".join(dtypes)
            names.setdefault(kind, []).append(repr(feature.name))
    if not names:
        return []
    types = "; ".join(f"{some(own)} as {kind}" for kind, own in names.items())
    return [
        f"The model was loaded for {types}, and its answers hold only for those types. "
        "If your columns have others, give them as data, in a DataFrame or a Parquet file."
    ]
