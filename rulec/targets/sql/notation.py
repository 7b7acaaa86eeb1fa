"""SQL's spelling of names, values, formulas and conditions, in a dialect."""

import re
from collections.abc import Sequence

from rulec.formats.notation import Comparison, Notation
from rulec.ir import Feature, Label, Node, Region
from rulec.targets.sql.dialects import Dialect


class SqlNotation(Notation):
    AND, OR = " AND ", " OR "
    RESOLVES_UNSEEN = False

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.FUNCTIONS = {"log": dialect.log, "exp": dialect.exp, "nonzero": "NULLIF({}, 0)"}

    def legal(self, name: str) -> str:
        """A name that rulec makes up, with `_` for what the engine does not allow."""
        return re.sub(self.dialect.illegal, "_", name)

    def comment(self, text: str) -> str:
        """Some engines look for the end of a function's body, or for variables, even here."""
        return text.replace("$", r"\u0024").replace("&", r"\u0026")

    def number(self, value: float) -> str:
        return self.dialect.double(value)

    def cut(self, value: float) -> str:
        return (self.dialect.cut or self.dialect.double)(value)

    def label(self, value: Label) -> str:
        if isinstance(value, str):
            return self.dialect.text(value)
        if isinstance(value, bool):
            return self.dialect.booleans[value]
        return self.number(value) if isinstance(value, float) else str(value)

    def suits_else(self, region: Region, child: Node) -> tuple[int, ...]:
        """Missing values get to ELSE without a test. Failing those, most rows may be best there."""
        rows = child.stats.rows if child.stats else 0
        return region.missing, rows * self.dialect.common_last

    def element(self, values: Sequence[Label], index: str) -> str:
        """Entry `index` of `values`, from 1."""
        dialect = self.dialect
        assert dialect.element
        items = dialect.items(values) if dialect.items else ", ".join(map(self.label, values))
        return dialect.element.format(items=items, index=index)

    def type_of(self, labels: Sequence[Label]) -> str:
        """The type of a column that holds these, or numbers if there are none."""
        dialect, kinds = self.dialect, set(map(type, labels))
        if float in kinds or not kinds:
            return dialect.double_type
        if kinds == {bool}:
            return dialect.boolean_type
        return dialect.text_type if str in kinds else dialect.integer_type

    def function(self, op: str, args: Sequence[str]) -> str:
        dialect = self.dialect
        match op:
            case "if":
                arms = zip(args[:-1:2], args[1::2], strict=True)
                whens = "".join(f"WHEN {test} THEN {value} " for test, value in arms)
                return f"CASE {whens}ELSE {args[-1]} END"
            case "min" | "max":
                if len(args) > 100:  # The most that every SQLite takes.
                    args = [self.function(op, args[start::2]) for start in (0, 1)]
                return f"{dialect.least if op == 'min' else dialect.greatest}({', '.join(args)})"
            case "float32":
                return self.round_to_float32(*args)
        return super().function(op, args)

    def round_to_float32(self, value: str) -> str:
        """Veltkamp's splitting, which needs no float32 type and raises no error on underflow."""
        scaled = f"({value}) * {self.number(2.0**29 + 1)}"
        return f"({scaled} - ({scaled} - ({value})))"

    def between(self, subject: str, tests: Sequence[Comparison]) -> str:
        return self.AND.join(self.compare(subject, t) for t in tests) or self.is_present(subject)

    def is_missing(self, subject: str, *, alone: bool = True) -> str:
        return f"{subject} IS NULL"

    def is_present(self, subject: str) -> str:
        return f"{subject} IS NOT NULL"

    def category(self, feature: Feature, code: int) -> str:
        if feature.is_text:
            spell = self.dialect.category or self.dialect.text
            return spell(str((feature.categories or ())[code]))
        return self.cut(feature.category_numbers[code])

    def one_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return self.among(subject, [self.category(feature, code) for code in codes])

    def none_of(self, subject: str, feature: Feature, codes: Sequence[int]) -> str:
        return self.among(subject, [self.category(feature, code) for code in codes], negated=True)

    def among(self, subject: str, items: Sequence[str], *, negated: bool = False) -> str:
        """Several lists, where one would be longer than the engine allows or runs well."""
        if len(items) == 1:
            return f"{subject} {'<>' if negated else '='} {items[0]}"
        limit = self.dialect.limits.get("listed")
        most = limit.most if limit else len(items)
        if len(items) in self.dialect.slow_lists:
            most = self.dialect.slow_lists.start - 1
        test, joint = (f"{subject} NOT IN", self.AND) if negated else (f"{subject} IN", self.OR)
        lists = [
            f"{test} ({', '.join(items[at : at + most])})" for at in range(0, len(items), most)
        ]
        return lists[0] if len(lists) == 1 else f"({joint.join(lists)})"
