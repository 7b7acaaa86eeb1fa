"""`rulec.compile`."""

from typing import Any

from rulec.api.loading import load
from rulec.artifact import Files
from rulec.targets import emit


def compile(model: Any, target: str, *, name: str | None = None, **options: Any) -> Files:
    """Compile anything that `load` takes. Nothing is written until the result's `write`."""
    loaded = load(model)
    return emit(
        loaded.ir, target, loaded.name if name is None else name, loaded.fingerprint, options
    )
