"""Identifiers made from users' names."""

import re
import unicodedata
from collections.abc import Iterable

from rulec.errors import RulecError

_SHADOWS = frozenset(
    """arrays double float hashmap illegalargumentexception input integer list long map
    math scratch stddef stdint string suppresswarnings system threadlocal""".split()
)
"""As a C header or a Java class, these would hide one that generated code needs."""

_SIGNS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "-": "minus"}
"""Without these, `<=50K` and `>50K` would make the same word."""


class Names:
    """Hands out names that differ from each other, even where letter case is ignored."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in reserved}
        self._tries: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name = wanted
        while name.casefold() in self._taken:
            self._tries[wanted] = self._tries.get(wanted, 1) + 1
            name = f"{wanted}_{self._tries[wanted]}"
        self._taken.add(name.casefold())
        return name


def _words(text: object) -> list[str]:
    plain = unicodedata.normalize("NFKD", str(text)).encode("ascii", "ignore").decode()
    spelled = re.sub(r"[<>]=?|^-(?=\d)", lambda sign: f" {_SIGNS[sign[0]]} ", plain)
    return re.findall("[A-Za-z0-9]+", spelled[:56])


def snake(text: object, fallback: object = "") -> str:
    """The ASCII letters and digits of `text`, in lower case, with underscores between words."""
    return "_".join(_words(text)).lower() or str(fallback)


def pascal(text: object) -> str:
    return "".join(word[0].upper() + word[1:] for word in _words(text))


def shortened(name: str) -> str:
    """Leaves room for a number under PostgreSQL's limit of 63 bytes."""
    return name.encode()[:54].decode(errors="ignore")


def default_model_name(stem: str) -> str:
    name = snake(stem, "model")
    return name if name[0].isalpha() and not _shadows(name) else f"model_{name}"


def check_model_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise RulecError(
            f"the name {name!r} must start with a letter, and hold up to 64 letters, digits and _"
        )
    if _shadows(name):
        raise RulecError(f"the name {name!r} would hide a standard header or class; choose another")


def _shadows(name: str) -> bool:
    return name.replace("_", "").lower() in _SHADOWS
