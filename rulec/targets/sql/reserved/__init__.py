"""The names under which a view or a function cannot be called.

A function `power` can be created in PostgreSQL, but `power(12, 2)` runs the built-in one, and
`SELECT * FROM user` never reads a view. Each file here lists such names for one dialect and form.
They come from the engines themselves, by `python -m tests.reserved_names`.
"""

from functools import cache
from importlib.resources import files

from rulec.errors import RulecError
from rulec.targets.sql.dialects import DIALECTS


@cache
def reserved_names(dialect: str, form: str) -> frozenset[str]:
    """In lower case."""
    listing = files(__name__) / f"{dialect}-{form}.txt"
    return frozenset(listing.read_text("ascii").split() if listing.is_file() else ())


def check_callable(name: str, dialect: str, form: str) -> None:
    if name.lower() in reserved_names(dialect, form):
        raise RulecError(
            f"{name!r} is a keyword or the name of a built-in in {DIALECTS[dialect].title}, so a "
            f"query that uses it may not reach your {form}; choose another name with --name, "
            f"such as {name}_model"
        )
