"""Telling a model's training file when it comes again, since a model flatters itself on it."""

import numpy as np
import pandas as pd

from rulec.audit.audited import Audited
from rulec.audit.outline import Outline
from rulec.evaluate.rows import select
from rulec.evaluate.tallies import labels_checksum
from rulec.passes.flatten import Flags
from rulec.trainers.copies import originals_in
from rulec.trainers.record import split_checksum
from rulec.trainers.sample import held_out


def rows_to_judge(audited: Audited, outline: Outline) -> tuple[str, Flags]:
    """Which rows they are, as `Handbook.judged_on` says it, and where they are."""
    everywhere = np.ones(len(audited.rows), dtype=np.bool_)
    if (held := _held_out(audited, outline)) is None:
        return "given", everywhere
    return ("held-out", held) if held.sum() > 1 else ("training", everywhere)


def _held_out(audited: Audited, outline: Outline) -> Flags | None:
    """The rows that training did not see. None if this is not its file, in the same order."""
    model, truth, classifies = audited.model, audited.truth, bool(audited.output.classes)
    if not (training := model.training) or not truth.is_labelled:
        return None
    labels = truth.classes if classifies else truth.values
    groups = pd.factorize(labels)[0] if classifies else np.zeros(len(labels), dtype=int)
    originals = originals_in(select(audited.frame, model.features), labels, classifies=classifies)
    held = held_out(groups, originals, training.holdout, training.seed)
    if training.checksum == split_checksum(model, audited.rows, labels, held):
        return held

    # An estimator, and release 0.1.0, note the labels alone. That release also parted copies.
    if training.checksum != labels_checksum(labels):
        return None
    held = held_out(groups, np.arange(len(groups)), training.holdout, training.seed)
    if trained := outline.trained:
        pairs = zip(trained, outline.counted(~held), strict=True)
        if any(then.rows > now.rows for then, now in pairs):  # Not every row was counted.
            return None
    return held & ~np.isin(originals, originals[~held])
