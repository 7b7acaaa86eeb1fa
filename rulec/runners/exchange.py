"""The files through which a compiled driver gets rows and gives answers.

`rows.bin` holds doubles, row after row; in a text column, each is a place in `words.bin`, whose
UTF-8 words end in a zero byte. For each row, `answers.bin` has the predictions from each entry
point, the probabilities and the scores. `rules.bin` has each row's rule id, like a word,
`reasons.bin` its four reason codes, and `labels.bin` the classes.
"""

import numpy as np
from numpy.typing import NDArray

from rulec.artifact import MOST_REASONS
from rulec.errors import RulecError
from rulec.evaluate import Answers
from rulec.evaluate.rows import words
from rulec.runners.runner import Run


def write_rows(job: Run) -> int:
    """Write the rows, and give the number of words."""
    rows = np.empty(job.frame.shape)
    vocabulary: list[str] = []
    for index, (name, column) in enumerate(job.frame.items()):
        if name in job.manifest.signature.text_features:
            places, distinct = words(column)
            rows[:, index] = np.where(places < 0, np.nan, places + len(vocabulary))
            vocabulary += distinct
        else:
            rows[:, index] = column
    rows.tofile(job.scratch / "rows.bin")
    (job.scratch / "words.bin").write_bytes("".join(f"{word}\0" for word in vocabulary).encode())
    return len(vocabulary)


def check_labels(job: Run) -> None:
    expected = [str(label) for classes in job.manifest.signature.classes for label in classes]
    if (found := _read_words(job, "labels.bin")) != expected:
        raise RulecError(f"its list of classes is {found}, and should be {expected}")


def _read_words(job: Run, name: str) -> list[str]:
    return (job.scratch / name).read_bytes().decode(errors="replace").split("\0")[:-1]


def _read_texts(job: Run, name: str) -> NDArray[np.object_]:
    return np.array([each or None for each in _read_words(job, name)], dtype=object)


def read_answers(job: Run, *other_entries: str) -> Answers:
    signature = job.manifest.signature
    outputs = len(signature.classes)
    ends = np.cumsum(
        [outputs, outputs * len(other_entries), signature.probabilities, signature.scores]
    )
    table = np.fromfile(job.scratch / "answers.bin")
    if table.size != len(job.frame) * ends[-1]:
        raise RulecError("the program ended before it had answered every row")
    predictions, echo, probabilities, scores = np.hsplit(table.reshape(-1, ends[-1]), ends[:-1])
    if signature.classes[0]:
        predictions, echo = (np.where(each == -1, np.nan, each) for each in (predictions, echo))
    return Answers(
        predictions,
        probabilities if signature.probabilities else None,
        scores if signature.scores else None,
        _read_texts(job, "rules.bin") if signature.rules else None,
        _read_texts(job, "reasons.bin").reshape(-1, MOST_REASONS) if job.manifest.reasons else None,
        echoes=dict(zip(other_entries, np.hsplit(echo, len(other_entries)), strict=True)),
    )
