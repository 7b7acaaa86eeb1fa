"""Links as formulas, and the outputs that are made from them."""

from collections.abc import Sequence

from rulec.importers.assembly import Assembly
from rulec.ir import Call, Expr, Label, Output, call


def narrow(value: Expr, single: bool = True) -> Expr:
    """Round to float32 if the library computes in it."""
    return call("float32", value) if single else value


def sigmoid(score: Expr) -> Expr:
    return 1 / (1 + call("exp", -score))


def softmax(scores: Sequence[Expr], into: Assembly, *, single: bool = False) -> list[Expr]:
    named = [into.let("logit", each) if isinstance(each, Call) else each for each in scores]
    top = into.let("top", call("max", *named))
    gaps = [into.let("gap", narrow(each - top)) if single else each - top for each in named]
    powers = [into.let("power", narrow(call("exp", gap), single)) for gap in gaps]
    total = into.let("total", narrow(call("+", *powers), single))
    return [narrow(power / total, single) for power in powers]


def numpy_sum(terms: Sequence[Expr]) -> Expr:
    """In the order of `np.sum` along a row: eight running sums, and halves past 128 terms."""
    if len(terms) < 8:
        return call("+", *terms)
    if len(terms) > 128:
        half = len(terms) // 16 * 8
        return call("+", numpy_sum(terms[:half]), numpy_sum(terms[half:]))
    whole = len(terms) // 8 * 8
    sums = [call("+", *terms[lane:whole:8]) if whole > 8 else terms[lane] for lane in range(8)]
    while len(sums) > 1:
        sums = [call("+", *sums[at : at + 2]) for at in range(0, len(sums), 2)]
    return call("+", sums[0], *terms[whole:])


def log1p(value: Expr, into: Assembly) -> Expr:
    """Goldberg's form of log(1 + x), which stays accurate where 1 + x is rounded."""
    small = into.let("small", value)
    whole = into.let("whole", 1 + small)
    return call("if", call("==", whole, 1), small, call("log", whole) * (small / (whole - 1)))


def regression(values: Sequence[Expr]) -> tuple[Output, ...]:
    return tuple(Output("y", value) for value in values)


def binary(
    test: Expr, chance: Expr, classes: Sequence[Label], into: Assembly, *, single: bool = False
) -> Output:
    """The second class, whose probability is `chance`, wherever `test` holds."""
    named = into.let("chance", chance) if isinstance(chance, Call) else chance
    return Output("y", call("if", test, 1, 0), tuple(classes), (narrow(1 - named, single), named))


def largest(scores: Sequence[Expr], chances: Sequence[Expr], classes: Sequence[Label]) -> Output:
    """The class with the first largest score."""
    return Output("y", call("argmax", *scores), tuple(classes), tuple(chances))
