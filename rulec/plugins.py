"""Parts that are found by name: rulec's own, and those that other packages declare."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from rulec.errors import RulecError, unknown


def find_part(kind: str, name: str, own: Mapping[str, str]) -> Any:
    """`own` has rulec's as `module:attribute`. Others are entry points in `rulec.KINDs`."""
    group = f"rulec.{kind}s"
    if name in own:
        return EntryPoint(name, own[name], group).load()
    if name not in (others := entry_points(group=group)).names:
        raise unknown(kind, name, [*own, *sorted(others.names)])
    try:
        return others[name].load()
    except Exception as error:  # Importing may raise anything.
        raise RulecError(
            f"the {kind} {name} cannot be loaded from its package: {error!r}"
        ) from error
