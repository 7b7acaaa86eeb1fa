"""A rule table's text to its policy, line by line."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from rulec.errors import RulecError, located, unknown
from rulec.formats.parser import ColumnError, Word, at, parse, plain
from rulec.formats.rules.conditions import Conditions
from rulec.formats.rules.document import VERSIONS, Document, Statement, version_for
from rulec.formats.rules.outcomes import alike, by_class, place_of, read_addends, read_outcome
from rulec.ir import (
    ColumnType,
    Ensemble,
    Expr,
    Feature,
    Formula,
    Model,
    Output,
    Policy,
    Precision,
    Region,
    Rule,
    RuleTable,
    Unseen,
)
from rulec.ir.validate import check_derived, check_feature, check_notes
from rulec.limits import LONGEST_STATEMENT
from rulec.passes.declared import move_cuts, shared_cuts

STRING = r'"(?:[^"\\]|\\.)*"'
NAME = rf"(?:[^\W\d]\w*|{STRING})"

_CODE = re.compile(rf'(?:[^"#]+|{STRING}|")*+')
_ID = re.compile(rf"\s*({NAME})\s*:")
_BREAK = re.compile(rf"{STRING}|(\band\b|->)")

Place = Callable[[int, int], str]
"""From a line and a column to the words for them."""


def in_text(line: int, column: int) -> str:
    return f"line {line}, column {column}"


def read_document(text: str, place: Place = in_text) -> Document:
    """A rule may name any category of an input that is declared as `{"(not listed)"}`.

    Conditions are sets of codes, so such a table is read twice: first to find those categories.
    """
    statements = _read_statements(reader := _Reader({}), text, place)
    if unlisted := reader.conditions.unlisted:
        statements = _read_statements(reader := _Reader(unlisted), text, place)
    return Document(reader.policy(), statements, reader.next_id)


def _read_statements(reader: "_Reader", text: str, place: Place) -> tuple[Statement, ...]:
    statements, above = list[Statement](), list[str]()
    for number, line in enumerate(text.removesuffix("\n").split("\n"), start=1):
        line = line.rstrip()
        if not (code := _without_comment(line)):
            above.append(line)
            continue
        try:
            statement = Statement("", "", code, number, tuple(above), line[len(code) :])
            statements.append(reader.read(statement))
        except RulecError as error:
            column = error.column if isinstance(error, ColumnError) else 1
            raise RulecError(f"{place(number, column)}: {error}") from None
        above.clear()
    statements.append(Statement("end", "", "", number + 1, tuple(above), ""))
    return tuple(statements)


def _without_comment(line: str) -> str:
    code = _CODE.match(line)
    assert code
    return code[0].rstrip()


def _pieces(code: str, start: int) -> Iterator[tuple[int, str]]:
    """A rule's conditions and then its outcome, each with its offset."""
    for found in _BREAK.finditer(code, start):
        if found[1]:
            yield _trimmed(code, start, found.start())
            start = found.end()
            if found[1] == "->":
                yield _trimmed(code, start, len(code))
                return
    raise RulecError("a rule needs -> and an outcome")


def _trimmed(code: str, start: int, end: int) -> tuple[int, str]:
    text = code[start:end].lstrip()
    return end - len(text), text.rstrip()


