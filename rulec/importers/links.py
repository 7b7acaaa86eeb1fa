"""Links as formulas, and thresholds with a cast or a link folded into them."""

from collections.abc import Callable, Sequence

import numpy as np

from rulec.ir import Expr, Formula, Name, call
from rulec.passes.bisection import last_true
from rulec.passes.flatten import Floats

FLOAT32_MAX = float(np.finfo(np.float32).max)


class Formulas:
    """Collects a model's named formulas."""

    def __init__(self) -> None:
        self.defined: list[Formula] = []

    def let(self, name: str, value: Expr) -> Name:
        self.defined.append(Formula(name, value))
        return Name(name)

    def softmax(self, scores: Sequence[Expr]) -> list[Expr]:
        top = self.let("top", call("max", *scores))
        powers = [self.let(f"e{k}", call("exp", score - top)) for k, score in enumerate(scores)]
        total = self.let("total", call("+", *powers))
        return [power / total for power in powers]

    def log1p(self, name: str, value: Expr) -> Expr:
        """Goldberg's form of log(1 + x), which stays accurate where 1 + x is rounded."""
        small, whole = self.let(name, value), self.let(f"{name}_plus_1", 1 + Name(name))
        return call("if", call("==", whole, 1), small, call("log", whole) * (small / (whole - 1)))


def sigmoid(score: Expr) -> Expr:
    return 1 / (1 + call("exp", -score))


def above_cut(score: Expr, is_first: Callable[[float], bool]) -> Expr:
    """Class 0 or 1 by one comparison, found from the library's own decision about a score."""
    (cut,) = last_true(lambda x: np.array([is_first(float(x[0]))]), -100.0, 100.0)
    return call("if", call(">", score, cut), 1, 0)


def through_float32(limits: Floats) -> Floats:
    """For each limit, the greatest double that is at most the limit once cast to float32."""
    with np.errstate(over="ignore"):
        low = limits.astype(np.float32)
        low = np.where(low > limits, np.nextafter(low, np.float32(-np.inf)), low)
        ends = np.array([low, np.nextafter(low, np.float32(np.inf))], dtype=np.float64)
        middle = ends.clip(-(2.0**128), 2.0**128).mean(axis=0)
        cuts = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
    return np.where(limits == np.inf, np.inf, cuts)
