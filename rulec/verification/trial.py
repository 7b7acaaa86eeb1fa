"""The rows that one kind of target is tried on, with their true answers."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rulec.artifact import FixedPoint
from rulec.attribution.reasons import Reasons
from rulec.deferred import pd
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.rows import decode, encode, normalize, select
from rulec.evaluate.source import Source
from rulec.passes.grid import Grid
from rulec.passes.paths import unrestricted
from rulec.verification.bounds import Bounds
from rulec.verification.compare import Comparison, compare
from rulec.verification.mismatch import Mismatch, telling_path, told
from rulec.verification.probes import Probes, make_probes
from rulec.verification.truth import true_answers


class Trial:
    """The user's rows and then the probes, all on `grid` if there is one."""

    def __init__(
        self,
        evaluator: Evaluator,
        source: Source | None,
        data: pd.DataFrame | None = None,
        grid: Grid | None = None,
        probes: Probes | None = None,
    ) -> None:
        self.evaluator, model = evaluator, evaluator.model
        probes = probes or make_probes(evaluator, grid.restrict if grid else unrestricted)
        self.bulk, self.data_index = probes.bulk, pd.Index([])
        self.frame, given = decode(probes.rows, model.features), None
        if data is not None:
            given, self.data_index = select(data, model.features), data.index
            self.frame = pd.concat([normalize(given, model), self.frame], ignore_index=True)
        self.rows, self.moved_rows, self.relabelled_rows = encode(self.frame, model.features), 0, 0
        if grid:
            before, self.rows = self.rows, grid.snap(self.rows, model.features)
            moved = (before != self.rows) & ~np.isnan(self.rows)
            self.moved_rows = int(moved[: len(self.data_index)].any(axis=1).sum())
            if self.moved_rows and model.is_classifier:
                own = (each[: len(self.data_index)] for each in (before, self.rows))
                old, new = (
                    np.nan_to_num(evaluator.answers(each).predictions, nan=-1) for each in own
                )
                self.relabelled_rows = int((old != new).any(axis=1).sum())
            self.frame, given = decode(self.rows, model.features), None
        self.truth = true_answers(evaluator, source, self.frame, self.rows, given)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds(self.evaluator, self.rows, self.truth)

    def without_bulk(self) -> Trial:
        trial, kept = copy(self), slice(len(self.rows) - self.bulk)
        trial.frame, trial.rows, trial.bulk = self.frame.iloc[kept], self.rows[kept], 0
        trial.truth = self.truth.of_rows(kept)
        vars(trial).pop("bounds", None)
        return trial

    def with_reasons(self, reasons: Reasons, got: Answers) -> Trial:
        """They are held to the target's own decisions, which a near tie leaves open."""
        trial, decided = copy(self), np.where(self.truth.valid[:, None], got.predictions, np.nan)
        trial.truth = replace(self.truth, reasons=reasons.codes(self.rows, decided))
        return trial

    def compare(self, got: Answers, fixed: FixedPoint | None = None) -> Comparison:
        return compare(self.truth, got, self.bounds, fixed)

    @cached_property
    def misreading(self) -> Mismatch | None:
        """The first row on which rulec's own evaluator differs from the source library."""
        own = self.evaluator.answers(self.rows)
        comparison = self.compare(own)
        return self.first_mismatch(own, comparison) if comparison.mismatches.any() else None

    def first_mismatch(self, got: Answers, comparison: Comparison) -> Mismatch:
        model, row = self.evaluator.model, int(np.argmax(comparison.mismatches))
        kinds = [kind for kind, wrong in comparison.wrong.items() if wrong[row]]
        index = self.data_index
        cells: dict[str, Any] = {
            feature.name: None
            if np.isnan(self.rows[row, place])
            else self.frame.iloc[[row], place].item()
            for place, feature in enumerate(model.features)
            if place in model.used_inputs
        }
        tree, path = telling_path(self.evaluator, self.rows[row])
        return Mismatch(
            origin=f"data {index.name or 'row'} {index[row]}" if row < len(index) else "probe",
            row=cells,
            expected={kind: told(model, self.truth, row, kind) for kind in kinds},
            got={kind: told(model, got, row, kind) for kind in kinds},
            path=path,
            tree=tree,
        )
