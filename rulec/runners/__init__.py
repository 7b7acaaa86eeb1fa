"""From files on disk to answers, in the real compiler, database or runtime."""

from rulec.errors import MissingToolError
from rulec.plugins import find_part, part_names
from rulec.runners.runner import Run, Runner

RUNNERS = {
    "rules": "rulec.runners.rules:run",
    "csv": "rulec.runners.rules:run",
    "sql": "rulec.runners.sql:run",
    "c": "rulec.runners.c:run",
    "c-fixed": "rulec.runners.c_fixed:run",
    "java": "rulec.runners.java:run",
    "python": "rulec.runners.python:run",
    "javascript": "rulec.runners.javascript:run",
    "onnx": "rulec.runners.onnx:run",
}

VIEWS = frozenset({"markdown", "dmn"})
"""The targets that have no runner."""

__all__ = ["RUNNERS", "VIEWS", "Run", "Runner", "find_runner"]


def find_runner(target: str) -> Runner:
    if target not in part_names("runner", RUNNERS):
        raise MissingToolError(f"no installed package has a runner for {target} in rulec.runners")
    runner: Runner = find_part("runner", target, RUNNERS)
    return runner
