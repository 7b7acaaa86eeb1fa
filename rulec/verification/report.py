"""What `verify` found."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from rulec.formats.words import counted
from rulec.runners.cortex import Footprint
from rulec.verification.mismatch import Mismatch


class Status(StrEnum):
    AGREES = "agrees"
    DIFFERS = "differs"
    STALE = "stale"
    """No row differs, but the files come from another model."""
    EDITED = "edited"
    """No row differs, but the code is not what `compile` wrote."""
    NOT_RUN = "not run"
    """This machine lacks the toolchain."""
    FAILED = "failed"
    """The toolchain refused the files."""


@dataclass(frozen=True)
class Result:
    target: str
    folder: Path
    status: Status
    rows: int = 0
    branches_covered: int = 0
    branches: int = 0
    mismatches: int = 0
    near_ties: int = 0
    moved_rows: int = 0
    """Rows of the user's data that moved when they were put on an integer grid."""
    relabelled_rows: int = 0
    """Those of them whose label that changed, in Python too."""
    undecided: int = 0
    """Near ties that a header, as it was asked to, did not settle."""
    remark: str = ""
    footprint: Footprint | None = None
    """What an integer header takes on a simulated Cortex-M0+."""
    first_mismatch: Mismatch | None = None
    notes: tuple[str, ...] = ()

    @property
    def details(self) -> str:
        """All that there is to say besides the status and the counts, a line for each thing."""
        lines = [*self.notes, str(self.first_mismatch or "")]
        if self.near_ties:
            lines.append(
                f"{self.near_ties:,} near ties went the other way, within the stated bound."
            )
        if self.moved_rows:
            lines.append(f"{counted(self.moved_rows, 'data row')} moved to fit the integer grid.")
        if self.relabelled_rows:
            lines.append(
                f"That changed the label of {self.relabelled_rows:,}; finer scales would avoid it."
            )
        if self.undecided:
            lines.append(f"{self.undecided:,} near ties were undecided, as the header allows.")
        return "\n".join(filter(None, [*lines, self.remark]))


@dataclass(frozen=True)
class Report:
    compared_with: str
    results: tuple[Result, ...]
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether every target was run, and agreed."""
        return all(result.status is Status.AGREES for result in self.results)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"Compared with {self.compared_with}.", *self.notes]
        for each in self.results:
            lines.append(
                f"{each.target}: {each.status}, {each.mismatches} of {each.rows} rows differ"
            )
            lines += filter(None, [each.details])
        return "\n".join(lines)
