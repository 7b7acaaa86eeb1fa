"""Finding a model's features among the columns of a table."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from rulec.errors import RulecError


def default_names(count: int) -> list[str]:
    """The names of features that came without any."""
    return [f"x{index}" for index in range(count)]


def loosely(name: object) -> str:
    """A name without the differences that spreadsheets and libraries bring in."""
    return re.sub(r"[\s_]+", "_", str(name).strip()).casefold()


def find_columns(header: Sequence[Hashable], names: Sequence[str]) -> list[int]:
    """The place of each name in `header`. An exact match wins over a loose one."""
    texts = list(map(str, header))
    if texts == list(names):
        return list(range(len(names)))
    wanted, counts = set(names), Counter(texts)
    nameless = all(isinstance(each, int) for each in header)
    if wanted.isdisjoint(texts) and (nameless or list(names) == default_names(len(names))):
        if len(header) == len(names):
            return list(range(len(names)))
        raise RulecError(f"has {len(header)} columns, and the model takes {len(names)} by position")
    exact = {text: place for place, text in enumerate(texts)}
    spare: dict[str, list[int]] = {}
    for place, text in enumerate(texts):
        if text not in wanted:
            spare.setdefault(loosely(text), []).append(place)
    places, absent = [], []
    for name in names:
        found = [exact[name]] * counts[name] if name in exact else spare.pop(loosely(name), [])
        if len(found) > 1:
            raise RulecError(f"has {len(found)} columns named {name!r}; keep one")
        places += found
        absent += [] if found else [repr(name)]
    if absent:
        listed = ", ".join(texts[:12]) + (", ..." if len(texts) > 12 else "")
        raise RulecError(f"has no column {', '.join(absent[:12])}; its columns are {listed}")
    return places
