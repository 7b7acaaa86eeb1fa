"""Checking a parsed document against its type, with refusals that name the place."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from rulec.errors import RulecError


@contextmanager
def checked() -> Iterator[None]:
    """Turn pydantic's report into a refusal."""
    try:
        yield
    except ValidationError as report:
        problems = []
        errors = report.errors(include_url=False, include_input=False)
        # Of a union's alternatives, the one that got past its type says what is wrong.
        for error in ([each for each in errors if not each["type"].endswith("_type")] or errors)[
            :3
        ]:
            error["loc"] = tuple(
                s for s in error["loc"] if not re.search(r"\[|^constrained-", str(s))
            )
            steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
            place = "".join(steps).removeprefix(".")
            known = error["type"] not in ("extra_forbidden", "unexpected_keyword_argument")
            cause = error["msg"].removeprefix("Value error, ") if known else "unknown key"
            problems.append(f"{place}: {cause}" if place else cause)
        raise RulecError("; ".join(problems)) from None
