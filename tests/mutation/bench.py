"""Compiles a model, edits its files, and asks both the probes and random rows about each edit."""

import subprocess
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import rulec
from rulec.attribution.reasons import Reasons
from rulec.runners import Run, find_runner
from rulec.verification.probes import Probes
from rulec.verification.report import Status
from rulec.verification.trial import Trial
from rulec.verification.verifier import Verifier
from tests.mutation.edits import Editor
from tests.mutation.models import MODELS, random_rows, training
from tests.support import lacking

TARGETS = ["sql", "python", "c", "java", "c-fixed"]
ROWS, _FIRST_ROWS = 100_000, 2000
_SECONDS = 60
"""An edit can make a loop endless."""


class Tally(NamedTuple):
    wrong: int
    """The edits that make an answer wrong on some random row."""
    missed: list[str]
    """Those of them that the probes did not catch."""
    other: int
    """The edits that only the probes caught, that broke the build, or that nothing noticed."""


@cache
def loaded(name):
    return MODELS[name]()


@cache
def _random_trial(name, grid, rows):
    """The truth is the source library's, where the model has one."""
    model, frame = loaded(name), random_rows(ROWS)[:rows]
    return Trial(model.evaluator, model.source, frame, grid, Probes(np.empty((0, frame.shape[1]))))


class Bench:
    def __init__(self, name, target, folder):
        self.name, self.target, self.folder, self.model = name, target, folder, loaded(name)
        options = {"scale": 100, "missing": True} if target == "c-fixed" else {}
        if target in ("sql", "c", "java") and name != "booster":
            options = {"reasons": True, "data": training()[0]}
        files = rulec.compile(self.model, target, name="model", **options)
        files.write(folder)
        # Without checksums, verify cannot tell that a file was edited.
        self.manifest = files.manifest.model_copy(update={"checksums": {}})
        # It has no data, and keeps its probes from one edit to the next.
        model = self.model
        self._verifier = Verifier(
            model.evaluator, model.fingerprint, model.policy, None, None, {}, lambda _: None
        )
        self.texts = {each: content.decode() for each, content in files.items()}
        self.reasons = self.manifest.reasons and Reasons.from_basis(
            self.model.evaluator, self.model.policy, self.manifest.reasons
        )

    def tally(self, count, seed, **options):
        draw = Random(f"{self.name} {self.target} {seed}")
        return self.try_edits(self._editor().edits(count, draw), **options)

    def try_edits(self, edits, *, classify_caught=True):
        """Without `classify_caught`, a caught edit counts as wrong, and is not tried on rows."""
        with _limits():
            if (result := self._verify()).status is Status.NOT_RUN:
                lacking(result.notes[0])
            assert result.status is Status.AGREES, result
            wrong, missed = 0, []
            for edit in edits:
                with self._edited(edit):
                    status = self._status()
                    if status is Status.DIFFERS and not classify_caught:
                        wrong += 1
                    elif status is not Status.FAILED and self._is_wrong_on_random_rows():
                        wrong += 1
                        if status is Status.AGREES:
                            missed.append(edit.describe(self.texts[edit.file]))
        return Tally(wrong, missed, len(edits) - wrong)

    def _editor(self):
        words = {
            "label": [str(each) for each in self.model.ir.outputs[0].classes],
            "id": list(dict.fromkeys(self.model.evaluator.flat.rule_ids)),
            "reason": [each.code for each in self.reasons.listed] if self.reasons else [],
        }
        return Editor(self.texts, words)

    @contextmanager
    def _edited(self, edit):
        path, text = self.folder / edit.file, self.texts[edit.file]
        path.write_text(edit.applied(text), "utf-8")
        try:
            yield
        finally:
            path.write_text(text, "utf-8")

    def _verify(self):
        return self._verifier.verify([(self.folder, self.manifest)]).results[0]

    def _status(self):
        try:
            return self._verify().status
        except subprocess.TimeoutExpired:
            return Status.FAILED

    def _is_wrong_on_random_rows(self):
        """An interpreter is slow on all the rows, so it gets a few of them first."""
        sizes = (_FIRST_ROWS, ROWS) if self.target in ("sql", "python") else (ROWS,)
        return any(map(self._is_wrong, sizes))

    def _is_wrong(self, rows):
        fixed = self.manifest.fixed_point
        trial = _random_trial(self.name, fixed and fixed.grid, rows)
        with TemporaryDirectory() as scratch:
            try:
                got = find_runner(self.target)(
                    Run(self.manifest, self.folder, trial.frame, Path(scratch))
                )
            except (rulec.RulecError, subprocess.TimeoutExpired):
                return True
        trial = trial.with_reasons(self.reasons, got) if self.reasons else trial
        return trial.compare(got, fixed).mismatches.any()


@contextmanager
def _limits():
    """The simulator would only repeat what the host's build shows."""
    with (
        patch("subprocess.run", partial(subprocess.run, timeout=_SECONDS)),
        patch("rulec.runners.cortex.is_installed", lambda: False),
    ):
        yield
