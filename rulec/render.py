"""Templates to text. The only module that knows Jinja."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from pathlib import Path

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PackageLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateNotFound,
    select_autoescape,
)
from jinja2.sandbox import SandboxedEnvironment

from rulec.errors import RulecError, located, unknown

_LINE = 96
_NOT_FOR_TARGETS = ("drivers/", "pages/", "review/")

_overriding: ContextVar[Environment | None] = ContextVar("overriding", default=None)


def render(template: str, **view: object) -> bytes:
    return (_overriding.get() or _own()).get_template(template).render(view).encode()


def target_templates() -> list[str]:
    found = _own().list_templates(["j2"])
    return [name for name in found if not name.startswith(_NOT_FOR_TARGETS)]


def template_text(name: str) -> str:
    if name not in (known := target_templates()):
        raise unknown("template", name, known)
    return _loader().get_source(_own(), name)[0]


@contextmanager
def overridden_by(folder: Path | None) -> Iterator[None]:
    """A template in `folder` replaces the one of its name, which it can include as `rulec/NAME`."""
    if folder is None:
        yield
        return
    if not (
        names := [
            each for each in FileSystemLoader(folder).list_templates() if each.endswith(".j2")
        ]
    ):
        raise RulecError(f"{folder}: holds no .j2 file; `rulec template` lists the names")
    with located(folder):
        for name in names:
            template_text(name)  # A misspelt name would otherwise do nothing.
    loaders = [FileSystemLoader(folder, "utf-8-sig"), PrefixLoader({"rulec": _loader()}), _loader()]
    token = _overriding.set(_environment(SandboxedEnvironment, ChoiceLoader(loaders)))
    try:
        yield
    except RulecError:
        raise
    except Exception as error:  # An expression in a template may raise anything.
        frames = [
            e for e in traceback.extract_tb(error.__traceback__) if e.filename.endswith(".j2")
        ]
        if not frames and not isinstance(error, UnicodeError):
            raise
        cause = f"there is no template {error}" if isinstance(error, TemplateNotFound) else error
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else folder
        raise RulecError(f"{place}: {cause}") from None
    finally:
        _overriding.reset(token)


@cache
def _loader() -> BaseLoader:
    return PackageLoader("rulec.templates", "")


@cache
def _own() -> Environment:
    return _environment(Environment, _loader())


def _environment(kind: type[Environment], loader: BaseLoader) -> Environment:
    environment = kind(
        loader=loader,
        autoescape=select_autoescape(["html.j2", "svg.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["lines"] = _lines
    return environment


def _lines(items: Iterable[object], separator: str = ", ") -> list[str]:
    """The items, joined into lines that each hold the same number."""
    texts = list(map(str, items))
    width = sum(map(len, texts)) // max(len(texts), 1) + len(separator) + 1
    count, remaining = max(_LINE // width, 1), iter(texts)
    return [separator.join(islice(remaining, count)) for _ in range(0, len(texts), count)]
