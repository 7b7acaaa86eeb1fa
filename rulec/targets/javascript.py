"""One ES module with no dependencies, and its types."""

import json
from collections.abc import Sequence

from rulec.artifact import Files
from rulec.errors import RulecError
from rulec.ir import Feature, Label
from rulec.render import render
from rulec.targets.script import Script, ScriptNotation
from rulec.targets.target import Exposes, Job, Options, Target


class _Notation(ScriptNotation):
    AND, OR, EQUALS = " && ", " || ", "==="
    NOT, ARM = "!({})", "{test} ? {value} : "
    FUNCTIONS = {  # noqa: RUF012
        **{op: f"Math.{op}({{}})" for op in ("exp", "log", "min", "max")},
        "float32": "Math.fround({})",
    }

    def label(self, value: Label) -> str:
        if isinstance(value, int) and float(value) != value:
            raise RulecError(f"JavaScript has no number {value}; give the classes as text")
        return json.dumps(value).replace("<", "\\x3c")  # It may be put inside a page's <script>.

    def is_missing(self, subject: str, *, alone: bool = True) -> str:
        return f"{subject} !== {subject}"

    def is_present(self, subject: str) -> str:
        return f"{subject} === {subject}"

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return self.OR.join(f"{subject} === {self.category(feature, code)}" for code in codes)

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return f"{self.is_present(subject)} && !({self.one_of(subject, feature, codes)})"


def _emit(job: Job, _: Options) -> Files:
    view = {
        "script": Script(job.model, _Notation()),
        "name": job.name,
        "fingerprint": job.fingerprint,
    }
    files = {end: render(f"javascript/module.{end}.j2", **view) for end in ("d.mts", "mjs")}
    return job.files({f"{job.name}.{end}": content for end, content in files.items()})


TARGET = Target(Options, _emit, lambda _: Exposes.POSITIONS)
