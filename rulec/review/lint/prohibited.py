"""Whether the model reads an input that it must not, under that name or one made from it."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from rulec.errors import RulecError, nearest, some
from rulec.evaluate.source import HUGE
from rulec.formats.notation import word
from rulec.passes.columns import loosely
from rulec.review.lint.findings import Check, Finding, unchecked
from rulec.review.lint.subject import Subject
from rulec.verification.derived import operands

_MISSPELT = 0.8
"""How alike a prohibited name and an input are, from which it is probably a slip."""
_SHOWN = 4
_LARGEST_CODE = 3
"""A dummy column is cut nearer to zero than this, even if it is scaled or coded as 1 and 2."""
_WORD_BREAKS = re.compile(
    r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=\D)|(?<=\D)(?=\d)"
)
_POSITION = re.compile(r"(x|f|column_?|col_?|feature_?)?\d+(_.*)?")
"""What libraries call a column that has no name, and the dummy columns that are made from one."""


def prohibited(subject: Subject, patterns: Sequence[str]) -> Iterator[Finding | str]:
    """The findings, and a note for each name that matches no input."""
    names = [each.name for each in subject.inputs]
    for given in patterns:
        listed = [given] if given in names else [e.strip() for e in given.split(",") if e.strip()]
        if not listed:
            raise RulecError("the name of a prohibited input is empty")
        for pattern in listed:
            yield from _check(subject, pattern)


def _check(subject: Subject, given: str) -> Iterator[Finding | str]:
    names = [each.name for each in subject.inputs]
    is_exact = given.startswith("=") and given not in names
    pattern = given[1:] if is_exact else given
    named = [at for at, name in enumerate(names) if _is_called(name, pattern)]
    related = [
        at
        for at in range(len(names))
        if not is_exact and at not in named and _is_named_after(subject, at, pattern)
    ]
    guarded = {at for at, each in enumerate(subject.inputs) if each.is_guarded}
    for at in named:
        if at in subject.read or at in guarded:
            yield _finding(subject, at, "is prohibited")
    for at in sorted(subject.read.intersection(related)):
        is_dummy = _has_cuts_within(subject, at, -_LARGEST_CODE, _LARGEST_CODE)
        claim = f"{'looks' if is_dummy else 'may be'} made from the prohibited {pattern}"
        remedy = f"; if it is unrelated, prohibit ={pattern} to match that name alone"
        yield _finding(subject, at, claim, remedy, is_error=is_dummy)

    nameless = _nameless(subject)
    if nameless and not any(_is_position(names[at]) for at in named):
        yield unchecked(
            f"whether {pattern} is read cannot be told, because the model has no names for its "
            f"inputs {some(nameless, _SHOWN)}; fit it on a table with column names, or prohibit "
            f"the input by its position, such as {nameless[0]}"
        )
    elif not (named or related):
        read = [names[at] for at in subject.read | guarded]
        if not is_exact and "*" not in pattern and (near := nearest(pattern, read, _MISSPELT)):
            message = f"no input is called {pattern}; did you mean {word(near)}?"
            yield Finding(Check.PROHIBITED, f"{message} If not, write ={pattern}")
        else:
            yield f"No input is called {pattern}, so nothing reads it under that name."


def _without_step(name: str) -> str:
    """scikit-learn's ColumnTransformer puts its step in front of a name, as in `num__Age`."""
    return name.rpartition("__")[2] or name


def _is_called(name: str, pattern: str) -> bool:
    spellings = loosely(name), loosely(_without_step(name))
    return any(e == loosely(pattern) or fnmatchcase(e, loosely(pattern)) for e in spellings)


def _words(name: str) -> str:
    """Each word between spaces: `cat__SexMale` is ` cat sex male `."""
    return f" {' '.join(filter(None, _WORD_BREAKS.split(name))).casefold()} "


def _is_named_after(subject: Subject, index: int, pattern: str) -> bool:
    """`Sex_male`, `is_sex[T.male]` and R's `Sexmale` are named after `Sex`, but `Essex` is not."""
    name, wanted = subject.inputs[index].name, _words(pattern)
    if not wanted.strip():
        return False
    joined, words = wanted.replace(" ", ""), _words(name).split()
    runs = ("".join(words[i:j]) for j in range(len(words) + 1) for i in range(j))
    if joined in runs:
        return True
    first, *others = _words(_without_step(name)).split() or [""]
    is_flag = subject.inputs[index].categories is None and _has_cuts_within(subject, index, 0, 1)
    return is_flag and not others and first.startswith(joined) and not joined[-1].isdigit()


def _has_cuts_within(subject: Subject, index: int, low: float, high: float) -> bool:
    """A category has no cuts, and nor has an input that is only used in arithmetic."""
    return all(low <= cut <= high for cut in subject.cuts.get(index, ()) if abs(cut) < HUGE)


def _is_position(name: str) -> bool:
    return bool(_POSITION.fullmatch(loosely(_without_step(name))))


def _nameless(subject: Subject) -> list[str]:
    """The inputs that are read and have no name. One `f1` among real names is a name too."""
    found = {at: e.name for at, e in enumerate(subject.head.features) if _is_position(e.name)}
    is_first = (_words(_without_step(name)).startswith(" x 0 ") for name in found.values())
    if 2 * len(found) <= len(subject.head.features) and not any(is_first):
        return []
    return [word(name) for at, name in found.items() if at in subject.read]


def _finding(
    subject: Subject, index: int, claim: str, remedy: str = "", *, is_error: bool = True
) -> Finding:
    names = [each.name for each in subject.inputs]
    derived = [at for at in range(len(names)) if index in operands(subject.head, at)]
    ids = [rule.id for rule in subject.all_rules if rule.box.keys() & {index, *derived}]
    readers = [*(f"the derived input {word(names[at])}" for at in derived), *map(word, ids)]
    read_by = some(readers or ["the model"], _SHOWN)
    message = f"{word(names[index])} {claim}, and is read by {read_by}{remedy}"
    line = subject.line("rule", ids[0]) if ids else subject.line("input", names[index])
    return Finding(Check.PROHIBITED, message, is_error, tuple(ids), line)
