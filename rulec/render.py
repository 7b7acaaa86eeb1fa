"""Templates to text. The only module that knows Jinja."""

from collections.abc import Iterable
from functools import cache
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

_LINE = 96


def render(template: str, **view: object) -> bytes:
    return _environment().get_template(template).render(view).encode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rulec.templates", ""),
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
