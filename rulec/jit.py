"""The decorator for loops that numba compiles. Import it late: numba is slow to load."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on its first call, and keep the machine code for later runs."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """The same for a helper of a hot loop, which is copied into its callers."""
    return cast(Callable[P, R], numba.njit(forceinline=True, error_model="numpy")(function))
