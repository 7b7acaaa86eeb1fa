"""LightGBM rounds an array of integers to float32, but reads a DataFrame of them exactly."""

from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.folding.columns import Column, Table
from rulec.importers.folding.dtypes import Reliance, Typing
from rulec.importers.lightgbm.text import ModelText
from rulec.ir.dtypes import DOUBLE, LIGHTGBM
from rulec.passes.dtypes import was_integer_array

_EXACT_IN_FLOAT32 = 2**24


def note_wide_integers(
    text: ModelText, table: Table, columns: Sequence[Column], into: Assembly
) -> None:
    """It matters only if all columns held whole numbers in training, and one held large ones."""
    infos = [info for info in text.header["feature_infos"].split(" ") if info != "none"]
    ends = [float(end) for info in infos for end in info.strip("[]").split(":")]
    is_wide = max(map(abs, ends), default=0) > _EXACT_IN_FLOAT32
    if text.pandas_categories or not (is_wide and all(end.is_integer() for end in ends)):
        return
    typing = Typing.joined((each.typing for each in columns), DOUBLE)
    if table.columns is None:
        is_rounded = into.data is not None and was_integer_array(into.data)
        into.inputs.rely(Reliance(LIGHTGBM, typing, {"float32" if is_rounded else DOUBLE}))
    elif text.header["feature_names"].startswith("Column_0") and not typing.is_float:
        raise RulecError(
            "it is handed an array of whole numbers past 2^24, and answers differently for integer "
            "and float columns; call set_output(transform='pandas') on the pipeline, and refit"
        )
