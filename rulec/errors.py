"""The error that rulec raises for everything it refuses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class RulecError(ValueError):
    """A refusal. Its message names the place, the cause and the remedy."""


class MissingToolError(RulecError):
    """This machine lacks a package, compiler or engine. The message says how to get it."""


class NeedsRowsError(RulecError):
    """A model's file lacks names of categories, which rows would supply."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any refusal raised inside."""
    try:
        yield
    except RulecError as error:
        raise type(error)(f"{place}: {error}") from None


def some(texts: Sequence[str], shown: int = 10, separator: str = ", ") -> str:
    """For a message: the first few, and how many more there are."""
    more = [f"and {len(texts) - shown:,} more"] if len(texts) > shown else []
    return separator.join([*texts[:shown], *more])


def nearest(name: object, known: Iterable[str], alike: float = 0.6) -> str | None:
    """The known name that `name` is probably a misspelling of."""
    folded = {each.casefold(): each for each in known}
    return next(
        (folded[each] for each in get_close_matches(str(name).casefold(), folded, 1, alike)), None
    )


def unknown(kind: str, name: object, known: Iterable[object]) -> RulecError:
    """The refusal of a name that is not in `known`, with the nearest name that is."""
    names = [str(each) for each in known]
    if near := nearest(name, names):
        hint = f"did you mean {near!r}?"
    elif names:
        hint = "choose from " + some(names, 20)
    else:
        hint = "there are none"
    return RulecError(f"unknown {kind} {name!r}; {hint}")
