"""Single edits to source text. They know no language, only what numbers and signs look like."""

import math
import re
from typing import NamedTuple

_COMMENT = {".sql": r"--.*", ".py": r'#.*|"""[\s\S]*?"""'}
_CURLY_COMMENT = r"/\*[\s\S]*?\*/|^#(?!define \w+ \d).*"
_NUMBER = r"(?<![\w.\\])(?:0x[0-9a-f]+|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![\d.])"
_SIGNS = ["<", "<=", ">", ">="]
_OTHERS = {
    **{sign: [each for each in (*_SIGNS, "!=") if each != sign] for sign in _SIGNS},
    "==": ["!=", "<="],
    "!=": ["==", ">"],
    "&&": ["||"],
    "||": ["&&"],
    "AND": ["OR"],
    "OR": ["AND"],
    "and": ["or"],
    "or": ["and"],
    "IS NULL": ["IS NOT NULL"],
    "IS NOT NULL": ["IS NULL"],
    "IN": ["NOT IN"],
    "in": ["not in"],
}


class Edit(NamedTuple):
    kind: str
    file: str
    start: int
    old: str
    new: str

    def applied(self, text):
        return text[: self.start] + self.new + text[self.start + len(self.old) :]

    def describe(self, text):
        line = text.count("\n", 0, self.start) + 1
        around = " ".join(text[max(self.start - 60, 0) : self.start + 30].split())
        return f"{self.file}:{line}: {self.kind} {self.old} -> {self.new}, in: {around}"


class Editor:
    """`words` has the model's labels, ids and reasons, each under its kind of edit."""

    def __init__(self, texts, words):
        self._words, self._places = words, {}
        patterns = {
            "threshold": rf"(?:(?<=[<>] )|(?<=[<>]= ))-?{_NUMBER}",
            "leaf value or table entry": rf"(?<![<>] )(?<![<>]= ){_NUMBER}",
            "comparison": "(?<= )(?:" + "|".join(map(re.escape, _OTHERS)) + r")(?=\s|\))",
            **{
                kind: r"""(?:(?<=['"])|(?<=\\000))(?:"""
                + "|".join(map(re.escape, each))
                + r""")(?=['"\\])"""
                for kind, each in words.items()
                if each
            },
        }
        for name, text in texts.items():
            comment = _COMMENT.get(name[name.rindex(".") :], _CURLY_COMMENT)
            code = re.sub(comment, lambda found: " " * len(found[0]), text, flags=re.MULTILINE)
            for kind, pattern in patterns.items():
                for found in re.finditer(pattern, code):
                    self._places.setdefault(kind, []).append((name, found.start(), found[0]))

    def edits(self, count, draw):
        """Numbers get half of the edits, as most of a file is numbers. No edit comes twice."""
        kinds = list(self._places)
        weights = [
            {"leaf value or table entry": 5, "threshold": 3, "comparison": 3}.get(k, 1)
            for k in kinds
        ]
        found = {}
        while len(found) < count:
            (kind,) = draw.choices(kinds, weights)
            name, start, old = draw.choice(self._places[kind])
            if (new := self._changed(kind, old, draw)) != old:
                found[Edit(kind, name, start, old, new)] = None
        return list(found)

    def _changed(self, kind, old, draw):
        if kind in self._words:
            return draw.choice([*self._words[kind], old + "x"])
        if kind == "comparison":
            return draw.choice(_OTHERS[old])
        if old.lstrip("-").startswith("0x"):
            return hex(int(old, 16) ^ 1 << draw.randrange(4 * (len(old.lstrip("-")) - 2)))
        if old.lstrip("-").isdigit():
            number = int(old)
            return str(draw.choice([number + 1, max(number - 1, min(number, 0)), number * 3 // 4]))
        number = float(old)
        step = math.nextafter(number, draw.choice([-math.inf, math.inf]))
        return repr(draw.choice([step, number + 1, number * 1.01, number * 0.7, 999999.0]))
