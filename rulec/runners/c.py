"""Builds generated C with a small driver, and runs it."""

import os
import shlex
import sys
from importlib.util import find_spec

import numpy as np

from rulec.errors import MissingToolError
from rulec.evaluate import Answers
from rulec.render import render
from rulec.runners.exchange import check_labels, read_answers, write_rows
from rulec.runners.runner import Run, execute, find_program


def find_compiler() -> list[str]:
    """$CC, a compiler on PATH, or the one in the ziglang package."""
    chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    if chosen and not find_program(chosen[0]):
        raise MissingToolError(f"CC names {chosen[0]}, which is not a program; correct or unset it")
    for command in filter(None, (chosen, ["cc"], ["gcc"], ["clang"])):
        if find_program(command[0]):
            return command
    if find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc"]
    raise MissingToolError("needs a C compiler: install gcc or clang, or pip install ziglang")


def run(job: Run) -> Answers:
    _build_and_run(job, "drivers/c.c.j2", words=write_rows(job))
    check_labels(job)
    return read_answers(job, "predict_batch")


def run_fixed(job: Run) -> Answers:
    """Rows go in as integers. A category goes in as a place in the driver's list of constants."""
    fixed, categories = job.manifest.fixed_point, job.manifest.details["categories"]
    assert fixed is not None
    rows = np.empty(job.frame.shape, dtype=np.int64)
    for index, (name, column) in enumerate(job.frame.items()):
        if name in categories:
            places = {label: place for place, (label, _) in enumerate(categories[name])}
            known = [places.get(value, len(places)) for value in column.tolist()]
            rows[:, index] = np.where(column.isna(), len(places) + 1, known)
        else:
            rows[:, index] = fixed.grid.integers(index, column.to_numpy())
    rows.tofile(job.scratch / "rows.bin")
    _build_and_run(job, "drivers/c-fixed.c.j2", fixed=fixed, categories=categories)
    return read_answers(job, None)


def _build_and_run(job: Run, template: str, **view: object) -> None:
    manifest, program = job.manifest, job.scratch / "driver.exe"
    driver = render(
        template,
        name=manifest.name,
        NAME=manifest.name.upper(),
        signature=manifest.signature,
        rows=len(job.frame),
        constants=manifest.details["constants"],
        **view,
    )
    (job.scratch / "rulec-driver.c").write_bytes(driver)
    sources = [path for path in job.paths if path.suffix == ".c"]
    flags = ["-O2", "-iquote", job.folder.resolve(), "-o", program]
    execute([*find_compiler(), *flags, "rulec-driver.c", *sources, "-lm"], job.scratch, "compiling")
    execute([program], job.scratch, "the compiled program")
