"""Builds generated C with a small driver, and runs it in each form that it can take here."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rulec.errors import MissingToolError, RulecError
from rulec.evaluate import Answers
from rulec.files import read_bytes
from rulec.formats.words import listed
from rulec.render import render
from rulec.runners.exchange import check_labels, read_answers, write_rows
from rulec.runners.runner import Run, execute, find_program

_BATCHES = ("predict_batch", "predict_batch in parts")


class _Build(NamedTuple):
    """The source has code for wide vectors, for narrow ones, and for compilers without any."""

    title: str
    level: str
    """Of optimization, unless $CC names one."""
    flags: Sequence[str] = ()
    is_plain: bool = False
    """Whether the source is kept from seeing that the compiler has gcc's extensions."""


_USUAL = _Build("", "-O2")
_WITH_AVX2 = _Build("with AVX2", "-O1", ["-mavx2"])
_WITHOUT_AVX2 = _Build("without AVX2", "-O1", ["-mno-avx2"])
_PLAIN = _Build("as plain C", "-O0", is_plain=True)
_PLAIN_ROWS = 3000
_NO_AVX2 = "Not run: the code for AVX2, which this processor lacks."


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


def has_avx2() -> bool:
    from llvmlite.binding import get_host_cpu_features  # It comes with numba.

    return bool(get_host_cpu_features().get("avx2"))


def further_builds(job: Run) -> tuple[list[_Build], tuple[str, ...]]:
    """The builds that run what the usual one leaves out, and a note for each that cannot run."""
    source = b"".join(map(read_bytes, _sources(job)))
    builds = [_PLAIN] if b"defined(__GNUC__)" in source else []
    if not re.search(rb"vector_size\(\w+_VECTOR\)", source):
        return builds, ()
    if not has_avx2():
        return builds, (_NO_AVX2,)
    return [*builds, _WITHOUT_AVX2 if _builds_for_avx2(job.scratch) else _WITH_AVX2], ()


def run(job: Run) -> Answers:
    further, not_run = further_builds(job)
    builds = [_USUAL, *further]

    def rows_for(build: _Build) -> slice:
        """Plain C reads the same tables as the usual build, so a sample is enough for it."""
        return slice(None, None, len(job.frame) // _PLAIN_ROWS + 1 if build.is_plain else 1)

    def answers(build: _Build) -> Answers:
        folder = job.scratch / f"build{builds.index(build)}"
        folder.mkdir()
        part = replace(job, frame=job.frame.iloc[rows_for(build)], scratch=folder)
        try:
            build_and_run(part, "drivers/c.c.j2", build, words=write_rows(part))
            check_labels(part)
            return read_answers(part, *_BATCHES)
        except RulecError as error:
            if build is _USUAL:
                raise
            raise RulecError(f"built {build.title}, {error}") from None

    with ThreadPoolExecutor() as pool:
        usual, *others = pool.map(answers, builds)
    echoes, faults = dict(usual.echoes), []
    for build, other in zip(further, others, strict=True):
        for entry, found in {"prediction": other.predictions, **other.echoes}.items():
            echo = echoes[f"{entry}, built {build.title}"] = usual.predictions.copy()
            echo[rows_for(build)] = found
        if kinds := usual.of_rows(rows_for(build)).details_unlike(other):
            faults.append(f"Built {build.title}, it gives other {listed(kinds)}.")
    return replace(usual, echoes=echoes, faults=tuple(faults), not_run=not_run)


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


def build_and_run(job: Run, template: str, build: _Build = _USUAL, /, **view: object) -> None:
    program, sources = job.scratch / "driver.exe", _sources(job)
    (job.scratch / "rulec-driver.c").write_bytes(render(template, **driver_view(job), **view))
    if build.is_plain:
        wrapper = job.scratch / "rulec-plain.c"
        wrapper.write_bytes(render("drivers/plain.c.j2", sources=[each.name for each in sources]))
        sources = [wrapper]
    compiler = find_compiler()
    level = [] if any(each.startswith("-O") for each in compiler) else [build.level]
    flags = [*level, *build.flags, "-iquote", job.folder.resolve(), "-o", program]
    execute([*compiler, *flags, "rulec-driver.c", *sources, "-lm"], job.scratch, "compiling")
    execute([program], job.scratch, "the compiled program")


def _sources(job: Run) -> list[Path]:
    return [path for path in job.paths if path.suffix == ".c"]


def _builds_for_avx2(scratch: Path) -> bool:
    """Whether the compiler does so unasked, as zig's does, or one with -march=native in $CC."""
    (scratch / "empty.c").write_bytes(b"")
    execute([*find_compiler(), "-dM", "-E", "empty.c", "-o", "macros.txt"], scratch, "compiling")
    return b"__AVX2__" in read_bytes(scratch / "macros.txt")
