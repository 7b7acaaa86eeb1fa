"""The header is made of parts. Firmware links only those that its calls need."""

from collections.abc import Iterable, Sequence

from rulec.targets.c_fixed.columns import Array, Column


class Part:
    """Some C functions and their tables, spelled by the template that `form` names."""

    def __init__(
        self,
        form: str,
        name: str,
        *,
        code: int,
        columns: Iterable[Column] = (),
        needs: Iterable["Part"] = (),
    ) -> None:
        self.form, self.name = form, name
        self.code = code
        """About the most bytes of code that it takes on a Cortex-M0+, its columns' apart."""
        self.columns, self.needs = list(columns), list(needs)
        self.stream: Array | None = None
        self.operations: set[str] = set()
        """Those on doubles that it needs routines for."""
        self.steps = 0
        """The most tests that it reads for a row, those of its needs apart."""
        self.additions = 0
        """The most doubles that it adds for a row, in integer arithmetic."""

    @property
    def arrays(self) -> list[Array]:
        tables = [column.array for column in self.columns if column.has_table]
        return [*tables, *filter(None, [self.stream])]

    @property
    def table_bytes(self) -> int:
        return sum(array.size for array in self.arrays)

    @property
    def flash(self) -> int:
        return self.code + self.table_bytes + sum(column.code for column in self.columns)

    @property
    def fits_16_bits(self) -> bool:
        """Whether `size_t` of 16 bits indexes its tables, and avr-gcc takes an array that large."""
        places = [len(each.values) for each in self.columns]
        places += [int(each.values.max()) for each in self.columns if each.type == "size_t"]
        return max(places, default=0) < 2**16 and all(each.size < 2**15 for each in self.arrays)

    @property
    def most_steps(self) -> int:
        return self.steps + sum(each.most_steps for each in self.needs)


READER = Part("reader", "choose", code=76)
JOIN = Part("join", "join", code=0)
COMPARATOR = Part("comparator", "exceeds", code=40)


def linked(roots: Sequence[Part]) -> list[Part]:
    """The parts and all that they need, each once and after its needs."""
    found: dict[Part, None] = {}
    for part in roots:
        if part.stream or any(column.form == "packed" for column in part.columns):
            found[READER] = None
        found |= dict.fromkeys([*linked(part.needs), part])
    return list(found)
