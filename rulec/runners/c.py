"""Builds generated C with a small driver, and runs it."""

import os
import shlex
import sys
from importlib.util import find_spec

from rulec.errors import MissingToolError
from rulec.evaluate import Answers
from rulec.render import render
from rulec.runners.exchange import check_labels, read_answers, write_rows
from rulec.runners.runner import Run, execute, find_program

_OPTIMIZE = ["-O2"]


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
    raise MissingToolError('needs a C compiler: install gcc or clang, or pip install "rulec[c]"')


def run(job: Run) -> Answers:
    build_and_run(job, "drivers/c.c.j2", words=write_rows(job))
    check_labels(job)
    return read_answers(job, "predict_batch")


def driver_view(job: Run) -> dict[str, object]:
    """What every driver's template is given."""
    manifest = job.manifest
    return {
        "name": manifest.name,
        "NAME": manifest.name.upper(),
        "signature": manifest.signature,
        "reasons": manifest.reasons,
        "rows": len(job.frame),
        "constants": manifest.details["constants"],
    }


def build_and_run(job: Run, template: str, **view: object) -> None:
    program = job.scratch / "driver.exe"
    (job.scratch / "rulec-driver.c").write_bytes(render(template, **driver_view(job), **view))
    sources = [path for path in job.paths if path.suffix == ".c"]
    flags = [*_OPTIMIZE, "-iquote", job.folder.resolve(), "-o", program]
    execute([*find_compiler(), *flags, "rulec-driver.c", *sources, "-lm"], job.scratch, "compiling")
    execute([program], job.scratch, "the compiled program")
