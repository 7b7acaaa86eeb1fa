"""From a model to files. Each target is a module with a `TARGET`, and a row in this table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from rulec.artifact import Files
from rulec.errors import RulecError, located, unknown
from rulec.formats.interface import Interface
from rulec.formats.names import check_model_name
from rulec.formats.rules.document import Document
from rulec.formats.schema import checked
from rulec.ir import Model
from rulec.passes.unread import read_inputs
from rulec.plugins import find_part
from rulec.targets.interface.keep import keep, without_unread_categories
from rulec.targets.target import Exposes, Job, Target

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

_MISPLACED_OFFSET = (
    "a booster's offset is no option of a target; give it to rulec.load(model, offset=...), "
    "or at the top of the recipe"
)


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
    earlier: Callable[[], Interface | None] = lambda: None,
    own_names: Mapping[str, str] | None = None,
) -> Files:
    """`earlier` finds the interface to keep. It is called only if the target has one."""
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
                if option == "offset":
                    raise RulecError(_MISPLACED_OFFSET)
                raise unknown("option", option, target.options.model_fields)
        with checked():
            parsed = target.options(**options)
        job = Job(kind, model, name, fingerprint, document, model, fingerprint, own_names or {})
        if (exposes := target.exposes(parsed)) is Exposes.NOTHING:
            return target.emit(job, parsed)
        job, notes = _keeping(job, earlier(), exposes, bool(given.get("reasons")))
        files = target.emit(job, parsed)
        return replace(files, notes=(*notes, *files.notes))


def _keeping(
    job: Job, earlier: Interface | None, exposes: Exposes, has_reasons: bool
) -> tuple[Job, list[str]]:
    """The job, with its model arranged to fit the earlier interface; and notes on that."""
    # A knock-out that never decides can still be given as a reason.
    model, policy = job.model, job.document.policy if has_reasons and job.document else None
    used = model.used_inputs | read_inputs(model, policy)
    read = frozenset(model.inputs[index].name for index in used)
    earlier = earlier and without_unread_categories(earlier, read)
    kept = keep(model, earlier, read, coded=exposes is Exposes.CODES)
    job = replace(job, model=kept.model, earlier=earlier, read=read).exposing(kept.interface)
    if (order := _order(kept.model)) != _order(model):
        job = job.depending_on(order)
    return job, kept.notes


def _order(model: Model) -> list[object]:
    """All that an arrangement can change."""
    inputs = [(each.name, each.categories, each.category_numbers) for each in model.features]
    return [inputs, [(each.name, each.classes) for each in model.outputs]]
