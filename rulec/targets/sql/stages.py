"""A query as stages: SQL cannot name a value and use it in the same SELECT."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rulec.formats.names import Names, shortened
from rulec.layouts.branches import Choice
from rulec.targets.sql.notation import SqlNotation

_OPERAND = re.compile(r"'(?:[^']|'')*'|\[(?:[^\]]|\]\])*\]|@\w+|\bNULL\b|\b\d[\d.]*(?:e[-+]?\d+)?")
"""An identifier or a constant in SQL Server, the one engine that limits their number."""


class Value(NamedTuple):
    sql: str
    comment: str = ""


Term = Choice[Value]


def plain(sql: str) -> Term:
    return Choice([], Value(sql))


def count_operands(term: Term) -> int:
    """The identifiers and constants in it."""
    arms = (len(_OPERAND.findall(test)) + count_operands(then) for test, then in term.arms)
    return sum(arms) + len(_OPERAND.findall(term.otherwise.sql))


@dataclass(frozen=True)
class Column:
    """The sum of `terms`."""

    name: str
    terms: Sequence[Term]
    reads: Collection[str] = ()
    step: str = "{0}"
    """A format for the sum so far, after each term is added."""
    frame: ClassVar[str] = "{0}"
    """Only users' copies of an earlier select.sql.j2 read this."""

    @property
    def operands(self) -> int:
        """With its own name, and any in `step`, such as the 53 of `float(53)`."""
        each_step = count_operands(plain(self.step.format("")))
        return 1 + sum(count_operands(term) + each_step for term in self.terms)


class Stage(NamedTuple):
    carried: list[str]
    columns: list[Column]


class Pipeline:
    """Puts each column in the first stage after those that it reads, and that has room for it."""

    def __init__(self, notation: SqlNotation, reserved: Iterable[str]) -> None:
        self._notation, self._names = notation, Names(reserved)
        self._read: dict[str, str] = {}
        self._columns: list[Column] = []
        self._stage: dict[str, int] = {}
        self._operands = Counter[int]()
        limits = notation.dialect.limits
        self.room = limits["operands"].most - limits["columns"].most if "operands" in limits else 0
        """The operands that a stage may compute with, beside those it carries; 0 for no limit."""

    def read(self, wanted: str, sql: str) -> str:
        """Add a column of the first stage, and give its quoted name."""
        if sql not in self._read:
            self._read[sql] = self._place(Column(self._claim(wanted), [plain(sql)]), 0)
        return self._read[sql]

    def add(
        self,
        wanted: str,
        terms: Sequence[Term],
        reads: Collection[str],
        step: str = "{0}",
        after: Collection[str] = (),
    ) -> str:
        """It goes after the columns in `after` too, which it does not read."""
        stage = 1 + max((self._stage[name] for name in (*reads, *after)), default=0)
        column = Column(self._claim(wanted), terms, reads, step)
        if self.room:
            needed = column.operands
            while self._operands[stage] and self._operands[stage] + needed > self.room:
                stage += 1
            self._operands[stage] += needed
        return self._place(column, stage)

    def _claim(self, wanted: str) -> str:
        return self._notation.dialect.quote(
            self._names.claim(self._notation.legal(shortened(wanted)))
        )

    def _place(self, column: Column, stage: int) -> str:
        self._columns.append(column)
        self._stage[column.name] = stage
        return column.name

    def stages(self, results: Iterable[Column]) -> list[Stage]:
        """Each stage holds only what later ones, or `results`, read."""
        if 0 not in self._stage.values():
            self.read("one", "1")
        by_stage: list[list[Column]] = [[] for _ in range(max(self._stage.values()) + 1)]
        for column in self._columns:
            by_stage[self._stage[column.name]].append(column)
        order = {column.name: place for place, column in enumerate(self._columns)}
        live, stages = {name for column in results for name in column.reads}, []
        for columns in reversed(by_stage):
            columns = [column for column in columns if column.name in live] or columns[:1]
            live -= {column.name for column in columns}
            stages.append(Stage(sorted(live, key=order.__getitem__), columns))
            live |= {name for column in columns for name in column.reads}
        return stages[::-1]