class _Reader:
    """Has a `read_` method for each kind of line in the grammar."""

    def __init__(self, unlisted: Mapping[str, Iterable[str]]) -> None:
        self.unlisted = unlisted
        self.version, self.conditions = 1, Conditions()
        self.features: list[Feature] = []
        self.derived: list[Formula] = []
        self.outputs: list[Output] = []
        self.computed: set[bool] = set()
        self.formulas: list[Formula] = []
        self.scores: tuple[Expr, ...] = ()
        self.precision: Precision = "float64"
        self.bases: dict[tuple[str, ...], tuple[float, ...]] = {}
        self.tables: list[tuple[RuleTable, list[Rule]]] = []
        self.lines: dict[tuple[str, str], int] = {}
        self.next_id: str | None = None

    def read(self, statement: Statement) -> Statement:
        """Take in a line, and fill in what it is."""
        code = statement.text
        if len(code) > LONGEST_STATEMENT:
            raise RulecError(f"is over {LONGEST_STATEMENT:,} characters long")
        if not self.lines and not re.match(r"\s*rulec\b", code):
            raise RulecError("a rule table starts with the line `rulec 1`")
        if start := _ID.match(code):
            name = parse(start[1], "formula") if start[1][0] == '"' else None
            statement = statement._replace(kind="rule", name=name.name if name else start[1])
            try:
                statement = self._rule(statement, start.end())
            except RulecError:
                parse(code, "rule")  # The whole line's syntax says best what is wrong with it.
                raise
        else:
            syntax = parse(code, "line")
            first = syntax.children[0]
            name = first[0] if isinstance(first, list) else first
            with at(name):
                getattr(self, f"read_{syntax.data}")(*syntax.children)
            text = name.text if isinstance(name, Word) else ""
            statement = statement._replace(kind=str(syntax.data), name=text)
        kind, line = statement.kind, statement.line
        earlier = self.lines.setdefault((kind, statement.name), line)
        if earlier != line and kind != "scores":
            what = f"{'id' if kind == 'rule' else kind} {statement.name}".strip()
            raise RulecError(f"the {what} is already on line {earlier}")
        return statement

    def read_version(self, number: str) -> None:
        if number not in map(str, VERSIONS):
            raise RulecError(
                f"is rule format {number}, and this rulec reads up to {VERSIONS[-1]}; upgrade rulec"
            )
        self.version = int(number)

    def read_input(
        self, name: Word, kind: Any, optional: str | None, unseen: str | None, dtype: Any
    ) -> None:
        categories = tuple(map(plain, kind)) if isinstance(kind, list) else None
        if categories:
            categories += tuple(self.unlisted.get(name.text, ()))
        if categories and not any(isinstance(each, str) for each in categories):
            categories = tuple(sorted(categories, key=float))
        if self.derived:
            raise RulecError("declare every input before the derived inputs")
        if isinstance(kind, float):
            raise RulecError("the number of decimals must be whole")
        policy, decimals = (
            cast(Unseen, str(unseen or "missing")),
            kind if isinstance(kind, int) else None,
        )
        column_type = _column_type(*dtype.children) if dtype else None
        feature = Feature(name.text, categories, not optional, policy, None, decimals, column_type)
        if (needed := version_for([feature])) > self.version:
            raise RulecError(f"an input with a dtype needs the first line `rulec {needed}`")
        self.features.append(feature)
        self._declare(feature)

    def read_derived(self, name: Word, value: Expr) -> None:
        self.derived.append(Formula(name.text, value))
        check_derived(self.features, self.derived)
        self._declare(Feature(name.text))

    def _declare(self, feature: Feature) -> None:
        self._check_free(feature.name)
        check_feature(feature)
        self.conditions.places[feature.name] = len(self.conditions.inputs)
        self.conditions.inputs.append(feature)

    def read_let(self, name: Word, value: float) -> None:
        self._check_free(name.text)
        self.conditions.numbers[name.text] = float(value)

    def _check_free(self, name: str) -> None:
        if name in self.conditions.places or name in self.conditions.numbers:
            raise RulecError(f"{name!r} is declared twice")

    def read_output(
        self, name: Word, kind: Any, positive: Any, result: list[Any] | None, *notes: Any
    ) -> None:
        if self.tables:
            raise RulecError("declare every output before the tables")
        classes = tuple(map(plain, kind)) if isinstance(kind, list) else ()
        value, *pairs = result or [0.0]
        chances = by_class(classes, list(zip(pairs[::2], pairs[1::2], strict=True)))
        if positive is not None:
            place_of(classes, positive)
        noted = {str(note.data): _noted(*note.children) for note in notes}
        self.outputs.append(Output(name.text, value, classes, chances, plain(positive), **noted))
        check_notes(self.outputs[-1], self.conditions.inputs)
        self.computed.add(result is not None)

    def read_precision(self, name: str) -> None:
        if name not in ("float64", "float32"):
            raise unknown("precision", str(name), ["float64", "float32"])
        self.precision = cast(Precision, str(name))

    def read_sum(self, names: list[Word], base: list[float]) -> None:
        self.bases[tuple(name.text for name in names)] = tuple(map(float, base))

    def read_definition(self, name: Word, value: Expr) -> None:
        self.formulas.append(Formula(name.text, value))

    def read_scores(self, *scores: Expr) -> None:
        self.scores += scores

    def read_table(
        self, name: Word, hit: str, names: list[Word] | None, next_id: Word | None
    ) -> None:
        sums = tuple(each.text for each in names or ())
        if sums and sums not in self.bases:
            raise unknown("sum", ", ".join(sums), map(", ".join, self.bases))
        if not sums and self.tables and self.tables[-1][0].sums:
            raise RulecError("a table that gives outcomes goes above those that add to sums")
        if not self.outputs:
            raise RulecError("needs an `output` line above it")
        self.tables.append((RuleTable(name.text, (), hit == "first", sums), []))
        self.next_id = next_id.text if next_id else self.next_id

    def _rule(self, statement: Statement, start: int) -> Statement:
        if not statement.name:
            raise RulecError("a rule's id cannot be empty")
        if not self.tables:
            raise RulecError("a rule needs a line such as `table knockouts: first match` above it")
        (table, rules), (*tests, (offset, said)) = self.tables[-1], _pieces(statement.text, start)
        if rules and rules[-1].otherwise:
            raise RulecError(f"follows {rules[-1].id}, and `otherwise` must be a table's last rule")
        only = tests[0][1] if len(tests) == 1 else None
        box, spelled = self._box([] if only in ("always", "otherwise") else tests)
        try:
            if table.sums:
                outcome = read_addends(said, len(table.sums))
            else:
                outcome = read_outcome(said, self.outputs, rules[0].outcome if rules else None)
        except RulecError as error:
            raise _shifted(error, offset) from None
        rules.append(Rule(statement.name, box, outcome, only == "otherwise"))
        return statement._replace(conditions=spelled, outcome=said)

    def _box(
        self, tests: Sequence[tuple[int, str]]
    ) -> tuple[dict[int, Region], dict[str, tuple[str, ...]]]:
        box: dict[int, Region] = {}
        spelled: dict[str, tuple[str, ...]] = {}
        for offset, text in tests:
            try:
                index, region, bare = self.conditions.read(text)
                if bare and len(tests) > 1:
                    raise RulecError("put brackets around the tests that `or` joins")
                box[index] = region = box[index] & region if index in box else region
                if not region:
                    raise RulecError(_impossible(self.conditions.inputs[index], text))
            except RulecError as error:
                raise _shifted(error, offset) from None
            name = self.conditions.inputs[index].name
            spelled[name] = (*spelled.get(name, ()), text)
        return box, spelled

    def policy(self) -> Policy:
        tables = [replace(table, rules=tuple(rules)) for table, rules in self.tables]
        if not (
            tables and (tables[-1].rules or not tables[-1].sums) and any(t.rules for t in tables)
        ):
            raise RulecError("needs an `output` line, and a `table` line with rules below it")
        adds = bool(tables[-1].sums)
        if self.computed != {adds} or (not adds and (self.bases or self.formulas or self.scores)):
            raise RulecError(
                "needs either tables whose rules give outcomes, "
                "or tables that add to sums and a formula for each output"
            )
        head = Model(
            tuple(self.features),
            tuple(Ensemble(sums, base, ()) for sums, base in self.bases.items()),
            tuple(self.outputs),
            self.scores,
            tuple(self.formulas),
            tuple(self.derived),
            self.precision if adds else "float64",
        )
        filled = tuple(table for table in tables if table.rules)
        return self._on_steps(alike(Policy(head, filled), self._located))

    def _on_steps(self, policy: Policy) -> Policy:
        """`Age <= 20` and `Age >= 21` leave no gap between integers."""
        rules = [rule for table in policy.tables for rule in table.rules]
        moved = move_cuts(policy, shared_cuts([rule.box for rule in rules], policy.inputs))
        left = {rule.id for table in moved.tables for rule in table.rules}
        for rule in rules:
            if rule.id not in left:
                with self._located(rule):
                    raise RulecError(f"no row of the declared types can meet {rule.id}")
        return moved

    def _located(self, rule: Rule) -> Any:
        return located(f"line {self.lines['rule', rule.id]}")


def _column_type(*words: Any) -> ColumnType:
    *dtypes, step = words
    return ColumnType(tuple(each.text for each in dtypes), step.text if step else None)


def _shifted(error: RulecError, offset: int) -> ColumnError:
    return ColumnError(error, offset + (error.column if isinstance(error, ColumnError) else 1))


def _impossible(feature: Feature, text: str) -> str:
    if feature.required and text.endswith("missing"):
        return f"{feature.name!r} cannot be missing; add `, optional` to its input line"
    return f"no row can meet this rule's conditions on {feature.name!r}"


def _noted(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_noted, value))
    return value.text if isinstance(value, Word) else float(value)
