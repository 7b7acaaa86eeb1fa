"""One Python module that imports only the standard library."""

import keyword
import sys
from collections.abc import Sequence

from rulec.artifact import Files
from rulec.errors import RulecError
from rulec.ir import Feature, Label
from rulec.render import render
from rulec.targets.script import Script, ScriptNotation
from rulec.targets.target import Exposes, Job, Options, Target


class _Notation(ScriptNotation):
    EQUALS, NOT, ARM = "==", "not {}", "{value} if {test} else "
    FUNCTIONS = {  # noqa: RUF012
        **{op: f"_{op}({{}})" for op in ("exp", "log", "float32", "nonzero")},
        "/": "_divide({})",
    }

    def label(self, value: Label) -> str:
        return repr(value)

    def is_missing(self, subject: str, *, alone: bool = True) -> str:
        return f"{subject} != {subject}"

    def is_present(self, subject: str) -> str:
        return f"{subject} == {subject}"

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return f"{subject} in {{{', '.join(self.category(feature, code) for code in codes)}}}"

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return f"{self.is_present(subject)} and {self.one_of(f'{subject} not', feature, codes)}"


def _emit(job: Job, _: Options) -> Files:
    if keyword.iskeyword(job.name) or job.name in sys.stdlib_module_names:
        raise RulecError(f"Python could not import a module named {job.name}; choose another name")
    script = Script(job.model, _Notation())
    source = render(
        "python/module.py.j2", script=script, name=job.name, fingerprint=job.fingerprint
    )
    return job.files({f"{job.name}.py": source})


TARGET = Target(Options, _emit, lambda _: Exposes.POSITIONS)
