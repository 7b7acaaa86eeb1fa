"""Which class is the adverse one, where nobody has named it.

Cut-offs, directions, bad rates and decline reasons all speak of this class, and a wrong guess turns
every one of them round. So a class is assumed only where that is plain, and otherwise none is.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rulec.errors import RulecError
from rulec.ir import Label, Output

_ADVERSE = frozenset(
    """abnormal adverse alarm anomalous anomaly arrears bad bankrupt bankruptcy charged chargeoff
    churn churned decline declined default defaulted defaulter defaults defect defective delinquency
    delinquent denied deny fail failed failure fault faulty fraud fraudulent ineligible late
    malicious malignant refuse refused reject rejected risky spam unpaid unsafe""".split()
)
_FAVOURABLE = frozenset(
    """accept accepted approval approve approved benign creditworthy eligible excellent genuine good
    grant granted healthy legit legitimate normal ok paid pass passed repaid safe success
    survived""".split()
)
_NEGATIONS = frozenset({"no", "non", "not", "never", "without", "free"})
_RISK_LEVELS = {"high": -1, "higher": -1, "low": 1, "lower": 1}
"""Beside the word "risk". That word alone tells nothing: a column `risk` may have 1 for good."""
_YES = frozenset({"1", "1.0", "true", "t", "yes", "y"})
_NO = frozenset({"0", "0.0", "false", "f", "no", "n"})
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RARER = 1.5
"""A class is plainly the rarest if every other has this many times its rows: 40% against 60%."""

NO_ADVERSE = "No class is plainly the adverse one, by its name or by rarity; --positive names it."


class Assumed(NamedTuple):
    label: Label
    why: str

    @property
    def note(self) -> str:
        return f"The adverse class is taken to be {self.label}, {self.why}; --positive sets it."


def assume_adverse(output: Output, *sizes: Sequence[float]) -> Assumed | None:
    """The class that the words make adverse, or else the one that is plainly the rarest.

    `decline` is adverse by its own word, `1` is in a column named `default`, and `0` is in one
    named `approved`. Each of `sizes` measures every class, as by rows or by weight. Measures that
    point to different classes settle nothing, and a class such as `good` is never adverse.
    """
    classes = output.classes
    tones, why = [tone(str(each)) for each in classes], "by its name"
    answers = [str(each).strip().casefold() for each in classes]
    if len(classes) == 2 and _YES.intersection(answers) and _NO.intersection(answers):
        tones = [tone(output.name) * (1 if each in _YES else -1) for each in answers]
        why = f"by the name {output.name}"
    worst = [at for at, each in enumerate(tones) if each == min(tones) and each <= 0]
    if len(worst) == 1 and (len(classes) > 1 or tones[0] < 0):
        return Assumed(classes[worst[0]], why)
    rarest = [at for at in worst if at in map(_plainly_rarest, sizes)]
    return Assumed(classes[rarest[0]], "the rarest") if len(rarest) == 1 else None


def needs_adverse(what: str) -> RulecError:
    """The refusal of something, such as "a cut-off", that has no meaning without that class."""
    return RulecError(
        f"{what} needs the adverse class, and it is not plain which that is; "
        "name it with --positive (in Python or a recipe, positive)"
    )


def with_adverse(output: Output, label: Label | None) -> Output:
    """Directions speak of the adverse class, or else of the last, so they may turn round."""
    named = replace(output, positive=label)
    if len(output.classes) == 2 and named.last_class_sign != output.last_class_sign:
        return replace(named, increasing=output.decreasing, decreasing=output.increasing)
    return named


def tone(text: str) -> int:
    """-1 for words such as "Charged Off" or "not_approved", 1 for "Fully Paid", and else 0."""
    words = {each.casefold() for each in _WORDS.findall(text)}
    plain = bool(words & _FAVOURABLE) - bool(words & _ADVERSE)
    if not plain and "risk" in words:
        plain = sum(_RISK_LEVELS.get(each, 0) for each in words)
    return -plain if words & _NEGATIONS else plain


def _plainly_rarest(sizes: Sequence[float]) -> int | None:
    """Among the classes that occur."""
    found = sorted((size, at) for at, size in enumerate(sizes) if size > 0)
    return found[0][1] if len(found) > 1 and found[0][0] * _RARER <= found[1][0] else None
