"""The decorator for loops that numba compiles. Import it late: numba is slow to load."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on its first call, and keep the machine code for later runs."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Callable[P, R], numba.njit(cache=True, **options)(function))
    except RuntimeError:  # There is no folder to keep it in, as in a read-only container.
        return cast(Callable[P, R], numba.njit(**options)(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """The same for a helper of a hot loop. It may not allocate, and so counts no references.

    Counting them on each array passed would cost many times the helper's own work.
    """
    options: dict[str, Any] = {
        "forceinline": True,
        "_nrt": False,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(Callable[P, R], numba.njit(error_model="numpy", **options)(function))
