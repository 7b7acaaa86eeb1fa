"""From a model to files. Each target is a module with a `TARGET`, and a row in this table."""

from collections.abc import Mapping
from typing import Any

from rulec.artifact import Files
from rulec.errors import RulecError, located, unknown
from rulec.formats.names import check_model_name
from rulec.formats.rules.document import Document
from rulec.formats.schema import checked
from rulec.ir import Model
from rulec.plugins import find_part
from rulec.targets.target import Job, Target

TARGETS = {
    "rules": "rulec.targets.rules:TARGET",
    "csv": "rulec.targets.rules.csv:TARGET",
    "markdown": "rulec.targets.rules.markdown:TARGET",
    "dmn": "rulec.targets.rules.dmn:TARGET",
    "sql": "rulec.targets.sql:TARGET",
    "c": "rulec.targets.c:TARGET",
    "c-fixed": "rulec.targets.c_fixed:TARGET",
    "java": "rulec.targets.java:TARGET",
    "python": "rulec.targets.python:TARGET",
    "javascript": "rulec.targets.javascript:TARGET",
    "onnx": "rulec.targets.onnx:TARGET",
}


def find_target(title: str) -> Target[Any]:
    """The target of a title such as `c` or `sql:postgres`."""
    target = find_part("target", name := title.partition(":")[0], TARGETS)
    if not isinstance(target, Target):
        raise RulecError(f"the entry point of the target {name} must name a Target")
    return target


def emit(
    model: Model,
    title: str,
    name: str,
    fingerprint: str,
    given: Mapping[str, Any],
    document: Document | None = None,
) -> Files:
    target, (kind, _, dialect) = find_target(title), title.partition(":")
    check_model_name(name)
    with located(f"target {title}"):
        if dialect and "dialect" not in target.options.model_fields:
            raise RulecError(f"{kind} has no dialects; write just {kind}")
        if dialect and given.get("dialect", dialect) != dialect:
            raise RulecError(f"the dialect is also given as {given['dialect']!r}")
        options = {**given, "dialect": dialect} if dialect else given
        for option in options:
            if option not in target.options.model_fields:
                raise unknown("option", option, target.options.model_fields)
        with checked():
            parsed = target.options(**options)
        return target.emit(Job(kind, model, name, fingerprint, document), parsed)
