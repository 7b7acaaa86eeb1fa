"""`rulec.inspect` and `rulec.compare`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from rulec.api.train_options import TrainOptions
from rulec.api.training import fit_as, holds_classes, rare_size, usable_columns
from rulec.audit.comparison import Comparison, Entrant
from rulec.audit.inspection import Inspection, inspect_frame
from rulec.errors import RulecError, located
from rulec.evaluate.rows import Table, as_frame
from rulec.formats.schema import checked
from rulec.passes.columns import default_names, find_columns, loosely
from rulec.trainers.arguments import check_labelled
from rulec.trainers.copies import originals_in
from rulec.trainers.metrics import measure
from rulec.trainers.sample import split_with_copies

GUESSED = "The label is taken to be {}; --label names another."

_LABEL_NAMES = "label target class outcome status default y".split()
_MOST_CLASSES = 20
_BUDGETS = (4, 8, 16, 32)
_ENTRANTS = [
    *((each, None) for each in ("id3", "c45", "cart")),
    *(("cart", each) for each in _BUDGETS),
    *((each, None) for each in ("forest", "boosting")),
]


def inspect(data: Table, label: Any = None) -> Inspection:
    """Types, missing values and class balance, and columns that look like ids, copies or leaks.

    `label` is the true outcomes or the name of their column. Without it, one is guessed.
    """
    return inspect_named(as_frame(data), label, "The data", {})


def inspect_named(
    frame: pd.DataFrame, label: Any, name: str, unread: Mapping[str, str]
) -> Inspection:
    frame, column, notes = _with_label(frame, label)
    classifies = column is not None and holds_classes(frame[column], None)
    return inspect_frame(frame, name, column, classifies, unread, notes)


def compare(
    data: Table,
    label: Any = None,
    *,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    task: str | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """Train each algorithm as `rulec train` would, on the same folds."""
    frame, column, notes = _with_label(as_frame(data), label)
    if column is None:
        raise RulecError("name the column of true outcomes as label")
    with checked():
        given = TrainOptions.model_validate(
            {"label": column, "task": task, "folds": folds, "seed": seed}
        )
    features, _, labels = check_labelled(
        frame.drop(columns=[column, *_found(frame, ignore)]), frame[column]
    )
    features, left_out = usable_columns(features, _found(frame, use))
    classifies = holds_classes(labels, given.task)
    originals = originals_in(features, labels, classifies=classifies)
    distinct = labels.iloc[np.unique(originals)]
    if (fewest := distinct.value_counts().min() if classifies else len(distinct) // 2) < folds:
        rarest = (
            f"the rarest class has {fewest} rows"
            if classifies
            else f"there are {len(distinct)} rows"
        )
        copies = " apart from copies" * (len(distinct) < len(labels))
        raise RulecError(f"{rarest}{copies}, which is too few for {folds} folds")
    splitter = (StratifiedKFold if classifies else KFold)(folds, shuffle=True, random_state=seed)
    parts, entrants = split_with_copies(splitter, labels, originals), []
    shared = {"folds": None, "min_category_size": rare_size(features) or None}
    for algorithm, budget in _ENTRANTS[0 if classifies else 2 :]:
        options = given.model_copy(update={**shared, "algorithm": algorithm, "max_rules": budget})
        entrants.append(entrant := Entrant(algorithm, budget, [], {}))
        for number, (own, held) in enumerate(parts, start=1):
            progress(f"{entrant.title}: fold {number} of {folds}")
            model = fit_as(
                options,
                classifies,
                features.iloc[own],
                labels.iloc[own],
                np.ones(len(own)),
                is_trial=True,
            )
            entrant.rules.append(sum(len(tree.leaves) for tree in model.ir.trees))
            for metric, value in measure(
                model, features.iloc[held], labels.iloc[held], np.ones(len(held))
            ).items():
                entrant.metrics.setdefault(metric, []).append(float(value))
    entrants.sort(key=lambda each: sum(each.rules))
    main = next(each for each in ("AUC", "balanced accuracy", "R2") if each in entrants[0].metrics)
    return Comparison("the data", column, len(labels), folds, main, entrants, [*notes, *left_out])


def _found(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    header = list(frame.columns)
    with located("the data"):
        return [
            header[find_columns(header, [each])[0]]
            for each in ([names] if isinstance(names, str) else names)
        ]


def _with_label(frame: pd.DataFrame, label: Any) -> tuple[pd.DataFrame, str | None, list[str]]:
    """The frame with the labels in it, their column, and a note if that is a guess."""
    if frame.empty:
        raise RulecError("the data has no rows, or no columns")
    is_named = all(isinstance(each, str) for each in frame.columns)
    frame = frame if is_named else frame.set_axis(default_names(frame.shape[1]), axis=1)
    if frame.columns.has_duplicates:
        raise RulecError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    if isinstance(label, str):
        return frame, _found(frame, [label])[0], []
    if label is not None:
        _, name, column = check_labelled(frame, label)
        return frame.assign(**{name: column.to_numpy()}), name, []
    if (guess := guess_label(frame)) is None:
        return frame, None, ["No column looks like the label; --label names one."]
    return frame, guess, [GUESSED.format(guess)]


def guess_label(frame: pd.DataFrame) -> str | None:
    """A column with a label's usual name, or else the last if it holds a few classes."""
    names, last = {loosely(each): each for each in frame.columns}, frame.iloc[:, -1]
    has_classes = frame.shape[1] > 1 and 1 < last.nunique() <= _MOST_CLASSES
    return next(
        (names[n] for n in _LABEL_NAMES if n in names), str(last.name) if has_classes else None
    )
