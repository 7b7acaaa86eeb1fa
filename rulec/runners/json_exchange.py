"""The files through which a script's driver gets rows and gives answers.

`rows.json` has the features' `names` and the `rows`. For each row, `answers.json` has the
prediction by name and by position, the probabilities, the scores and the rule, each null if there
is none. JSON has no infinity, so a number is `{"n": "1.5"}` in rows, and may be so in answers.
"""

import json
from typing import Any

import numpy as np

from rulec.errors import RulecError
from rulec.evaluate import Answers
from rulec.evaluate.answers import positions
from rulec.passes.flatten import Floats
from rulec.runners.runner import Run


def write_rows(job: Run) -> None:
    """Every other missing number is null, and the rest are NaN: both must work."""

    def spelled(cell: Any, row: int) -> Any:
        if not isinstance(cell, float):
            return cell
        return None if cell != cell and row % 2 else {"n": json.dumps(cell)}

    cells = job.frame.to_numpy(dtype=object).tolist()
    rows = [[spelled(cell, place) for cell in row] for place, row in enumerate(cells)]
    document = {"names": job.manifest.signature.features, "rows": rows}
    (job.scratch / "rows.json").write_text(json.dumps(document), encoding="ascii")


def read_answers(job: Run) -> Answers:
    text, signature = (job.scratch / "answers.json").read_text("utf-8"), job.manifest.signature
    answers = json.loads(text, object_hook=lambda number: float(number["n"]))
    if len(answers) != len(job.frame):
        raise RulecError("the program ended before it had answered every row")
    named, listed, chances, scores, rules = zip(*answers, strict=True)

    def predictions(found: tuple[Any, ...]) -> Floats:
        count = len(signature.classes)
        columns = zip(*(e if isinstance(e, list) else [e] * count for e in found), strict=True)
        pairs = zip(columns, signature.classes, strict=True)
        return np.column_stack(
            [positions(c, k) if k else np.array(c, dtype=float) for c, k in pairs]
        )

    def table(found: tuple[Any, ...], width: int) -> Floats | None:
        return np.array([each or [None] * width for each in found], dtype=float) if width else None

    return Answers(
        predictions(named),
        table(chances, signature.probabilities),
        table(scores, signature.scores),
        np.array(rules, dtype=object) if signature.rules else None,
        echoes={"prediction by position": predictions(listed)},
    )
