"""Runs each target in a folder, and compares it with Python."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from rulec.artifact import MANIFEST_SUFFIX, Manifest, Signature
from rulec.errors import RulecError, unknown
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.source import Source
from rulec.ir import Model
from rulec.passes.grid import Grid
from rulec.runners import RUNNERS, MissingToolError, Run
from rulec.verification.compare import compare
from rulec.verification.report import Report, Result, Status
from rulec.verification.trial import Trial

Progress = Callable[[str], None]
Found = list[tuple[Path, Manifest]]
"""Folders, and the manifest of a target in each."""


def find_targets(folder: Path) -> Found:
    if not folder.is_dir():
        raise RulecError(f"{folder}: is not a folder; give the one that rulec compile wrote to")
    paths = sorted(folder.rglob(f"*{MANIFEST_SUFFIX}"))
    if not paths:
        raise RulecError(f"{folder}: has no *{MANIFEST_SUFFIX} manifest; run rulec compile first")
    return [(path.parent, Manifest.read(path)) for path in paths]


@dataclass
class Verifier:
    model: Model
    evaluator: Evaluator
    fingerprint: str
    source: Source | None
    data: pd.DataFrame | None
    database: str | None
    progress: Progress
    _trials: dict[Grid | None, Trial] = field(default_factory=dict)

    def verify(self, found: Found) -> Report:
        """Where some files are this model's, those under other names belong to other models."""
        names = {manifest.name for _, manifest in found}
        own = {manifest.name for _, manifest in found if manifest.fingerprint == self.fingerprint}
        return Report(
            compared_with=self.source.name if self.source else "rulec's own evaluator",
            results=tuple(self._check(*each) for each in found if each[1].name in (own or names)),
            notes=tuple(
                f"Left out {name}, which is another model." for name in sorted(names - own) if own
            ),
        )

    def _check(self, folder: Path, manifest: Manifest) -> Result:
        result = Result(manifest.title, folder, Status.DIFFERS)
        ours, theirs = Signature.of(self.model), manifest.signature
        for part in ("features", "text_features", "classes"):
            if getattr(ours, part) != getattr(theirs, part):
                note = (
                    f"The files are for a model with other {part.replace('_', ' ')}; compile again."
                )
                return replace(result, notes=(note,))
        trial = self._trial(manifest.fixed_point.grid if manifest.fixed_point else None)
        self.progress(f"Running {manifest.title} on {len(trial.rows):,} rows")
        try:
            got = self._run(folder, manifest, trial)
        except MissingToolError as error:
            return replace(result, status=Status.NOT_RUN, notes=(str(error),))
        except RulecError as error:
            return replace(result, status=Status.FAILED, notes=(str(error),))

        comparison = compare(self.model, trial.truth, got, manifest.fixed_point)
        result = replace(
            result,
            rows=len(trial.rows),
            branches_covered=trial.branches_covered,
            branches=trial.branches,
            mismatches=int(comparison.mismatches.sum()),
            near_ties=int(comparison.near_ties.sum()),
            moved_rows=trial.moved_rows,
        )
        if not result.mismatches:
            return replace(result, status=Status.AGREES)
        first = trial.first_mismatch(got, comparison)
        return replace(result, first_mismatch=first, notes=(self._blame(manifest, trial),))

    def _trial(self, grid: Grid | None) -> Trial:
        if grid not in self._trials:
            self.progress("Deriving probe rows")
            self._trials[grid] = Trial(self.evaluator, self.source, self.data, grid)
        return self._trials[grid]

    def _run(self, folder: Path, manifest: Manifest, trial: Trial) -> Answers:
        if manifest.target not in RUNNERS:
            raise unknown("target", manifest.target, RUNNERS)
        for name in manifest.files:
            if not (folder / name).is_file():
                raise RulecError(f"{folder / name} is gone; compile again")
        with TemporaryDirectory(prefix="rulec-") as scratch:
            job = Run(manifest, folder, trial.frame, Path(scratch), self.database)
            got = RUNNERS[manifest.target](job)
        signature = manifest.signature
        for kind in ("probabilities", "scores"):
            if getattr(signature, kind) and getattr(got, kind) is None:
                raise RulecError(f"the files no longer give {kind}; compile again")
        same_rules = signature.rules and manifest.fingerprint == self.fingerprint
        return got if same_rules else replace(got, rules=None)

    def _blame(self, manifest: Manifest, trial: Trial) -> str:
        if manifest.fingerprint != self.fingerprint:
            return "The files were compiled from another model; compile again."
        if compare(self.model, trial.truth, self.evaluator.answers(trial.rows)).mismatches.any():
            return "rulec's reading of the model also differs from its library; please report this."
        return "The files differ from the model: they were edited, or rulec compiled them wrongly."
