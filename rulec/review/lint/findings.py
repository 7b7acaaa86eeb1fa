"""What `lint` found."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum

from rulec.errors import unknown
from rulec.formats.words import counted
from rulec.review.examples import Example, spell_example


class Check(StrEnum):
    GAP = "gap"
    OVERLAP = "overlap"
    HIDDEN = "hidden"
    PROHIBITED = "prohibited"
    MONOTONE = "monotone"
    NEAR_CUTS = "near-cuts"
    THIN = "thin"
    CONTRADICTED = "contradicted"
    TYPE = "type"
    UNCHECKED = "unchecked"
    """A check that could not be made, or was made only in part."""


@dataclass(frozen=True)
class Finding:
    check: Check
    message: str
    is_error: bool = True
    rules: tuple[str, ...] = ()
    line: int | None = None
    example: Example | None = None


def unchecked(message: str, *, is_error: bool = True) -> Finding:
    return Finding(Check.UNCHECKED, message, is_error)


@dataclass(frozen=True, repr=False)
class Findings:
    name: str
    """What was checked: its file, if it has one."""
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    @property
    def ok(self) -> bool:
        """Whether there is no error. There may be warnings."""
        return not any(each.is_error for each in self)

    def report(self, format: str = "text") -> str:
        if format == "json":
            return json.dumps({"ok": self.ok, **asdict(self)}, ensure_ascii=False, indent=2) + "\n"
        if format != "text":
            raise unknown("format", format, ["text", "json"])
        lines = []
        for each in self:
            place = f"{self.name}:{each.line}" if each.line else self.name
            level = "error" if each.is_error else "warning"
            lines.append(f"{place}: {level}: {each.message} [{each.check}]")
            lines += [f"    e.g. {spell_example(each.example)}"] if each.example else []
        errors = sum(each.is_error for each in self)
        counts = {"error": errors, "warning": len(self.findings) - errors}
        total = " and ".join(counted(n, noun) for noun, n in counts.items())
        if any(each.check is Check.UNCHECKED for each in self):
            found = " and ".join(counted(n, noun) for noun, n in counts.items() if n)
            total = f"{found}; not everything could be checked"
        return "\n".join([*lines, *self.notes, f"{self.name}: {total}."]) + "\n"

    def __repr__(self) -> str:
        return self.report()
