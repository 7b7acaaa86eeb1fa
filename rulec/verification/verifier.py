"""Runs each target in a folder, and compares it with Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rulec.artifact import Manifest
from rulec.attribution.reasons import Reasons
from rulec.deferred import pd
from rulec.errors import MissingToolError, RulecError
from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.source import Source
from rulec.files import read_text
from rulec.formats.model_writer import fingerprint
from rulec.formats.rules.files import read_table
from rulec.formats.words import listed
from rulec.ir import Policy
from rulec.passes.grid import Grid
from rulec.passes.paths import unrestricted
from rulec.runners import VIEWS, Run, find_runner
from rulec.runners.c_fixed import Simulated
from rulec.verification.folders import Found, with_file_findings
from rulec.verification.probes import Prober
from rulec.verification.report import Report, Result, Status
from rulec.verification.translation import Translation
from rulec.verification.trial import Trial

Progress = Callable[[str], None]

_WITH_RANK_TABLES = frozenset({"c", "java"})
"""The targets that may have a table entry for each leaf and each range of each input."""
_LABEL_ONLY = frozenset({"c", "c-fixed"})
"""Those with code that gives only the label: C's batch, and the integer header's vote."""

_STALE = "The files were compiled from another model; compile again."
_MISREAD = "rulec's reading of the model also differs from its library; please report this."
_EDITED = "The files differ from the model: they were edited, or rulec compiled them wrongly."


@dataclass
class Verifier:
    evaluator: Evaluator
    fingerprint: str
    policy: Policy | None
    source: Source | None
    data: pd.DataFrame | None
    databases: Mapping[str, str]
    progress: Progress
    _trials: dict[Grid | None, tuple[Prober, Trial]] = field(default_factory=dict)

    def verify(self, found: Found) -> Report:
        """Where some files are this model's, those under other names belong to other models."""
        ours = {self.fingerprint}
        ours |= {
            m.fingerprint for at, m in found if m.fingerprint not in ours and self._is_table(at, m)
        }
        names = {manifest.name for _, manifest in found}
        own = {manifest.name for _, manifest in found if manifest.fingerprint in ours} or names
        found = [(at, m) for at, m in found if m.name in own]
        views = [m.target for _, m in found if m.target in VIEWS and m.fingerprint in ours]
        if len(views) == len(found):
            raise RulecError(f"{' and '.join(views)}: verify cannot run a view; add another target")
        current = [m for _, m in found if m.fingerprint in ours]
        checked = (with_file_findings(self._check(at, m, current), m) for at, m in found)
        results = tuple(r for r in checked if r.target not in views or r.status != Status.NOT_RUN)
        notes = [
            f"Did not run {each}, which is a view; compile --check covers it." for each in views
        ]
        notes += [f"Left out {name}, which is another model." for name in sorted(names - own)]
        if with_reasons := [m.title for m in current if m.reasons]:
            notes.append(f"Reason codes are compared too, in {listed(with_reasons)}.")
        truth = self.source.title() if self.source else "rulec's own evaluator"
        return Report(truth, results, (*notes, *self._servers(results)))

    def _servers(self, results: tuple[Result, ...]) -> list[str]:
        """Which targets ran on the user's own servers; or that none did, though some might have."""
        ran = {each.target for each in results if each.rows}
        if used := [title for each in self.databases if (title := f"sql:{each}") in ran]:
            return [f"{title} is checked on your server." for title in used]
        has_sql = any(each.target.startswith("sql") for each in results)
        return ["No target ran on the server given."] if self.databases and has_sql else []

    def _is_table(self, folder: Path, manifest: Manifest) -> bool:
        """Whether the model is this rule table, unedited, which has its own fingerprint."""
        with suppress(RulecError):
            path = folder / manifest.files[0]
            if manifest.target in ("rules", "csv") and manifest.is_unedited(path):
                return fingerprint(read_table(path, read_text(path)).model()) == self.fingerprint
        return False

    def _check(self, folder: Path, manifest: Manifest, ours: Sequence[Manifest]) -> Result:
        """`ours` are the manifests of all the files that were compiled from this model."""
        current = manifest in ours
        result = Result(manifest.title, folder, Status.DIFFERS)
        if manifest.target in VIEWS and current:
            return replace(result, status=Status.NOT_RUN)
        if manifest.target in VIEWS:
            return replace(result, status=Status.STALE, notes=(_STALE,))
        theirs = manifest.signature
        if part := Translation(self.evaluator.model, manifest).difference:
            return replace(result, notes=(f"Their {part} differ.", _STALE))
        prober, trial = self._trial(manifest, ours)
        self.progress(f"Running {manifest.title} on {len(trial.rows):,} rows")
        try:
            got = self._run(folder, manifest, trial)
            if current and manifest.reasons:
                reasons = Reasons.from_basis(self.evaluator, self.policy, manifest.reasons)
                trial = trial.with_reasons(reasons, got)
        except MissingToolError as error:
            return replace(result, status=Status.NOT_RUN, notes=(str(error),))
        except RulecError as error:
            return replace(result, status=Status.FAILED, notes=(str(error),))

        if not (current and theirs.rules):
            got = replace(got, rules=None)
        comparison = trial.compare(got, manifest.fixed_point)
        kinds = ("predictions", "probabilities", "scores", "rules")
        coverage = prober.coverage([each for each in kinds if getattr(got, each) is not None])
        result = replace(
            result,
            rows=len(trial.rows),
            branches_covered=coverage.covered,
            branches=coverage.total,
            mismatches=int(comparison.mismatches.sum()),
            near_ties=int(comparison.near_ties.sum()),
            moved_rows=trial.moved_rows,
            relabelled_rows=trial.relabelled_rows,
            undecided=int(comparison.undecided.sum()),
        )
        if isinstance(got, Simulated):
            result = replace(result, remark=got.remark, footprint=got.footprint)
        result = replace(result, notes=(*got.faults, *got.not_run))
        if result.mismatches:
            if current:
                note = _MISREAD if trial.misreading else _EDITED
            else:
                note = self._another_model(manifest)
            return replace(
                result,
                first_mismatch=trial.first_mismatch(got, comparison),
                notes=(note, *result.notes),
            )
        if not current:  # Probes come from this model, so they can miss what the other one does.
            return replace(result, status=Status.STALE, notes=(_STALE,))
        return result if got.faults else replace(result, status=Status.AGREES)

    def _another_model(self, manifest: Manifest) -> str:
        """If an offset was only left out of this call, compiling again would lose it."""
        own = tuple(feature.name for feature in self.evaluator.model.features)
        theirs = manifest.signature.features
        if not (self.source and len(theirs) > len(own) and theirs[: len(own)] == own):
            return _STALE
        return (
            f"The files also take {listed(theirs[len(own) :])}. If that is an offset, give it as "
            "to compile: with --offset-column, or in Python rulec.load(model, offset=...). "
            "If not, the files were compiled from another model; compile again."
        )

    def _trial(self, manifest: Manifest, ours: Sequence[Manifest]) -> tuple[Prober, Trial]:
        """All targets on one grid share their rows, so that the library is asked only once."""
        if (grid := self._grid(manifest)) not in self._trials:
            self.progress("Deriving probe rows")
            sharing = [each for each in (manifest, *ours) if self._grid(each) == grid]
            bases = {
                m.reasons.model_dump_json(): m.reasons for m in sharing if m.reasons and m in ours
            }
            reasons = []
            for basis in bases.values():
                with suppress(RulecError):  # The target that has this basis will fail with it.
                    reasons.append(Reasons.from_basis(self.evaluator, self.policy, basis))
            prober = Prober(self.evaluator, grid.restrict if grid else unrestricted)
            targets = {each.target for each in sharing}
            probes = prober.probes(
                reasons, entries=bool(targets & _WITH_RANK_TABLES), ties=bool(targets & _LABEL_ONLY)
            )
            self._trials[grid] = prober, Trial(self.evaluator, self.source, self.data, grid, probes)
        prober, trial = self._trials[grid]
        takes_bulk = manifest.target in _WITH_RANK_TABLES | _LABEL_ONLY
        return prober, trial if takes_bulk else trial.without_bulk()

    def _grid(self, manifest: Manifest) -> Grid | None:
        return Translation(self.evaluator.model, manifest).grid

    def _run(self, folder: Path, manifest: Manifest, trial: Trial) -> Answers:
        translation = Translation(self.evaluator.model, manifest)
        for name in manifest.files:
            if not (folder / name).is_file():
                raise RulecError(f"{folder / name} is gone; compile again")
        with TemporaryDirectory(prefix="rulec-") as scratch:
            try:
                job = Run(
                    manifest,
                    folder,
                    translation.frame(trial.frame),
                    Path(scratch),
                    self.databases,
                    len(trial.data_index),
                    trial.bulk,
                )
                got = translation.answers(find_runner(manifest.target)(job))
            except RulecError:
                raise
            except (LookupError, TypeError, ValueError) as error:
                raise RulecError(
                    f"the files do not fit their manifest ({error!r}); compile again"
                ) from error
        for kind in ("probabilities", "scores"):
            if getattr(manifest.signature, kind) and getattr(got, kind) is None:
                raise RulecError(f"the files no longer give {kind}; compile again")
        return got
