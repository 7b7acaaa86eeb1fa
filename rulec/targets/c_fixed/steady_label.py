"""An ensemble's exact label in constant time: Python's additions, repeated without a branch."""

from typing import NamedTuple

import numpy as np

from rulec.ir import Call, Expr, Name
from rulec.passes.contest import Contest, defined
from rulec.targets.c_fixed.arithmetic import bits
from rulec.targets.c_fixed.columns import Column
from rulec.targets.c_fixed.entries import double_columns, entry_columns
from rulec.targets.c_fixed.parts import JOIN
from rulec.targets.c_fixed.replay import terms_by_sum
from rulec.targets.c_fixed.results import Result
from rulec.targets.c_fixed.walks import Walk

_MODERATE = 1e-100, 1e100
"""With numbers between these, no step overflows, and none needs the doubles below 2^-1022."""


class Score(NamedTuple):
    """The bits of a double, as C, and of what it is divided by."""

    value: str
    divisor: str | None = None


class SteadyLabel(Result):
    def __init__(self, scores: list[Score], classes: tuple[int, ...], walk: Walk) -> None:
        code = 1100 + sum(24 + 24 * bool(each.divisor) for each in scores)
        super().__init__("steady_label", "label", "int", 1, code, walk, JOIN)
        self.scores, self.walk, flat = scores, walk, walk.forest.flat
        self.is_single = walk.forest.model.precision == "float32"
        entries = entry_columns(
            "label",
            terms_by_sum(walk.forest),
            flat.first_leaf,
            lambda values: double_columns("label", values, packed=False),
            packed=False,
            keep_zeros=True,
        )
        self.columns += [*double_columns("label_base", flat.base.ravel(), packed=False), *entries]
        self.columns.append(Column("label_class", "int", classes))
        self.additions = len(flat.root) * flat.values.shape[1]


def steady_label(contest: Contest, formulas: dict[str, Expr], walk: Walk) -> SteadyLabel | None:
    """None unless each score is a constant, a sum, or a sum over a positive constant."""
    flat, scores = walk.forest.flat, []
    sizes = np.abs(np.append(flat.values, flat.base))
    if not all(map(_is_moderate, (sizes[sizes > 0].min(initial=1), sizes.max(initial=1)))):
        return None
    for score in contest.scores:
        match defined(score, formulas):
            case float(constant):
                scores.append(Score(bits(constant)))
            case Name(name):
                scores.append(Score(f"s[{flat.sum_place[name]}]"))
            case Call("/", (Name(name), float(by))) if name in flat.sum_place and _is_moderate(by):
                scores.append(Score(f"s[{flat.sum_place[name]}]", bits(by)))
            case _:
                return None
    return SteadyLabel(scores, contest.classes, walk)


def _is_moderate(size: float) -> bool:
    return _MODERATE[0] < size < _MODERATE[1]
