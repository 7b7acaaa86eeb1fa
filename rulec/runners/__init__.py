"""From files on disk to answers, in the real compiler, database or runtime."""

from rulec.runners import c, c_fixed, java, onnx, rules, sql
from rulec.runners.runner import Run, Runner

RUNNERS: dict[str, Runner] = {
    "rules": rules.run,
    "csv": rules.run,
    "sql": sql.run,
    "c": c.run,
    "c-fixed": c_fixed.run,
    "java": java.run,
    "onnx": onnx.run,
}

VIEWS = frozenset({"markdown", "dmn"})
"""The targets that have no runner."""

__all__ = ["RUNNERS", "VIEWS", "Run", "Runner"]
