"""What an engine is given: rows for a table, and the generated SQL to run on them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from rulec.deferred import pd
from rulec.errors import RulecError

Numbers = Literal["double", "decimal", "integer"]

DECIMALS = 18
_EXACT_TYPES = {"decimal": f"DECIMAL(38, {DECIMALS})", "integer": "BIGINT"}


class Result(NamedTuple):
    names: Sequence[str]
    rows: Sequence[Sequence[Any]]
    """In the table's order."""
    faults: tuple[str, ...] = ()
    not_run: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    text: str
    form: str
    name: str
    """Of the view or the function."""
    path: Sequence[str]
    """The table that the text names, with its schema."""
    frame: pd.DataFrame
    numbers: Numbers = "double"
    """The type of the table's numeric columns."""
    by_name: bool = False
    """Whether a function's arguments are passed by name."""

    def spelled(self, quote: Callable[[str], str], *, keep_schema: bool = False) -> Spelled:
        """A temporary table cannot be put in the user's schema, so the schema is taken out."""
        path, text = ".".join(map(quote, self.path)), self.text
        table = path if keep_schema else quote(self.path[-1])
        if table != path:
            if f"FROM {path} t" not in text:
                raise RulecError(f"the query does not read the table {path}; compile again")
            text = text.replace(f"FROM {path} t", f"FROM {table} t")
        columns = [quote(str(name)) for name in self.frame]
        return Spelled(self, text, table, quote(self.name), columns)

    def rows(self, *, nan: bool = True) -> list[list[Any]]:
        """Every other missing double is NULL, and with `nan` the rest stay NaN: both must work."""
        values = self.frame.to_numpy(dtype=object, copy=True)
        step = 2 if nan and self.numbers == "double" else 1
        values[::step][self.frame.isna().to_numpy()[::step]] = None
        rows: list[list[Any]] = values.tolist()
        if self.numbers == "double":
            return rows
        exact = int if self.numbers == "integer" else lambda number: Decimal(repr(number))
        return [[exact(each) if isinstance(each, float) else each for each in row] for row in rows]


@dataclass(frozen=True)
class Spelled:
    """A script with an engine's quotes."""

    script: Script
    text: str
    table: str
    name: str
    columns: Sequence[str]

    def declared(self, double: str, text: str = "TEXT") -> str:
        number = _EXACT_TYPES.get(self.script.numbers, double)
        kinds = (text if dtype.kind == "O" else number for dtype in self.script.frame.dtypes)
        return ", ".join(f"{name} {kind}" for name, kind in zip(self.columns, kinds, strict=True))

    @property
    def arguments(self) -> str:
        """The table has a column for each parameter, and a last one that numbers its rows."""
        if self.script.by_name:
            return ", ".join(f"{name} => t.{name}" for name in reversed(self.columns[:-1]))
        return ", ".join(f"t.{name}" for name in self.columns[:-1])

    @property
    def definition(self) -> str | None:
        """The statement that creates the view or the function."""
        return self.text if self.script.form in ("view", "function") else None

    @property
    def view_query(self) -> str:
        """The SELECT in a view, for where the view itself may not be created."""
        head = rf"(?m)^CREATE OR REPLACE VIEW {re.escape(self.name)} AS\b"
        query, count = re.subn(head, "", self.text, count=1)
        if not count:
            raise RulecError(f"the file does not create the view {self.name}; compile again")
        return query

    def select(self, called: str | None = None) -> str:
        """A view or a function is named without quotes, as users do, unless `called` says how."""
        called = called or self.script.name
        call = f"{called}({self.arguments})"
        return {
            "query": self.text,
            "view": f"SELECT * FROM {called}",
            "function": f"SELECT s.* FROM {self.table} t, {call} s ORDER BY t.{self.columns[-1]}",
            "expression": f"SELECT\n{self.text}\nAS prediction FROM {self.table}",
        }[self.script.form]


def fetched(cursor: Any) -> Result:
    return Result([each[0] for each in cursor.description or ()], cursor.fetchall())
