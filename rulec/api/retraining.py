"""`rulec.refit` and `rulec.distill`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulec.api.loading import LoadedModel, load
from rulec.api.tabling import from_policy
from rulec.deferred import pd
from rulec.errors import RulecError
from rulec.evaluate.adverse import with_adverse
from rulec.evaluate.rows import Table, as_frame
from rulec.formats.notation import Notation
from rulec.guard import Origin
from rulec.passes.columns import find_columns


class Refitted(NamedTuple):
    model: LoadedModel
    changed: float
    """The share of the rows whose prediction changed."""
    unreached: list[str]
    """The rules that no row reached. They keep their outcomes."""


class Distilled(NamedTuple):
    model: LoadedModel
    fidelity: float
    """On rows held out: the share with the original's label, or R2 against its values."""
    held_out: int


def refit(model: Any, data: Table, label: Any = None, sample_weight: Any = None) -> Refitted:
    """Keep a tree's rules, and estimate their outcomes on `data`.

    `label` is the true outcomes or the name of their column; by default, the output's name.
    """
    from rulec.trainers.arguments import check_labelled, check_weights
    from rulec.trainers.refit import refit_tree
    from rulec.trainers.refit_table import refit_policy

    old, frame = load(model, data=data), as_frame(data)
    if label is None or isinstance(label, str):
        label = frame.iloc[:, find_columns(list(frame), [label or old.ir.outputs[0].name])[0]]
    labels = check_labelled(frame, label)[2]
    weights = check_weights(sample_weight, len(labels))
    if old.document and not old.document.policy.is_ensemble:
        policy, unreached = refit_policy(old, old.document.policy, frame, labels, weights)
        new = from_policy(policy, old.document, old.name, old.origin)
    else:
        tree, unreached = refit_tree(old, frame, labels, weights)
        new = LoadedModel(tree, name=old.name)
    return Refitted(new, float(np.mean(new.predict(frame) != old.predict(frame))), unreached)


def distill(
    model: Any, data: Table, *, max_rules: int = 16, max_depth: int | None = None, seed: int = 0
) -> Distilled:
    """Fit a small tree to a model's predictions on most of `data`, and try it on the rest."""
    from rulec.trainers.copies import originals_in
    from rulec.trainers.estimators import CARTClassifier, CARTRegressor
    from rulec.trainers.record import frame_of
    from rulec.trainers.sample import held_out

    teacher = load(model, data=data)
    output, *others = teacher.ir.outputs
    if others:
        raise RulecError("distill needs a model with one output")
    answers = pd.Series(teacher.predict(data), name=output.name)
    groups = pd.factorize(answers)[0] if output.classes else np.zeros(len(answers), dtype=int)
    rows, features = teacher.encode(data).copy(), teacher.public_ir.features
    # A split by chance on categories that the teacher does not read would put them in the tree.
    rows[:, [at for at, each in enumerate(features) if each != teacher.ir.features[at]]] = np.nan
    frame = frame_of(rows, features)
    originals = originals_in(frame, answers, classifies=bool(output.classes))
    if (held := held_out(groups, originals, 0.25, seed)).sum() < 2:
        raise RulecError("distill needs more rows, to hold a quarter of them out")

    kind = CARTClassifier if output.classes else CARTRegressor
    student = kind(
        max_leaf_nodes=max_rules,
        max_depth=max_depth,
        derived={name: Notation().formula(value) for name, value in teacher.ir.derived},
    )
    classes = sorted(set(answers[~held])) if output.classes else []
    if output.positive in classes:
        student.set_params(positive=output.positive)
    if len(classes) in (0, 2) and len(output.classes) in (
        0,
        2,
    ):  # The student's last class may not be the teacher's.
        sign = 1 if classes[-1:] == list(output.classes[-1:]) else -1
        student.set_params(monotonic_cst={n: sign * d for n, d in output.directions.items()})
    # Folds of true outcomes would not give trees like this one, so it keeps no note of training.
    tree = replace(student.fit(frame[~held], answers[~held]).model_, training=None)
    # The rarest of the teacher's answers need not be its adverse class.
    positive = output.positive if output.positive in classes else None
    tree = replace(tree, outputs=(with_adverse(tree.outputs[0], positive),))
    fidelity = float(student.score(frame[held], answers[held]))
    origin = Origin(teacher.origin.files, is_revision=False)
    return Distilled(LoadedModel(tree, name=teacher.name, origin=origin), fidelity, int(held.sum()))
