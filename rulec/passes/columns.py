"""Finding a model's features among the columns of a table."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from rulec.errors import RulecError


def default_names(count: int) -> list[str]:
    """The names of features that came without any."""
    return [f"x{index}" for index in range(count)]


def loosely(name: object) -> str:
    """A name without the differences that spreadsheets and libraries bring in."""
    return re.sub(r"[\s_]+", "_", str(name).strip()).casefold()


def _spaced_names(header: Iterable[Hashable], names: Sequence[str]) -> dict[str, str]:
    """For each name that `header` has only with spaces in place of underscores, that spelling.

    LightGBM keeps the column `Sale Type` as `Sale_Type`, and `WD ` as `WD_`.
    """
    texts, wanted = set(map(str, header)), set(names)
    spellings: dict[str, list[str]] = {}
    for text in texts - wanted:
        spellings.setdefault(text.replace(" ", "_"), []).append(text)
    return {n: spellings[n][0] for n in wanted - texts if len(spellings.get(n, ())) == 1}


def own_names(header: Iterable[Hashable], names: Sequence[str]) -> dict[str, str]:
    """As `_spaced_names`, for a header that may have lost a space at one end as it was read."""
    texts = set(map(str, header))
    padded = (each for text in texts.difference(names) for each in (f"{text} ", f" {text}"))
    return _spaced_names(texts.union(padded), names)


def _as_in_model(header: Sequence[Hashable], names: Sequence[str]) -> list[str]:
    if (texts := list(map(str, header))) == list(names):
        return texts
    renamed = {text: name for name, text in _spaced_names(texts, names).items()}
    return [renamed.get(text, text) for text in texts]


def find_columns(header: Sequence[Hashable], names: Sequence[str]) -> list[int]:
    """The place of each name in `header`. An exact match wins over a loose one."""
    texts = _as_in_model(header, names)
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
        # A file's header is read without the spaces at its ends, for which underscores may stand.
        found = found or spare.pop(loosely(name).strip("_"), [])
        if len(found) > 1:
            raise RulecError(f"has {len(found)} columns named {name!r}; keep one")
        places += found
        absent += [] if found else [repr(name)]
    if absent:
        listed = ", ".join(map(str, header[:12])) + (", ..." if len(texts) > 12 else "")
        raise RulecError(f"has no column {', '.join(absent[:12])}; its columns are {listed}")
    return places
