"""Parts that are found by name: rulec's own, and those that other packages declare."""

from collections.abc import Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from rulec.errors import RulecError, unknown


def part_names(kind: str, own: Mapping[str, str]) -> Iterator[str]:
    """`own` has rulec's as `module:attribute`. Others are entry points in `rulec.KINDs`."""
    yield from own
    yield from sorted(entry_points(group=f"rulec.{kind}s").names)


def find_part(kind: str, name: str, own: Mapping[str, str]) -> Any:
    group = f"rulec.{kind}s"
    if name in own:
        return EntryPoint(name, own[name], group).load()
    if name not in (known := list(part_names(kind, own))):
        raise unknown(kind, name, known)
    try:
        return entry_points(group=group)[name].load()
    except Exception as error:  # Importing may raise anything.
        raise RulecError(
            f"the {kind} {name} cannot be loaded from its package: {error!r}"
        ) from error
